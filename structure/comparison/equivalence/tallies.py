"""Counters that workflows only add to, and that no step reads. Counting is then no more than logging."""

from structure import ir
from structure.common.graphs import closure
from structure.comparison.files import FileChanges
from structure.comparison.influence import Definition, Influence, top_name
from structure.manifest import Workflow
from structure.outline import Outline


def drop_tallies(workflow: Workflow, outline: Outline, files: FileChanges) -> None:
    for name, value in outline.globals.items():
        if value.is_a_tally and (bodies := _without(outline, ir.Global(name))):
            tally = value.file, name.rstrip("'").partition(".")[0]
            adders = {(outline.routines[each].file, each.rstrip("'")) for each in bodies}
            if _is_new(tally, files) or not _feeds_a_run(tally, workflow, adders, files.kept(Influence)):
                for routine, body in bodies.items():
                    outline.routines[routine].body = body


def _is_new(tally: Definition, files: FileChanges) -> bool:
    """Then no unchanged code can read it."""
    before = files.old.get(tally[0])
    return before.functions is not None and tally[1] not in before.bindings


def _feeds_a_run(tally: Definition, workflow: Workflow, adders: set[Definition], influence: Influence) -> bool:
    """Whether a step or a workflow names it, or names code that does more with it than add."""
    if not influence.can_tell:
        return True
    readers = closure({*influence.naming(tally)} - adders - {tally}, influence.naming)
    if any((read.file, top_name(read.name)) in readers for body in workflow.bodies for read in body.reads):
        return True  # a step under the application's own decorator
    return not adders.issuperset(influence.registered_naming([tally])) or any(influence.registered_naming(readers))


def _without(outline: Outline, tally: ir.Global) -> dict[str, ir.Block]:
    """The bodies of the routines that add to it, less that. There are none if the workflow uses it otherwise."""

    def as_a_log(node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Update(line, ir.Item(owner, key), "Add", amount) if owner == tally:
                return ir.Log(line, (key, amount))
        return None

    routines = outline.routines
    bodies = {name: tuple(ir.rewritten(each, as_a_log) for each in routine.body) for name, routine in routines.items()}
    defaults = (each.default for routine in routines.values() for each in routine.parameters if each.default)
    others = [*defaults, *(each for routine in routines.values() for each in routine.decorators)]
    if tally in ir.walk([*others, *(each for body in bodies.values() for each in body)]):
        return {}
    return {name: body for name, body in bodies.items() if body != routines[name].body}
