"""Builds a function once for all its calls, where inlining each would make the graph too large.

Its arguments and its result travel through variables that the calls share. That loses which call gave which value, and
nothing else: points-to analysis and slicing still see what it reads, writes, raises and issues.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from structure import ir
from structure.analysis.cfg import CONTENT, Arguments, Callee, Cell, Compute, Load, Node, Procedure, Spread, Store
from structure.analysis.cfg_builder.cursor import Label, Region
from structure.analysis.cfg_builder.statements import WIDEST_FIRST, Builder
from structure.effects.python import RUNS_CODE, SELECTS


@dataclass
class Summary:
    procedure: Procedure
    parameters: dict[str, Node]
    result: Node
    failed: Label


class Summarising(Builder):
    summarised: Collection[str] = ()

    @cached_property
    def repeated(self) -> Counter[str]:
        """How many nodes went into inlining each function again."""
        return Counter()

    @cached_property
    def _summaries(self) -> dict[object, Summary]:
        return {}

    def inline(self, callee: Callee, arguments: Arguments) -> Node:
        can_be_shared = not callee.frame and not self.outline.routines[callee.name].is_generator
        if callee.name in self.summarised and can_be_shared and self.at.is_live:
            return self._call_summary(callee, self._bound(callee, arguments))
        graph = self.at.graph
        size, is_repeated = len(graph.nodes), can_be_shared and callee.name in graph.inlined
        result = super().inline(callee, arguments)
        self.repeated[callee.name] += (len(graph.nodes) - size) * is_repeated
        return result

    def _call_summary(self, callee: Callee, given: dict[str, Node]) -> Node:
        """Calls share one if they pass the same code, and their callers catch the same kinds of error."""
        at = self.at
        catches = next(each for each in WIDEST_FIRST if each in {"none", *(one.catches for one in at.regions)})
        fixed = {name: each for name, each in given.items() if self._is_code_or_instance(each)}
        key = callee.name, catches, tuple((name, each.op, each.known) for name, each in fixed.items())
        if key not in self._summaries:
            self._summaries[key] = self._summarise(callee, fixed, catches)
        summary = self._summaries[key]
        for name, cell in summary.parameters.items():
            value = given[name]
            if isinstance(value.constant, Spread):
                value = self.opaque(Compute("own", "argument", name), [], value.constant.arguments, SELECTS)
            self.emit(Store(CONTENT), cell, value)
        call = at.emit(Compute("own", "call", "summary"), self.closure(callee.name, summary.procedure))
        call.effect = RUNS_CODE
        if summary.failed.known is not None:
            at.can_fail(call)
        return at.emit(Load(CONTENT), summary.result)

    def _is_code_or_instance(self, value: Node) -> bool:
        """In a variable, the builder would lose sight of it."""
        return value is self.instance or isinstance(value.constant, ir.Class | ir.Library | ir.Step | ir.Wrapped)

    def _summarise(self, callee: Callee, fixed: dict[str, Node], catches: ir.Catches) -> Summary:
        at, routine, procedure = self.at, self.outline.routines[callee.name], self.at.new_procedure()
        cells = {each.name: Node(Cell()) for each in routine.parameters if each.name not in fixed}
        with at.building(procedure):
            summary = Summary(procedure, cells, Node(Cell()), at.error_label)
            given = fixed | {name: at.emit(Load(CONTENT), cell) for name, cell in cells.items()}
            with at.inside(Region(catches=catches)):
                self.emit(Store(CONTENT), summary.result, self._run_body(callee, given.copy))
        return summary
