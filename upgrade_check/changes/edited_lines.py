"""The lines that a run must execute to meet an edit, in the baseline and in the candidate."""

import ast
import re
from collections.abc import Iterator

from structure.common.definitions import FUNCTIONS
from structure.comparison.pairing import Change
from upgrade_check.changes.file_edits import CHANGED, Edit
from upgrade_check.changes.layout import Part
from upgrade_check.changes.source_lines import Source, differing_lines
from upgrade_check.model.observation import Line

Edited = tuple[set[Line], set[Line]]


def edited_lines(edits: list[Edit], workflow_name: str, sources: tuple[Source, Source]) -> Edited | None:
    """None where no line of the workflow stands for an edit, as with a data file, a class or start-up code."""
    found: Edited = set(), set()
    for edit in edits:
        changes = [each for each in edit.changes if each.comparison.new.name == workflow_name and not each.body.starts]
        bodies = [(side, body) for each in changes for side, body in enumerate((each.old, each.new)) if body]
        if not all(map(_runs_in_a_replay, changes)):
            return None
        is_run = edit.form == "function" and any(
            body.file == edit.file and f"{body.name}.".startswith(f"{edit.name}.") for _, body in bodies
        )
        spelling = re.compile(rf"\b{re.escape(str(edit.name).rpartition('.')[2])}\b")
        if is_run and edit.old:
            numbers = differing_lines(edit.old.lines, edit.new.lines)
            for side, part in enumerate((edit.old, edit.new)):
                found[side].update((str(edit.file), each) for each in _statements_at(numbers[side], part))
        elif edit.form in ("function", "value", "import") and bodies:
            for side, body in bodies:
                lines = sources[side].lines_of(body)
                spelled = [each for each in lines if spelling.search(each.text)]
                found[side].update((body.file, each.number) for each in spelled or lines)
        elif bodies or (edit.verb == CHANGED and not (edit.changes or edit.is_a_move or edit.is_registered)):
            return None
    return found if any(found) else None


def _runs_in_a_replay(change: Change) -> bool:
    at_import = change.comparison.new.run_at_import()
    return change.body.role in ("root", "constructor", "handler", "helper") and change.body.id not in at_import


def _statements_at(numbers: set[int], part: Part) -> Iterator[int]:
    """All the lines of each, since Python reports only some. An edited signature stands for its whole function."""
    for node in (
        each for top in part.nodes for each in ast.walk(top) if isinstance(each, ast.stmt | ast.ExceptHandler)
    ):
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        last, body = node.end_lineno or first, getattr(node, "body", None)
        head = range(first, max(body[0].lineno, first + 1) if body else last + 1)
        if numbers.intersection(head):
            yield from range(first, last + 1) if isinstance(node, FUNCTIONS) else head
    yield from numbers
