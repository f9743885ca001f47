"""The dicts and lists of functions whose every row source shows: in a display, or under a decorator that registers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from structure import effects, ir
from structure.effects.effect import DATA, Writes
from structure.names.inference import type_arguments
from structure.names.rebinding import Rebinding
from structure.names.registry import Registry
from structure.names.scopes import Function, Meaning, Scope, Value
from structure.outline import IN_ORDER
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, children, decorators, dotted, last_name


class Registration(NamedTuple):
    """What a decorator does, if it only stores the function that it is given and hands that back."""

    registrar: Function
    table: Value
    store: Node
    key: str | None


def registration_by(registry: Registry, decorator: Node, scope: Scope, name: str = "") -> Registration | None:
    """As in `@handles("key")`, or in `@register`, which goes by the function's `name`."""
    registrar = taker = registry.names.meaning(callee(decorator), scope)
    if not (isinstance(registrar, Function) and _takes_one(registrar)):
        return None
    first, key = registrar.parameters[0]["parameter"], name
    if decorator["kind"] == "Call":
        taker, given = next(iter(registrar.inner.values()), None), argument(decorator, 0, first)
        if not (isinstance(taker, Function) and _takes_one(taker) and given and len(decorator["args"]) == 1):
            return None
        if registrar.statements[0] is not taker.node or _returned_by(registrar) != taker.name:
            return None
    assert isinstance(taker, Function)
    function, statement = taker.parameters[0]["parameter"], taker.statements[0]
    if (appended := _appended_by(statement, function)) and taker is registrar and _returned_by(taker) == function:
        table = registry.names.meaning(appended["value"], taker)
        return Registration(registrar, table, appended, None) if isinstance(table, Value) else None
    store, *others = statement.get("targets", [statement])
    if others or store["kind"] != "Subscript" or not _returned_by(taker) == statement["value"].get("id") == function:
        return None
    table, keys = registry.names.meaning(store["value"], taker), list(map(dotted, type_arguments(store)))
    is_by_key = taker is not registrar and keys == [first] and first != function
    if not isinstance(table, Value) or not (is_by_key or keys == [f"{function}.__name__"]):
        return None
    return Registration(registrar, table, store, given.get("text") if is_by_key and given else key)


def _appended_by(statement: Node, item: str) -> Node | None:
    """The method, in `table.append(item)`."""
    call = statement.get("value", {}) if statement["kind"] == "Expr" else {}
    is_of_the_item = [(each["value"].get("id"), "star" in each) for each in call.get("args", [])] == [(item, False)]
    return call["func"] if is_of_the_item and call["func"].get("attr") == "append" else None


def _takes_one(function: Function) -> bool:
    is_plain = not (function.node.get("decorators") or function.node.get("asynchronous"))
    return is_plain and [each.get("star") for each in function.parameters] == [None] and len(function.statements) == 2


def _returned_by(function: Function) -> str | None:
    last = function.statements[-1]
    return last.get("value", {}).get("id") if last["kind"] == "Return" else None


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
