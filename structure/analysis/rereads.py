"""A second read of a field gives what the first gave, if nothing can have written there in between."""

from collections.abc import Callable, Container

from structure.analysis.cfg import ANY_FIELD, GUARDED, Branch, Command, Load, Node, Wait
from structure.analysis.points_to import Objects, overlap
from structure.analysis.slicing import Slice

FURTHEST = 200  # nodes back from a read


class Rereads:
    def __init__(self, side: Slice, among: Container[Node]) -> None:
        self._side, self._among, self._first = side, among, dict[Node, Node]()

    def first(self, value: Node) -> Node:
        """The earliest of those reads that is sure to give the same, or else the value itself."""
        if value not in self._first:
            self._first[value] = value
            if earlier := self._earlier(value):
                self._first[value] = self.first(earlier)
        return self._first[value]

    def _earlier(self, read: Node) -> Node | None:
        """The one that lies on every way to it."""
        found = self._last_before(
            read, read, lambda each: each is not read and each in self._among and self._are_alike(each, read)
        )
        return found.pop() if len(found) == 1 else None

    def holds_until(self, read: Node, use: Node, *, is_alone: bool) -> bool:
        """Whether the field is still as it was read there. The task `is_alone` if no other code ever writes it."""
        return bool(self._last_before(use, read, lambda each: each is read, is_alone))

    def _last_before(
        self, place: Node, read: Node, is_sought: Callable[[Node], bool], is_alone: bool = False
    ) -> set[Node]:
        """There are none unless each way to the place has one, and nothing after it may write what is read."""
        side, points_to = self._side, self._side.points_to
        if not (isinstance(read.op, Load) and read.op.access in ("attribute", "member")) or read in side.runs:
            return set()
        if not points_to.is_plain_data(owners := points_to.meant_by(points_to.of(read.operands[0]))):
            return set()
        found, passed = set[Node](), [place]
        for node in passed:
            if len(passed) > FURTHEST or not side.before[node]:
                return set()
            for each in side.before[node]:
                if self._may_write(each, read.op.part, owners) or self._lets_others_write(each, node, is_alone):
                    return set()
                if is_sought(each):
                    found.add(each)
                elif each not in passed:
                    passed.append(each)
        return found

    def _lets_others_write(self, node: Node, after: Node, is_alone: bool) -> bool:
        """Other code runs at a wait, and the edge of an error may stand for all of a `try`."""
        if is_alone:
            return node.op == GUARDED and after is not node.next[0]
        has_a_handler = len(node.next) > 1 and node.op != Branch()
        return isinstance(node.op, Command | Wait) or node in self._side.runs or has_a_handler

    def _may_write(self, node: Node, part: str, owners: Objects) -> bool:
        points_to = self._side.points_to
        written = ((name, each) for name, each in points_to.written_by(node) if overlap(part, name))
        return any((points_to.within(each) if name == ANY_FIELD else each) & owners for name, each in written)

    def _are_alike(self, one: Node, other: Node) -> bool:
        if one.op != other.op or len(one.operands) != len(other.operands):
            return False
        return all(self.first(a) is self.first(b) for a, b in zip(one.operands, other.operands, strict=True))
