"""Builds a helper's parameters and result as its code would be in place, so that extracting it changes no node."""

from structure import ir
from structure.analysis.cfg import Arguments, Callee, ControlFlowGraph, Frame, Node
from structure.comparison.equivalence.stops import StopsBuilder


class InPlaceBuilder(StopsBuilder):
    def build(self, arities: dict[str, int]) -> ControlFlowGraph:
        self._just_read: dict[Node, Node] = {}  # by this statement, each with the cell of a variable that is not shared
        self._borrowed: dict[tuple[Frame, str], Node] = {}  # the parameters that were given such a variable
        self._tail_calls: dict[Frame, ir.End | None] = {}  # where the call ends whose result a frame is returning
        self._stored: tuple[Node, Node] | None = None  # that result, with the cell that holds it already
        return super().build(arities)

    def statement(self, form: ir.Stmt) -> None:
        self._just_read.clear()
        if isinstance(form, ir.Return) and not self._is_answering:
            call = form.value.value if isinstance(form.value, ir.Await) else form.value
            self._tail_calls[self.frame] = call.end if isinstance(call, ir.Call) else None
        super().statement(form)
        self._tail_calls.pop(self.frame, None)

    def result_cell(self) -> Node:
        """What `return helper()` gives is stored where the helper returns, as its code would do in place."""
        end, running = self._tail_calls.get(self.frame), self._running[-1:]
        is_tail = end and running and (running[0].site.end, running[0].procedure) == (end, self.at.procedure)
        return self.frame.cells["#result"] if is_tail else super().result_cell()

    def inline(self, callee: Callee, arguments: Arguments) -> Node:
        cell, value = self.result_cell(), super().inline(callee, arguments)
        self._stored = (value, cell) if cell is self.frame.cells.get("#result") else None
        return value

    def write(self, routine: str, name: str, value: Node) -> None:
        frame, cell = self._variable(routine, name)
        stored, self._stored = self._stored, None
        if stored == (value, cell):
            return
        is_given = name not in frame.bound and any(each.name == name for each in frame.routine.parameters)
        source = self._just_read.pop(value, None)
        if source and is_given and frame.is_bound_once(name) and value.owner is self.at.procedure:
            self._borrowed[frame, name] = source
        self._just_read = {node: each for node, each in self._just_read.items() if each is not cell}
        super().write(routine, name, value)

    def read(self, routine: str, name: str) -> Node:
        """A caller's variable stays as it is during the call, so the helper reads it as the inlined code would."""
        frame, value = self.frame.of(routine), super().read(routine, name)
        if not frame or value.owner is not self.at.procedure or all(each.frame is not frame for each in self._running):
            return value
        if cell := self._borrowed.get((frame, name)):
            value = self.at.get(cell)
        elif name not in frame.routine.shared and frame is self.frame and value.operands == [frame.cells.get(name)]:
            cell = value.operands[0]
        if cell and value.operands == [cell]:
            self._just_read[value] = cell
        return value
