"""What `ast` leaves out of its tree, read from the source between its nodes."""

import re
from collections.abc import Sequence
from typing import Any

Position = tuple[int, int]  # the line, and the column in bytes of UTF-8, as in Python's code objects
_COMMENT = re.compile(rb"#.*")  # no string lies between two nodes


def start_of(node: Any) -> Position:
    return node.lineno, node.col_offset


def end_of(node: Any) -> Position:
    return node.end_lineno, node.end_col_offset


class Layout:
    def __init__(self, text: str, lines_before: int) -> None:
        self._lines, self._first = text.encode().split(b"\n"), lines_before + 1

    def _between(self, start: Position, end: Position) -> bytes:
        lines = self._lines[start[0] - self._first : end[0] - self._first + 1] or [b""]
        lines[-1] = lines[-1][: end[1]]
        return b"\n".join(lines)[start[1] :]

    def source(self, node: Any) -> bytes:
        return self._between(start_of(node), end_of(node))

    def _gap(self, start: Position, end: Position) -> bytes:
        return _COMMENT.sub(b"", self._between(start, end))

    def _line_past(self, skipped: bytes, start: Position, end: Position) -> int:
        gap = self._gap(start, end)
        return start[0] + gap[: len(gap) - len(gap.lstrip(skipped + b" \t\f\n\\"))].count(b"\n")

    def line_between(self, left: Any, right: Any) -> int:
        """That of the operator."""
        is_one_line = left.end_lineno == right.lineno
        return int(right.lineno) if is_one_line else self._line_past(b")", end_of(left), start_of(right))

    def line_inside(self, node: Any, parts: Sequence[Any]) -> int:
        """Where a tuple or a generator starts, without its parentheses."""
        line, column = start_of(node)
        if not parts:
            return end_of(node)[0]
        if parts[0].lineno == line or not self.is_parenthesized(node, parts):
            return line
        return self._line_past(b"", (line, column + 1), start_of(parts[0]))

    def line_before(self, word: bytes, node: Any) -> int:
        """That of the word which opens the node's statement."""
        line = node.lineno
        while line > self._first and not self._between((line, 0), start_of(node)).lstrip().startswith(word):
            line -= 1
        return int(line)

    def is_parenthesized(self, node: Any, parts: Sequence[Any]) -> bool:
        if not parts:
            return self.source(node).startswith(b"(")
        before = self._gap(start_of(node), start_of(parts[0]))
        after = self._gap(end_of(parts[0]), start_of(parts[1]) if parts[1:] else end_of(node))
        return before.startswith(b"(") and before.count(b"(") > re.split(rb"[,\w]", after)[0].count(b")")

    def has_comma(self, last: Any, owner: Any) -> bool:
        return b"," in self._gap(end_of(last), end_of(owner))

    def is_elif(self, node: Any) -> bool:
        return bool(self._lines[node.lineno - self._first].startswith(b"elif", node.col_offset))

    def catches_groups(self, handler: Any) -> bool:
        return bool(handler.type) and b"*" in self._gap(start_of(handler), start_of(handler.type))
