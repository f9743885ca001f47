"""Source as a report quotes it."""

import ast
import difflib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from structure.common.definitions import DEFINITIONS, FUNCTIONS
from structure.source.inventory import Inventory
from upgrade_check.check.secrets import masked

MOST_LINES, CONTEXT = 60, 2


class Line(NamedTuple):
    number: int
    text: str
    shown: str


class Source:
    """Of one build."""

    def __init__(self, inventory: Inventory | None) -> None:
        self._inventory = inventory
        self.is_at_hand = bool(inventory and inventory.folder)
        self.lines, self.definitions = cache(self._lines), cache(self._definitions)

    def _lines(self, path: str) -> list[Line]:
        texts = (self._inventory and self._inventory.lines(path)) or []
        shown = masked(texts) if path.endswith(".py") else texts
        return list(map(Line, range(1, len(texts) + 1), texts, shown))

    def _definitions(self, path: str) -> dict[str, list[Line]]:
        """The lines of each function, top-level value, and class less its methods."""
        lines, owners = self.lines(path), dict[int, set[str]]()
        try:
            statements = ast.parse("\n".join(each.text for each in lines)).body
        except (SyntaxError, ValueError, RecursionError):
            return {}
        for names, first, last in _spans(list(statements)):
            owners |= dict.fromkeys(range(first, last + 1), names)
        found = defaultdict(list)
        for line in lines:
            for name in owners.get(line.number, ()):
                found[name].append(line)
        return dict(found)


def _spans(nodes: list[ast.AST], prefix: str = "") -> Iterator[tuple[set[str], int, int]]:
    """An inner definition comes after the one that holds it."""
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            yield {prefix + node.name}, min(each.lineno for each in (node, *node.decorator_list)), node.end_lineno or 0
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and not prefix:
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            yield {each.id for each in names if isinstance(each.ctx, ast.Store)}, node.lineno, node.end_lineno or 0
        if not isinstance(node, (*FUNCTIONS, ast.expr)):
            inside = f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix
            yield from _spans(list(ast.iter_child_nodes(node)), inside)


def _matcher(old: list[Line], new: list[Line]) -> "difflib.SequenceMatcher[str]":
    """Of the real text, so that a changed secret still shows as a changed line."""
    return difflib.SequenceMatcher(None, [each.text for each in old], [each.text for each in new])


def diff_of(old: list[Line] | None, new: list[Line]) -> list[str]:
    """With no baseline, the candidate's lines."""
    if old is None:
        return [f" {each.shown}" for each in new[:MOST_LINES]]
    lines = []
    for group in _matcher(old, new).get_grouped_opcodes(CONTEXT):
        lines.append(" ...")
        for change, start, end, new_start, new_end in group:
            lines += [f"{' ' if change == 'equal' else '-'}{each.shown}" for each in old[start:end]]
            lines += [f"+{each.shown}" for each in new[new_start:new_end] if change != "equal"]
    return lines[1:MOST_LINES]


def edited_line(old: list[Line] | None, new: list[Line]) -> int | None:
    """The first that differs by more than a comment."""
    before, after = ([each for each in side if each.text.strip()[:1] not in ("", "#")] for side in (old or [], new))
    starts = (each[3] for each in _matcher(before, after).get_opcodes() if each[0] != "equal")
    return after[min(next(starts, 0), len(after) - 1)].number if after else None
