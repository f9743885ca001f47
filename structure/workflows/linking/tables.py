"""The dicts and lists of functions whose every row source shows: in a display, or under a decorator that registers."""

from collections.abc import Callable, Iterator

from structure import effects, ir
from structure.effects.effect import DATA, Writes
from structure.names.rebinding import Rebinding
from structure.names.registrars import Registration, registration_by
from structure.names.registry import Registry
from structure.names.scopes import Function, Meaning, Scope, Value
from structure.outline import IN_ORDER
from structure.syntax.node_types import Node
from structure.syntax.nodes import children, decorators, last_name


def rows_of(
    registry: Registry, rebinding: Rebinding, table: Value, name_of: Callable[[Node], str | None]
) -> dict[str, Function]:
    """Empty unless it has all of them, and nothing else alters the table. `name_of` is for the keys of a display."""
    made = table.expression
    if not made or made["kind"] not in ("Dict", "List", "Tuple"):
        return {}
    is_a_dict = made["kind"] == "Dict"
    rows: list[tuple[str | None, Meaning]] = [
        (
            name_of(each["key"]) if "key" in each else None,
            registry.names.meaning(each["value"] if is_a_dict else each, table.scope),
        )
        for each in made.get("elements", [])
    ]
    if any(isinstance(each, Function) and decorators(each.node) for _, each in rows):
        return {}
    if rebinding.is_altered(table):
        registered = dict(_registered_in(registry, rebinding, table))
        if rebinding.is_rebound(table) or not _are_all(registry, table, list(registered.values())):
            return {}
        rows += (
            (None if each.key is None else ir.literal(each.key).digest, function)
            for function, each in registered.items()
        )
    if not is_a_dict:
        rows = [(f"{IN_ORDER}{place}", each) for place, (_, each) in enumerate(rows)]
    found = {key: each for key, each in rows if key is not None and isinstance(each, Function)}
    return found if len(found) == len(rows) else {}


def _registered_in(registry: Registry, rebinding: Rebinding, table: Value) -> Iterator[tuple[Function, Registration]]:
    for function in rebinding.registered_in(table):
        applied = decorators(function.node)
        if isinstance(function, Function) and len(applied) == 1 and id(function.node) in function.module.outermost:
            found = registration_by(registry, applied[0], function.parent, function.name)
            yield from [(function, found)] if found and found.table is table else []


def _are_all(registry: Registry, table: Value, registrations: list[Registration]) -> bool:
    """Whether no other code stores into the table, hands it on, or names one of the decorators."""
    index, stores = registry.names.index, {id(each.store) for each in registrations}
    mentions = mentions_of(registry, table)
    handing = {path for each in index.names_for(table.name) for path in index.mentioning(each, "handed")}
    for use, scope in mentions:
        is_a_method = use["kind"] == "Attribute" and (
            effects.of_method(DATA, use["attr"]).writes is Writes.NOTHING or id(use) in stores
        )
        is_a_row = use["kind"] == "Subscript" and ("store" not in use or id(use) in stores)
        is_a_look = use["kind"] in ("ComparisonTarget", "For", "CompFor") or use is table.bindings[0].node
        if not (is_a_method or is_a_row or is_a_look or (use["kind"] == "Arg" and scope.file not in handing)):
            return False
    registrars = {each.registrar for each in registrations}
    return sum(len(mentions_of(registry, each)) for each in registrars) == len(registrations)


def mentions_of(registry: Registry, unit: Value | Function) -> list[tuple[Node, Scope]]:
    """The nodes that have it as an operand."""
    names = registry.names
    spellings = names.index.names_for(unit.name)
    scopes = names.scopes_in(sorted({path for each in spellings for path in names.index.naming(each)}))
    parts = ((node, each, scope) for scope in scopes for node in scope.nodes for each in children(node))
    named = (each for each in parts if last_name(each[1]) in spellings and each[0]["kind"] != "FunctionDef")
    return [(node, scope) for node, each, scope in named if names.meaning(each, scope) is unit]
