"""The places in a graph where a task can come to rest, each with the values that its frames hold there."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from structure import ir
from structure.analysis.cfg import (
    Arguments,
    Callee,
    Command,
    Constant,
    ControlFlowGraph,
    Frame,
    Node,
    Operation,
    Pass,
    Procedure,
    Shared,
    Wait,
)
from structure.analysis.cfg_builder.statements import Builder
from structure.common.graphs import reachable

Stack = tuple[tuple[str, int, ir.End | None], ...]  # each frame's file and first line, and where its expression ends
Variable = tuple[int, str]  # the depth of a frame, and a name in it
IDLE = (Node(Pass()),)  # what a statement holds, if nothing rests on that


@dataclass
class Level:
    """One frame of a task that is at rest."""

    frame: Frame
    values: dict[str, Node]
    captured: dict[str, Frame]  # the variables of enclosing functions that it reads, with their frames
    holds: list[tuple[Node, ...]]  # for each statement that is under way, outermost first
    operands: list[tuple[object, Node]]  # of the expressions that are half evaluated, each with its place
    idle: list[int]  # the places, among all those statements, of the ones that `holds` leaves out


@dataclass(eq=False)
class Stop:
    nodes: list[Node] = field(default_factory=list)  # the commands and waits of one expression
    levels: list[Level] = field(default_factory=list)
    condition: tuple[str, int, str] | None = (
        None  # the file, line and name of the lambda or the method that it waits for
    )

    @property
    def guards(self) -> list[Node]:
        return reachable(self.nodes[-1:], lambda each: filter(None, [each.guard]))[1:]

    @property
    def conditions(self) -> list[Node]:
        return self.nodes[-1].operands if self.condition else []

    def variables(self) -> dict[Node, list[Variable]]:
        """Those that hold each value, and the one that each cell is."""
        found = defaultdict(list)
        for depth, level in enumerate(self.levels):
            captured = {name: each.settled[name] for name, each in level.captured.items() if name in each.settled}
            for name, node in (*level.values.items(), *captured.items(), *level.frame.cells.items()):
                if "#" not in name and not name.startswith("__"):  # a frame has those under other names
                    found[node].append((depth, name))
        return found


def by_procedure(stack: Stack, stops: Mapping[Stack, list[Stop]]) -> list[Stack]:
    """Cuts it below each call of a function that is a value, since that is not inlined. Uncut if a part is unknown."""

    def cut(rest: Stack) -> list[Stack]:
        if stops.get(rest):
            return [rest]
        end = next((each for each in range(1, len(rest)) if stops.get(rest[:each])), 0)
        inner = cut(rest[end:]) if end else []
        return [rest[:end], *inner] if inner else []

    return cut(stack) or [stack]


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
    under_way: list[tuple[ir.Node, dict[int, Node]]] = field(default_factory=list)  # with their parts' values, by id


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
        if not self._running:
            return super().evaluate(form)
        running = self._running[-1]
        outer, running.site = running.site, _Site(form.end) if isinstance(form, ir.Call | ir.Await) else running.site
        running.under_way.append((form, {}))
        value, running.site = super().evaluate(form), outer
        running.under_way.pop()
        for _, values in running.under_way[-1:]:
            values[id(form)] = value
        return value

    def statement(self, form: ir.Stmt) -> None:
        under_way = self._running[-1].under_way if self._running and isinstance(form, ir.Update) else []
        under_way.append((form, {}))
        super().statement(form)
        under_way.pop()

    def read(self, routine: str, name: str) -> Node:
        if (frame := self.frame.of(routine)) and frame is not self.frame:
            self._running[-1].captured[name] = frame
        return super().read(routine, name)

    def emit(self, op: Operation, *operands: Node) -> Node:
        node = super().emit(op, *operands)
        if (isinstance(op, Command | Wait) or node.is_own("call")) and self.at.is_live:
            own = [each for each in self._running if each.procedure is self.at.procedure]
            if own and own[-1] is self._running[-1]:
                self._note(node, own)
        return node

    def _note(self, node: Node, frames: list[_Running]) -> None:
        stop, known, routines = frames[-1].site.stop, self.at.known, self.outline.routines
        if not stop.nodes:
            stack = tuple((each.frame.routine.file, each.frame.routine.first_line, each.site.end) for each in frames)
            self.stops[stack].append(stop)
        stop.nodes.append(node)
        match node.op, [each for each, _ in frames[-1].under_way[-1:]]:
            case Wait("condition"), [ir.Await(ir.Call(arguments=[ir.Argument(_, ir.Function(name)), *_]))] if (
                "<lambda>" in name
            ):
                stop.condition = routines[name].file, routines[name].line, "<lambda>"
            case Wait("condition"), [ir.Await(ir.Call(arguments=[ir.Argument(_, ir.Attribute() as read), *_]))] if (
                read.is_sure and node.operands[0].procedure  # so it is the workflow's own
            ):
                methods = [routines[each.name] for each in read.members if isinstance(each, ir.Function)]
                stop.condition = next(
                    ((each.file, each.line, read.name) for each in methods if not each.decorators), None
                )
        stop.levels = []
        for each, end in zip(frames, [*(one.regions for one in frames[1:]), None], strict=True):
            values = {name: one for name, cell in each.frame.cells.items() if isinstance(one := known.get(cell), Node)}
            holds = [region.holds for region in self.at.regions[each.regions : end] if region.holds]
            operands = [one for form, parts in each.under_way[:-1] for one in _operands_of(form, parts)]
            idle, holds = [at for at, one in enumerate(holds) if one is IDLE], [one for one in holds if one is not IDLE]
            stop.levels.append(Level(each.frame, values | each.frame.settled, each.captured, holds, operands, idle))


def _operands_of(form: ir.Node, values: dict[int, Node]) -> Iterator[tuple[object, Node]]:
    """Those that have been worked out, and that Python holds in no variable."""
    parts: Sequence[ir.Expr | None]
    match form:
        case ir.Await(ir.Call(_, callee, given)) | ir.Call(_, callee, given):
            first, kind = (callee.owner, callee.name) if isinstance(callee, ir.Attribute) else (callee, "")
            parts = [first, *(each.value for each in given)]
        case ir.Operation(kind, parts):
            pass
        case ir.Display(kind, elements):
            parts = [one for each in elements for one in (each.key, each.value)]
        case ir.Item(first) | ir.Update(_, first):
            parts, kind = [first], ""
        case ir.Compound(_, ir.Temporary()):  # a comprehension, whose frame holds more than its loops
            return iter([(ir.Compound, Node(Pass()))])
        case _:
            return iter(())
    found = (((type(form), kind, index), values.get(id(each))) for index, each in enumerate(parts))
    return ((place, each) for place, each in found if each and not isinstance(each.op, Constant | Shared))
