"""Source as a report quotes it."""

import ast
import difflib
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from structure.common.definitions import DEFINITIONS, FUNCTIONS
from structure.manifest import Body, Read
from structure.source.inventory import Inventory
from upgrade_check.changes.secrets import masked, masked_text

MOST_LINES, CONTEXT = 60, 2
IMPORTS = (ast.Import, ast.ImportFrom)


class Line(NamedTuple):
    number: int
    text: str
    shown: str


class Layout(NamedTuple):
    definitions: dict[str, list[Line]]  # each function, top-level value, and class less its methods
    imports: dict[str, list[Line]]  # by the name that each binds
    rest: list[Line]


class Source:
    """Of one build."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self.is_at_hand = bool(inventory.folder)
        self.lines, self.layout = cache(self._lines), cache(self._layout)

    def lines_of(self, part: Body | Read) -> list[Line]:
        return self.lines(part.file)[part.line - 1 : part.last_line]

    def _lines(self, path: str) -> list[Line]:
        texts = self._inventory.lines(path) or []
        shown = masked(texts) if path.endswith(".py") else list(map(masked_text, texts))
        return list(map(Line, range(1, len(texts) + 1), texts, shown))

    def _layout(self, path: str) -> Layout:
        lines, found = self.lines(path), Layout({}, {}, [])
        try:
            statements = ast.parse("\n".join(each.text for each in lines)).body
        except (SyntaxError, ValueError, RecursionError):
            return found
        owners = {
            number: (node, names)
            for node, names in _named(list(statements))
            for number in range(_first_line(node), (node.end_lineno or 0) + 1)
        }
        for line in lines:
            if line.number in owners:
                node, names = owners[line.number]
                table = found.imports if isinstance(node, IMPORTS) else found.definitions
                for name in names:
                    table.setdefault(name, []).append(line)
            elif _is_code(line):
                found.rest.append(line)
        return found


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _named(nodes: list[ast.AST], prefix: str = "") -> Iterator[tuple[ast.stmt, set[str]]]:
    """An inner definition comes after the one that holds it."""
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            yield node, {prefix + node.name}
        elif isinstance(node, IMPORTS) and not prefix:
            yield node, {each.asname or each.name.partition(".")[0] for each in node.names}
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and not prefix:
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            if bound := {each.id for each in names if isinstance(each.ctx, ast.Store)}:
                yield node, bound
        if not isinstance(node, (*FUNCTIONS, ast.expr)):
            inside = f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix
            yield from _named(list(ast.iter_child_nodes(node)), inside)


def _is_code(line: Line) -> bool:
    return line.text.strip()[:1] not in ("", "#")


def _matcher(old: list[Line], new: list[Line]) -> "difflib.SequenceMatcher[str]":
    """Of the real text, so that a changed secret still shows as a changed line."""
    return difflib.SequenceMatcher(None, [each.text for each in old], [each.text for each in new])


def diff_of(old: list[Line] | None, new: list[Line]) -> list[str]:
    """With no baseline, the candidate's lines."""
    if old is None:
        return _cut([f" {each.shown}" for each in new])
    lines = []
    for group in _matcher(old, new).get_grouped_opcodes(CONTEXT):
        lines.append(" ...")
        for change, start, end, new_start, new_end in group:
            lines += [f"{' ' if change == 'equal' else '-'}{each.shown}" for each in old[start:end]]
            lines += [f"+{each.shown}" for each in new[new_start:new_end] if change != "equal"]
    return _cut(lines[1:])


def _cut(lines: list[str]) -> list[str]:
    left = len(lines) - MOST_LINES
    return [*lines[:MOST_LINES], f" ... and {left:,} more lines"] if left > 1 else lines


def edited_line(old: list[Line] | None, new: list[Line]) -> int | None:
    """The first that differs by more than a comment."""
    before, after = (list(filter(_is_code, side)) for side in (old or [], new))
    starts = (each[3] for each in _matcher(before, after).get_opcodes() if each[0] != "equal")
    return after[min(next(starts, 0), len(after) - 1)].number if after else None
