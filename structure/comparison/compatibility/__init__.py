"""From source alone: can the candidate replay every open history that the baseline can?

`builder` makes a graph of each build's outline. `relevance` drops all that feeds no guard. If `lockstep` finds the rest
alike, and `payloads` and `doubts` find nothing, the answer is yes. If `breaks` finds a place, it is no.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from pydantic import ValidationError

from structure.comparison.compatibility import doubts
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.breaks import Breaks
from structure.comparison.compatibility.class_faces import ClassFaces
from structure.comparison.compatibility.doubts import RUN_THE_CHECK, WRITE_AGAIN
from structure.comparison.compatibility.new_faults import NewFaults, sure_faults
from structure.comparison.compatibility.payloads import Payloads
from structure.comparison.files import FileChanges
from structure.comparison.flow.builder import Builder
from structure.comparison.flow.classes_met import classes_named_by
from structure.comparison.flow.cursor import TooLarge
from structure.comparison.flow.graph import Graph, Node, Op
from structure.comparison.flow.library import SETS_ATTRIBUTES
from structure.comparison.flow.lockstep import Lockstep
from structure.comparison.flow.relevance import Relevance
from structure.comparison.pairing import Comparison
from structure.engines import TABLES
from structure.manifest import Manifest, Workflow
from structure.outline import OUTLINE_VERSION, Outline
from structure.syntax.nodes import RECURSION_LIMIT

SAME_COMMANDS = "it issues the same commands in the same order, up to patches, and stored payloads still fit"
ANY_NAME = "*"


def compatibility(comparison: Comparison, builds: tuple[Manifest, Manifest], files: FileChanges | None) -> Answer:
    """`files` is None if a manifest has no inventory."""
    root, texts = comparison.new.by_id[comparison.new.root], (comparison.old.outline, comparison.new.outline)
    place = root.file or None, root.line or None
    if not comparison.is_changed and files and not files.paths:
        return Answer("compatible", "nothing changed")
    if None in texts:
        return Answer("undecided", "a manifest has no outline of it", *place, WRITE_AGAIN)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    try:
        if not all(texts):
            raise TooLarge
        old, new = (Outline.model_validate_json(each or "") for each in texts)
        if {old.version, new.version} != {OUTLINE_VERSION}:
            return Answer("undecided", "a manifest's outline of it is from another release", *place, WRITE_AGAIN)
        found = list(_Inquiry(comparison, old, new).objections(files, builds))
    except TooLarge:
        return Answer("undecided", "it reaches too much code to follow", *place, RUN_THE_CHECK)
    except ValidationError:
        return Answer("undecided", "a manifest's outline of it is damaged", *place, WRITE_AGAIN)
    worst = next((each for each in found if each.compatibility == "breaking"), next(iter(found), None))
    return worst or Answer("compatible", SAME_COMMANDS)


def removal(old: Workflow) -> Answer:
    reason = "is removed or renamed, so no worker can take its open runs"
    return Answer("breaking", reason, old.file, old.by_id[old.root].line, "Keep it under its old name until they end")


class _Inquiry:
    def __init__(self, comparison: Comparison, old: Outline, new: Outline) -> None:
        self._comparison, self._old, self._new, self._table = comparison, old, new, TABLES[comparison.new.engine]
        kept = old.replayed.keys() & new.replayed.keys()
        self._arities = {name: len(old.routines[old.entries[name]].parameters) for name in kept}
        self._before = Relevance(Builder(comparison.old, old, None, {}).build(self._arities))
        self._after = self._before if old == new else Relevance(self._candidates_graph())

    def _candidates_graph(self) -> Graph:
        """As old histories run it: without its new patches, and with the flags that only those or new handlers set."""
        patches = {key for key, _ in self._before.graph.patches}
        known = {each.label for each in self._before.graph.nodes if each.op in (Op.LOAD, Op.STORE)}
        fixed: dict[str, bool] = {}
        while True:
            builder = Builder(self._comparison.new, self._new, patches, fixed)
            graph, truths = builder.build(self._arities), defaultdict(set)
            for node in graph.nodes:
                if node.op is Op.STORE and node.label not in known:
                    truths[node.label].add(node.operands[1].truth if node.operands[0] is builder.instance else None)
            is_handed_on = any(each.op is Op.COMPUTE and each.label.startswith(SETS_ATTRIBUTES) for each in graph.nodes)
            found = {name: True in each for name, each in truths.items() if each in ({True}, {False})}
            if is_handed_on or found.keys() <= fixed.keys():
                return graph
            fixed = fixed | found

    def objections(self, files: FileChanges | None, builds: Sequence[Manifest]) -> Iterator[Answer]:
        before, after = self._before, self._after
        if before is not after:
            yield from self._of_the_code()
        yield from doubts.around_the_code(self._comparison)
        yield from doubts.behind_boundaries(self._comparison, after)
        yield from doubts.start_up(self._comparison, after, files, builds)

    def _of_the_code(self) -> Iterator[Answer]:
        before, after, walk = self._before, self._after, Lockstep(self._before, self._after)
        payloads = Payloads(self._old, self._new, self._table, after)
        parting = walk.parting()
        if parting:
            yield from islice(Breaks(before, after, self._comparison.new, self._table).found(), 1)
        yield from self._handlers()
        yield from payloads.of_entries()
        for old, new in walk.met:
            if old.command:
                yield from payloads.of_result(old, new)
        if parting:
            yield _parted(*parting)
        for old, new in walk.met:
            yield from self._classes(old, new, payloads)
        yield from payloads.of_defaults()
        yield from ClassFaces(self._old, self._new, after, objects_travel=self._table.objects_travel).objections()
        yield from NewFaults(
            before, after, self._old, self._new, objects_travel=self._table.objects_travel
        ).objections()
        if after.graph.patches.keys() - before.graph.patches.keys():  # a run that has yet to ask takes the new branch
            yield from sure_faults(
                before.graph, Builder(self._comparison.new, self._new, None, {}).build(self._arities)
            )

    def _classes(self, old: Node, new: Node, payloads: Payloads) -> Iterator[Answer]:
        """Those that a relevant call is handed, and that it may decode to or go through."""
        for first, second in zip(classes_named_by(old), classes_named_by(new), strict=False):
            was, now = self._old.kinds[first], self._new.kinds[second]
            members = [[(name, each.default) for name, each in kind.fields.items()] for kind in (was, now)]
            only_makes_one = now.form != "enum" and str(new.label).startswith((".model_validate", "make"))
            if any(payloads.of_class(first, second)) or (members[0] != members[1] and not only_makes_one):
                reason = f"a guard rests on {now.name}, which changed"
                yield Answer("undecided", reason, now.file, now.line, RUN_THE_CHECK)

    def _handlers(self) -> Iterator[Answer]:
        root = self._new.routines[self._new.entries["root"]]
        for name in self._old.replayed.keys() - self._new.replayed.keys() - {"constructor"}:
            is_taken = any(each.startswith(f"{name.split()[0]} {ANY_NAME}") for each in self._new.entries)
            reason = f"removes the handler of {name}, which open histories may hold"
            yield Answer(
                "undecided" if is_taken else "breaking", reason, root.file, root.line, "Keep it until those runs end"
            )
        for name in self._new.replayed.keys() - self._old.replayed.keys() - {"constructor"}:
            role, routine = name.split()[0], self._new.routines[self._new.entries[name]]
            is_set_later = any(
                each.op is Op.WAIT and each.label in self._table.handler_setters for each in self._before.graph.nodes
            )
            if (
                ANY_NAME in name
                or is_set_later
                or any(each.startswith(f"{role} {ANY_NAME}") for each in self._old.entries)
            ):
                yield Answer(
                    "undecided",
                    f"adds a handler of {name}, which may take recorded messages",
                    routine.file,
                    routine.line,
                    RUN_THE_CHECK,
                )


def _parted(old: Node, new: Node) -> Answer:
    if new.command and old.command == new.command:
        reason = f"changes what {new.command} is matched by"
    else:
        reason = "changes a guard, or a value that one rests on"
    place = new if new.op is not Op.EXIT else old
    return Answer("undecided", reason, place.file, place.line, RUN_THE_CHECK)
