"""How to mend a decision's edits, where the usual advice for a kind of finding would not work for them."""

import re
from collections.abc import Iterator

from structure.comparison.behind_a_patch import patch_ids
from structure.comparison.pairing import Change
from upgrade_check.changes.file_edits import ADDED, CHANGED, Edit

DEPARTURES = ("nondeterminism", "extra-command")
UNPICKLED = "a pickle gets only a dataclass's plain one, so set any other in __setstate__"


def cures_for(edits: list[Edit], changes: list[Change]) -> dict[str, str]:
    """By the kind of finding. `changes` are the bodies that differ because of the edits."""
    of_a_handler = next(_of_handlers(changes), "")
    classes = [each for each in edits if each.form == "class" and each.verb != ADDED]
    of_a_class, of_code = next(_of_classes(classes), ""), next(_of_patches(changes), "")
    if not any(map(_issues_other_commands, changes)):  # so it is data that sends a replay another way
        of_code = next(_of_classes(classes, decodes=True), of_code or "undo the edit" * (not changes))
    cures = {
        **dict.fromkeys(DEPARTURES, of_a_handler or of_code),
        **dict.fromkeys(("payload-schema-violation", "payload-lossy"), of_a_class),
        "message-lost": of_a_handler or of_a_class,
    }
    return {kind: each for kind, each in cures.items() if each}


def _issues_other_commands(change: Change) -> bool:
    old, new = ([(step.kind, step.key) for step in each.steps] if each else [] for each in (change.old, change.new))
    return old != new


def _of_handlers(changes: list[Change]) -> Iterator[str]:
    for comparison in dict.fromkeys(each.comparison for each in changes):
        for name, (old, new) in comparison.entries.items():
            if old and not new and comparison.old.by_id[old].role == "handler" and not name.startswith("validator"):
                yield f"keep a handler for {name}, under that name"


def _of_classes(edits: list[Edit], *, decodes: bool = False) -> Iterator[str]:
    """The likeliest first. `decodes` says that the payloads still load, so no default is missing."""
    for each in (each for each in edits if each.verb != CHANGED):
        yield f"keep {each.subject} importable under its old name, from its old module"
    fields = {each: ((each.old or each.new).fields, each.new.fields) for each in edits}
    for each, (old, new) in fields.items():
        for name in sorted(old - new):
            yield f"keep {each.name}.{name} under that name, since the recorded values are stored under it"
    for each, (old, new) in () if decodes else fields.items():
        for name in sorted(new - old):
            if not any(change.comparison.new.engine == "temporal" for change in each.changes):
                yield f"give the new field {each.name}.{name} a default ({UNPICKLED})"
            elif any(re.fullmatch(rf"\s*{name}\s*:[^=]*", line.text) for line in each.new.lines):
                yield f"give the new field {each.name}.{name} a default"
    for each in edits:
        yield f"let {each.name} take the recorded values too, with the meaning that they had"


def _of_patches(changes: list[Change]) -> Iterator[str]:
    for change in changes:
        workflow = change.comparison.new
        old, new = patch_ids(workflow, change.old), patch_ids(workflow, change.new)
        for name in sorted((old - new) & patch_ids(workflow, change.new, deprecated=True)):
            yield f"put patch {name} and its old branch back, until `upgrade-check patches` says that they can go"
        for name in sorted(new - old):
            yield f"keep all the old code, unchanged, for the runs where patch {name} is false"
        for name in sorted(old & new):
            yield (
                f"give the edit a patch of its own, with another id than {name}, "
                "and keep the deployed code for the runs where that is false"
            )
