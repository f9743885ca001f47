"""A parameter that the workflow gains at its end. No recorded input has it, so it is its default in every open run."""

from structure import ir
from structure.comparison.compatibility.payloads import is_plain_json
from structure.engines.table import EngineTable
from structure.outline import Outline


def give_new_parameters_their_defaults(old: Outline, new: Outline, table: EngineTable) -> None:
    """With more parameters than arguments, Temporal decodes none by its annotation. This alters the new outline."""
    name, constructor = new.entries["root"], new.routines.get(new.entries.get("constructor", ""))
    before, after = old.routines[old.entries["root"]].parameters, new.routines[name]
    kept, added = after.parameters[: len(before)], after.parameters[len(before) :]
    values = [
        ir.Assign(after.line, (ir.Local(name, each.name),), each.default)
        for each in added
        if isinstance(each.default, ir.Const)
    ]
    is_decoded_alike = not table.reads_annotations or all(is_plain_json(each.type) for each in kept)
    has_no_other_taker = not (after.decorators or after.validation or (constructor and constructor.parameters[1:]))
    if (
        len(values) == len(added)
        and is_decoded_alike
        and has_no_other_taker
        and not {"*", "**"} & {each.star for each in kept}
    ):
        after.parameters, after.body = kept, (*values, *after.body)
