"""A changed body in words, which call nothing changed, added or removed unless its source was."""

from __future__ import annotations

from typing import TYPE_CHECKING

from structure.manifest import Body, Workflow

if TYPE_CHECKING:
    from structure.comparison.files import FileChanges
    from structure.comparison.pairing import Change


def started_workflow(workflow: Workflow, name: str | None) -> str:
    """A manifest lists what a run continues as among its children."""
    kinds = {each.kind for each in workflow.commands if each.key in (name, None)}
    is_continued = "continue_as_new" in kinds and "child" not in kinds
    return f"the next run of {name}" if is_continued else f"child workflow {name}"


def summary_of(change: Change, files: FileChanges | None) -> str:
    body, comparison = change.body, change.comparison
    what = {
        "type": f"class {body.name}",
        "child": f"the code of {started_workflow(comparison.new if change.new else comparison.old, body.starts)}",
        "boundary": f"what {body.name} can reach",
    }.get(body.role, "the worker's or instance's set-up" if body.name == "<worker>" else f"{body.name}()")
    names = ", ".join(each.name for each in change.reads[:3] if each.name != body.name)
    is_source = body.role not in ("child", "boundary") and body.name != "<worker>"
    if not (change.old and change.new):
        told = f"{what} {_came_or_went(change, files if is_source else None)}"
    elif files and is_source and not _is_edited(change.old, change.new, files):
        told = f"{what} uses {names or 'something'}, which changed"
    else:
        told = f"{what} changed" + f" ({names})" * bool(names)
    before, after = (each.facets if each else {} for each in (change.old, change.new))
    facets = [name for name, each in after.items() if before.get(name, each) != each]
    return f"{', '.join(f'{each} changed' for each in facets)}, so {told}" if facets else told


def _came_or_went(change: Change, files: FileChanges | None) -> str:
    """A body also comes and goes with the code or the name that leads to it."""
    body = change.body
    if files and body.name not in (files.old if change.new else files.new).get(body.file).metadata:
        is_there = body.name in (files.new if change.new else files.old).get(body.file).metadata
        if is_there:
            return "was added" if change.new else "was removed"
    entries = [name for name, pair in change.comparison.entries.items() if pair == change.pair]
    if entries and body.role == "handler":
        return f"{'now' if change.new else 'no longer'} handles {entries[0]}"
    return "is now in use" if change.new else "is no longer in use"


def _is_edited(old: Body, new: Body, files: FileChanges) -> bool:
    if old.name != new.name:
        return True
    before, after = files.old.get(old.file), files.new.get(new.file)
    if before.functions is None or after.functions is None:
        return before.hash != after.hash
    for was, now in ((before.functions, after.functions), (before.bindings, after.bindings)):
        if holders := [name for name in now if f"{new.name}.".startswith(f"{name}.")]:
            return any(was.get(name) != now[name] for name in holders)
    return before.hash != after.hash
