"""Inlines the functions that code finds in a module's table, as if it chose among them itself."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from structure import ir
from structure.analysis.cfg import FOUND, Arguments, Callee, Frame, Node, Operation, Pass, Peek, Row, of_literal
from structure.analysis.cfg_builder.cursor import Label, Region
from structure.analysis.cfg_builder.statements import lookup_in
from structure.common.hashing import digest
from structure.comparison.equivalence.plain_arguments import ArgumentsBuilder
from structure.comparison.equivalence.stops import IDLE
from structure.effects.python import PARSES, SELECTS
from structure.outline import IN_ORDER

MOST_ROWS = 12


class Lookup(NamedTuple):
    table: str
    form: int = 0  # the id of its expression
    key: Node | None = None  # None for a loop


class DispatchBuilder(ArgumentsBuilder):
    answers: Mapping[Hashable, bool]

    @cached_property
    def lookups(self) -> dict[Node, Lookup]:
        """Those whose row the source does not show."""
        return {}

    def _rows_of(self, table: str, *, in_order: bool) -> Mapping[str, str]:
        rows = self.tables.get(table, {})
        is_running = any(each in self._stack for each in rows.values())
        is_of_that_kind = all(each.startswith(IN_ORDER) == in_order for each in rows)
        return rows if is_of_that_kind and len(rows) <= MOST_ROWS and not is_running else {}

    def _row(self, form: ir.Expr) -> Node | None:
        if (found := super()._row(form)) or not (lookup := lookup_in(form)):
            return found
        if not (rows := self._rows_of(table := lookup[0], in_order=False)):
            return None
        key = self.evaluate(lookup[1])
        if settled := next((name for each, name in rows.items() if self.answers.get((id(form), each))), None):
            self.lookups[self.at.emit(Pass())] = Lookup(table, id(form), key)
            return self.function(settled)
        must_be_there = isinstance(form, ir.Item)
        node = self.own("row", [key], PARSES, digest(must_be_there, sorted(rows.items())))
        node.known, node.truth = Row(table), must_be_there or None
        self.lookups[node] = Lookup(table, id(form), key)
        return node

    def call(self, function: Node, arguments: Arguments, *, is_awaited: bool = False) -> Node:
        rows = self._rows_of(function.known.table, in_order=False) if isinstance(function.known, Row) else {}
        if not rows:
            return super().call(function, arguments, is_awaited=is_awaited)

        def call_of(name: str) -> Node:
            return self.call(self.function(name), arguments, is_awaited=is_awaited)

        names = sorted({*rows.values()})
        tries = [partial(call_of, each) for each in names]
        return self.by_class_of(function, [*map(ir.Function, names)], tries, partial(self.own, "no row", [], PARSES))

    def emit(self, op: Operation, *operands: Node) -> Node:
        """A test of a row does not hand its function on."""
        is_a_test = isinstance(op, Peek) and op.name in ("has", "Is", "not")
        if is_a_test and isinstance(operands[0].known, Row):
            return self.at.emit(op, operands[0], *map(self.as_operand, operands[1:]))
        return super().emit(op, *operands)

    def as_operand(self, value: Node) -> Node:
        if not isinstance(value.known, Row):
            return super().as_operand(value)
        functions = (self.function(each) for each in sorted({*self.tables[value.known.table].values()}))
        found = self.at.emit(FOUND, value, *map(self.as_operand, functions))
        found.effect = SELECTS
        return found

    def attribute(self, owner: Node, read: ir.Attribute) -> Node:
        is_a_name = read.name == "__name__" and isinstance(owner.constant, Callee) and owner.constant.frame is None
        if is_a_name and isinstance(owner.known, Callee) and "__name__" not in self._assigned:
            return of_literal(ir.literal(owner.known.name.rstrip("'").rpartition(".")[2]))
        return super().attribute(owner, read)

    def note_bound(self, frame: Frame, name: str) -> None:
        frame.bound.add(name)

    @cached_property
    def _variables(self) -> Counter[ir.Node]:
        return _variables_in(each for routine in self.outline.routines.values() for each in routine.body)

    def _for(self, loop: ir.For) -> None:
        """A pipeline's stages come one after another, so a run that is in one has the earlier ones behind it."""
        source, target = loop.source, loop.target
        rows = self._rows_of(source.name, in_order=True) if isinstance(source, ir.Global) else {}
        if not (rows and isinstance(source, ir.Global) and isinstance(target, ir.Local) and not loop.is_async):
            return super()._for(loop)
        is_its_own = self._variables[target] == _variables_in(loop.body)[target] + 1
        if not is_its_own or target in ir.targets_in(loop.body):
            return super()._for(loop)
        self.lookups[self.at.emit(Pass())], end = Lookup(source.name), Label()
        for name in rows.values():
            self.note_bound(self.frame, target.name)
            self.frame.settled[target.name], onward = self.function(name), Label()
            with self.at.inside(Region(exits={"break": end, "continue": onward}, holds=IDLE)):
                self.run(loop.body)
            self.at.go_on_at(onward)
        del self.frame.settled[target.name]
        self.run(loop.orelse)
        return self.at.go_on_at(end)


def _variables_in(statements: Iterable[ir.Node]) -> Counter[ir.Node]:
    return Counter(each for each in ir.walk(statements) if isinstance(each, ir.Local))
