"""What a payload with no annotation can be, by how the code uses the variable that holds it."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from structure import effects, ir
from structure.effects.effect import DATA
from structure.lowering import Lowering
from structure.names.scopes import Class, Function, Meaning

MOST_FILES, MOST_CLASSES = 40, 12  # with an attribute of that name, before the name says nothing
DEEPEST = 3  # helpers that hand it on to others
Extent = Literal["declared", "attributes", "items", "whole"]


class Usage(NamedTuple):
    attributes: set[str]
    extent: Extent  # the most that the code does with it, besides testing it and giving it to a step


def usage_of(lowering: Lowering, function: Function, name: str, depth: int = 0) -> Usage:
    """With what the helpers that are given it do."""
    nodes = ir.walk(lowering.body(function))
    stored = {id(each) for node in nodes if isinstance(node, ir.Assign) for each in node.targets}
    unexplained = {id(each) for each in nodes if isinstance(each, ir.Local) and each.name == name} - stored
    attributes, is_opened = set[str](), False
    for node in nodes:
        parts: list[ir.Expr] = [node] if isinstance(node, ir.Local) and lowering.fate(node) == "tested" else []
        match node:
            case ir.Attribute(ir.Local(_, owner), attribute) if owner == name:
                parts, is_plain = [node.owner], attribute in effects.METHODS[DATA]
                attributes |= set() if is_plain else {attribute}
                is_opened |= is_plain
            case ir.Item(ir.Local(_, owner)) | ir.Operation("Equal" | "NotEqual" | "In", (ir.Local(_, owner), _)):
                parts = [node.owner if isinstance(node, ir.Item) else node.operands[0]]
                is_opened |= owner == name
            case ir.Call(_, called, arguments) if source := lowering.source(called):
                is_a_step = lowering.registry.role(source.meaning) == "step"
                parts = [each.value for each in arguments if is_a_step]
                for given, helper, parameter in _handed(node, source.meaning, name) if depth < DEEPEST else ():
                    inner = usage_of(lowering, helper, parameter, depth + 1)
                    attributes, is_opened = attributes | inner.attributes, is_opened or inner.extent == "items"
                    parts += [given] * (inner.extent != "whole")
        unexplained -= set(map(id, parts))
    is_captured = any(node.get("id") == name for each in function.descendants() for node in each.nodes)
    return Usage(attributes, "whole" if unexplained or is_captured else "items" if is_opened else "attributes")


def _handed(call: ir.Call, helper: Meaning, name: str) -> Iterator[tuple[ir.Expr, Function, str]]:
    """Each argument that is the variable, with the parameter that takes it."""
    if not isinstance(helper, Function) or helper.receiver or helper.node.get("decorators"):
        return
    named = [each["parameter"] for each in helper.parameters if each.get("star") not in ("*", "**")]
    by_position = [each["parameter"] for each in helper.parameters if each.get("star") in (None, "/")]
    for position, each in enumerate(takewhile(lambda one: one.keyword != "*", call.arguments)):
        parameter = each.keyword or "".join(by_position[position : position + 1])
        if isinstance(each.value, ir.Local) and each.value.name == name and parameter in named:
            yield each.value, helper, parameter


def classes_with(lowering: Lowering, attributes: set[str]) -> list[Class] | None:
    """Those that have any of the attributes, or if there are many, all of them. None if there are still too many."""
    names, tree = lowering.registry.names, lowering.registry.tree
    paths = tree.containing(
        *attributes, patterns=tuple(rf"(?m)^[ \t]+(?:def |self\.)?{each} *[:=(]" for each in attributes)
    )
    if len(paths) > MOST_FILES:
        return None
    members = {
        each: attributes & {name for one in names.ancestors(each) for name in (*one.bindings, *one.assigned_attributes)}
        for each in names.classes_in(paths)
    }
    with_any = [each for each, found in members.items() if found]
    with_all = [each for each in with_any if members[each] == attributes]
    return next((each for each in (with_any, with_all) if len(each) <= MOST_CLASSES and (each or not with_any)), None)
