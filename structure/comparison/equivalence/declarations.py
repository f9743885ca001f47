"""What a graph leaves out, besides the classes: the steps' interfaces, and code that only a library calls."""

from collections.abc import Iterator

from structure import ir
from structure.comparison.compatibility.payloads import is_plain_json
from structure.comparison.equivalence.idle_methods import idle_bodies, properties_in_templates
from structure.comparison.equivalence.side import Side
from structure.manifest import Body
from structure.outline import Interface


def changed_interfaces(old: Side, new: Side) -> Iterator[str]:
    issued = {each.command.key for each in new.graph.nodes if each.command and each.command.kind != "timer"}
    for name, before in old.outline.interfaces.items():
        after = new.outline.interfaces.get(name)
        if after is None and not issued & {name, None} and not may_be_a_handler(name, old, new):
            continue
        if not (after and _takes_the_same_calls(before, after, is_decoded=new.table.reads_annotations)):
            yield name


def may_be_a_handler(interface: str, old: Side, new: Side) -> bool:
    """Of another workflow. No command goes by such a one's name."""
    keys = (each.key for side in (old, new) for each in side.workflow.commands)
    return "." in interface and interface.rstrip("'") not in keys


def _takes_the_same_calls(old: Interface, new: Interface, *, is_decoded: bool) -> bool:
    """With more parameters than arguments, Temporal decodes none by its annotation."""
    kept, added = new.parameters[: len(old.parameters)], new.parameters[len(old.parameters) :]
    return (
        (old.options, old.parameters) == (new.options, kept)
        and (old.result == new.result or (is_plain_json(old.result) and new.result == (ir.NONE_TYPE,)))
        and all(each.default for each in added)
        and not (added and is_decoded and not all(is_plain_json(each.type) for each in kept))
    )


def unfollowed_changes(old: Side, new: Side) -> Iterator[Body]:
    """Each side has every entry and branch. A body that only one build has must be one that its graph follows."""
    for side, other in ((old, new), (new, old)):
        known, workflow = {each.digest for each in other.workflow.bodies}, side.workflow
        outside = {*workflow.run_at_import(), *side.beside.not_inlined} - side.code.only_for_start_up
        outside.update(each.id for each in side.beside.below(side.beside.run_from_outside))
        has_changed = any(each.digest not in known for each in workflow.bodies)
        templated = properties_in_templates(side) if has_changed else set()
        outside.update(workflow.below(each.id for each in workflow.bodies if each.name in templated))
        outside -= side.beside.lookups  # each method that they can find counts by itself
        changed = (each for each in workflow.bodies if each.digest not in known and each.id in outside)
        found = [each for each in changed if each.role not in ("type", "child") and each.name not in side.on_sight]
        idle = idle_bodies(side, other.outline) if found else set()
        yield from (each for each in found if each.id not in idle)
