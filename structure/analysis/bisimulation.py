"""Walks two slices side by side. If they never part, each does what the other does."""

from collections import deque
from typing import NamedTuple

from structure.analysis.cfg import (
    Branch,
    Cell,
    Command,
    Compute,
    Constant,
    Exit,
    Node,
    Operation,
    Procedure,
    Shared,
    Store,
    Wait,
)
from structure.analysis.rereads import Rereads
from structure.analysis.slicing import Slice

Pair = tuple[Node, Node]
IN_ORDER = (Store, Command, Wait, Branch, Exit)


class Stretch(NamedTuple):
    """The relevant nodes that only compute, up to the next that has an effect."""

    nodes: list[Node]
    stop: Node | None

    def up_to(self, op: Operation, *, after: "Stretch") -> "Stretch | None":
        """To the first such node that comes after as many as the other stretch has."""
        places = [at for at, each in enumerate(self.nodes) if each.op == op][
            sum(each.op == op for each in after.nodes) :
        ]
        return Stretch(self.nodes[: places[0]], self.nodes[places[0]]) if places else None


class Bisimulation:
    def __init__(self, old: Slice, new: Slice) -> None:
        self._old, self._new = old, new
        self.partners: dict[Node, Node] = {}  # of the baseline's values, which are equal wherever both have got to
        self._taken: set[Node] = set()
        self._procedures: dict[Procedure, Procedure] = {}
        self._pending: deque[Pair] = deque()
        self.alone: set[Node] = set()  # those that were met with no partner
        self.met: dict[Pair, None] = {}
        self._relied_on: list[Pair] = []  # the first reads that stand for later ones
        self._rereads = Rereads(old, old.kept), Rereads(new, new.kept)
        self._repeated: set[Node] = set()  # the reads that one build alone does again

    def starts(self) -> list[Pair]:
        return [(each.entry, self._new.graph.entries[name].entry) for name, each in self._old.graph.entries.items()]

    def parting(self) -> Pair | None:
        """The first two nodes that differ."""
        self._pending += self.starts()
        while self._pending:
            old, new = self._pending.popleft()
            if self.is_past_caring(old):
                continue
            (before, old_stop), (after, new_stop) = self.aligned(_stretch(self._old, old), _stretch(self._new, new))
            if old_stop is None or self.is_past_caring(old_stop):
                continue
            unmatched = self.match(before, after)
            if new_stop is None or not self.are_alike(old_stop, new_stop):
                return unmatched or (old_stop, new_stop or new)
            if (old_stop, new_stop) not in self.met:
                self._pair(old_stop, new_stop)
                self.met[old_stop, new_stop] = None
                self._pending.extendleft(reversed(self.ways_on(old_stop, new_stop)))
        self.alone.update(each for each in self._repeated if each in self.partners or each in self._taken)
        used = (pair for pair in self.met if any(self.alone.intersection(each.operands) for each in pair))
        return next(used, None) or next((pair for pair in self._relied_on if self.alone.intersection(pair)), None)

    def ways_on(self, old: Node, new: Node) -> list[Pair]:
        return list(zip(old.next, new.next, strict=True))

    def aligned(self, old: Stretch, new: Stretch) -> tuple[Stretch, Stretch]:
        return old, new

    def is_past_caring(self, old: Node) -> bool:
        """The run is closed, whatever follows now."""
        return old.owner is self._old.graph.entries["root"] and old not in self._old.can_issue

    def match(self, before: list[Node], after: list[Node]) -> Pair | None:
        """Between two effects, the order of what only computes does not matter."""
        left, lone = list(after), []
        for old in before:
            known = self.partners.get(old)
            options = (each for each in left if (each is known if known else each not in self._taken))
            if new := next((each for each in options if self.are_alike(old, each)), None):
                self._pair(old, new)
                self.met[old, new] = None
                left.remove(new)
            else:
                lone.append(old)
        for rereads, nodes in zip(self._rereads, (lone, left), strict=True):
            self._repeated.update(each for each in nodes if rereads.first(each) is not each)
            nodes[:] = [each for each in nodes if each not in self._repeated]
        # One that is worked out here alone is no longer equal to any partner that it has.
        self.alone.update(lone, left)
        return (lone[0], left[0]) if lone and left else None

    def is_same(self, old: Node, new: Node) -> bool:
        if isinstance(old.op, Constant | Shared):
            return old.op == new.op
        if isinstance(old.op, Cell) and old not in self.partners:
            return old.op == new.op and new not in self._taken
        return self.partners.get(old) is new

    def is_same_or_read_again(self, old: Node, new: Node) -> bool:
        if self.is_same(old, new):
            return True
        first, second = (rereads.first(each) for rereads, each in zip(self._rereads, (old, new), strict=True))
        is_new = (first, second) != (old, new) and self.partners.get(first) is second
        self._relied_on += [(first, second)] * is_new
        return is_new

    def do_the_same(self, old: Node, new: Node) -> bool:
        """`a += b` alters a list, and `a + b` does not."""
        is_an_operator = isinstance(old.op, Compute) and old.op.of == "operator"
        return old.op == new.op and not (is_an_operator and old.effect.writes != new.effect.writes)

    def are_alike(self, old: Node, new: Node) -> bool:
        if (len(old.operands), len(old.next)) != (len(new.operands), len(new.next)) or not self.do_the_same(old, new):
            return False
        if old.procedure and self._procedures.get(old.procedure, new.procedure) is not new.procedure:
            return False
        return self.have_the_same_operands(old, new)

    def have_the_same_operands(self, old: Node, new: Node) -> bool:
        return all(map(self.is_same_or_read_again, old.operands, new.operands))

    def _pair(self, old: Node, new: Node) -> None:
        for first, second in zip(old.operands, new.operands, strict=True):
            if isinstance(first.op, Cell):
                self.partners[first] = second
                self._taken.add(second)
        if old.procedure and new.procedure and old.procedure not in self._procedures:
            self._procedures[old.procedure] = new.procedure
            self._pending.append((old.procedure.entry, new.procedure.entry))
        if self.partners.get(old, new) is not new or (old not in self.partners and new in self._taken):
            self.alone.update((old, new))  # one of them has two partners, which is sound while no result is used
        self.partners.setdefault(old, new)
        self._taken.add(new)


def _stretch(side: Slice, start: Node) -> Stretch:
    found: list[Node] = []
    node = next(iter(side.next_kept[start]), None)
    while node and not _has_an_effect(side, node):
        if node in found:
            return Stretch(found, None)
        found.append(node)
        node = next(iter(side.next_kept[node.next[0]]), None)
    return Stretch(found, node)


def _has_an_effect(side: Slice, node: Node) -> bool:
    writes = side.points_to.changes(node) or any(objects for _, objects in side.points_to.written_by(node))
    return isinstance(node.op, IN_ORDER) or len(node.next) != 1 or writes or node in side.runs
