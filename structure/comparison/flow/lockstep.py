"""Walks the relevant nodes of two graphs side by side. If they never part, every old history replays."""

from collections import deque

from structure.comparison.flow.graph import Node, Op, Thread
from structure.comparison.flow.relevance import Relevance

Pair = tuple[Node, Node]
IN_ORDER = (Op.STORE, Op.COMMAND, Op.WAIT, Op.BRANCH, Op.EXIT)


class Lockstep:
    def __init__(self, old: Relevance, new: Relevance) -> None:
        self._old, self._new = old, new
        self.partners: dict[Node, Node] = {}  # of the baseline's values, which are equal wherever both have got to
        self._taken: set[Node] = set()
        self._threads: dict[Thread, Thread] = {}
        self._pending: deque[Pair] = deque()
        self._alone: set[Node] = set()
        self.met: dict[Pair, None] = {}

    def parting(self) -> Pair | None:
        """The first two nodes that differ."""
        for name, thread in self._old.graph.entries.items():
            self._pending.append((thread.entry, self._new.graph.entries[name].entry))
        while self._pending:
            old, new = self._pending.popleft()
            if self.is_past_caring(old):
                continue
            (before, old_stop), (after, new_stop) = _stretch(self._old, old), _stretch(self._new, new)
            if old_stop is None or self.is_past_caring(old_stop):
                continue
            unmatched = self.match(before, after)
            if new_stop is None or not self.are_alike(old_stop, new_stop):
                return unmatched or (old_stop, new_stop or new)
            if (old_stop, new_stop) not in self.met:
                self._pair(old_stop, new_stop)
                self.met[old_stop, new_stop] = None
                pairs = list(zip(old_stop.next, new_stop.next, strict=True))
                self._pending.extendleft(reversed(pairs))
        return next((pair for pair in self.met if any(self._alone.intersection(each.operands) for each in pair)), None)

    def is_past_caring(self, old: Node) -> bool:
        """The run is closed, whatever follows now."""
        return old.owner is self._old.graph.entries["root"] and old not in self._old.can_issue

    def match(self, before: list[Node], after: list[Node]) -> Pair | None:
        """Between two effects, the order of what only computes does not matter."""
        left, lone = list(after), []
        for old in before:
            known = self.partners.get(old)
            options = (
                [each for each in left if each is known]
                if known
                else (each for each in left if each not in self._taken)
            )
            if new := next((each for each in options if self.are_alike(old, each)), None):
                self._pair(old, new)
                self.met[old, new] = None
                left.remove(new)
            else:
                lone.append(old)
        # One that is worked out here alone is no longer equal to any partner that it has.
        self._alone.update(lone, left)
        return (lone[0], left[0]) if lone and left else None

    def is_same(self, old: Node, new: Node) -> bool:
        if old.op is not new.op:
            return False
        if old.op in (Op.CONSTANT, Op.SHARED):
            return bool(old.label == new.label)
        if old.op is Op.CELL and old not in self.partners:
            return new not in self._taken
        return self.partners.get(old) is new

    def are_alike(self, old: Node, new: Node) -> bool:
        if (old.op, old.label, len(old.operands), len(old.next)) != (
            new.op,
            new.label,
            len(new.operands),
            len(new.next),
        ):
            return False
        if old.thread and self._threads.get(old.thread, new.thread) is not new.thread:
            return False
        return all(map(self.is_same, old.operands, new.operands))

    def _pair(self, old: Node, new: Node) -> None:
        for first, second in zip(old.operands, new.operands, strict=True):
            if first.op is Op.CELL:
                self.partners[first] = second
                self._taken.add(second)
        if old.thread and new.thread and old.thread not in self._threads:
            self._threads[old.thread] = new.thread
            self._pending.append((old.thread.entry, new.thread.entry))
        if self.partners.get(old, new) is not new or (old not in self.partners and new in self._taken):
            self._alone.update((old, new))  # one of them has two partners, which is sound while no result is used
        self.partners.setdefault(old, new)
        self._taken.add(new)


def _stretch(side: Relevance, start: Node) -> tuple[list[Node], Node | None]:
    """The relevant nodes that only compute, up to the next that has an effect."""
    found: list[Node] = []
    node = next(iter(side.next_kept[start]), None)
    while node and not _has_an_effect(side, node):
        if node in found:
            return found, None
        found.append(node)
        node = next(iter(side.next_kept[node.next[0]]), None)
    return found, node


def _has_an_effect(side: Relevance, node: Node) -> bool:
    writes = node.changes or any(objects for _, objects in side.aliases.written_by(node))
    return node.op in IN_ORDER or len(node.next) != 1 or bool(writes) or node in side.runs
