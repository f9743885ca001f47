"""The part of a graph that can still run once a run's tasks stand at some of its stops."""

from collections.abc import Iterable, Iterator
from functools import cache

from structure import ir
from structure.analysis.cfg import Closure, Made, New, Node, Peek, Wait
from structure.analysis.classes_met import named_in
from structure.common.graphs import closure, reachable
from structure.comparison.equivalence.beside import class_of
from structure.comparison.equivalence.known_tests import KnownTests
from structure.comparison.equivalence.side import Side
from structure.comparison.equivalence.stops import Stack, Stop

OF_ONE_WAIT = (Closure("call"), Closure("condition"))  # if one of these is under way, its task is among the stacks


class Onward:
    """From one stop."""

    def __init__(self, stop: Stop, tests: KnownTests) -> None:
        """It starts with what follows the wait, the handlers of each `try` that it lies in, and what it waits for."""
        conditions = [each.procedure.entry for each in stop.conditions if each.procedure]
        self.starts = [*stop.nodes[-1].next, *(each.next[1] for each in stop.guards), *conditions]
        self.never_taken = tests.never_taken(self.starts)
        self.nodes = reachable(self.starts, self.after)

    def after(self, node: Node) -> list[Node]:
        return [each for each in _successors(node) if (node, each) not in self.never_taken]


def _successors(node: Node) -> list[Node]:
    return [*node.next, node.procedure.entry] if node.procedure else node.next


class Ahead:
    def __init__(self, side: Side) -> None:
        self.side, tests = side, cache(lambda: KnownTests(side))
        self.onward = cache(lambda stop: Onward(stop, tests()))
        self._nodes = cache(self._find_nodes)

    def nodes(self, stacks: Iterable[Stack]) -> set[Node] | None:
        """None if the graph lacks one of those places."""
        return self._nodes(frozenset(stacks))

    def waits(self, stacks: Iterable[Stack]) -> list[Node]:
        return [node for each in stacks for stop in self.side.stops.get(each, ()) for node in stop.nodes]

    def _find_nodes(self, stacks: frozenset[Stack]) -> set[Node] | None:
        side = self.side
        routines = map(side.outline.routines.__getitem__, side.graph.inlined)
        generators = {((each.file, each.first_line),) for each in routines if each.is_generator}
        if not all(side.stops.get(each) or tuple(frame[:2] for frame in each) in generators for each in stacks):
            return None
        starts = [each.entry for name, each in side.graph.entries.items() if name != "root"]
        tests = (each for wait in self.waits(stacks) if wait.op == Wait("condition") for each in wait.operands)
        starts += (each.procedure.entry for each in tests if each.procedure)
        # A coroutine or a generator that was made before would be among the stacks, but other code may be anywhere.
        yielding = {each.owner for each in side.graph.nodes if each.owner and each.op == Peek("yield")}
        holds_one = any(tuple(frame[:2] for frame in each) in generators for each in stacks)
        starts += (each.entry for each in yielding if holds_one or not each.is_started)
        starts += (
            each.procedure.entry
            for each in side.slice.kept
            if each.procedure
            and each.op not in OF_ONE_WAIT
            and not (each.procedure in yielding and each.procedure.is_started)
        )
        own = (self.onward(stop).nodes for each in stacks for stop in side.stops.get(each, ()))
        return closure(starts, _successors).union(*own)

    def _all_that_runs(self, stacks: list[Stack]) -> list[Node] | None:
        """None if code that the graph lacks may run too."""
        side, nodes = self.side, self.nodes(stacks)
        is_whole = side.private.is_closed and not (side.code.observed.unseen or side.beside.lookups)
        return [*nodes, *self.waits(stacks)] if nodes is not None and is_whole else None

    def commands(self, stacks: list[Stack]) -> set[str | None]:
        """Their names, where None stands for any."""
        side, nodes = self.side, self._all_that_runs(stacks)
        if nodes is None or any(map(side.points_to.may_issue_commands, nodes)):
            return {None}
        issued = [(each.command.kind, each.command.key) for each in nodes if each.command]
        issued += ((each.kind, each.key) for body in side.beside.bodies for each in body.steps)
        return {key for kind, key in issued if kind not in ("timer", "wait")}

    def classes_left_behind(self, stacks: list[Stack]) -> set[str]:
        """Those that nothing ahead names, makes, decodes or is given. The run may still hold an instance."""
        side, nodes, commands = self.side, self._all_that_runs(stacks), self.commands(stacks)
        if nodes is None or None in commands:
            return set()
        classes, values = side.outline.classes, {one for each in nodes for one in (each, *each.operands)}
        met = {name for each in values for name in self._named_by(each)} | side.classes_met.within(values)
        taking = (each for name, each in side.outline.interfaces.items() if name.rstrip("'") in commands or "." in name)
        met.update(*(named_in(each.types) for each in taking))
        beside = {*map(class_of, side.beside.bodies), *(name for _, (_, name) in side.code.observed.held)}
        beside.add(side.outline.entries["root"].rpartition(".")[0])  # the workflow's own class
        met.update(name for name, each in classes.items() if each.name in beside)

        def related(name: str) -> list[str]:
            own = classes[name]
            kin = [key for key, each in classes.items() if own.name in each.bases or each.name in own.bases]
            return [*kin, *side.classes_met.with_their_fields([name])]

        return {each.name for each in classes.values()} - {classes[each].name for each in closure(met, related)}

    def _named_by(self, value: Node) -> Iterator[str]:
        yield from named_in(value.payload or ())
        match value.known:
            case ir.Class(name) | Made(name) | ir.Member(name):
                yield name
            case ir.Step(_, _, result):
                yield from named_in(result)
        if isinstance(value.op, New) and value.op.class_name:
            yield value.op.class_name
        if value.module_value:
            entry = self.side.outline.globals[value.module_value]
            yield from (*named_in(entry.declared), *(each.name for each in entry.code if isinstance(each, ir.Class)))
