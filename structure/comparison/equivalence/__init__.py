"""Whether a workflow does the same under both builds, although its code differs.

`builder` makes a graph of all that it does, and `simplified` a second one with the edits in plain forms. `purity` says
which nodes matter only for their results, and `immutable_fields` which fields never change. `settled` drops the
branches that a run's input rules out. `side` walks what is left of both graphs from their start, and `resumed` from one
of their `stops`. `ahead` is what can still run from there, less the branches that `known_tests` rule out. `classes` and
`declarations` compare what no graph holds, less the `idle_methods`.
"""

import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from structure.analysis.cfg import TooLarge, Wait
from structure.common.facts import Holds
from structure.comparison.compatibility import doubts
from structure.comparison.compatibility.other_values import OtherValues
from structure.comparison.equivalence import declarations
from structure.comparison.equivalence.beside import class_of
from structure.comparison.equivalence.builder import continues_as_new as continues_as_new
from structure.comparison.equivalence.new_parameters import give_new_parameters_their_defaults
from structure.comparison.equivalence.observed import (
    Code,
    Names,
    Observed,
    take_values_as_observed,
    trust_results_alike,
)
from structure.comparison.equivalence.on_sight import Sightings, unhook_the_edited
from structure.comparison.equivalence.settled import Settled
from structure.comparison.equivalence.side import Side
from structure.comparison.equivalence.side import WholeBisimulation as WholeBisimulation
from structure.comparison.equivalence.simplified import with_every_branch
from structure.comparison.equivalence.tallies import drop_tallies
from structure.comparison.equivalence.variant import Variant
from structure.comparison.pairing import Comparison
from structure.engines import TABLES
from structure.manifest import Body
from structure.outline import read_outline
from structure.syntax.nodes import RECURSION_LIMIT

NOT_WHOLE = "its code cannot be followed whole"
MOST_VARIANTS = 64  # of one workflow, for runs whose inputs and patches differ
Answers = frozenset[tuple[Hashable, bool]]
Patches = frozenset[tuple[str, bool]]


@dataclass(frozen=True)
class Facts:
    """About one run."""

    holds: Holds = lambda _path, _what: False
    patches: Mapping[str, bool] = field(default_factory=dict)
    runs_again: bool = False


def _takes_any(side: Side) -> bool:
    """Whether a message of any name may find a handler."""
    waits = (each.op for each in side.graph.nodes if isinstance(each.op, Wait))
    return any("*" in name for name in side.outline.entries) or any(
        each.name in side.table.handler_setters for each in waits
    )


