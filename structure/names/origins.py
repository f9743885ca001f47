"""Where the value of an argument comes from: exactly, if source spells it out, and else every expression behind it."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import MUTATOR, argument, is_reference, last_name, walk

COPIERS = ("builtins.list", "builtins.tuple", "builtins.set", "builtins.sorted")
MAX_DEPTH = 20


class Expression(NamedTuple):
    node: Node
    scope: Scope


CallSites = Callable[[Function | Class], Iterable[tuple[Node, Scope]]]


class Origins:
    def __init__(self, registry: Registry, call_sites: CallSites, given: dict[Local, Expression] | None = None) -> None:
        """`given` holds the arguments of the one call that is being followed."""
        self._registry, self._names, self._types = registry, registry.names, registry.types
        self._call_sites, self._given = call_sites, given or {}

    def for_each_caller(self, scope: Scope) -> list["Origins"]:
        calls = self._calls_of(scope) if isinstance(scope, Function) and scope.parameters else []
        return [Origins(self._registry, self._call_sites, each) for each in calls] or [self]

    def meaning(self, of: Expression) -> Meaning:
        return self._types.target(*of)

    def settled(self, of: Expression) -> Expression:
        """Behind the names that are bound once and never changed."""
        for _ in range(MAX_DEPTH):
            found, value = self._names.meaning(*of), None
            if isinstance(found, Value) and found.expression:
                value = Expression(found.expression, found.scope)
            elif isinstance(found, Local) and len(bindings := found.function.bindings[found.name]) == 1:
                plain = bindings[0].plain_value(found.name)
                value = Expression(plain, found.function) if plain else self._given.get(found)
            if value is None or self.is_changed(found):
                break
            of = value
        return of

    def option(self, call: Expression, position: int | None, keyword: str) -> tuple[Expression | None, bool]:
        """The argument, and whether that is certain. If not, it is the `**` that may hold it."""
        if given := argument(call.node, position, keyword):
            return Expression(given, call.scope), True
        for each in (each for each in call.node.get("args", []) if each.get("star") == "**"):
            found = self.entry(self.settled(Expression(each["value"], call.scope)), keyword)
            if found != (None, True):
                return found
        return None, True

    def entry(self, mapping: Expression, key: str) -> tuple[Expression | None, bool]:
        node, scope = mapping
        if (
            node["kind"] == "Call"
            and last_name(node["func"]).endswith(("dict", "Config"))
            and not argument(node, 0, None)
        ):
            return self.option(mapping, None, key)
        if node["kind"] != "Dict" or not all("text" in each.get("key", {}) for each in node.get("elements", [])):
            return mapping, False
        values = [each["value"] for each in node.get("elements", []) if each["key"]["text"] == key]
        return (Expression(values[-1], scope) if values else None), True

    def items(self, of: Expression, depth: int = 0) -> list[Expression]:
        """The items of a list, or else the expression itself, which then stands for some that are not known."""
        node, scope = of = self.settled(of)
        found = self._types.target(node["func"], scope) if node["kind"] == "Call" else self._names.meaning(*of)
        parts: list[Node] = []
        if node["kind"] in ("List", "Tuple", "Set"):
            parts = [each["value"] if each["kind"] == "StarredElement" else each for each in node.get("elements", [])]
        elif node.get("operator") == {"kind": "Add"} and not self._types.text_of(*of):
            parts = [node["left"], node["right"]]
        elif isinstance(found, External) and found.name in COPIERS and (first := argument(node, 0, None)):
            parts = [first]
        elif isinstance(found, Local) and [each.node["kind"] for each in found.function.bindings[found.name]] == [
            "For"
        ]:
            loop = found.function.bindings[found.name][0].node
            parts = [loop["iter"]] if loop["target"]["kind"] == "Store" else [node]
        else:
            return [of]
        if depth > MAX_DEPTH or (node["kind"] == "BinaryOperation" and any("text" in each for each in parts)):
            return [of]
        return [item for each in parts for item in self.items(Expression(each, scope), depth + 1)]

    def text(self, of: Expression) -> str | None:
        return self._types.text_of(*self.settled(of))

    def behind(self, *start: Expression) -> list[Expression]:
        """These, and all that can flow into them. A class, a step or a workflow is not looked into."""
        found, seen = list(start), set[object]()
        for expression, scope in found:
            for node in filter(is_reference, walk(expression)):
                fresh = [each for each in self._sources(node, scope) if id(each.node) not in seen]
                seen.update(id(each.node) for each in fresh)
                found += fresh
        return found

    def _sources(self, node: Node, scope: Scope) -> Iterator[Expression]:
        found = self._types.target(node, scope)
        if isinstance(found, Value | Local):
            owner = found.scope if isinstance(found, Value) else found.function
            for each in found.bindings if isinstance(found, Value) else owner.bindings[found.name]:
                if value := each.node.get("value") or each.node.get("iter"):
                    yield Expression(value, owner)
                elif each.node["kind"] == "Param" and isinstance(found, Local):
                    calls = [self._given] if self._given.get(found) else self._calls_of(found.function)
                    yield from (call[found] for call in calls if found in call)
            yield from self._changes(found)
        elif isinstance(found, Function) and not self._registry.role(found):
            yield from (Expression(each["value"], found) for each in found.nodes if _hands_back(each))
        made = self._types.type_of(node["value"], scope) if node["kind"] == "Attribute" else None
        if made and isinstance(made.of, Class):
            fields = self._types.field_bindings(made.of, node["attr"])
            yield from (Expression(each.node["value"], owner) for each, owner, _ in fields if "value" in each.node)

    def _calls_of(self, function: Function) -> list[dict[Local, Expression]]:
        called = function.parent if function.name == "__init__" and isinstance(function.parent, Class) else function
        return [_bound(function, *each) for each in self._call_sites(called)]

    def is_changed(self, variable: Meaning) -> bool:
        return any(self._changes(variable))

    def _changes(self, variable: Meaning) -> Iterator[Expression]:
        """The calls and statements that add to it or take from it."""
        if isinstance(variable, Local):
            scopes: list[Scope] = [variable.function]
        elif isinstance(variable, Value):
            sign = rf"{re.escape(variable.name)}(\.({MUTATOR.pattern})\(|\[.*\] *= | *[+|]= )"
            modules = self._names.modules_at(self._registry.tree.containing(variable.name, patterns=(sign,)))
            scopes = [each for module in modules for each in (module, *module.descendants())]
        else:
            return
        for scope in scopes:
            for node in scope.nodes:
                if (changed := _changed_by(node)) and self._names.meaning(changed, scope) == variable:
                    yield Expression(node, scope)


def _hands_back(node: Node) -> bool:
    return node["kind"] in ("Return", "Yield") and "value" in node


def _changed_by(node: Node) -> Node | None:
    if node["kind"] == "Call" and MUTATOR.fullmatch(node["func"].get("attr", "")):
        return node["func"]["value"]
    if node["kind"] == "AugAssign":
        return node["target"]
    target = node["targets"][0] if node["kind"] == "Assign" else None
    return target["value"] if target and target["kind"] == "Subscript" else None


def _bound(function: Function, call: Node, caller: Scope) -> dict[Local, Expression]:
    bound = {}
    for position, parameter in enumerate(function.parameters, -bool(function.receiver)):
        if given := argument(call, position, parameter["parameter"]):
            bound[Local(function, parameter["parameter"])] = Expression(given, caller)
        elif "default" in parameter:
            bound[Local(function, parameter["parameter"])] = Expression(parameter["default"], function.parent)
    return bound
