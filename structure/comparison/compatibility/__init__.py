"""From source alone: can the candidate replay every open history that the baseline can?

Each build's outline becomes a graph, which is sliced down to all that feeds a guard or a command. If the two slices are
bisimilar, and `payloads`, `new_faults` and `doubts` find nothing, the answer is yes. If `breaks` finds any, it is no.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from structure.analysis.bisimulation import Bisimulation
from structure.analysis.cfg import Compute, ControlFlowGraph, Exit, Node, Store, Wait
from structure.analysis.cfg_builder.cursor import TooLarge
from structure.analysis.cfg_builder.statements import Builder
from structure.analysis.classes_met import ClassesMet, classes_named_by
from structure.analysis.points_to import PointsTo
from structure.analysis.slicing import Slice
from structure.comparison.compatibility import doubts
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.breaks import Breaks
from structure.comparison.compatibility.doubts import RUN_THE_CHECK
from structure.comparison.compatibility.inspected_classes import changed_and_inspected, handing_methods_on
from structure.comparison.compatibility.new_faults import MissingParts, partial_operations, sure_faults
from structure.comparison.compatibility.payloads import Payloads
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Comparison
from structure.effects.effect import FOREIGN
from structure.engines import TABLES
from structure.manifest import Manifest, Workflow
from structure.outline import Outline, read_outline
from structure.syntax.nodes import RECURSION_LIMIT

SAME_COMMANDS = "it issues the same commands in the same order, up to patches, and stored payloads still fit"
ANY_NAME = "*"


def compatibility(comparison: Comparison, builds: tuple[Manifest, Manifest], files: FileChanges) -> Answer:
    root, texts = comparison.new.root_body, (comparison.old.outline, comparison.new.outline)
    place = root.file or None, root.line or None
    if not comparison.is_changed and not files.paths:
        return Answer("compatible", "nothing changed")
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    try:
        old, new = map(read_outline, texts)
        if not (old and new):
            raise TooLarge
        found = list(_Inquiry(comparison, old, new).objections(files, builds))
    except (TooLarge, RecursionError):
        return Answer("undecided", "it reaches too much code to follow", *place, RUN_THE_CHECK)
    worst = next((each for each in found if each.compatibility == "breaking"), next(iter(found), None))
    return worst or Answer("compatible", SAME_COMMANDS)


def removal(old: Workflow) -> Answer:
    reason = "is removed or renamed, so no worker can take its open runs"
    return Answer("breaking", reason, old.file, old.root_body.line, "Keep it under its old name until they end")


def _sliced(graph: ControlFlowGraph) -> Slice:
    return Slice(graph, PointsTo(graph))


class _Inquiry:
    def __init__(self, comparison: Comparison, old: Outline, new: Outline) -> None:
        self._comparison, self._old, self._new, self._table = comparison, old, new, TABLES[comparison.new.engine]
        kept = old.replayed.keys() & new.replayed.keys()
        self._arities = {name: len(old.routines[old.entries[name]].parameters) for name in kept}
        self._before = _sliced(Builder(comparison.old, old, None, {}).build(self._arities))
        self._after = self._before if old == new else _sliced(self._candidates_graph())
        self._classes = ClassesMet(comparison.new, new, self._after.points_to)

    def _candidates_graph(self) -> ControlFlowGraph:
        """As old histories run it: without its new patches, and with the flags that only those or new handlers set."""
        patches = {key for key, _ in self._before.graph.patches}
        known = {each.part for each in self._before.graph.nodes}
        fixed: dict[str, bool] = {}
        while True:
            builder = Builder(self._comparison.new, self._new, patches, fixed)
            graph, truths = builder.build(self._arities), defaultdict(set)
            for node in graph.nodes:
                if isinstance(node.op, Store) and node.part not in known:
                    truths[node.op.part].add(node.operands[1].truth if node.operands[0] is builder.instance else None)
            calls = (each for each in graph.nodes if isinstance(each.op, Compute) and each.effect.gives == FOREIGN)
            is_handed_on = any(builder.instance in each.operands for each in calls)
            found = {name: True in each for name, each in truths.items() if each in ({True}, {False})}
            if is_handed_on or found.keys() <= fixed.keys():
                return graph
            fixed = fixed | found

    def objections(self, files: FileChanges, builds: Sequence[Manifest]) -> Iterator[Answer]:
        before, after = self._before, self._after
        yield from sure_faults(before.graph, after.graph) if before is after else self._of_the_code()
        yield from doubts.around_the_code(self._comparison)
        yield from doubts.behind_boundaries(self._comparison, after)
        handing_on = handing_methods_on(after, self._new, self._classes)
        yield from doubts.start_up(
            self._comparison, after, files, doubts.own_code(self._comparison, builds), handing_on
        )
        for body in (each.body for each in self._comparison.changes if "." in each.body.name):
            if any(body.name.rpartition(".")[2] in names for names in handing_on.values()):
                yield Answer(
                    "undecided", f"changes {body.name}, which a library may call", body.file, body.line, RUN_THE_CHECK
                )

    def _of_the_code(self) -> Iterator[Answer]:
        before, after, walk = self._before, self._after, Bisimulation(self._before, self._after)
        inspected = self._classes.inspected_by(after.kept)
        payloads = Payloads(self._old, self._new, self._table, after, inspected)
        parting = walk.parting()
        yield from self._handlers()  # these two come first, since no patch would mend them
        yield from payloads.of_entries()
        if parting:
            yield from islice(Breaks(before, after, self._comparison.new, self._table).found(), 1)
        for old, new in walk.met:
            if old.command:
                yield from payloads.of_result(old, new)
        if parting:
            yield _parted(*parting)
        for old, new in walk.met:
            yield from self._classes_handed_on(old, new, payloads)
        yield from payloads.of_defaults()
        yield from changed_and_inspected(self._old, self._new, inspected)
        yield from sure_faults(before.graph, after.graph)
        yield from MissingParts(
            before, after, self._old, self._new, objects_travel=self._table.objects_travel
        ).objections()
        if not parting:
            yield from partial_operations(before, after)
        if after.graph.patches.keys() - before.graph.patches.keys():  # a run that has yet to ask takes the new branch
            yield from sure_faults(
                before.graph, Builder(self._comparison.new, self._new, None, {}).build(self._arities)
            )

    def _classes_handed_on(self, old: Node, new: Node, payloads: Payloads) -> Iterator[Answer]:
        """Those that a relevant call is handed, and that it may decode to or go through."""
        for first, second in zip(classes_named_by(old), classes_named_by(new), strict=False):
            was, now = self._old.classes[first], self._new.classes[second]
            members = [[(name, each.default) for name, each in kind.fields.items()] for kind in (was, now)]
            only_makes_one = now.form != "enum" and getattr(new.op, "name", "").startswith(("model_validate", "make"))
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
                isinstance(each.op, Wait) and each.op.name in self._table.handler_setters
                for each in self._before.graph.nodes
            )
            if (
                ANY_NAME in name
                or is_set_later
                or any(each.startswith(f"{role} {ANY_NAME}") for each in self._old.entries)
            ):
                reason = f"adds a handler of {name}, which may take recorded messages"
                yield Answer("undecided", reason, routine.file, routine.line, RUN_THE_CHECK)


def _parted(old: Node, new: Node) -> Answer:
    if new.command and old.command == new.command:
        reason = f"changes what {new.command} is matched by"
    else:
        reason = "changes a guard, or a value that one rests on"
    place = new if not isinstance(new.op, Exit) else old
    return Answer("undecided", reason, place.file, place.line, RUN_THE_CHECK)
