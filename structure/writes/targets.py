"""What one node may change, as the expressions that refer to it."""

from collections.abc import Container, Iterable, Iterator
from functools import reduce
from itertools import takewhile

from structure.names.scopes import Class, Function, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import ANY_MEMBER, MUTATOR, argument, callee, last_name, walk

READERS = {"copy", "count", "format", "get", "index", "items", "join", "keys", "values", "model_rebuild"}
MAY_CHANGE = {"Store", "Decorator", "Expr", "For", "Call", "AugAssign"}  # with any node that is stored to
MOST_ALIASES = 5  # in a row; each can have several values, so the work multiplies
LOOKUPS = ("get", "setdefault", "values", "items")  # methods that hand back a part of their object


def _container(node: Node) -> Node | None:
    if node["kind"] in ("Attribute", "Subscript"):
        container: Node = node["value"]
        return container
    return _container(node["func"]) if node["kind"] == "Call" and node["func"].get("attr") in LOOKUPS else None


def _member(owner: Node, name: str) -> Node:
    return {"kind": "Attribute", "value": owner, "attr": name}


def holders(target: Node, scope: Scope, followed: frozenset[str] = frozenset()) -> Iterator[Node]:
    """`a.b[0].c`, then `a.b[0]`, `a.b` and `a`: all that a write to the first changes.

    Where `a = x.y`, also `x.y.b[0].c` and so on.
    """
    chain = [target]
    while container := _container(chain[-1]):
        chain.append(container)
    yield from chain
    root = chain.pop()
    if root["kind"] == "Call" and last_name(root["func"]) == "vars" and (owner := argument(root, 0, None)):
        yield from holders(_member(owner, ANY_MEMBER), scope, followed)
    elif root["kind"] == "Call" and last_name(root["func"]) == "globals":
        yield root["func"]
    elif root["kind"] == "Name" and (name := root["id"]) not in followed and len(followed) < MOST_ALIASES:
        attributes = [each["attr"] for each in takewhile(lambda each: "attr" in each, reversed(chain))]
        for binding in scope.owner_of(name).bindings.get(name, []):
            if (value := binding.source(name)) and (value["kind"] == "Name" or _container(value)):
                yield from holders(reduce(_member, attributes, value), scope, followed | {name})


def _passed(references: Iterable[Node]) -> Iterator[Node]:
    """Handed to other code, which changes it only if it has state."""
    return (each | {"passed": True} for each in references)


def changed_by(node: Node, scope: Scope) -> Iterator[Node]:
    if node.get("store"):
        yield from holders(node, scope)
    elif node["kind"] == "Store" and scope.outer_names.get(node["id"]) == "Global":
        yield node
    elif node["kind"] == "AugAssign" and node["target"]["kind"] == "Store":
        yield from _passed(holders(node["target"] | {"kind": "Name"}, scope))  # `+=` changes a list in place
    elif node["kind"] == "Decorator" and (used := callee(node["decorator"]))["kind"] == "Attribute":
        yield from holders(used["value"], scope)
    elif node["kind"] == "Expr" and node["value"]["kind"] == "Call" and not scope.parent:
        yield from _passed(each["value"] for each in node["value"].get("args", []))
    elif node["kind"] == "For" and not scope.parent:
        changed = {each.get("id") for inner in walk(node["body"]) for each in changed_by(inner, scope)}
        if changed & {each["id"] for each in walk(node["target"]) if "id" in each}:
            yield from _passed(each for each in walk(node["iter"]) if last_name(each))
    elif node["kind"] == "Call":
        yield from _changed_by_call(node, scope)


def _changed_by_call(call: Node, scope: Scope) -> Iterator[Node]:
    method, arguments = last_name(call["func"]), [each["value"] for each in call.get("args", [])]
    if not scope.parent:
        given = [each for each in arguments if each["kind"] in ("Name", "Attribute")]
        if given and _changes_a_parameter(call["func"], scope):
            yield from _passed(given)
    if (method.strip("_"), len(arguments)) in (("setattr", 3), ("delattr", 2)):
        yield from holders(_member(arguments[0], arguments[1].get("text", ANY_MEMBER)), scope)
    elif call["func"]["kind"] == "Attribute" and MUTATOR.match(method):
        yield from holders(call["func"]["value"], scope)
    elif call["func"]["kind"] == "Attribute" and not scope.parent and method not in READERS:
        yield from _passed(holders(call["func"]["value"], scope))


def _changes_a_parameter(called: Node, module: Scope) -> bool:
    """Only a callee in the same file is looked at, so that an index parses no other."""
    defined = [module.inner.get(id(each.node)) for each in module.bindings.get(called.get("id", ""), [])]
    constructors = [
        method for each in defined if isinstance(each, Class) for method in each.methods if method.name == "__init__"
    ]
    return any(
        _changes(function, {each["parameter"] for each in function.parameters} - {function.receiver})
        for function in (*defined, *constructors)
        if isinstance(function, Function)
    )


def _changes(function: Function, names: Container[str | None]) -> bool:
    return any(each.get("id", "") in names for node in function.nodes for each in changed_by(node, function))


def _is_own_class(node: Node, method: Function) -> bool:
    if node.get("attr") == "__class__" or (node["kind"] == "Call" and last_name(node["func"]) == "type"):
        instance: Node = node.get("value") or argument(node, 0, None) or {}
        return bool(instance.get("id", "") == method.receiver)
    return node.get("id", "") == method.receiver and "classmethod" in method.decorator_names


def changed_in_class(node: Node, method: Scope, *, through_instances: bool = False) -> set[str]:
    """The attributes of its own class that a method changes without naming the class."""
    return {
        each["attr"]
        for each in changed_by(node, method)
        if "attr" in each
        and isinstance(method, Function)
        and (
            _is_own_class(each["value"], method)
            or (through_instances and each is not node and each["value"].get("id", "") == method.receiver)
        )
    }


def has_class_state(of: Class) -> bool:
    return any("classmethod" in each.decorator_names and _changes(each, {each.receiver}) for each in of.methods)
