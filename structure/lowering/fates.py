"""Which values a function only tests or only returns. A function that is looked up for a test alone never runs."""

from collections.abc import Iterator
from typing import Literal

from structure import ir

Fate = Literal["used", "tested", "returned"]
_GIVING = {ir.Eval, ir.Branch, ir.Choice, ir.Not, ir.Operation, ir.Return}


def fates(body: ir.Block, private: set[str]) -> dict[int, Fate]:
    """By the id of each expression that is not plainly used. Only the body itself reads the `private` variables."""
    nodes = ir.walk(body)
    given = (each for node in nodes if type(node) in _GIVING for each in _given_by(node))
    found = {id(each): fate for start, fate in given for each in _standing_for(start)}
    assignments = [each for each in nodes if type(each) is ir.Assign]
    stored = {id(each) for node in assignments for each in node.targets}
    reads = (each for each in nodes if isinstance(each, ir.Local) and id(each) not in stored)
    only_tested = private - {each.name for each in reads if found.get(id(each)) != "tested"}
    for node in assignments:
        match node:
            case ir.Assign(_, (ir.Local(_, name),), value) if name in only_tested:
                found |= dict.fromkeys(map(id, _standing_for(value)), "tested")
    return found


def _given_by(node: ir.Node) -> Iterator[tuple[ir.Expr, Fate]]:
    match node:
        case ir.Eval(_, value) | ir.Branch(_, value) | ir.Choice(value) | ir.Not(value):
            yield value, "tested"
        case ir.Operation("In" | "NotIn", (_, value)) | ir.Operation("Is" | "IsNot", (value, ir.NONE)):
            yield value, "tested"
        case ir.Return(_, value):
            yield value, "returned"


def _standing_for(value: ir.Expr) -> Iterator[ir.Expr]:
    """The expression, and the function or the table that it is taken from."""
    yield value
    match value:
        case ir.Await(inner):
            yield from _standing_for(inner)
        case ir.Either(_, first, second) | ir.Choice(_, first, second):
            yield from (*_standing_for(first), *_standing_for(second))
        case ir.Item(ir.Global() as table) | ir.Call(_, ir.Attribute(ir.Global() as table, "get")):
            yield table
