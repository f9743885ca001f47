"""Source as a report quotes it."""

import difflib
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from structure.manifest import Body, Read
from structure.source.inventory import Inventory
from upgrade_check.changes.secrets import masked, masked_text

MOST_LINES, CONTEXT = 60, 2


class Line(NamedTuple):
    number: int
    text: str
    masked_file: Callable[[], list[str]]  # which is slow, and so is made only for a file that is quoted

    @property
    def shown(self) -> str:
        return self.masked_file()[self.number - 1]

    @property
    def is_code(self) -> bool:
        return self.text.strip()[:1] not in ("", "#")


class DiffLine(NamedTuple):
    text: str  # after its sign
    old: int | None = None
    new: int | None = None


GAP = DiffLine(" ...")


class Source:
    """Of one build."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self.is_at_hand = bool(inventory.folder)
        self.lines = cache(self._lines)

    def lines_of(self, part: Body | Read) -> list[Line]:
        return self.lines(part.file)[part.line - 1 : part.last_line]

    def _lines(self, path: str) -> list[Line]:
        texts = self._inventory.lines(path) or []
        shown = cache(lambda: masked(texts) if path.endswith(".py") else list(map(masked_text, texts)))
        return [Line(number, text, shown) for number, text in enumerate(texts, 1)]


def _matcher(old: list[Line], new: list[Line]) -> "difflib.SequenceMatcher[str]":
    """Of the real text, so that a changed secret still shows as a changed line."""
    return difflib.SequenceMatcher(None, [each.text for each in old], [each.text for each in new])


def diff_of(old: list[Line] | None, new: list[Line]) -> list[DiffLine]:
    """With no baseline, the candidate's lines."""
    if old is None:
        return _cut([DiffLine(f" {each.shown}", None, each.number) for each in new])
    lines = []
    for group in _matcher(old, new).get_grouped_opcodes(CONTEXT):
        lines.append(GAP)
        for change, start, end, new_start, new_end in group:
            before, after = old[start:end], new[new_start:new_end]
            if change == "equal":
                lines += [DiffLine(f" {a.shown}", a.number, b.number) for a, b in zip(before, after, strict=True)]
            else:
                lines += [DiffLine(f"-{each.shown}", each.number) for each in before]
                lines += [DiffLine(f"+{each.shown}", None, each.number) for each in after]
    return _cut(lines[1:])


def _cut(lines: list[DiffLine]) -> list[DiffLine]:
    left = len(lines) - MOST_LINES
    return [*lines[:MOST_LINES], DiffLine(f" ... and {left:,} more lines")] if left > 1 else lines


def edited_line(old: list[Line] | None, new: list[Line]) -> int | None:
    """The first that differs by more than a comment."""
    before, after = ([each for each in side if each.is_code] for side in (old or [], new))
    starts = (each[3] for each in _matcher(before, after).get_opcodes() if each[0] != "equal")
    return after[min(next(starts, 0), len(after) - 1)].number if after else None


def differing_lines(old: list[Line], new: list[Line]) -> tuple[set[int], set[int]]:
    before, after = ([each for each in side if each.is_code] for side in (old, new))
    spans = [each[1:] for each in _matcher(before, after).get_opcodes() if each[0] != "equal"]
    return (
        {line.number for each in spans for line in before[each[0] : each[1]]},
        {line.number for each in spans for line in after[each[2] : each[3]]},
    )


def renumbered(number: int, old: list[Line], new: list[Line]) -> int:
    """The candidate's number for a line of the baseline, or for what took its place."""
    for _, start, end, new_start, new_end in _matcher(old, new).get_opcodes() if new else ():
        if start < number <= end:
            return min(new_start + number - start, max(new_end, new_start + 1), len(new))
    return number
