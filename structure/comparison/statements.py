"""A workflow's statements in order, each with the branches that it lies in and whether it was edited."""

import difflib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from structure.manifest import Body, Workflow
from structure.outline import Form, Outline


class Way(NamedTuple):
    """Through the compound statement at a line."""

    line: int
    keyword: str


@dataclass
class Statement:
    line: int
    ways: tuple[Way, ...]
    meaning: str  # less the blocks that it holds
    is_edited: bool = False


class Statements:
    def __init__(self, workflow: Workflow) -> None:
        self._outline = Outline.model_validate_json(workflow.outline) if workflow.outline else Outline()
        self._routines = {(each.file, each.first_line): each for each in self._outline.routines.values()}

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

    def _block(self, block: Form, ways: tuple[Way, ...]) -> Iterator[Statement]:
        for form in block:
            header, blocks = _taken_apart(form)
            yield Statement(form[1], ways, json.dumps(self._meaning(header)))
            for way, inner in blocks:
                yield from self._block(inner, (*ways, way) if way else ways)

    def _meaning(self, form: Any) -> Any:
        """A form's only numbers are lines, since each literal is a digest."""
        match form:
            case ["global", str(name)] if name in self._outline.globals:
                return self._outline.globals[name].digest
            case list():
                return [self._meaning(each) for each in form if type(each) is not int]
        return form


def _taken_apart(form: Form) -> tuple[Form, list[tuple[Way | None, Form]]]:
    match form:
        case ["if", line, test, body, orelse]:
            return ["if", test], [(Way(line, "if"), body), (Way(line, "else"), orelse)]
        case ["while", line, _, test, body, orelse] | ["for", line, _, _, test, body, orelse, _]:
            return [form[0], test], [(Way(line, form[0]), body), (None, orelse)]
        case ["try", line, body, handlers, orelse, last]:
            caught = [(Way(line, f"except {number}"), each[2]) for number, each in enumerate(handlers, 1)]
            return ["try", [each[0] for each in handlers]], [(None, body), *caught, (None, orelse), (None, last)]
        case ["with", _, manager, _, body, *_]:
            return ["with", manager], [(None, body)]
    return form, []


def mark_edited(old: list[Statement], new: list[Statement]) -> None:
    before, after = ([each.meaning for each in side] for side in (old, new))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for change, _, _, start, end in matcher.get_opcodes():
        for each in new[start:end]:
            each.is_edited = change != "equal"
