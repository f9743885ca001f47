"""The places in a graph where a task can come to rest, each with the values that its frames hold there."""

from collections import defaultdict
from dataclasses import dataclass, field

from structure import ir
from structure.analysis.cfg import Arguments, Callee, Command, ControlFlowGraph, Frame, Node, Operation, Procedure, Wait
from structure.analysis.cfg_builder.statements import Builder

Stack = tuple[tuple[str, int, ir.End | None], ...]  # each frame's file and first line, and where its expression ends
Variable = tuple[int, str]  # the depth of a frame, and a name in it


@dataclass
class Level:
    """One frame of a task that is at rest."""

    frame: Frame
    values: dict[str, Node]
    captured: dict[str, Frame]  # the variables of enclosing functions that it reads, with their frames
    holds: list[tuple[Node, ...]]  # for each statement that is under way, outermost first


@dataclass
class Stop:
    nodes: list[Node] = field(default_factory=list)  # the commands and waits of one expression
    levels: list[Level] = field(default_factory=list)

    def variables(self) -> dict[Node, list[Variable]]:
        """Those that hold each value, and the one that each cell is."""
        found = defaultdict(list)
        for depth, level in enumerate(self.levels):
            captured = {name: each.settled[name] for name, each in level.captured.items() if name in each.settled}
            for name, node in (*level.values.items(), *captured.items(), *level.frame.cells.items()):
                if "#" not in name and not name.startswith("__"):  # a frame has those under other names
                    found[node].append((depth, name))
        return found


@dataclass
class _Site:
    """One evaluation of a call or an `await`."""

    end: ir.End | None = None
    stop: Stop = field(default_factory=Stop)


@dataclass
class _Running:
    frame: Frame
    procedure: Procedure | None
    regions: int  # how many lie around it
    site: _Site = field(default_factory=_Site)
    captured: dict[str, Frame] = field(default_factory=dict)


class StopsBuilder(Builder):
    stops: dict[Stack, list[Stop]]
    _running: list[_Running]

    def build(self, arities: dict[str, int]) -> ControlFlowGraph:
        self.stops, self._running = defaultdict(list), []
        return super().build(arities)

    def begin(self, frame: Frame) -> None:
        self._running.append(_Running(frame, self.at.procedure, len(self.at.regions)))

    def inline(self, callee: Callee, arguments: Arguments) -> Node:
        value = super().inline(callee, arguments)
        self._running.pop()
        return value

    def evaluate(self, form: ir.Expr) -> Node:
        if not (isinstance(form, ir.Call | ir.Await) and self._running):
            return super().evaluate(form)
        running = self._running[-1]
        outer, running.site = running.site, _Site(form.end)
        value, running.site = super().evaluate(form), outer
        return value

    def read(self, routine: str, name: str) -> Node:
        if (frame := self.frame.of(routine)) and frame is not self.frame:
            self._running[-1].captured[name] = frame
        return super().read(routine, name)

    def emit(self, op: Operation, *operands: Node) -> Node:
        node = super().emit(op, *operands)
        if isinstance(op, Command | Wait) and self.at.is_live:
            own = [each for each in self._running if each.procedure is self.at.procedure]
            if own and own[-1] is self._running[-1]:
                self._note(node, own)
        return node

    def _note(self, node: Node, frames: list[_Running]) -> None:
        stop, known = frames[-1].site.stop, self.at.known
        if not stop.nodes:
            stack = tuple((each.frame.routine.file, each.frame.routine.first_line, each.site.end) for each in frames)
            self.stops[stack].append(stop)
        stop.nodes.append(node)
        stop.levels = []
        for each, end in zip(frames, [*(one.regions for one in frames[1:]), None], strict=True):
            values = {name: one for name, cell in each.frame.cells.items() if isinstance(one := known.get(cell), Node)}
            holds = [region.holds for region in self.at.regions[each.regions : end] if region.holds]
            stop.levels.append(Level(each.frame, values | each.frame.settled, each.captured, holds))
