"""What differs between two imports or two replays of one build is the environment: a clock, a fresh id."""

from dataclasses import replace

from upgrade_check.model.observation import HeapNode, Observation
from upgrade_check.model.wiring import Wiring

ENVIRONMENT = "the environment"


def steady_wiring(wiring: Wiring, again: Wiring) -> Wiring:
    """Such values all look alike afterwards, and unlike any that is steady."""
    nodes = list(wiring.nodes)
    pending = [(index, again.roots[name]) for name, index in wiring.roots.items() if name in again.roots]
    seen = set(pending)
    for first, second in pending:
        one, other = wiring.nodes[first], again.nodes[second]
        if (one.kind, one.label, [name for name, _ in one.edges]) != (
            other.kind,
            other.label,
            [name for name, _ in other.edges],
        ):
            # Only plain data: code, or a container of another size, is never written off.
            nodes[first] = HeapNode("atom", ENVIRONMENT) if one.kind == other.kind == "atom" else one
        else:
            parts = {(mine, theirs) for (_, mine), (_, theirs) in zip(one.edges, other.edges, strict=True)}
            pending += parts - seen
            seen |= parts
    return replace(wiring, nodes=nodes)


def steady_arguments(observation: Observation, again: Observation) -> Observation:
    emitted = [
        one if one.arguments == other.arguments else one._replace(arguments=ENVIRONMENT)
        for one, other in zip(observation.emitted, again.emitted, strict=False)
    ]
    return replace(observation, emitted=emitted + observation.emitted[len(emitted) :])
