"""What a name in a workflow's code stands for, in its outline."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Literal

from structure import effects, ir
from structure import outline as forms
from structure.common.graphs import reachable
from structure.common.hashing import digest
from structure.digests.boundaries import DATA_FILE
from structure.digests.definitions import Data
from structure.digests.normal_form import Interface, Method, NormalForm, Opaque, Use
from structure.effects.effect import DATA, FOREIGN, ITERATOR, Writes
from structure.effects.libraries import CONSTANT_MAKERS, PASSIVE_BASES, READ_ONLY_FILES, TRANSPARENT_DECORATORS
from structure.effects.python import READS_STATE
from structure.effects.results import kind_made_by
from structure.frameworks import framework_of
from structure.lowering.expressions import SYNONYMS
from structure.names.classes import CACHES, cached_getter, instance_held_by, needs_whole_class
from structure.names.registrars import copies_the_name, registration_by, wrappers_of
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Unit, Value
from structure.outline import ModuleValue, Outline
from structure.source.touches import variable
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, children, decorators, is_reference, last_name, walk
from structure.workflows.call_graph import CallGraph
from structure.workflows.edges import Child, Code, Edge, Emits, data_read_by
from structure.workflows.linking.classes import Classes
from structure.workflows.linking.dispatch import generic_of, implementations_of
from structure.workflows.linking.settings import source_by_field
from structure.workflows.linking.step_results import result_of_a_step
from structure.workflows.linking.tables import rows_of

TALLIES = {("collections.Counter",), *(("collections.defaultdict", f"builtins.{each}") for each in ("int", "float"))}
CONSTANT_PARTS = {"Const", "Name", "Attribute", "Tuple", "BinaryOperation", "UnaryOperation", "Arg", "Call"}


class References(ABC):
    def __init__(self, reach: CallGraph, outline: Outline, digest_of: Callable[[Code], str]) -> None:
        self.reach, self.registry, self.table, self._outline = reach, reach.registry, reach.table, outline
        self.names, self.lowering = self.registry.names, reach.definitions.lowering
        self._rebinding, self._digest_of = reach.definitions.rebinding, digest_of
        self.pending: list[tuple[Function, str]] = []
        self.set_as_handlers: set[str] = set()
        self._ids: dict[Scope | Value, str] = {}
        self._taken: set[str] = set()
        self._interface_names: list[str] = []
        self._listed: set[Function] = set()
        self.implementations_of = cache(self._implementations_of)
        self.members = cache(self._members)
        self.classes = Classes(reach, outline, self.name_of, self.routine, digest_of, self.expression)

    @abstractmethod
    def expression(self, node: Node, scope: Scope) -> ir.Expr: ...

    def name_of(self, unit: Scope | Value) -> str:
        if unit not in self._ids:
            name = unit.qualname
            while name in self._taken:
                name += "'"
            self._taken.add(name)
            self._ids[unit] = name
        return self._ids[unit]

    def routine(self, function: Function) -> str:
        if function not in self._listed:
            self._listed.add(function)
            self.pending.append((function, self.name_of(function)))
        return self.name_of(function)

    def form(self, found: Meaning, spelled: str) -> ir.Expr:
        if isinstance(found, Local):
            return ir.Local(self.name_of(found.function), found.name)
        if isinstance(found, External):
            return ir.Library(SYNONYMS.get(found.name, found.name))
        if isinstance(found, Value):
            return self._value(found)
        if isinstance(found, Function | Class):
            return self._registered(found) or (
                ir.Class(self.classes.add(found)) if isinstance(found, Class) else ir.Function(self.routine(found))
            )
        return ir.Unknown(spelled) if found else ir.literal(spelled) if spelled.endswith("__") else ir.Unbound(spelled)

    def _registered(self, definition: Function | Class) -> ir.Step | ir.Wrapped | None:
        found = self.registry.registration(definition)
        if found and found.role == "entry" and isinstance(definition.parent, Class):
            return self._registered(definition.parent)
        if not found or found.role not in ("step", "workflow"):
            return None
        body = definition
        if isinstance(definition, Class):
            methods = self.names.methods_of(definition)
            entries = (each for each in methods if self.registry.role(each) == "entry" or each.name == "__call__")
            body = next(entries, definition)
        interface = self.reach.closures.of(Interface(body)).digest if isinstance(body, Function) else ""
        role: Literal["step", "workflow"] = "step" if found.role == "step" else "workflow"
        step = ir.Step(role, found.name, self.result_of(body), "asynchronous" in body.node, interface)
        if self.table.objects_travel and (result := result_of_a_step(self.reach, self.classes, body)):
            self._outline.results[str(found.name)] = result
        return self._as_decorated(definition, step) if self.table.steps_are_calls else step

    def interface(self, step: Function) -> tuple[str, forms.Interface]:
        found, scope, digest_of = self.registry.registration(step), step.parent, self.classes.digest
        is_listed = self.table.steps_by_string and bool(self.reach.definitions.discovery.listings(step.name))
        wrapping = wrappers_of(self.registry, step)
        options = [
            self.classes.digest_of_decorator(each, step) for each in decorators(step.node) if each not in wrapping
        ]
        parameters = [
            forms.Parameter(
                name=each["parameter"],
                star=each.get("star", ""),
                default=ir.literal(digest_of(each["default"], scope)) if "default" in each else None,
                type=self.classes.type_of(each.get("annotation"), scope) if self.table.reads_annotations else ir.ANY,
            )
            for each in step.parameters
        ]
        name = found.name if found and found.role == "step" and found.name else step.qualname
        name += "'" * sum(each == name for each in self._interface_names)
        self._interface_names.append(name.rstrip("'"))
        options_digest = digest(options, is_listed, "asynchronous" in step.node)
        return name, forms.Interface(options=options_digest, parameters=parameters, result=self.result_of(step))

    def leave_out(self) -> None:
        self._outline.is_whole = False

    def result_of(self, step: Function | Class) -> ir.Type:
        return self.classes.type_of(step.node.get("returns"), step.parent) if self.table.reads_annotations else ir.ANY

    def _as_decorated(self, step: Function | Class, plain: ir.Step) -> ir.Step | ir.Wrapped:
        """The decorators above the engine's own run in the workflow, and some of its options take up rows."""
        outer, scope = list[Node](), step.parent
        for index, each in enumerate(listed := decorators(step.node)):
            if not (applied := self.registry.applied(each, scope, step)):
                outer += [] if self.is_transparent(each, scope) else [each]
            elif applied.role != "neutral":
                is_plain = isinstance(self.registry.types.target(callee(each), scope), External) and not any(
                    part.get("keyword") in self.table.replayed_options or "star" in part
                    for part in each.get("args", [])
                )
                inner = listed[index + 1 :] if not argument(each, None, "name") else []
                options = [each] * (not is_plain) + [one for one in inner if self._may_rename(one, scope)]
                named = (self.registry.types.target(callee(one), scope) for one in outer)
                wrappers = tuple(self.form(one, "") for one in named if isinstance(one, Unit))
                digests = [self.classes.digest(one, scope) for one in (*options, *outer)]
                return ir.Wrapped(plain, digest(digests), wrappers) if digests else plain
        return plain

    def _may_rename(self, decorator: Node, scope: Scope) -> bool:
        """The engine records the name of what it is handed, which is the wrapper's unless that copies the step's."""
        found = self.registry.types.target(callee(decorator), scope)
        if isinstance(found, Function):
            return not copies_the_name(found)
        return not self.is_transparent(decorator, scope)

    def is_transparent(self, decorator: Node, scope: Scope) -> bool:
        found = self.registry.types.target(callee(decorator), scope)
        if last_name(callee(decorator)) in ("setter", "getter", "deleter", self.table.validator_mark):
            return True
        if not scope.parent and registration_by(
            self.registry, decorator, scope
        ):  # the table's value holds the function
            return True
        return isinstance(found, External) and bool(
            self.table.role_of(found.name) or found.name.startswith((*TRANSPARENT_DECORATORS, *self.table.api))
        )

    def _implementations_of(self, generic: Function) -> list[tuple[Node, Function]] | None:
        found = implementations_of(self.registry, generic)
        return found if all(each in self.reach.edges for _, each in found or ()) else None

    def is_an_implementation(self, function: Function) -> bool:
        generics = filter(
            None, (generic_of(self.registry, each, function.parent) for each in decorators(function.node))
        )
        return any(function is one for each in generics for _, one in self.implementations_of(each) or ())

    def _members(self, method: Method) -> tuple[ir.Expr, ...]:
        """The methods, properties and class-level values that an attribute of some object may be."""
        receivers, names = self.reach.receivers, self.names
        known = method.receiver if isinstance(method.receiver, Class) else None
        owners = [each for each in receivers.having(method.name) if not known or known in names.lineage(each)]
        values = {found: None for each in owners if isinstance(found := names.attribute(each, method.name), Value)}
        # A record's field gets its default when the record is made. Those are compared class by class.
        others = (each for each in values if not self.classes.is_field(each))
        members: list[Meaning] = [*receivers.methods(method), *others]
        return tuple(self.form(each, method.name) for each in members)

    def member_of_class(self, owner: Class, member: Meaning, name: str) -> ir.Expr | None:
        """`Owner.name`, where that does not go through the class as an object."""
        if isinstance(member, Value) and self.names.is_an_enum(owner):
            return ir.Member(self.classes.add(owner), name)
        return self.form(member, name) if member and not needs_whole_class(self.registry, owner, member) else None

    def value_of_member(self, node: Node, scope: Scope) -> ir.Expr | None:
        """`Enum.MEMBER.value`, where the class only lists literals."""
        member = self.names.meaning(node["value"], scope) if node["attr"] == "value" else None
        if not (
            isinstance(member, Value) and isinstance(owner := member.scope, Class) and self.names.is_an_enum(owner)
        ):
            return None
        return self.classes.info(owner).values.get(member.name)

    def is_constant(self, value: Value, depth: int = 0) -> bool:
        if not value.expression or depth > 10 or self._rebinding.is_rebound(value):
            return False
        if self.registry.types.text_of(value.expression, value.scope) is not None:
            named = (self.names.meaning(each, value.scope) for each in walk(value.expression) if is_reference(each))
            return all(self.is_constant(each, depth + 1) for each in named if isinstance(each, Value))
        is_written = self._rebinding.is_mutable(value) and self._rebinding.is_written(value)
        return not is_written and self._is_constant_part(value.expression, value.scope, depth)

    def _is_constant_part(self, node: Node, scope: Scope, depth: int = 0) -> bool:
        if is_reference(node):
            found = self.registry.names.meaning(node, scope)
            return isinstance(found, Value) and self.is_constant(found, depth + 1)
        parts = [each for each in children(node) if each is not node.get("operator") and each is not node.get("func")]
        if node["kind"] == "Call":
            maker = self.registry.names.meaning(node["func"], scope)
            if not (isinstance(maker, External) and maker.name in CONSTANT_MAKERS):
                return False
            parts = [item for each in parts for item in each["value"].get("elements", [each])]
        return node["kind"] in CONSTANT_PARTS and all(self._is_constant_part(each, scope, depth) for each in parts)

    def _value(self, value: Value) -> ir.Expr:
        if value.expression and self.is_constant(value):
            return self.expression(value.expression, value.scope)
        name = self.name_of(value)
        if name not in self._outline.globals:
            self._outline.globals[name] = entry = ModuleValue(
                file=value.file, digest=self.reach.closures.of(value).digest, type=FOREIGN
            )
            self._describe(value, entry)
        return ir.Global(name)

    def _describe(self, value: Value, entry: ModuleValue) -> None:
        definitions, members = self.reach.definitions, self.reach.closures.of(value).members
        edges = self.reach.read("", Use(value, value.scope, value.line), value)
        externals = {name for each in members for name in definitions.data(each).externals}
        is_computed = any(each.use.at_import for each in edges if isinstance(each.target, Function))
        made = [effects.of_function(name) for name in externals if not is_declaration(name)]
        entry.code = [form for form in map(self._held, edges) if form]
        entry.is_rebound, entry.is_written = self._rebinding.is_rebound(value), self._rebinding.is_written(value)
        has_boundary = any(isinstance(each.target, Opaque) and each.target.kind != DATA_FILE for each in edges)
        entry.is_unseen = has_boundary or any(map(self.may_issue_commands, externals))
        types = {each.gives for each in made} - {DATA, ITERATOR}
        types |= {ITERATOR for each in members if isinstance(each, Value) and self._keeps_an_iterator(each)}
        has_constructor = any(isinstance(each, Class) and "__init__" in each.bindings for each in members)
        if len(types) <= 1 and not (is_computed or has_constructor or entry.is_rebound):
            entry.type = next(iter(types), DATA)
        first = [each.target for each in edges if each.use.at_import or isinstance(each.target, Class)]
        classes, makers = [each for each in members if isinstance(each, Class)], self._makers(members, first)
        entry.variables, known = (
            self._variables(makers, edges),
            [each for each in makers if isinstance(each, Data | Function)],
        )
        called = (name for each in known for name, at in definitions.of(each).externals.items() if "func" in at[0][1])
        kinds = {kind_made_by("function", each) for each in called if not is_declaration(each)}
        entry.kinds = sorted(filter(None, kinds | {self.classes.info(each).kind for each in classes}))
        entry.is_a_plain_record = self._rebinding.is_a_plain_record(value)
        is_told = entry.variables is not None and entry.is_a_plain_record  # what it was computed from
        sources = (each for each in (makers if is_told else members) if isinstance(each, Value))
        if (is_computed and not is_told) or any(map(self._rebinding.can_be_set, sources)):
            entry.set_by = "start-up"
        elif any(each.uses_module_state for each in made) or (is_told and entry.variables):
            entry.set_by = "environment"
        if len(value.bindings) == 1 and not entry.is_rebound:
            entry.declared = self._declared_type(value, classes)
            entry.fields, entry.constants = source_by_field(self.reach, self.classes, value, self._is_constant_part)
        if getter := cached_getter(self.registry, value):
            entry.is_written |= self._rebinding.is_written_through(getter, filter(None, entry.fields))
        entry.rows, entry.keys = self._rows_of(value), self._keys_of(value)
        entry.is_a_tally = self._is_a_tally(value) and not entry.is_rebound

    def kept_by(self, function: Function) -> ModuleValue | None:
        """A cached getter that nothing clears is a module's value, from the time of its first call."""
        is_a_getter = cached_getter(self.registry, function) and function in self.reach.edges
        if not is_a_getter or self._rebinding.is_ever_cleared(function):
            return None
        makers = self._makers([], [function])
        edges = [edge for each in makers if isinstance(each, Code) for edge in self.reach.edges.get(each, ())]
        if any(isinstance(each.target, Opaque) and each.target.kind != DATA_FILE for each in edges):
            return None
        held = instance_held_by(self.registry, function)
        fields, constants = source_by_field(self.reach, self.classes, function, self._is_constant_part)
        return ModuleValue(
            file=function.file,
            digest=self._digest_of(function),
            type=FOREIGN,
            declared=(ir.ClassType(self.classes.add(held[0])),) if held else ir.ANY,
            code=[ir.Function(self.routine(function))],
            is_written=self._rebinding.is_written_through(function, filter(None, fields)),
            set_by="start-up",
            variables=self._variables(makers, edges),
            fields=fields,
            constants=constants,
        )

    def _variables(self, makers: list[Data | Code], edges: list[Edge]) -> list[str] | None:
        known = [each for each in makers if isinstance(each, Data | Function)]
        read = {name for each in known for name in _variables_read_by(self.reach.definitions.of(each))}
        bases = (base for each in makers if isinstance(each, Class) for base in self.names.outside_bases(each))
        are_passive = {*map(effects.package_of, bases)} <= PASSIVE_BASES - {"pydantic_settings"}
        reads_any_file = any(isinstance(each.target, Opaque) for each in edges)  # such as one that only production has
        return sorted(read) if "" not in read and known == makers and are_passive and not reads_any_file else None

    def _keeps_an_iterator(self, value: Value) -> bool:
        """Whether its source makes one that no call or loop goes through at once."""
        made, used_up = list[Node](), list[Node | None]()
        for node in walk([each.statement for each in value.bindings]):
            maker = self.names.meaning(node["func"], value.scope) if node["kind"] == "Call" else None
            effect = effects.of_function(maker.name) if isinstance(maker, External) else effects.UNKNOWN
            made += [node] * (effect.gives == ITERATOR or node["kind"] == "GeneratorExp")
            goes_through = effect.writes is Writes.ITERATORS and not effect.is_lazy
            used_up.append(argument(node, 0, None) if goes_through else node.get("iter"))
        return not {*map(id, made)} <= {*map(id, used_up)}

    def _makers(self, members: list[Data], first: Sequence[object]) -> list[Data | Code]:
        """All the code and data that a value can be made from at import."""
        code = reachable(
            (each for each in first if isinstance(each, Code)),
            lambda at: (each.target for each in self.reach.edges.get(at, ()) if isinstance(each.target, Code)),
        )
        read = (data for each in code for data in data_read_by(self.reach.edges.get(each, [])))
        found = [*members, *code, *(each for data in read for each in self.reach.closures.of(data).members)]
        return list(dict.fromkeys(found))

    def _declared_type(self, value: Value, reached: list[Class]) -> ir.Type:
        """By its annotation, or by the class that makes it."""
        maker = (value.expression or {}).get("func")
        is_an_instance = maker and isinstance(self.names.meaning(maker, value.scope), Class)
        declared = value.bindings[0].node.get("annotation") or (maker if is_an_instance else None)
        if not declared and (value.expression or {}).get("kind") == "Dict":
            return (ir.LibraryType("dict", self._types_in_table(value)),)
        if not declared and (held := instance_held_by(self.registry, value)) and held[0] in reached:
            return (ir.ClassType(self.classes.add(held[0])),)
        named = self.registry.types.named_in(declared, value.scope) if declared else ()
        is_reached = all(each in reached for each in named if isinstance(each, Class))
        return self.classes.type_of(declared, value.scope) if is_reached else ir.ANY

    def _types_in_table(self, table: Value) -> tuple[ir.Type, ...]:
        """Of its keys and its values, if those are literals or records of one class, and nothing alters it."""
        rows = table.expression.get("elements", []) if table.expression else []
        makers = {
            self.names.meaning(each["value"]["func"], table.scope)
            if "key" in each and "func" in each["value"]
            else None
            for each in rows
        }
        if len(makers) == 1 and isinstance(maker := makers.pop(), Class) and self.classes.info(maker).form == "record":
            return () if self._rebinding.is_altered(table) else (ir.ANY, (ir.ClassType(self.classes.add(maker)),))
        if not rows or any(
            "key" not in each or not self._is_constant_part(each["value"], table.scope) for each in rows
        ):
            return ()
        values = [self.expression(each["value"], table.scope) for each in rows]
        kinds = sorted({each.type if isinstance(each, ir.Const) else "" for each in values})
        is_known = {"", "NoneType"}.isdisjoint(kinds) and not self._rebinding.is_altered(table)
        return (ir.ANY, tuple(map(ir.LibraryType, kinds))) if is_known else ()

    def _rows_of(self, value: Value) -> dict[str, str]:
        def name_of(node: Node) -> str | None:
            key = self.expression(node, value.scope)
            if isinstance(key, ir.Member) and not self._outline.classes[key.enum].has_aliases:
                return f"{key.enum}.{key.name}"
            return key.digest if isinstance(key, ir.Const) and key.type == "str" else None

        rows = rows_of(self.registry, self._rebinding, value, name_of)
        are_of_one_kind = len({each.rpartition(".")[0] for each in rows}) == 1  # a member may equal a text
        if not (are_of_one_kind and all(each in self.reach.edges for each in rows.values())):
            return {}
        return {key: self.routine(each) for key, each in rows.items()}

    def _keys_of(self, value: Value) -> dict[str, str]:
        made = value.expression
        elements = made.get("elements", []) if made and made["kind"] == "Dict" else []
        if not elements or any("key" not in each for each in elements) or self._rebinding.is_altered(value):
            return {}
        found, kinds = {}, set()
        for each in elements:
            key = self.expression(each["key"], value.scope)
            named = self.reach.definitions.piece(each["value"], value.scope)[1]
            if not isinstance(key, ir.Const | ir.Member) or any(isinstance(one, Class) for one in named):
                return {}
            name = key.digest if isinstance(key, ir.Const) else f"{key.enum}.{key.name}"
            found[name] = self.classes.digest(each["value"], value.scope)
            kinds.add(key.type if isinstance(key, ir.Const) else key.enum)
        # Keys of two kinds may be equal, as 1 and True are, or a member and its value. So are a member and its alias.
        enums = [self._outline.classes[each] for each in kinds if each in self._outline.classes]
        return {} if len(kinds - {"NoneType"}) > 1 or any(each.has_aliases for each in enums) else found

    def _is_a_tally(self, value: Value) -> bool:
        call = value.expression or {"kind": "Const"}
        parts = [call["func"], *(each["value"] for each in call.get("args", []))] if "func" in call else []
        meanings = (self.names.meaning(each, value.scope) for each in parts)
        maker = tuple(each.name if isinstance(each, External) else "" for each in meanings)
        return maker in TALLIES and not self.names.index.mentioning(value.name, "handed")

    def may_issue_commands(self, external: str) -> bool:
        """A library that builds on the engine, or an agent."""
        package, framework = self.table.package, framework_of(external)
        makers = (*framework.agent_makers, "Runner") if framework else ()
        is_an_agent = any(each.endswith(makers) for each in external.split("."))
        return is_an_agent or (package in external.lower() and not external.startswith(f"{package}."))

    def _held(self, edge: Edge) -> ir.Expr | None:
        held = edge.target
        target = held.step if isinstance(held, Emits) else held.workflow if isinstance(held, Child) else held
        is_only_looked_up = isinstance(held, Function) and held not in self.reach.edges
        return self.form(target, "") if isinstance(target, Function | Class) and not is_only_looked_up else None


def _variables_read_by(normal: NormalForm) -> Iterator[str]:
    """Those of the environment. The empty name stands for any other state of the process."""
    for name, sites in normal.externals.items():
        effect = effects.of_function(name)
        is_stateful = effect.uses_module_state and not (
            is_declaration(name) or name in READ_ONLY_FILES or External(name) in CACHES
        )
        for _, call, _ in sites if is_stateful else ():
            key = effect == READS_STATE and (argument(call, 0, "key") or {}).get("text")
            yield variable(key) if key else ""


def is_declaration(external: str) -> bool:
    """A base, an annotation or a decorator that only says what a class is."""
    return effects.package_of(external) in (*PASSIVE_BASES, "dataclasses") and external != "builtins.open"
