"""What can fail a replay although the two graphs never part."""

from collections.abc import Iterator, Sequence

import networkx as nx

from structure.analysis.slicing import Slice
from structure.comparison.compatibility.answer import Answer
from structure.comparison.exposure import Part
from structure.comparison.pairing import Comparison
from structure.manifest import Manifest

RUN_THE_CHECK = "Run upgrade-check against the runs in flight"


def around_the_code(comparison: Comparison) -> Iterator[Answer]:
    for name, (old, new) in comparison.upgraded.items():
        yield Answer("undecided", f"dependency {name} goes from {old} to {new}", fix=RUN_THE_CHECK)
    yield from (Answer("undecided", each.summary, each.file, None, RUN_THE_CHECK) for each in comparison.copies)
    starts = [pair for name, pair in comparison.entries.items() if name == "settings" or name.startswith("worker ")]
    for pair in filter(comparison.differs_itself, comparison.reached_from(starts)):
        change = comparison.change(pair)
        reason = f"{change.summary}, and every replay runs under that"
        yield Answer("undecided", reason, change.body.file, change.body.line, RUN_THE_CHECK)


def behind_boundaries(comparison: Comparison, new: Slice) -> Iterator[Answer]:
    if any(each.is_unseen for each in new.kept):
        roles = ((pair, {each.role for each in comparison.bodies(pair) if each}) for pair in comparison.graph)
        boundaries = [pair for pair, of_both in roles if "boundary" in of_both]
        for pair in filter(
            comparison.differs_itself,
            sorted(
                {each for start in boundaries for each in (start, *nx.descendants(comparison.graph, start))}, key=str
            ),
        ):
            change = comparison.change(pair)
            reason = f"{change.summary}, and code that cannot be followed may reach it"
            yield Answer("undecided", reason, change.body.file, change.body.line, RUN_THE_CHECK)


def own_code(comparison: Comparison, builds: Sequence[Manifest]) -> set[Part]:
    """The workflow's bodies, and each workflow's steps and values, whose changes the manifests tell."""
    own = {(each.file, each.name) for side in (comparison.old, comparison.new) for each in side.bodies}
    own = own.union(*(each.things_read for each in builds))
    return own | {(file, f"={name}") for file, name in own}
