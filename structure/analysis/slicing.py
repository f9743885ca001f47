"""Program slicing: the nodes that others rest on, through the values that they read and the branches around them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property, reduce
from operator import or_

from structure.analysis.cfg import (
    ANY_FIELD,
    ARGUMENTS,
    EACH_ITEM,
    RESULT,
    SHAPE,
    STARTS_WITH,
    Argument,
    Branch,
    Cell,
    Closure,
    Command,
    ControlFlowGraph,
    Exit,
    Load,
    New,
    Node,
    Peek,
    Procedure,
    Store,
    Unplaced,
    Wait,
)
from structure.analysis.points_to import LABEL, READING_ALL, Objects, PointsTo, overlap
from structure.common.graphs import closure
from structure.effects.effect import Calls

Next = dict[Node, set[Node]]
POSITION = "#position"  # how far a generator has got


class Slice:
    def __init__(
        self, graph: ControlFlowGraph, points_to: PointsTo, needed: Collection[Node] = (), apart: Collection[Node] = ()
    ) -> None:
        """It starts from what a replay compares, and from the `needed` nodes. The stores `apart` count elsewhere."""
        self.graph, self.points_to, self._needed, self._apart = graph, points_to, needed, apart
        self.kept: set[Node] = set()
        self.runs: dict[Node, list[Node]] = {}
        self.before: dict[Node, list[Node]] = defaultdict(list)
        self._valued: set[Node] = set()  # of those kept, the ones whose result is relevant too
        self._read: dict[str, Objects] = defaultdict(int)
        self._writes: dict[str, list[tuple[Objects, Node]]] = defaultdict(list)
        self._runners: dict[Procedure, list[Node]] = defaultdict(list)
        self._pending: list[tuple[Node, bool]] = []
        for node in graph.nodes:
            self._index(node)
        self.next_kept = self._settle()

    def _index(self, node: Node) -> None:
        points_to, run = self.points_to, self.points_to.run_by(node)
        for each in node.next:
            self.before[each].append(node)
        for name, objects in points_to.written_by(node) if node not in self._apart else ():
            self._writes[name] += [(objects, node)] * bool(objects)
        if run:
            self.runs[node] = points_to.nodes(run)
            self._writes[POSITION].append((run & points_to.started, node))
            self._writes[ARGUMENTS].append((run & ~points_to.started, node))
            for procedure in filter(None, (each.procedure for each in self.runs[node])):
                self._runners[procedure].append(node)
        if node in self._needed:
            self._pending.append((node, True))
        elif (
            isinstance(node.op, Command | Wait | Exit) or node.op == Peek("yield") or points_to.may_issue_commands(node)
        ):
            self._pending.append((node, False))

    def _settle(self) -> Next:
        for procedure in [each for each in self._runners if each.can_raise]:
            self._activate(procedure)
        while True:
            while self._pending:
                while self._pending:
                    self._keep(*self._pending.pop())
                self._pending = [(each, True) for each in self._writers_of_what_is_read()]
            following = self._following()
            self._pending = [
                (node, True)
                for node in self.graph.nodes
                if len(node.next) > 1 and node not in self.kept and len(following[node]) > 1
                if any(len(following[each]) == 1 for each in node.next)
            ]
            if not self._pending:
                return following

    def _writers_of_what_is_read(self) -> Iterator[Node]:
        for written, writes in self._writes.items():
            overlapping = (objects for name, objects in self._read.items() if overlap(name, written))
            read = reduce(or_, overlapping, 0) if writes else 0
            yield from (node for objects, node in writes if objects & read)
            writes[:] = [each for each in writes if not each[0] & read]

    def _following(self) -> Next:
        """For each node, up to two of the kept nodes that can come first from it."""
        found: Next = defaultdict(set, {node: {node} for node in self.kept})
        pending = list(self.kept)
        while pending:
            node = pending.pop()
            for each in self.before[node]:
                if each not in self.kept and len(found[each]) < 2 and not found[node] <= found[each]:
                    found[each] |= found[node]
                    pending.append(each)
        return found

    def _activate(self, procedure: Procedure) -> None:
        self._pending += [(each, False) for each in self._runners.pop(procedure, ())]

    def _keep(self, node: Node, is_valued: bool) -> None:
        is_valued = is_valued or not (node.op == Wait("await") or node.effect.calls is Calls.TASKS)
        if node in self._valued or (node in self.kept and not is_valued) or isinstance(node.op, Unplaced):
            return
        self.kept.add(node)
        self._valued |= {node} if is_valued else set()
        self._pending += [(each, is_valued) for each in node.operands]
        if node.owner and (node in self._needed or self._shows_outside(node)):
            self._activate(node.owner)
        for part, objects in self.read_by(node):
            self._read[part] |= objects

    def _shows_outside(self, node: Node) -> bool:
        if isinstance(node.op, Store):
            target = node.operands[0]
            return target.owner is not node.owner or not isinstance(target.op, Cell | Closure | New)
        runs = (each.procedure for each in self.runs.get(node, ()))
        writes = self.points_to.changes(node) or any(each for _, each in self.points_to.written_by(node))
        return isinstance(node.op, Command | Wait) or writes or any(each is not node.owner for each in runs)

    def read_by(self, node: Node) -> Iterator[tuple[str, Objects]]:
        """Each part that a kept node reads, with the objects that it reads it of."""
        points_to, is_valued = self.points_to, node in self._valued
        objects, first = points_to.of(*node.operands), points_to.of(*node.operands[:1])
        if node.op == STARTS_WITH:
            yield LABEL, points_to.meant_by(first)
        elif isinstance(node.op, READING_ALL) or node in self.runs:
            reached = points_to.within(objects) if is_valued else self._short_of_results(objects)
            yield ANY_FIELD, reached & ~points_to.procedures
            for name in (RESULT, POSITION) if is_valued else ():
                yield name, reached & points_to.procedures
        elif isinstance(node.op, Load):
            yield node.op.part, points_to.meant_by(first)
            yield SHAPE, points_to.meant_by(first) * (node.part == EACH_ITEM)
            yield ANY_FIELD, points_to.within(points_to.of(node.operands[1])) if node.op.is_of_items else 0
        elif isinstance(node.op, Peek | Branch) and node.op != Peek("yield"):
            yield SHAPE, points_to.meant_by(objects)
        elif isinstance(node.op, Argument):
            yield ARGUMENTS, objects
        elif isinstance(node.op, Store) and (node.part == SHAPE or points_to.has_views(first)):
            # A key, or a value that is lost sight of.
            yield ANY_FIELD, points_to.within(points_to.of(node.operands[1])) & ~points_to.procedures

    def _short_of_results(self, objects: Objects) -> Objects:
        """The containers that hold the procedures, and not what those return."""
        points_to = self.points_to
        within = points_to.within(objects)
        results = points_to.within(points_to.held(within & points_to.procedures, RESULT))
        return within if results & points_to.started else objects | (within & ~results)

    @cached_property
    def can_issue(self) -> set[Node]:
        """The nodes from which some command or wait can still come."""
        runners = defaultdict(list)
        for node, run in self.runs.items():
            for each in run:
                runners[each.procedure and each.procedure.entry].append(node)
        found = [each for each in self.kept if isinstance(each.op, Command | Wait)]
        return closure([*found, *runners[None]], lambda each: (*self.before[each], *runners.get(each, ())))

    def running(self) -> list[Node]:
        """The nodes of the entries, and of the procedures that something may run."""
        run = {*self.graph.entries.values(), *(each.procedure for found in self.runs.values() for each in found)}
        return [each for each in self.graph.nodes if each.owner in run]
