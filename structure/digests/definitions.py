"""The normal form of each function, class, value and step interface of a build, made once."""

from collections.abc import Collection, Container
from functools import cache, partial

from structure.common.hashing import digest
from structure.digests.agents import Agents
from structure.digests.commands import Commands
from structure.digests.normal_form import Interface, NormalForm
from structure.digests.reader import Place, Reader
from structure.engines.table import EngineTable
from structure.lowering import Lowering
from structure.manifest import Read
from structure.names.classes import implicit_methods, makes_a_module_value
from structure.names.discovery import Discovery
from structure.names.rebinding import Rebinding
from structure.names.registrars import wrappers_of
from structure.names.scopes import Class, Function, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, decorators, last_name, walk, without_positions

Data = Value | Class | Interface

READS_ANNOTATIONS = {"validate_call", "validate_arguments", "typechecked", "beartype", "register", "computed_field"}


class Definitions:
    are_read = True

    def __init__(self, discovery: Discovery, rebinding: Rebinding, table: EngineTable, lowering: Lowering) -> None:
        self.discovery, self.registry, self.rebinding, self.table = discovery, discovery.registry, rebinding, table
        self.lowering, self.searches = lowering, rebinding.searches
        self.agents = Agents(self.registry, table.name)
        self.commands = Commands(self.registry, table)
        self.body = cache(self._of_function)
        self.data = cache(self._data)
        self.read = cache(self._read)
        self.implicit_methods = cache(partial(implicit_methods, self.registry))
        self._set_as_handlers = cache(self._names_set_as_handlers)
        self.spelling = cache(lambda definition: digest(*map(without_positions, definition.annotations)))
        self._pieces: dict[object, tuple[list[object], list[object], Node]] = {}  # the node keeps its id

    def piece(self, node: Node, scope: Scope, *, is_a_type: bool = False) -> tuple[list[object], list[object]]:
        """The tokens of one statement, expression or annotation, and the targets of its uses."""
        if (key := (id(node), scope, is_a_type)) not in self._pieces:
            reader, at = Reader(self), Place(scope, node.get("line", scope.line))
            if id(node) in scope.outermost:
                reader.statements([node], at)
            else:
                (reader.annotation if is_a_type else reader.expression)(node, at)
            self._pieces[key] = reader.normal.tokens, [each.target for each in reader.normal.uses], node
        return self._pieces[key][:2]

    def of(self, unit: Function | Data) -> NormalForm:
        return self.body(unit) if isinstance(unit, Function) else self.data(unit)

    def _of_function(
        self, function: Function, dead_nodes: frozenset[int] = frozenset(), *, drop_dead: bool = False
    ) -> NormalForm:
        reader = Reader(self, dead_nodes=dead_nodes, drop_dead=drop_dead)
        reader.signature(function, evaluated=self._evaluates_annotations(function))
        if makes_a_module_value(self.registry, function):  # what it returns is no payload
            reader.normal.annotated.clear()
        reader.token(function.is_generator)
        reader.block(self.lowering.body(function), Place(function, function.line))
        if reader.normal.sees_all_variables:
            reader.token([each.name for each in reader.normal.variables])
        self._add_registered(reader, function)
        if self._only_declares_steps(function, reader.normal):
            self._drop_the_lists(reader.normal)
        return reader.normal

    def _only_declares_steps(self, function: Function, normal: NormalForm) -> bool:
        """Whether it applies the decorator of an engine that runs a step apart, so that no workflow runs it."""
        is_one = any(self.table.role_of(name) == "step" for name in normal.externals)
        return is_one and not (self.table.steps_are_calls or self.registry.role(function))

    def _drop_the_lists(self, normal: NormalForm) -> None:
        """It collects the steps for a worker in those. A workflow that names one step reaches no other by them."""
        values = (each.target for each in normal.uses if isinstance(each.target, Value))
        lists = {each for each in values if self.rebinding.is_mutable(each) and self.rebinding.is_written(each)}
        normal.uses[:] = [each for each in normal.uses if each.target not in lists]
        normal.spelled[:] = [each for each in normal.spelled if each[1] not in lists]

    def _evaluates_annotations(self, function: Function) -> bool:
        is_entered = self.registry.role(function) or self.table.constructor_mark in function.decorator_names
        if self.table.reads_annotations and (is_entered or function.name in self._set_as_handlers(function.parent)):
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

    def _data(self, unit: Data) -> NormalForm:
        reader = Reader(self)
        if isinstance(unit, Interface):
            self._interface(reader, unit.of)
        elif isinstance(unit, Class):
            self._class(reader, unit)
        else:
            self._value(reader, unit)
        return reader.normal

    def _read(self, data: Data) -> Read:
        unit = data.of if isinstance(data, Interface) else data
        body = data.of.statements if isinstance(data, Interface) else []
        # A step's body is no part of its interface.
        last_line = max(unit.line, body[0].get("line", unit.line) - 1) if body else unit.last_line
        own = self.data(data).digest
        is_fixed = self.searches and isinstance(data, Value) and not self.rebinding.can_be_set(data)
        return Read(
            name=unit.qualname, digest=own, file=unit.file, line=unit.line, last_line=last_line, is_fixed=is_fixed
        )

    def _interface(self, reader: Reader, function: Function) -> None:
        registration = self.registry.registration(function)
        reader.token((registration and registration.name, [each["parameter"] for each in function.parameters]))
        wrapping = wrappers_of(self.registry, function)
        reader.signature(function, evaluated=self.table.reads_annotations, less=wrapping)
        if self.table.steps_by_string and registration and registration.role == "step":
            reader.token(bool(self.discovery.listings(function.name)))

    def without(self, of: Class | Value, parts: Collection[Node]) -> NormalForm:
        """Less some of a class's statements, or some arguments of the call that makes a value."""
        reader, left_out = Reader(self), set(map(id, parts))
        if isinstance(of, Class):
            self._class(reader, of, left_out)
        else:
            self._value(reader, of, left_out)
        return reader.normal

    def _class(self, reader: Reader, of: Class, left_out: Container[int] = ()) -> None:
        reader.token(None if self.registry.role(of) == "workflow" else of.name)
        reader.decorators(of)
        for each in (*of.node.get("bases", []), *of.node.get("keywords", [])):
            reader.expression(each, Place(of.parent, of.line))
        kept = [each for each in of.statements if each["kind"] != "FunctionDef" and id(each) not in left_out]
        reader.statements(kept, Place(of, of.line))
        keywords = (self.registry.names.meaning(each["value"], of.parent) for each in of.node.get("keywords", []))
        has_metaclass = any(isinstance(each, Class) for each in keywords)
        if has_metaclass or "__init_subclass__" in of.bindings or self.registry.tree.holds(of.file, "__subclasses__"):
            for subclass in self.registry.names.subclasses(of) if self.searches else ():
                reader.use(subclass, Place(of, of.line))

    def _value(self, reader: Reader, value: Value, left_out: Container[int] = ()) -> None:
        at = Place(value.scope, value.line)
        if made := value.expression:
            kept: Node = {"args": [each for each in made.get("args", []) if id(each) not in left_out]}
            reader.expression(made | kept if left_out else made, at)
        else:
            reader.token(value.name)
            reader.statements(list({id(each.statement): each.statement for each in value.bindings}.values()), at)
        if self.searches and self.rebinding.is_altered(value):
            reader.token((value.scope.qualname, value.name))  # which value it is matters, and not only its start
        self._add_registered(reader, value)

    def _add_registered(self, reader: Reader, unit: Value | Function) -> None:
        for each in self.rebinding.registered_in(unit):
            reader.token("holds")
            reader.use(each, Place(each.parent, each.line, in_loop=True))
            reader.normal.set_at.append((each.file, each.line))


class Unread(Definitions):
    """For a workflow that is over its budget. Every form is empty, and a boundary stands for all the source."""

    are_read = False

    def _of_function(self, function: Function, *_: object, **__: object) -> NormalForm:
        return NormalForm()

    def _data(self, unit: Data) -> NormalForm:
        return NormalForm()
