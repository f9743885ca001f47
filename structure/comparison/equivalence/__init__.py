"""Whether a workflow does the same under both builds, although its code differs.

`builder` makes a graph of all that it does. `purity` says which nodes matter only for their results, and
`immutable_fields` which fields never change. `settled` drops the branches that a run's input rules out. `side` walks
what is left of both graphs, and `declarations` compares what no graph holds.
"""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from structure.analysis.cfg import Wait
from structure.analysis.cfg_builder.cursor import TooLarge
from structure.common.graphs import reachable
from structure.comparison.compatibility import doubts
from structure.comparison.equivalence import declarations
from structure.comparison.equivalence.builder import continues_as_new
from structure.comparison.equivalence.settled import Holds, Settled
from structure.comparison.equivalence.side import Side, WholeBisimulation
from structure.comparison.pairing import Comparison
from structure.outline import read_outline
from structure.syntax.nodes import RECURSION_LIMIT

MOST_VARIANTS = 64  # of one workflow, for runs whose inputs and patches differ
Answers = frozenset[tuple[int, bool]]
Patches = frozenset[tuple[str, bool]]


@dataclass(frozen=True)
class Facts:
    """About one run."""

    holds: Holds = lambda _path, _what: False
    patches: Mapping[str, bool] = field(default_factory=dict)
    runs_again: bool = False


def _children(parent: Comparison | None) -> list[Comparison | None]:
    """A workflow is among its own children if it starts itself, but not if it only continues as new."""
    if parent is None:
        return []
    steps = parent.new.commands
    starts_itself = any(each.kind == "child" and each.key in (parent.new.name, None) for each in steps)
    return [each for each in parent.children() if each is not parent or starts_itself]


class Equivalence:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._variants: dict[tuple[Answers, Patches], tuple[str | None, bool]] = {}

    @cached_property
    def _whole(self) -> tuple[Side, Side] | None:
        """Both graphs have every entry and every branch."""
        workflows = self._comparison.old, self._comparison.new
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        old, new = (read_outline(each.outline) for each in workflows)
        if not (old and new and old.is_whole and new.is_whole):
            return None
        try:
            return Side(workflows[0], old, old.entries, {}, None), Side(workflows[1], new, new.entries, {}, None)
        except (TooLarge, RecursionError):
            return None

    @cached_property
    def new_handlers(self) -> list[str]:
        old, new = self._comparison.old.entries, self._comparison.new.entries
        return [name for name in new if name not in old and name != "constructor"]

    @cached_property
    def _for_any_run(self) -> str | None:
        return next(self._obstacles(*self._whole), None) if self._whole else "its code cannot be followed whole"

    @cached_property
    def _of_its_children(self) -> str | None:
        family = [self]
        for child in reachable(_children(self._comparison), _children):
            if child is None:
                return "a manifest lacks a child workflow"
            family.append(Equivalence(child))
            if child.is_changed and (found := family[-1]._of_its_own_code(Facts())):
                return f"child workflow {child.new.name}: {found}"
        steps = [step for each in family for step in each._comparison.old.commands]
        if any(each.kind == "signal" for each in steps) and any(each.new_handlers for each in family[1:]):
            return "a child workflow has a new handler, and may be sent that signal"
        return None

    def _obstacles(self, old: Side, new: Side) -> Iterator[str]:
        yield from (each.reason for each in doubts.around_the_code(self._comparison))
        yield from declarations.unfollowed_changes(old, new)
        yield from (f"{name} is gone" for name in old.outline.entries.keys() - new.outline.entries.keys())
        takes_any = any("*" in name for name in old.outline.entries) or any(
            isinstance(each.op, Wait) and each.op.name in old.table.handler_setters for each in old.graph.nodes
        )
        for name in self.new_handlers:
            is_for_an_old_update = name.startswith("validator ") and any(
                each.rpartition(".")[2] == name.rpartition(" ")[2] for each in old.outline.entries.values()
            )
            if takes_any or "*" in name or is_for_an_old_update:
                yield f"the new {name} takes messages that the baseline took"

    @cached_property
    def _settled(self) -> list[Settled]:
        """An interceptor or a validator can hand the workflow other input than the recorded."""
        sides = self._whole or ()
        is_intercepted = any(name.startswith("worker ") for name in self._comparison.new.entries)
        is_validated = any(each.validation for side in sides for each in side.outline.routines.values())
        return [] if is_intercepted or is_validated else list(map(Settled, sides))

    def difference(self, facts: Facts) -> str | None:
        """None if the run, and each that follows from it, does the same under both builds."""
        return self._of_its_own_code(facts) or self._of_its_children

    def _of_its_own_code(self, facts: Facts) -> str | None:
        if self._for_any_run or not self._whole:
            return self._for_any_run
        found, continues = self._difference(self._answers(facts, only_lasting=False), frozenset(facts.patches.items()))
        if not found and (continues or facts.runs_again):
            return self._difference(self._answers(facts, only_lasting=continues), frozenset())[0]
        return found

    def _answers(self, facts: Facts, *, only_lasting: bool) -> Answers:
        found = (each.answers(facts.holds, only_lasting=only_lasting) for each in self._settled)
        return frozenset(answer for each in found for answer in each.items())

    def _difference(self, answers: Answers, patches: Patches) -> tuple[str | None, bool]:
        if (answers, patches) not in self._variants:
            if len(self._variants) >= MOST_VARIANTS:
                return "its runs differ in too many ways", False
            self._variants[answers, patches] = self._first_difference(answers, patches)
        return self._variants[answers, patches]

    def _first_difference(self, answers: Answers, patches: Patches) -> tuple[str | None, bool]:
        """Also says whether the run can continue as new."""
        assert self._whole
        before = self._whole[0]
        dropped = {key: True for key, is_deprecated in before.graph.patches if key and is_deprecated}
        dropped = {key: True for key in dropped if (key, False) not in before.graph.patches}
        names = [*before.outline.entries, "constructor"]
        old, new = (
            Side(
                each.workflow, each.outline, each.outline.entries.keys() & names, dict(answers), dropped | dict(patches)
            )
            for each in self._whole
        )
        continues = any(map(continues_as_new, new.graph.nodes))
        if parting := WholeBisimulation(old, new).parting():
            return f"it acts otherwise at {parting[1].file}:{parting[1].line}", continues
        faults = (each for each in new.graph.faults if each not in old.graph.faults)
        return next(faults, None) or next(declarations.differences(old, new), None), continues
