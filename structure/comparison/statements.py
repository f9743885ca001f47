"""A workflow's statements in order, each with the branches that it lies in and whether it was edited."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from structure import ir
from structure.common.hashing import digest
from structure.lowering.definite import header
from structure.manifest import Body, Workflow
from structure.outline import Outline, Routine, read_outline


class Way(NamedTuple):
    """Through the compound statement at a line."""

    line: int
    keyword: str


@dataclass
class Statement:
    line: int
    ways: tuple[Way, ...]
    meaning: str  # less the blocks that it holds
    jump: str = ""  # its keyword, if the statement after it does not run next
    is_edited: bool = False


def routines_by_place(outline: Outline) -> dict[tuple[str, int], Routine]:
    return {(each.file, each.first_line): each for each in outline.routines.values()}


class Statements:
    def __init__(self, workflow: Workflow) -> None:
        self._outline = read_outline(workflow.outline) or Outline()
        self._routines = routines_by_place(self._outline)

    def of(self, body: Body | None) -> list[Statement]:
        """Where the outline lacks the body, only its commands, with no branches."""
        if body is None:
            return []
        if routine := self._routines.get((body.file, body.line)):
            return list(self._block(routine.body, ()))
        return [
            Statement(each.line, (), f"{each.kind} {each.key}")
            for each in sorted(body.steps, key=lambda each: each.line)
        ]

    def _block(self, block: ir.Block, ways: tuple[Way, ...]) -> Iterator[Statement]:
        for each in block:
            if isinstance(each, ir.If) and each.branches[1:]:
                rest = ir.If(each.branches[1].line, each.branches[1:], each.orelse)
                each = ir.If(each.line, each.branches[:1], (rest,))
            if not isinstance(each, ir.Declare) and each != ir.Log(each.line, ()):
                yield Statement(each.line, ways, digest(list(map(self._meaning, header(each)))), _jump(each))
            for keyword, inner in zip(_keywords(each), ir.blocks(each), strict=False):
                yield from self._block(inner, (*ways, Way(each.line, keyword)) if keyword else ways)

    def _meaning(self, node: ir.Node) -> object:
        if isinstance(node, ir.Global):
            return self._outline.globals[node.name].digest
        return type(node).__name__, [each for each in ir.parts(node) if not isinstance(each, ir.Node | tuple)]


def _jump(statement: ir.Stmt) -> str:
    if isinstance(statement, ir.Jump):
        return statement.word
    return {ir.Return: "return", ir.Raise: "raise"}.get(type(statement), "")


def _keywords(statement: ir.Stmt) -> list[str]:
    """For each of its blocks. One that always runs has none."""
    match statement:
        case ir.If():
            return ["if", "else"]
        case ir.Try(_, _, handlers):
            return ["", *(f"except {number + 1}" for number in range(len(handlers))), "", ""]
    return [{ir.While: "while", ir.For: "for"}.get(type(statement), ""), ""]


def mark_edited(old: list[Statement], new: list[Statement]) -> None:
    before, after = ([each.meaning for each in side] for side in (old, new))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for change, _, _, start, end in matcher.get_opcodes():
        for each in new[start:end]:
            each.is_edited = change != "equal"
