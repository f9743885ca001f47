"""The normal form of each function, class, value and step interface of a build, made once."""

from collections.abc import Collection
from functools import cache, partial

from structure.digests.agents import Agents
from structure.digests.classes import implicit_methods, instance_held_by
from structure.digests.normal_form import Interface, NormalForm
from structure.digests.normaliser import Normaliser, Place
from structure.engines.table import EngineTable
from structure.manifest import Read
from structure.names.discovery import Discovery
from structure.names.logging_calls import harmless_log_lines
from structure.names.scopes import Class, Function, Scope, Unit, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, decorators, last_name, walk
from structure.writes.at_import import Unsearched, Writes

Data = Value | Class | Interface

READS_ANNOTATIONS = {"validate_call", "validate_arguments", "typechecked", "beartype", "register", "computed_field"}


class Definitions:
    def __init__(self, discovery: Discovery, writes: Writes, table: EngineTable) -> None:
        self.discovery, self.registry, self.writes, self.table = discovery, discovery.registry, writes, table
        self.searches = not isinstance(writes, Unsearched)  # the whole tree, for writes and subclasses
        self.agents = Agents(self.registry, table.name)
        self.body = cache(self._of_function)
        self.data = cache(self._data)
        self.read = cache(self._read)
        self.of_function = cache(self._of_function)
        self.harmless_log_lines = cache(self._harmless_log_lines)
        self.implicit_methods = cache(partial(implicit_methods, self.registry))
        self._set_as_handlers = cache(self._names_set_as_handlers)

    def _harmless_log_lines(self, scope: Scope) -> set[int]:
        return harmless_log_lines(self.registry.types, scope) if isinstance(scope, Function) else set()

    def _of_function(
        self, function: Function, dead_nodes: frozenset[int] = frozenset(), *, drop_dead: bool = False
    ) -> NormalForm:
        normaliser = Normaliser(self, dead_nodes=dead_nodes, drop_dead=drop_dead)
        normaliser.signature(function, evaluated=self._evaluates_annotations(function))
        if instance_held_by(self.registry, function):  # what it returns is no payload
            normaliser.normal.annotated.clear()
        normaliser.token(function.is_generator)
        normaliser.block(function.statements, Place(function, function.line))
        if normaliser.normal.sees_all_variables:
            normaliser.token([each.name for each in normaliser.normal.variables])
        if not isinstance(function.parent, Function) and "name" in function.node:
            self._add_writes(normaliser, function)
        return normaliser.normal

    def _evaluates_annotations(self, function: Function) -> bool:
        is_entered = self.registry.role(function) or self.table.constructor_mark in function.decorator_names
        if self.table.reads_annotations and is_entered:
            return True
        if self.table.reads_annotations and function.name in self._set_as_handlers(function.parent):
            return True
        return bool(function.decorator_names & READS_ANNOTATIONS) or any(
            argument(each, None, option)
            for each in decorators(function.node)
            for option in self.table.validating_options
        )

    def _names_set_as_handlers(self, scope: Scope) -> set[str]:
        is_worth_a_walk = any(self.registry.tree.holds(scope.file, name) for name in self.table.handler_setters)
        return {
            last_name(node["args"][-1]["value"])
            for node in (walk(scope.node) if is_worth_a_walk else ())
            if node["kind"] == "Call" and node.get("args") and last_name(node["func"]) in self.table.handler_setters
        }

    def add_statement(self, normaliser: Normaliser, statement: Node, scope: Scope) -> None:
        parts = (
            self.registry.names.with_local_sources(statement, scope)
            if isinstance(scope, Function)
            else [(statement, scope)]
        )
        for node, where in parts:
            normaliser.visit(node, Place(where, statement["line"], in_loop=True))

    def _add_writes(self, normaliser: Normaliser, unit: Unit) -> None:
        for statement, scope in self.writes.at_import(unit):
            self.add_statement(normaliser, statement, scope)
            normaliser.normal.set_at.append((scope.file, statement["line"]))
            if scope.file != unit.file:
                normaliser.token(self.registry.names.is_imported(scope.file))  # if not, it never runs

    def _data(self, unit: Data) -> NormalForm:
        normaliser = Normaliser(self)
        if isinstance(unit, Interface):
            self._interface(normaliser, unit.of)
        elif isinstance(unit, Class):
            self._class(normaliser, unit)
        else:
            self._value(normaliser, unit)
        return normaliser.normal

    def _read(self, data: Data) -> Read:
        unit = data.of if isinstance(data, Interface) else data
        body = data.of.statements if isinstance(data, Interface) else []
        last_line = (
            max(unit.line, body[0].get("line", unit.line) - 1) if body else unit.last_line
        )  # a step's body is no part
        return Read(
            name=unit.qualname, digest=self.data(data).digest, file=unit.file, line=unit.line, last_line=last_line
        )

    def _interface(self, normaliser: Normaliser, function: Function) -> None:
        registration = self.registry.registration(function)
        normaliser.token((registration and registration.name, [each["parameter"] for each in function.parameters]))
        normaliser.signature(function, evaluated=self.table.reads_annotations)
        if self.table.steps_by_string and registration and registration.role == "step":
            normaliser.token(bool(self.discovery.listings(function.name)))

    def without(self, of: Class, fields: Collection[Node]) -> NormalForm:
        normaliser = Normaliser(self, dead_nodes=set(map(id, fields)), drop_dead=True)
        self._class(normaliser, of)
        return normaliser.normal

    def _class(self, normaliser: Normaliser, of: Class) -> None:
        normaliser.token(None if self.registry.role(of) == "workflow" else of.name)
        normaliser.decorators(of)
        normaliser.block([*of.node.get("bases", []), *of.node.get("keywords", [])], Place(of.parent, of.line))
        normaliser.block([each for each in of.statements if each["kind"] != "FunctionDef"], Place(of, of.line))
        if not isinstance(of.parent, Function):
            self._add_writes(normaliser, of)
        keywords = (self.registry.names.meaning(each["value"], of.parent) for each in of.node.get("keywords", []))
        has_metaclass = any(isinstance(each, Class) for each in keywords)
        if has_metaclass or "__init_subclass__" in of.bindings or self.registry.tree.holds(of.file, "__subclasses__"):
            for subclass in self.registry.names.subclasses(of) if self.searches else ():
                normaliser.use(subclass, Place(of, of.line))

    def _value(self, normaliser: Normaliser, value: Value) -> None:
        if value.expression:
            normaliser.visit(value.expression, Place(value.scope, value.line))
        else:
            normaliser.token(value.name)
            normaliser.block(
                list({id(each.statement): each.statement for each in value.bindings}.values()),
                Place(value.scope, value.line),
            )
        if self.writes.writers(value):
            # Which value is written to matters, and not only what it starts as.
            normaliser.token((value.scope.qualname, value.name))
        self._add_writes(normaliser, value)
