"""Counters that only the candidate has, and that the workflow only adds to. Counting is then no more than logging."""

from structure import ir
from structure.outline import Outline
from structure.source.inventory import Inventory


def drop_new_tallies(outline: Outline, baseline: Inventory) -> None:
    """No unchanged code can read one, since the baseline lacks it. A read by the workflow keeps every count."""
    for name, value in outline.globals.items():
        before = baseline.get(value.file) if value.is_a_tally else None
        if before and before.functions is not None and name.rstrip("'").partition(".")[0] not in before.bindings:
            _drop(outline, ir.Global(name))


def _drop(outline: Outline, tally: ir.Global) -> None:
    def as_a_log(node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Update(line, ir.Item(owner, key), "Add", amount) if owner == tally:
                return ir.Log(line, (key, amount))
        return None

    routines = outline.routines.values()
    bodies = [tuple(ir.rewritten(each, as_a_log) for each in routine.body) for routine in routines]
    defaults = (each.default for routine in routines for each in routine.parameters if each.default)
    others = [*defaults, *(each for routine in routines for each in routine.decorators)]
    if tally not in ir.walk([*others, *(each for body in bodies for each in body)]):
        for routine, body in zip(routines, bodies, strict=True):
            routine.body = body
