"""Which definitions the engines register, under which names, through whatever decorators."""

from collections.abc import Iterator
from dataclasses import dataclass

from structure.engines import TABLES
from structure.engines.table import EngineTable
from structure.names.inference import Inference
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, decorators, is_reference, last_name, with_children

DYNAMIC = "*"
Definition = Function | Class


@dataclass(frozen=True)
class Registration:
    table: EngineTable
    role: str
    name: str | None  # None where the source does not show it


class Registry:
    def __init__(self, types: Inference) -> None:
        self.types, self.names, self.tree = types, types.names, types.names.tree
        self.explained: set[int] = set()  # mentions of a decorator that led to a definition
        self._registrations: dict[Definition, Registration | None] = {}

    def declare(self, definition: Definition, registration: Registration | None) -> None:
        """Records a registration that no decorator shows."""
        self.registration(definition)
        self._registrations[definition] = registration

    def registration(self, definition: Definition) -> Registration | None:
        if definition not in self._registrations:
            self._registrations[definition] = None
            applied = [self.applied(each, definition.parent, definition) for each in decorators(definition.node)]
            self._registrations[definition] = next((each for each in applied if each and each.role != "neutral"), None)
        return self._registrations[definition]

    def role(self, meaning: Meaning) -> str | None:
        found = self.registration(meaning) if isinstance(meaning, Function | Class) else None
        return found.role if found else None

    def recorded_name(self, definition: Definition) -> str | None:
        found = self.registration(definition)
        return found.name if found else None

    def applied(
        self,
        decorator: Node,
        scope: Scope,
        to: Definition,
        outer: tuple[Node, Scope] | None = None,
        given: dict[Local, str] | None = None,
        depth: int = 0,
    ) -> Registration | None:
        """What `@decorator` registers. `outer` is the call of the house decorator that holds this one."""
        reference = callee(decorator)
        target = self.types.target(reference, scope)
        if isinstance(target, External):
            for table in TABLES.values():
                if role := table.role_of(target.name):
                    self.explained.add(id(reference))
                    return Registration(table, role, self._name(table, to, decorator, scope, outer, given or {}))
        if depth > 3:
            return None
        if isinstance(target, Value) and (made := target.expression) and made["kind"] == "Call":
            if last_name(made["func"]) == "partial" and (inner := argument(made, 0, None)):
                made = {**made, "func": inner, "args": made["args"][1:] + decorator.get("args", [])}
            return self.applied(made, target.scope, to, outer, given, depth + 1)
        if isinstance(target, Function) and target is not to:
            bound = self._bind(target, decorator, scope, given or {})
            for mention, where in self._mentions(target):
                if depth < 1 or isinstance(self.types.target(callee(mention), where), External):
                    found = self.applied(mention, where, to, (decorator, scope), bound, depth + 1)
                    if found and found.role != "neutral":
                        return found
        return None

    def _mentions(self, function: Function) -> Iterator[tuple[Node, Scope]]:
        """What a house decorator calls or decorates with."""
        for scope in (function, *function.descendants()):
            for node in scope.nodes:
                if node["kind"] == "Call" and is_reference(node["func"]):
                    yield node, scope
                elif node["kind"] == "Decorator" and is_reference(node["decorator"]):
                    yield node["decorator"], scope

    def _bind(self, house: Function, call: Node, scope: Scope, given: dict[Local, str]) -> dict[Local, str]:
        bound = {}
        for position, parameter in enumerate(house.parameters[bool(house.receiver) :]):
            passed = argument(call, position, parameter["parameter"])
            value, where = (passed, scope) if passed else (parameter.get("default"), house.parent)
            text = value and ("" if value.get("literal") == "None" else self.types.text_of(value, where, given))
            if isinstance(text, str):
                bound[Local(house, parameter["parameter"])] = text
        return bound

    def _name(
        self,
        table: EngineTable,
        to: Definition,
        decorator: Node,
        scope: Scope,
        outer: tuple[Node, Scope] | None,
        given: dict[Local, str],
    ) -> str | None:
        if (argument(decorator, None, table.dynamic_option) or {}).get("literal") == "True":
            return DYNAMIC
        default = to.qualname if table.records_qualnames else to.name
        name = argument(decorator, None, "name")
        if name is None and outer and any(each.get("star") == "**" for each in decorator.get("args", [])):
            name, scope = argument(outer[0], None, "name"), outer[1]
        if name is None or name.get("literal") == "None":
            return default
        text = self.types.text_of(self._with_own_name(name, scope, to), scope, given)
        return None if text is None else text or default

    def _with_own_name(self, node: Node, scope: Scope, to: Definition) -> Node:
        """Inside a house decorator, `func.__name__` is the decorated definition's."""
        is_a_name = node.get("attr") in ("__name__", "__qualname__")
        if is_a_name and isinstance(self.names.meaning(node["value"], scope), Local):
            return {"kind": "Const", "text": to.name if node["attr"] == "__name__" else to.qualname}
        return with_children(node, lambda each: self._with_own_name(each, scope, to))
