"""What `harvest-verify diff` does with the patches that would mend its workflows."""

from contextlib import suppress

from structure.comparison.diff import Diff
from structure.fixing.fix import fix
from structure.fixing.sources import unified_diff, write_edits
from structure.program import Program


def with_patches(baseline: Program, candidate: Program, found: Diff, how: str) -> tuple[Diff, bytes]:
    """Gives the diff of the source as it is left, and the edit. Only `write` changes a file.

    An `offer`, which nobody asked for, spends no time on a workflow that may well be compatible.
    """
    made = fix(baseline, candidate, found, ["breaking", *["undecided"] * (how != "offer")])
    edit, shown = unified_diff(candidate, made.edits), made.result if how == "write" else found
    if how == "write":
        write_edits(candidate, made.edits)
    after = {(each.name, each.file): each.notes for each in made.result.workflows}
    for each in shown.workflows:
        each.notes = [*made.notes.get((each.name, each.file), ()), *after.get((each.name, each.file), ())]
    with suppress(UnicodeDecodeError):  # as text, it would no longer apply
        shown.edit = edit.decode() or None
    return shown, edit
