"""What speaks against a replay of old histories under the candidate.

Each build's outline becomes a graph, which is sliced down to all that feeds a guard or a command. If the two slices are
bisimilar, and `payloads`, `new_faults` and `doubts` find nothing, they replay. If `breaks` finds any, some do not.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

from structure.analysis.cfg import Exit, Issued, Node, Wait
from structure.analysis.classes_met import ClassesMet, arriving_with, classes_named_by
from structure.analysis.slicing import Slice
from structure.comparison.compatibility import doubts
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.breaks import Breaks, misplaced_patches
from structure.comparison.compatibility.doubts import RUN_THE_CHECK
from structure.comparison.compatibility.encoding import newly_encoded
from structure.comparison.compatibility.graphs import Built, Graphs
from structure.comparison.compatibility.inspected_classes import (
    changed_and_inspected,
    extended_enums,
    handing_methods_on,
)
from structure.comparison.compatibility.new_faults import (
    MissingParts,
    partial_in,
    partial_operations,
    sure_faults,
    with_operations_like,
)
from structure.comparison.compatibility.other_values import OtherValues, resting_on
from structure.comparison.compatibility.payloads import Payloads
from structure.comparison.compatibility.start_up import StartUp
from structure.comparison.compatibility.type_errors import type_errors
from structure.comparison.compatibility.walk import ReplayWalk, stops_the_run
from structure.comparison.may_arrive import ANNOTATE, may_arrive
from structure.comparison.pairing import Comparison
from structure.engines import TABLES
from structure.outline import Outline

ANY_NAME = "*"


class Inquiry:
    def __init__(self, comparison: Comparison, old: Outline, new: Outline, built: Built) -> None:
        self._comparison, self._old, self._new, self._table = comparison, old, new, TABLES[comparison.new.engine]
        changed = {each.body.name for each in comparison.changes}
        self._graphs = graphs = Graphs((comparison.old, old), (comparison.new, new), changed, built)
        self._before, self._after = built.slice_of(graphs.old), built.slice_of(graphs.new)
        self._walk_of = partial(ReplayWalk, outlines=(old, new), has_own_instance=self._table.has_own_instance)
        self._classes = ClassesMet(comparison.new, new, self._after.points_to)
        self._old_classes = ClassesMet(comparison.old, old, self._before.points_to)

    def doubts(self, start_up: StartUp, observed: OtherValues | None) -> Iterator[Answer]:
        """None of these is `breaking`, so the first one settles the answer."""
        before, after = self._before, self._after
        if after.graph.patches.keys() - before.graph.patches.keys():  # a run that has yet to ask takes the new branch
            yield from sure_faults(before.graph, self._graphs.with_new_patches())
        yield from doubts.around_the_code(self._comparison)
        yield from doubts.behind_boundaries(self._comparison, after)
        for each in may_arrive(start_up.files, self._comparison.old, self._comparison.new):
            yield Answer("undecided", each.summary, each.file, None, ANNOTATE.capitalize())
        handing_on = handing_methods_on(after, self._new, self._classes)
        yield from (
            resting_on(observed, after, self._partial) if observed else start_up.doubts(after, self._new, handing_on)
        )
        if not observed:
            yield from start_up.may_make_raise(self._new, lambda: self._with_partial_operations)
        owners = {name for each in handing_on.values() for info in each for name in (info.name, *info.bases)}
        for body in (each.body for each in self._comparison.changes):
            if owners.intersection(body.name.split(".")[:-1]):
                yield Answer(
                    "undecided", f"changes {body.name}, which a library may call", body.file, body.line, RUN_THE_CHECK
                )

    def objections(self) -> Iterator[Answer]:
        yield from misplaced_patches(self._comparison.old, self._comparison.new, self._after)
        if self._before is self._after:
            return
        before, after, walk = self._before, self._after, self._walk_of(self._before, self._after)
        inspected = self._classes.inspected_by(after.kept)
        payloads = Payloads(self._old, self._new, self._table, after, inspected)
        parting = walk.parting()
        yield from self._handlers()  # these three come first, since no patch would mend them
        yield from payloads.of_entries()
        yield from payloads.of_pickles(self._recorded_classes() if self._table.objects_travel else ())
        yield from self._activities()
        if parting:
            yield from islice(Breaks(before, after, self._comparison.new, self._table).found(), 1)
        for old, new in walk.met:
            if old.command:
                yield from payloads.of_result(old, new)
        yield from _of_the_code([_parted(*parting)] if parting else [])
        yield from _of_the_code(self._classes_handed_on(walk, payloads))
        yield from _of_the_code(extended_enums(self._old, self._new, after.graph))
        yield from _of_the_code(payloads.of_defaults())
        yield from _of_the_code(changed_and_inspected(self._old, self._new, inspected))

    def _recorded_classes(self) -> set[str]:
        """Those that can come with the baseline's input, or with a result of one of its commands."""
        workflow, nodes, met = self._comparison.old, self._before.graph.nodes, self._old_classes
        given = (each for each in nodes if each.payload is not None and not each.command)
        brought = (name for each in workflow.commands for name in arriving_with(each.key, workflow, self._old))
        return met.with_their_fields([*brought, *(name for each in given for name in met.classes_of(each, None))])

    def sure_faults(self) -> Iterator[Answer]:
        yield from sure_faults(self._before.graph, self._after.graph)
        refused = (each for source, each in self._new.refused.items() if source not in self._old.refused)
        yield from (Answer("undecided", *each) for each in refused)

    def new_faults(self) -> Iterator[Answer]:
        """For graphs that never part."""
        before, after, outlines = self._before, self._after, (self._old, self._new)
        yield from self.sure_faults()
        if before is after:
            return
        errors = dict(type_errors(before.graph, self._old))
        new = (each for each in type_errors(after.graph, self._new) if each[0] not in errors)
        yield from _of_the_code(Answer("undecided", what, node.file, node.line) for what, node in new)
        missing = MissingParts(before, after, *outlines, objects_travel=self._table.objects_travel)
        yield from _of_the_code(missing.objections())
        yield from _of_the_code(newly_encoded((before.graph, self._old), (after.graph, self._new)))
        if self._partial:
            own = partial_in(before, self._old_classes)
            walk = self._walk_of(with_operations_like(before, own, self._partial), self._with_partial_operations)
            yield from _of_the_code(partial_operations(self._partial, walk))
            payloads = Payloads(*outlines, self._table, None, set())
            yield from _of_the_code(self._classes_handed_on(walk, payloads))

    @cached_property
    def _partial(self) -> list[Node]:
        return partial_in(self._after, self._classes)

    @cached_property
    def _with_partial_operations(self) -> Slice:
        after = self._after
        return Slice(after.graph, after.points_to, {*self._partial}) if self._partial else after

    def answers_of_old_histories(self) -> dict[str, bool] | None:
        """To the new patches. None if any other was edited, or if the code is too large to inline."""
        old, new = self._before.graph.patches.keys(), self._after.graph.patches.keys()
        added = {key: False for key, is_deprecated in new - old if key and not is_deprecated}
        is_plain = old <= new and len(added) == len(new - old) and not any(key in (None, *added) for key, _ in old)
        return added if is_plain and self._graphs.is_inlined else None

    def _classes_handed_on(self, walk: ReplayWalk, payloads: Payloads) -> Iterator[Answer]:
        """Those that a relevant call is handed, and that it may decode to or go through."""
        for old, new in walk.met:
            for first, second in zip(classes_named_by(old), classes_named_by(new), strict=False):
                was, now = self._old.classes[first], self._new.classes[second]
                members = [[(name, each.default) for name, each in kind.fields.items()] for kind in (was, now)]
                if now.form == "enum":  # a run that asked for a new member got no further
                    only_makes_one = new.is_own("make") and "_missing_" not in now.methods
                    only_makes_one &= {*members[0]} <= {*members[1]} and stops_the_run(new, self._after.graph)
                else:
                    only_makes_one = getattr(new.op, "name", "").startswith(("model_validate", "make"))
                if any(payloads.of_class(first, second)) or (members[0] != members[1] and not only_makes_one):
                    reason = f"changes {now.name}, which a guard or an operation that may raise rests on"
                    yield Answer("undecided", reason, now.file, now.line, RUN_THE_CHECK)

    def _activities(self) -> Iterator[Answer]:
        """One that is scheduled or being retried is run by the candidate with the input that the baseline recorded."""
        issued = {each.command: each for each in self._after.graph.nodes if each.command}
        payloads = Payloads(self._old, self._new, self._table, None, set())
        children = {each.name for each in self._comparison.new.bodies if each.starts}  # each has its own answer
        for name in sorted(self._old.interfaces.keys() & self._new.interfaces.keys()):
            site = issued.get(Issued(self._table.step_kind, name)) or issued.get(Issued(self._table.step_kind, None))
            if site and self._table.reads_annotations and name.rpartition(".")[0] not in children:
                yield from payloads.of_step(name, (site.file, site.line))

    def _handlers(self) -> Iterator[Answer]:
        root = self._new.routines[self._new.entries["root"]]
        for name in self._old.replayed.keys() - self._new.replayed.keys() - {"constructor"}:
            is_taken = any(each.startswith(f"{name.split()[0]} {ANY_NAME}") for each in self._new.entries)
            if self._old.only_logs(name) and not is_taken:
                continue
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


def _of_the_code(answers: Iterable[Answer]) -> Iterator[Answer]:
    return (replace(each, is_of_the_code=each.compatibility != "breaking") for each in answers)


def _parted(old: Node, new: Node) -> Answer:
    if new.command and old.command == new.command:
        reason = f"changes what {new.command} is matched by"
    else:
        reason = "changes a guard, or a value that one rests on"
    place = new if not isinstance(new.op, Exit) else old
    return Answer("undecided", reason, place.file, place.line, RUN_THE_CHECK)