class Equivalence:
    def __init__(self, comparison: Comparison, observed: Observed) -> None:
        self._comparison, self._observed = comparison, observed
        self._variants: dict[tuple[Answers, Patches], Variant] = {}
        self._as_one_function = cache(self._compare_function)

    @cached_property
    def _as_written(self) -> tuple[Code, Code] | None:
        workflows = self._comparison.old, self._comparison.new
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        old, new = (read_outline(each.outline) for each in workflows)
        if not (old and new and old.is_whole and new.is_whole):
            return None
        before, after = Code(workflows[0], old, self._observed), Code(workflows[1], new, self._observed)
        take_values_as_observed(before, after)
        trust_results_alike(before, after)
        unhook_the_edited(old, new)
        give_new_parameters_their_defaults(old, new, TABLES[workflows[1].engine])
        if files := self._comparison.files:
            drop_tallies(workflows[0], old, files)
            drop_tallies(workflows[1], new, files)
        return before, after

    @cached_property
    def _whole(self) -> tuple[Side, Side] | None:
        """Both graphs have every entry and every branch."""
        if not self._as_written:
            return None
        before, after = self._as_written
        try:
            return with_every_branch(before, after.outline), with_every_branch(after, before.outline)
        except (TooLarge, RecursionError):
            return None

    @cached_property
    def new_handlers(self) -> list[str]:
        old, new = self._comparison.old.entries, self._comparison.new.entries
        return [name for name in new if name not in old and name != "constructor"]

    @cached_property
    def unfollowed(self) -> list[Body]:
        """The changed bodies that something other than the graph's own code may call, and that may act otherwise."""
        found = list(declarations.unfollowed_changes(*self._whole)) if self._whole else []
        alike = [pair for each in found if (pair := self._as_one_function(each.file, each.name))]
        followed = {name.rstrip("'") for pair in alike for each in pair for name in each.graph.inlined}
        shared = (
            set.intersection(*({body.name for body in each.workflow.bodies} for each in self._whole or ()))
            if found
            else ()
        )
        return [
            each
            for each in found
            if not (self._as_one_function(each.file, each.name) if each.name in shared else each.name in followed)
        ]

    def acts_alike(self, file: str | None, line: int | None) -> bool:
        """Whether the candidate's function there does the same as the baseline's of that name, whoever calls it.

        A method that no code but the graph's can reach is left to the graphs.
        """
        bodies = (each for each in self._comparison.new.bodies if (each.file, each.line) == (file, line))
        kept = set.intersection(*(each.beside.out_of_reach for each in self._whole)) if self._whole else set()
        return any(class_of(each) in kept or self._as_one_function(each.file, each.name) for each in bodies)

    def keeps_from_libraries(self, classes: Names) -> bool:
        """Whether no call that may run any method is handed one of those, or an instance."""
        return classes <= self._kept_from_libraries

    @cached_property
    def _kept_from_libraries(self) -> Names:
        kept = [Sightings(each).kept_from_libraries() for each in self._whole or ()]
        return frozenset.intersection(*kept) if kept else frozenset()

    def takes_only_rows_of(self, holders: Iterable[Names]) -> bool:
        """Whether each module value, by one of its names, is a table whose functions only the graphs can call."""
        tables = set.intersection(*(each.beside.tables_in_sight for each in self._whole)) if self._whole else set()
        return all(not tables.isdisjoint(each) for each in holders)

    def _compare_function(self, file: str, name: str) -> tuple[Side, Side] | None:
        """Its two graphs, if they are alike."""
        routines = [each.outline.routines.get(name) for each in self._as_written or ()]
        if not (self._as_written and all(each and each.file == file and not each.is_nested for each in routines)):
            return None
        if any(f"{name}'" in each.outline.routines for each in self._as_written):  # it has a namesake
            return None
        if len({(each.is_async, *((one.name, one.star) for one in each.parameters)) for each in routines if each}) > 1:
            return None
        outlines = [each.outline.model_copy(update={"entries": {"root": name}}) for each in self._as_written]
        try:
            old, new = (
                Side(replace(each, outline=outline), ["root"], {}, None, is_one_function=True)
                for each, outline in zip(self._as_written, outlines, strict=True)
            )
        except (TooLarge, RecursionError):
            return None
        return None if Variant(old, new).difference else (old, new)

    @cached_property
    def _for_any_run(self) -> str | None:
        return next(self._obstacles(*self._whole), None) if self._whole else NOT_WHOLE

    @cached_property
    def _below(self) -> list["Equivalence"]:
        return [Equivalence(each, self._observed) for each in self._comparison.descendants if each]

    def child_may_read(self, name: str, parts: tuple[OtherValues, OtherValues]) -> bool:
        """Whether a run of that workflow can come upon what differs there, whatever its input."""
        variants = [each.variant(Facts()) for each in self._below if each._comparison.new.name == name]
        return not variants or any(isinstance(each, str) or each.may_read(parts, None, None) for each in variants)

    @cached_property
    def of_its_children(self) -> str | None:
        if None in self._comparison.descendants:
            return "a manifest lacks a child workflow"
        for child in self._below:
            if child._comparison.is_changed and (found := child.of_its_own_code(Facts())):
                return f"child workflow {child._comparison.new.name}: {found}"
        family = [self, *self._below]
        steps = [step for each in family for step in each._comparison.old.commands]
        if any(each.kind == "signal" for each in steps) and any(each.new_handlers for each in family[1:]):
            return "a child workflow has a new handler, and may be sent that signal"
        return None

    def _obstacles(self, old: Side, new: Side) -> Iterator[str]:
        yield from (each.reason for each in doubts.around_the_code(self._comparison))
        for name in new.code.functions_holding_unseen:
            yield f"start-up has put code into {name} that the analysis did not reach"
        for name in old.outline.entries.keys() - new.outline.entries.keys():
            if not old.outline.only_logs(name) or _takes_any(new):
                yield f"{name} is gone"
        for name in self.new_handlers:
            is_for_an_old_update = name.startswith("validator ") and any(
                each.rpartition(".")[2] == name.rpartition(" ")[2] for each in old.outline.entries.values()
            )
            if _takes_any(old) or "*" in name or is_for_an_old_update:
                yield f"the new {name} takes messages that the baseline took"

    @cached_property
    def gets_its_input(self) -> bool:
        """An interceptor or a validator can hand the workflow other input than the recorded."""
        sides = self._whole or ()
        is_intercepted = any(name.startswith("worker ") for name in self._comparison.new.entries)
        is_validated = any(each.validation for side in sides for each in side.outline.routines.values())
        return not (is_intercepted or is_validated)

    @cached_property
    def _settled(self) -> list[Settled]:
        return list(map(Settled, self._whole or ())) if self.gets_its_input else []

    def difference(self, facts: Facts) -> str | None:
        """None if the run, and each that follows from it, does the same under both builds."""
        return self.of_its_own_code(facts) or self.of_its_children

    def of_its_own_code(self, facts: Facts) -> str | None:
        for body in self.unfollowed[:1]:
            return f"{body.name} changed, and something other than the workflow's own code may call it"
        if isinstance(own := self.variant(facts), str):
            return own
        if own.difference or not (own.continues or facts.runs_again):
            return own.difference
        later = self._variant(self._answers(facts, only_lasting=own.continues), frozenset())
        return later if isinstance(later, str) else later.difference

    def variant(self, facts: Facts) -> Variant | str:
        """The graphs for that run, or why they can prove nothing."""
        patches = frozenset(facts.patches.items())
        return self._for_any_run or self._variant(self._answers(facts, only_lasting=False), patches)

    def _answers(self, facts: Facts, *, only_lasting: bool) -> Answers:
        found = (each.answers(facts.holds, only_lasting=only_lasting) for each in self._settled)
        return frozenset(answer for each in found for answer in each.items())

    def _variant(self, answers: Answers, patches: Patches) -> Variant | str:
        if (answers, patches) not in self._variants:
            if len(self._variants) >= MOST_VARIANTS:
                return "its runs differ in too many ways"
            assert self._whole
            before, after = self._whole
            known = before.graph.patches
            dropped = {key: True for key, is_deprecated in known if key and is_deprecated and (key, False) not in known}
            names = {*before.outline.entries.keys() & after.outline.entries.keys(), "constructor"}
            known_answers = dict(answers), dropped | dict(patches)
            try:
                old, new = (
                    Side(each.code, each.outline.entries.keys() & names, *known_answers) for each in self._whole
                )
            except TooLarge:
                return NOT_WHOLE
            self._variants[answers, patches] = Variant(old, new)
        return self._variants[answers, patches]
