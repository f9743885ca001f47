"""Where the value of an argument comes from: exactly, if source spells it out, and else every expression behind it."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from structure import effects
from structure.effects.effect import DATA, Writes
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Value, loop_over
from structure.syntax.node_types import Node
from structure.syntax.nodes import COMPREHENSIONS, argument, decorators, is_main_guard, is_reference, last_name, walk

COPIERS = ("builtins.list", "builtins.tuple", "builtins.set", "builtins.sorted")
MAX_DEPTH = 20
MUTATORS = "|".join(name for name, each in effects.METHODS[DATA].items() if each.writes >= Writes.ITEMS)


class Expression(NamedTuple):
    node: Node
    scope: Scope


Arguments = dict[Meaning, Expression]  # by parameter
CallSites = Callable[[Function | Class], Iterable[tuple[Node, Scope]]]


class Origins:
    def __init__(self, registry: Registry, call_sites: CallSites, given: Arguments | None = None) -> None:
        """`given` holds the arguments of the one call that is being followed."""
        self._registry, self._names, self._types = registry, registry.names, registry.types
        self._call_sites, self._given = call_sites, given or {}

    def for_each_caller(self, scope: Scope) -> list["Origins"]:
        if not isinstance(scope, Function):
            return [self]
        return [Origins(self._registry, self._call_sites, each) for each in self._calls_of(scope)] or [self]

    def meaning(self, of: Expression) -> Meaning:
        return self._types.target(*of)

    def settled(self, of: Expression) -> Expression:
        """Behind the names that are bound once and never changed."""
        for _ in range(MAX_DEPTH):
            found = self._names.meaning(*of)
            if not isinstance(found, Local | Value) or len(found.bindings) != 1:
                break
            plain = found.bindings[0].plain_value(found.name)
            value = Expression(plain, found.scope) if plain else self._given.get(found)
            if value is None or any(self.changes(found)):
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
        makes_a_dict = node["kind"] == "Call" and last_name(node["func"]).endswith(("dict", "Config"))
        if makes_a_dict and not argument(node, 0, None):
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
        elif node["kind"] == "BinaryOperation" and node["operator"]["kind"] == "Add":
            parts = [node["left"], node["right"]]
            if any(self.text(Expression(each, scope)) is not None for each in parts):
                return [of]
        elif isinstance(found, External) and found.name in COPIERS and (first := argument(node, 0, None)):
            parts = [first]
        elif isinstance(found, Local | Value) and (loop := loop_over(found)):
            parts = [loop]
        elif isinstance(found, Local | Value) and (grown := self._grown(found, depth)) is not None:
            return grown
        else:
            return [of]
        if depth > MAX_DEPTH:
            return [of]
        return [item for each in parts for item in self.items(Expression(each, scope), depth + 1)]

    def _grown(self, variable: Local | Value, depth: int) -> list[Expression] | None:
        """Of a list that is only ever added to: its first items, and each statement that adds more."""
        (only, *others), changes = variable.bindings, list(self.changes(variable))
        first = only.plain_value(variable.name)
        only_adds = all(last_name(each.node.get("func", {})) in ("append", "extend") for each in changes)
        if others or not (first and only_adds) or depth > MAX_DEPTH:
            return None
        return [*self.items(Expression(first, variable.scope), depth + 1), *changes]

    def text(self, of: Expression) -> str | None:
        return self._types.text_of(*self.settled(of))

    def behind(self, *start: Expression, most: int | None = None) -> list[Expression]:
        """These, and all that can flow into them, nearest first. Of a class, only the attributes named count."""
        found, seen = list(start), {id(each.node) for each in start}
        meanings, attributes, classes = set[Meaning](), dict[str, None](), dict[Class, None]()
        for expression, scope in islice(found, most):
            sources = list[Expression]()
            for node in filter(is_reference, walk(expression)):
                if (meaning := self._types.target(node, scope)) not in meanings:
                    meanings.add(meaning)
                    sources += self._sources(meaning)
                if "attr" in node and node["attr"] not in attributes:
                    attributes[node["attr"]] = None
                    sources += [each for of in classes for each in self._member(of, node["attr"])]
                made = self._types.type_of(node, scope)
                for kind in (meaning, made.of if made else None):
                    if isinstance(kind, Class) and kind not in classes and not self._registry.role(kind):
                        classes[kind] = None
                        sources += [each for name in attributes for each in self._member(kind, name)]
            for each in sources:
                found += [each] * (id(each.node) not in seen)
                seen.add(id(each.node))
        return found

    def _member(self, of: Class, name: str) -> Iterator[Expression]:
        fields = self._types.field_bindings(of, name)
        yield from (Expression(each.node["value"], owner) for each, owner, _ in fields if "value" in each.node)
        if isinstance(method := self._names.attribute(of, name), Function):
            yield from self._sources(method)

    def _sources(self, found: Meaning) -> Iterator[Expression]:
        if isinstance(found, Value | Local):
            owner = found.scope
            for each in found.bindings:
                if value := each.node.get("value") or each.node.get("iter"):
                    yield Expression(value, owner)
                    yield from guards_of(Expression(each.node, owner))
                elif each.node["kind"] == "Param" and isinstance(found, Local):
                    calls = [self._given] if self._given.get(found) else self._calls_of(found.function)
                    yield from (call[found] for call in calls if found in call)
                    # A command line's library fills it in, from these.
                    declared = (*decorators(owner.node), *filter(None, [each.node.get("default")]))
                    yield from (Expression(one, found.function.parent) for one in declared if not calls)
            for change in self.changes(found):
                yield from (change, *guards_of(change))
        elif isinstance(found, Function) and not self._registry.role(found):
            for node in filter(_hands_back, found.nodes):
                yield from (Expression(node["value"], found), *guards_of(Expression(node, found)))

    def _calls_of(self, function: Function) -> list[Arguments]:
        return [_bound(function, *each) for each in self._call_sites(_as_called(function))]

    def changes(self, variable: Local | Value) -> Iterator[Expression]:
        """The calls and statements that add to it or take from it."""
        if isinstance(variable, Local):
            scopes: list[Scope] = [variable.function]
        else:
            sign = rf"{re.escape(variable.name)}(\.({MUTATORS})\(|\[.*\] *= | *[+|]= )"
            scopes = self._names.scopes_in(self._registry.tree.containing(variable.name, patterns=(sign,)))
        for scope in scopes:
            for node in scope.nodes:
                if (changed := _changed_by(node)) and self._names.meaning(changed, scope) == variable:
                    yield Expression(node, scope)


def guards_of(of: Expression) -> Iterator[Expression]:
    """The tests that decide whether it is evaluated, less a script's `if __name__`."""
    for node in of.scope.nodes:
        decides = node["kind"] in ("If", "IfExp", "While", *COMPREHENSIONS) and not is_main_guard(node)
        if decides and any(each is of.node for each in walk(node)):
            parts = (node, *node.get("branches", []), *walk(node.get("for_in", [])))
            yield from (Expression(each["test"], of.scope) for each in parts if "test" in each)


def _as_called(function: Function) -> Function | Class:
    return function.parent if function.name == "__init__" and isinstance(function.parent, Class) else function


def _hands_back(node: Node) -> bool:
    return node["kind"] in ("Return", "Yield") and "value" in node


def _changed_by(node: Node) -> Node | None:
    if node["kind"] == "Call" and re.fullmatch(MUTATORS, node["func"].get("attr", "")):
        return node["func"]["value"]
    if node["kind"] == "AugAssign":
        return node["target"]
    target = node["targets"][0] if node["kind"] == "Assign" else None
    return target["value"] if target and target["kind"] == "Subscript" else None


def _bound(function: Function, call: Node, caller: Scope) -> Arguments:
    bound: Arguments = {}
    for position, parameter in enumerate(function.parameters, -bool(function.receiver)):
        if given := argument(call, position, parameter["parameter"]):
            bound[Local(function, parameter["parameter"])] = Expression(given, caller)
        elif "default" in parameter:
            bound[Local(function, parameter["parameter"])] = Expression(parameter["default"], function.parent)
    return bound
