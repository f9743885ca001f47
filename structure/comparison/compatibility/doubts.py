"""What can fail a replay although the two graphs never part."""

from collections.abc import Collection, Iterator, Sequence

import networkx as nx

from structure.analysis.cfg import Compute, Given, Node
from structure.analysis.slicing import Slice
from structure.common.papers import may_be_data
from structure.comparison.compatibility.answer import Answer
from structure.comparison.exposure import Part, exposure_of
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Comparison
from structure.manifest import Manifest
from structure.source.tree import TEST_CODE

RUN_THE_CHECK = "Run upgrade-check against the runs in flight"


def around_the_code(comparison: Comparison) -> Iterator[Answer]:
    for name, (old, new) in comparison.upgraded.items():
        yield Answer("undecided", f"dependency {name} goes from {old} to {new}", fix=RUN_THE_CHECK)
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


def set_from_outside(
    comparison: Comparison, files: FileChanges, own: set[Part], *, by_handing_on: bool = False
) -> Iterator[tuple[str, str]]:
    """Each changed file whose code can set something that the workflow reaches, with the name of that."""
    for path in sorted(files.paths):
        if name := exposure_of(files).sets(path, comparison.new, own, by_handing_on=by_handing_on):
            yield path, name


def start_up(
    comparison: Comparison, new: Slice, files: FileChanges, own: set[Part], handing_on: Collection[Node]
) -> Iterator[Answer]:
    """Something that code or data outside the workflow can set decides its commands, and some of that changed."""
    for path, name in set_from_outside(comparison, files, own):
        is_a_value = name in comparison.new.exposed.writes and name != "environ"  # judged below, by whether it is read
        if not is_a_value:
            yield Answer("undecided", f"rests on {name}, which the change to {path} may set", path, None, RUN_THE_CHECK)
    for source in ("start-up", "environment"):
        kept = (each for each in new.graph.nodes if each in new.kept)
        read = next((each for each in kept if each.set_by == source or each in handing_on), None)
        for path in sorted(files.paths):
            if read and (may_be_data(path) or (source == "start-up" and _can_set(path, files, own))):
                what = read.op.name if isinstance(read.op, Given | Compute) and not read.is_own("call") else ""
                reason = f"rests on {what or 'a value that outlives a run'}, which the change to {path} may have set"
                yield Answer("undecided", reason, read.file, read.line, RUN_THE_CHECK)


def _can_set(path: str, files: FileChanges, own: set[Part]) -> bool:
    if not path.endswith(".py") or TEST_CODE.search(path):
        return False
    parts, old, new = files.parts(path), files.old.get(path), files.new.get(path)
    rebound = parts.bindings & old.bindings.keys()
    others = {(path, each) for each in parts.functions} - own
    return bool(parts.is_unread or parts.effects or rebound or old.imports != new.imports or others)
