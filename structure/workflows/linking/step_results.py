"""The type of what a step gives where no annotation decodes it: as it declares that, or as each `return` spells it."""

from structure import ir
from structure.names.scopes import Class, Function
from structure.syntax.node_types import Node
from structure.syntax.nodes import fields, is_a_text
from structure.workflows.call_graph import CallGraph
from structure.workflows.linking.classes import Classes


def result_of_a_step(reach: CallGraph, classes: Classes, step: Function | Class) -> ir.Type | None:
    """None if it declares a class that the manifest lacks."""
    if returns := step.node.get("returns"):
        named = (each for each in reach.registry.types.named_in(returns, step.parent) if isinstance(each, Class))
        is_known = all(each in reach.receivers.arriving for each in named)
        return classes.type_of(returns, step.parent) if is_known else None
    if (
        not isinstance(step, Function)
        or step.is_generator
        or [each["kind"] for each in step.statements[-1:]] != ["Return"]
    ):
        return ir.ANY

    def of_all(values: list[Node]) -> ir.Type:
        found = dict.fromkeys(one for each in values for one in spelled_by(each))
        return ir.ANY if not found or ir.AnyType() in found else tuple(found)

    def spelled_by(value: Node) -> ir.Type:
        made = reach.registry.names.meaning(value["func"], step) if value["kind"] == "Call" else None
        if isinstance(made, Class) and made in reach.receivers.arriving:
            return (ir.ClassType(classes.add(made)),)
        if value["kind"] in ("List", "ListComp"):
            return (
                ir.LibraryType(
                    "list", (of_all([fields(value)["elt"]] if "elt" in value else value.get("elements", [])),)
                ),
            )
        if value["kind"] in ("Dict", "DictComp"):
            return (ir.LibraryType("dict"),)
        return (ir.LibraryType("str"),) if is_a_text(value) else ir.ANY

    return of_all([each.get("value", each) for each in step.nodes if each["kind"] == "Return"])
