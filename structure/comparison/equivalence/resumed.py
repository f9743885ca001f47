"""Walks two graphs from where a task is at rest, and says which of its values must be equal for them to act alike."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from structure.analysis.bisimulation import Pair
from structure.analysis.cfg import CONTENT, Cell, Closure, Constant, Node, Shared, Store
from structure.common.graphs import closure, reachable
from structure.comparison.equivalence.ahead import Ahead, Onward
from structure.comparison.equivalence.side import Renames, Side, WholeBisimulation
from structure.comparison.equivalence.stops import Stack, Stop, Variable


class Hidden(NamedTuple):
    """Of what a frame holds in no variable, the part that counts."""

    idle: list[int]  # the places that do not
    first: int | None  # of the others, as many as statements are under way. None stands for all, operands too.


@dataclass
class Resumption:
    """The task acts alike under both builds, if these are equal."""

    values: list[tuple[list[Variable], list[Variable]]]  # any variable of a list stands for them all
    variables: list[tuple[Variable, Variable]]  # which may both be unbound
    hidden: tuple[list[Hidden], list[Hidden]]  # for each frame. They pair up in order.


def resumption(old: Ahead, new: Ahead, stacks: tuple[Stack, Stack], renames: Renames) -> Resumption | None:
    """None if the graphs part, or if they do not show one place for each stack."""
    found = [each.side.stops.get(stack, []) for each, stack in zip((old, new), stacks, strict=True)]
    if [len(each) for each in found] != [1, 1]:
        return None
    (before,), (after,) = found
    if _shape(before) != _shape(after) or _shares_a_variable(old, before) or _shares_a_variable(new, after):
        return None
    walk = _Resumed(old, new, renames, before, after)
    return None if walk.parting() else walk.needed()


def _held(stop: Stop) -> list[tuple[Node, ...]]:
    return [each for level in stop.levels for each in (*level.holds, *((one,) for _, one in level.operands))]


def _places(stop: Stop) -> list[object]:
    return [each for level in stop.levels for each in (*map(len, level.holds), *(one for one, _ in level.operands))]


def _shape(stop: Stop) -> object:
    waits = [(each.op, each.payload, len(each.next)) for each in stop.nodes]
    return waits, len(stop.guards), _places(stop), bool(stop.condition)


def _shares_a_variable(of: Ahead, stop: Stop) -> bool:
    """With a closure or another task, so that its value alone does not say who sees it change."""
    own, ahead = {each for level in stop.levels for each in level.frame.cells.values()}, {*of.onward(stop).nodes}
    used = {each for node in ahead for each in node.operands if isinstance(each.op, Cell)}
    others = (each for each in of.side.graph.nodes if each.owner is not stop.nodes[0].owner)
    return any(one in own or (one in used and each not in ahead) for each in others for one in each.operands)


def _live(side: Side, onward: Onward) -> set[Node]:
    """The values and variables that may be used before they are worked out again."""
    before, users = defaultdict(list), defaultdict(list)
    for node in onward.nodes:
        for each in onward.after(node):
            before[each].append(node)
        for each in node.operands[_is_a_binding(node) :] if node in side.slice.kept else ():
            users[each].append(node)

    def is_live(value: Node) -> bool:
        def earlier(node: Node) -> list[Node]:
            return [each for each in before[node] if value is not (each.operands[0] if _is_a_binding(each) else each)]

        return not set(onward.starts).isdisjoint(reachable(users[value], earlier))

    def sources(value: Node) -> list[Node]:
        """What stands anywhere is as good as what it was read from."""
        reads = [value, *(each for each in users.get(value, ()) if each.operands[0] is value)]
        stored = map(side.fields.stored_for, reads)
        return [*(value.operands if value in side.purity.movable else ()), *filter(None, stored)]

    found = closure((each for each in users if not isinstance(each.op, Constant | Shared) and is_live(each)), sources)
    return {each for each in found if not isinstance(each.op, Constant | Shared)}


def _is_a_binding(node: Node) -> bool:
    return node.op == Store(CONTENT) and isinstance(node.operands[0].op, Cell)


class _Resumed(WholeBisimulation):
    """Two live values are taken to be equal when they are first used alike, and the heaps must bear that out."""

    def __init__(self, old: Ahead, new: Ahead, renames: Renames, before: Stop, after: Stop) -> None:
        super().__init__(old.side, new.side, renames)
        self._stops, self._variables = (before, after), (before.variables(), after.variables())
        self._onward = first, second = old.onward(before), new.onward(after)
        self._ahead, self._live = {*first.nodes, *second.nodes}, _live(old.side, first) | _live(new.side, second)
        self._movable -= self._live - old.side.purity.movable - new.side.purity.movable  # the run holds their results
        given = (
            [*each.nodes, *each.guards, *each.conditions, *(one for held in _held(each) for one in held)]
            for each in self._stops
        )
        self._given = list(zip(*given, strict=True))
        self._assumed = [each for each in self._given if self._are_held(*each)]
        for one, it in self._given:
            self.partners.setdefault(one, it)
            self._taken.add(it)

    def starts(self) -> list[Pair]:
        return list(zip(*(each.starts for each in self._onward), strict=True))

    def ways_on(self, old: Node, new: Node) -> list[Pair]:
        before, after = (each.never_taken for each in self._onward)
        return [
            each for each in super().ways_on(old, new) if (old, each[0]) not in before or (new, each[1]) not in after
        ]

    def _are_held(self, old: Node, new: Node) -> bool:
        return old in self._variables[0] and new in self._variables[1]

    def are_partners(self, old: Node, new: Node) -> bool:
        if isinstance(old.op, Cell) or isinstance(new.op, Cell) or self._live.isdisjoint((old, new)):
            return super().are_partners(old, new)
        owners = [each.nodes[0].owner for each in self._stops]
        if all(isinstance(each.op, Closure) for each in (old, new)) and [old.procedure, new.procedure] == owners:
            return True  # the task itself, which takes its result
        is_free = old not in self.partners and new not in self._taken
        if is_free and {old, new} <= self._live and self._are_held(old, new):
            self.partners[old] = new
            self._taken.add(new)
            self._assumed.append((old, new))
        # The walk meets each value that a loop works out again, except one that can stand anywhere.
        comes_again = self._ahead & self._movable & {old, new}
        return self.partners.get(old) is new and not comes_again

    def needed(self) -> Resumption | None:
        before, after = self._variables
        pairs = (each for each in self.partners.items() if isinstance(each[0].op, Cell))
        cells = [each for each in pairs if not self._live.isdisjoint(each)]
        if not all(self._are_held(*each) for each in cells) or any(
            self.partners[one] is not it for one, it in self._given
        ):
            return None
        has_operands = any(level.operands for level in self._stops[0].levels)
        old, new = (
            [Hidden(level.idle, None if has_operands else len(level.holds)) for level in each.levels]
            for each in self._stops
        )
        return Resumption(
            [(before[first], after[second]) for first, second in self._assumed],
            [(before[first][0], after[second][0]) for first, second in cells],
            (old, new),
        )
