"""Walks two heaps side by side, for the frontier, for the wiring, and for what differs between two starts."""

from collections import deque
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from upgrade_check.model.observation import HeapNode

Pair = TypeVar("Pair", bound=Hashable)
Trail = TypeVar("Trail")
Indexes = tuple[int | None, int | None]  # None where only the other heap has the value


class Pairs(Generic[Pair, Trail]):
    """The pairs of nodes that are yet to be compared, nearest first. Each comes once, with the first way to it."""

    def __init__(self) -> None:
        self.seen: set[Pair] = set()
        self.pending: deque[tuple[Pair, Trail]] = deque()

    def add(self, pair: Pair, trail: Trail) -> None:
        if pair not in self.seen:
            self.seen.add(pair)
            self.pending.append((pair, trail))

    def add_children(self: "Pairs[Indexes, Trail]", old: HeapNode, new: HeapNode, trail: Trail) -> bool:
        """False if the nodes have other edges."""
        if [name for name, _ in old.edges] != [name for name, _ in new.edges]:
            return False
        for (_, first), (_, second) in zip(old.edges, new.edges, strict=True):
            self.add((first, second), trail)
        return True

    def __iter__(self) -> Iterator[tuple[Pair, Trail]]:
        while self.pending:
            yield self.pending.popleft()
