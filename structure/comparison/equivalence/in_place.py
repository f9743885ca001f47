"""Builds a helper's parameters and result as its code would be in place, so that extracting it changes no node."""

from structure import ir
from structure.analysis.cfg import Arguments, Callee, ControlFlowGraph, Frame, Node
from structure.comparison.equivalence.stops import StopsBuilder


class InPlaceBuilder(StopsBuilder):
    def build(self, arities: dict[str, int]) -> ControlFlowGraph:
        self.at.after_a_join = self._read_the_variables
        self._tail_calls: dict[Frame, ir.End | None] = {}  # where the call ends whose result a frame is returning
        self._stored: tuple[Node, Node] | None = None  # that result, with the cell that holds it already
        return super().build(arities)

    def _read_the_variables(self) -> None:
        """Each is read once where its values meet, so it is no matter which function's code uses it later, or when."""
        at = self.at
        for name, cell in self.frame.cells.items():
            if cell in at.known and name != "#result":
                at.known[cell] = at.get(cell)

    def statement(self, form: ir.Stmt) -> None:
        if isinstance(form, ir.Return) and not self._is_answering:
            call = form.value.value if isinstance(form.value, ir.Await) else form.value
            self._tail_calls[self.frame] = call.end if isinstance(call, ir.Call) else None
        super().statement(form)
        self._tail_calls.pop(self.frame, None)

    def result_cell(self) -> Node:
        """What `return helper()` gives is stored where the helper returns, as its code would do in place."""
        end, running = self._tail_calls.get(self.frame), self._running[-1:]
        is_tail = end and running and (running[0].site.end, running[0].procedure) == (end, self.at.procedure)
        is_tail = is_tail and isinstance(running[0].under_way[-1][0], ir.Call | ir.Await)  # not an argument's property
        return self.frame.cells["#result"] if is_tail else super().result_cell()

    def inline(self, callee: Callee, arguments: Arguments) -> Node:
        cell, value = self.result_cell(), super().inline(callee, arguments)
        self._stored = (value, cell) if cell is self.frame.cells.get("#result") else None
        return value

    def write(self, routine: str, name: str, value: Node) -> None:
        stored, self._stored = self._stored, None
        if stored != (value, self._variable(routine, name)[1]):
            super().write(routine, name, value)
