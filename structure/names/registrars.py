"""The decorators that only store a function in a module's table, and hand it back."""

from typing import NamedTuple

from structure.names.inference import type_arguments
from structure.names.registry import Registry
from structure.names.scopes import Function, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, decorators, dotted, last_name, walk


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


def copies_the_name(decorator: Function) -> bool:
    """And the signature, as `wraps` does unless it is told otherwise, or something is set after it."""
    nodes = walk(decorator.node)
    calls = [(last_name(each["func"]), len(each.get("args", []))) for each in nodes if "func" in each]
    copies = {each for each in calls if each[0] in ("wraps", "update_wrapper", "setattr")}
    targets = (one for each in nodes for one in (*each.get("targets", []), each.get("target", {})))
    stored = (one for each in targets for one in each.get("elements", [each]))
    sets_more = any(each.get("attr", "").startswith("__") for each in stored)
    return bool(copies) and copies <= {("wraps", 1), ("update_wrapper", 2)} and not sets_more


def wrappers_of(registry: Registry, step: Function) -> list[Node]:
    """The project's decorators below the engine's that keep a step's name and signature. They are part of its body."""
    listed = decorators(step.node) if registry.role(step) == "step" else []
    last = max((at for at, each in enumerate(listed) if registry.applied(each, step.parent, step)), default=len(listed))
    made_by = ((each, registry.types.target(callee(each), step.parent)) for each in listed[last + 1 :])
    return [
        each
        for each, found in made_by
        if isinstance(found, Function) and copies_the_name(found) and _is_as_async(found, step)
    ]


def _is_as_async(decorator: Function, step: Function) -> bool:
    wrappers = (
        each for each in decorator.descendants() if isinstance(each, Function) and "wraps" in each.decorator_names
    )
    return any(("asynchronous" in each.node) == ("asynchronous" in step.node) for each in wrappers)
