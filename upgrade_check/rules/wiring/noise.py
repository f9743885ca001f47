"""What differs between two imports or two replays of one build is the environment: a clock, a fresh id."""

from dataclasses import replace

from upgrade_check.model.observation import HeapNode, Observation
from upgrade_check.model.wiring import Wiring
from upgrade_check.rules.heap_diff import Indexes, Pairs

ENVIRONMENT = "the environment"


def steady_wiring(wiring: Wiring, again: Wiring) -> Wiring:
    """Such values all look alike afterwards, and unlike any that is steady."""
    nodes, pairs = list(wiring.nodes), Pairs[Indexes, None]()
    for name in wiring.roots.keys() & again.roots.keys():
        pairs.add((wiring.roots[name], again.roots[name]), None)
    for (first, second), _ in pairs:
        assert first is not None and second is not None
        one, other = wiring.nodes[first], again.nodes[second]
        if (one.kind, one.label) == (other.kind, other.label):
            pairs.add_children(one, other, None)
        elif one.kind == other.kind == "atom":  # code, or a container of another size, is never written off
            nodes[first] = HeapNode("atom", ENVIRONMENT)
    return replace(wiring, nodes=nodes)


def steady_arguments(observation: Observation, again: Observation) -> Observation:
    emitted = [
        one if one.arguments == other.arguments else one._replace(arguments=ENVIRONMENT)
        for one, other in zip(observation.emitted, again.emitted, strict=False)
    ]
    return replace(observation, emitted=emitted + observation.emitted[len(emitted) :])
