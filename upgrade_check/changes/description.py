"""One decision's edits as the report gives them: an id, a title, a diff, and what a standing rule needs to know."""

from typing import get_args

from structure.common.hashing import digest
from structure.comparison.behind_a_patch import is_behind_a_patch
from upgrade_check.changes.cures import cures_for
from upgrade_check.changes.edits import Edits
from upgrade_check.changes.file_edits import ADDED, REMOVED, Edit, Form
from upgrade_check.changes.groups import Group
from upgrade_check.changes.source_lines import GAP, DiffLine
from upgrade_check.model.change_ids import id_of
from upgrade_check.model.report import Change, EditedPart
from upgrade_check.reports.wording import count

MOST_LINES = 240


def described(groups: list[Group], causes: list[str], source: Edits) -> Change:
    """The first group is the one that the others are decided with."""
    edits = [each for group in groups for each in sorted(group.edits, key=_most_telling)]
    shown = [each for each in edits if each not in source.groups.became]
    lead, diff = shown[0], _diff(shown)
    files = {str(each.file) for each in edits}
    changes = [change for each in edits for change in each.changes if change.body.role != "child"]
    if sum(not each.is_incidental for each in groups) > 1:
        title = f"code or data changed in {lead.file}" + f" and {count(len(files) - 1, 'more file')}" * (len(files) > 1)
    else:
        title = lead.title + f", with {count(len(shown) - 1, 'related edit')}" * (len(shown) > 1)
    if any(each.is_a_guess for each in edits):
        files |= source.all_that_may_count
    return Change(
        id=id_of(digest(sorted(each.code for each in edits)) if edits[1:] else lead.code),
        title=title,
        file=lead.file,
        line=lead.line,
        diff=[each.text for each in diff],
        diff_lines=[(each.old, each.new) for each in diff],
        edits=[EditedPart(title=each.title, file=each.file, line=each.line) for each in shown],
        files=[] if any(each.form == "unplaced" for each in edits) else sorted(files),
        is_patched=bool(changes) and all(map(is_behind_a_patch, changes)) and all(each.is_traced for each in groups),
        cures=cures_for(edits, changes),
        causes=list(dict.fromkeys(causes)),
    )


def _most_telling(edit: Edit) -> tuple[bool, bool, int, int]:
    depth = min((len(each.chain) for each in edit.changes), default=0)
    return not edit.changes, edit.verb in (ADDED, REMOVED), get_args(Form).index(edit.form), depth


def _diff(edits: list[Edit]) -> list[DiffLine]:
    """Each file's imports come once, before its first edit."""
    lines, seen = list[DiffLine](), set[str | None]()
    for each in edits:
        if len(lines) > MOST_LINES:
            return [*lines, DiffLine(" ... and more")]
        imports = [] if each.file in seen else each.imports
        own = each.diff if each is edits[0] else each.diff_beside_others
        seen.add(each.file)
        heading = [DiffLine(f"@@ {each.file}: {each.title}")] * (len(edits) > 1)
        lines += [*heading, *imports, *[GAP] * bool(imports and own), *own]
    return lines
