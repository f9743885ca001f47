"""What can fail a replay although the two graphs never part."""

from collections.abc import Iterator, Sequence

import networkx as nx

from structure.comparison.compatibility.answer import Answer
from structure.comparison.files import FileChanges
from structure.comparison.flow.graph import Node, Op
from structure.comparison.flow.relevance import Relevance
from structure.comparison.pairing import Comparison
from structure.manifest import Manifest
from structure.source.lock_files import LOCK_FILE
from structure.source.tree import TEST_CODE

OF_A_FRONT_END = (".ts", ".tsx", ".js", ".jsx", ".vue", ".css", ".scss", ".mdx", ".png", ".jpg", ".svg", ".ico")
RUN_THE_CHECK = "Run upgrade-check against the runs in flight"


def around_the_code(comparison: Comparison) -> Iterator[Answer]:
    for name, (old, new) in comparison.upgraded.items():
        yield Answer("undecided", f"dependency {name} goes from {old} to {new}", fix=RUN_THE_CHECK)
    starts = [pair for name, pair in comparison.entries.items() if name == "settings" or name.startswith("worker ")]
    for pair in filter(comparison.differs_itself, comparison.reached_from(starts)):
        change = comparison.change(pair)
        yield Answer(
            "undecided",
            f"{change.summary}, and every replay runs under that",
            change.body.file,
            change.body.line,
            RUN_THE_CHECK,
        )


def behind_boundaries(comparison: Comparison, new: Relevance) -> Iterator[Answer]:
    if any(each.is_unseen for each in new.kept):
        boundaries = [
            pair
            for pair in comparison.graph
            if any(each and each.role == "boundary" for each in comparison.bodies(pair))
        ]
        for pair in filter(
            comparison.differs_itself,
            sorted(
                {each for start in boundaries for each in (start, *nx.descendants(comparison.graph, start))}, key=str
            ),
        ):
            change = comparison.change(pair)
            reason = f"{change.summary}, and code that cannot be followed may reach it"
            yield Answer("undecided", reason, change.body.file, change.body.line, RUN_THE_CHECK)


def start_up(
    comparison: Comparison, new: Relevance, files: FileChanges | None, builds: Sequence[Manifest]
) -> Iterator[Answer]:
    """A guard reads a value that code or data outside the workflow can set, and some of that changed."""
    for source in ("start-up", "environment"):
        read = next((each for each in new.graph.nodes if each.set_by == source and each in new.kept), None)
        if read and files is None:
            yield Answer(
                "undecided",
                "a guard rests on start-up, and a manifest has no inventory",
                read.file,
                read.line,
                WRITE_AGAIN,
            )
        elif read and files:
            bodies = (body for build in builds for each in build.workflows for body in each.bodies)
            own = {(each.file, each.name) for body in bodies for each in body.reads}
            own |= {(each.file, each.name) for side in (comparison.old, comparison.new) for each in side.bodies}
            for path in sorted(files.paths):
                if _can_set(path, files, own) if source == "start-up" else _is_read_from_outside(path):
                    what = read.known[1] if read.known and read.known[0] == "global" else _described(read)
                    yield Answer(
                        "undecided",
                        f"rests on {what}, which the change to {path} may have set",
                        read.file,
                        read.line,
                        RUN_THE_CHECK,
                    )


WRITE_AGAIN = "Write it again: harvest-verify --ref TAG --emit-structure FILE"


def _is_read_from_outside(path: str) -> bool:
    return (
        not path.endswith((".py", *OF_A_FRONT_END)) and not LOCK_FILE.search(path) and not path.startswith(".github/")
    )


def _can_set(path: str, files: FileChanges, own: set[tuple[str, str]]) -> bool:
    if not path.endswith(".py"):
        return _is_read_from_outside(path)
    if TEST_CODE.search(path):
        return False
    parts, old, new = files.parts(path), files.old.get(path), files.new.get(path)
    rebound = parts.bindings & old.bindings.keys()
    return bool(
        parts.is_unread
        or parts.effects
        or rebound
        or old.imports != new.imports
        or {(path, each) for each in parts.functions} - own
    )


def _described(read: Node) -> str:
    is_a_call = read.op is Op.COMPUTE and not read.label.startswith("call(")
    return str(read.label).partition("(")[0] if is_a_call else "a value that outlives a run"
