"""Signal handlers that only set attributes and cannot raise. They matter only to code that reads those."""

from typing import NamedTuple

from structure.digests.classes import has_fields
from structure.digests.normaliser import Normaliser
from structure.names.scopes import Function
from structure.syntax.node_types import Node
from structure.syntax.nodes import ARITHMETIC
from structure.workflows.manifest_entry import ManifestEntry


class Setter(NamedTuple):
    signature: str  # a digest
    assigned: frozenset[str]
    counted: frozenset[str]  # as by `+=`, which cannot raise if the attribute holds an integer


def as_setter(entry: ManifestEntry, handler: Function) -> Setter | None:
    reach, assigned, counted = entry.reach, set[str](), set[str]()
    if not _has_plain_attributes(entry, handler):
        return None
    for each in handler.statements:
        target, *others = each.get("targets") or [each.get("target", {})]
        name = target.get("attr", "") if target.get("value", {}).get("id") == handler.receiver and not others else ""
        if (
            name
            and each["kind"] == "Assign"
            and (_is_given(handler, each["value"]) or _is_whole(handler, each["value"]))
        ):
            assigned.add(name)
        elif name and each["kind"] == "AugAssign" and _is_arithmetic(each) and _is_whole(handler, each["value"]):
            counted.add(name)
        elif id(each) not in reach.definitions.harmless_log_lines(handler):
            return None
    normaliser = Normaliser(reach.definitions)
    normaliser.signature(handler, evaluated=True)
    signature = entry.digest([normaliser.normal.tokens], reach.link(normaliser.normal))
    return Setter(signature, frozenset(assigned), frozenset(counted))


def _has_plain_attributes(entry: ManifestEntry, handler: Function) -> bool:
    """A property or a decorator would be among its callees."""
    registry, owner, bodies = entry.reach.registry, entry.reach.entries.owner, entry.workflow.by_id
    return bool(
        owner
        and handler.receiver
        and all(bodies[each.body].role == "type" for each in bodies[entry.ids[handler]].calls)
        and not entry.reach.definitions.writes.at_import(handler)
        and not any(
            has_fields(registry, each) or each.bindings.keys() & {"__slots__", "__setattr__"}
            for each in registry.names.ancestors(owner)
        )
    )


def _is_given(handler: Function, node: Node) -> bool:
    return node["kind"] == "Const" or any(each["parameter"] == node.get("id") for each in handler.parameters[1:])


def _is_arithmetic(node: Node) -> bool:
    return node["operator"]["kind"].removesuffix("Assign") in ARITHMETIC


def _is_whole(handler: Function, node: Node) -> bool:
    """An integer, from literals and the parameters that are declared so."""
    if node["kind"] == "BinaryOperation":
        return _is_arithmetic(node) and _is_whole(handler, node["left"]) and _is_whole(handler, node["right"])
    return node.get("literal", "").isdigit() or any(
        each["parameter"] == node.get("id")
        and each.get("annotation", {}).get("id") == "int"
        and not each.keys() & {"default", "star"}
        for each in handler.parameters
    )
