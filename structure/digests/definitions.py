"""The normal form of each function, class, value and step interface of a build, made once."""

from dataclasses import dataclass, field
from functools import cache

from structure.common.hashing import digest
from structure.digests.data_files import DataFiles
from structure.digests.library_state import LibrarySettings
from structure.digests.nondeterminism import hazards_in
from structure.digests.normal_form import Interface, NormalForm, Opaque, Use
from structure.digests.normaliser import Normaliser, Place
from structure.engines.table import EngineTable
from structure.manifest import Read
from structure.names.logging_calls import harmless_log_lines
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Unit, Value
from structure.syntax.nodes import Node, argument, callee, decorators, last_name, walk
from structure.writes.at_import import Writes
from structure.writes.library_state import LibraryWrites

Data = Value | Class | Interface

READS_ANNOTATIONS = {"validate_call", "validate_arguments", "typechecked", "beartype", "register", "computed_field"}
PLAIN_DECORATORS = {
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "override",
    "final",
    "contextmanager",
    "asynccontextmanager",
    "cache",
    "lru_cache",
}
# Bases that call no method of a subclass, other than dunders and those with a prefix below.
PASSIVE_BASES = ("builtins.", "typing", "abc.", "enum.", "pydantic", "dbos.", "collections.abc.")
HOOK_PREFIXES = ("model_", "_missing_", "_generate_next_value_", "settings_")
CONTAINER_HOOKS = {"keys", "items", "values", "get"}


@dataclass
class Closure:
    """A value, class or interface together with all the data that it reads."""

    digest: str
    members: list[Data]
    uses: list[Use] = field(default_factory=list)  # of code, which is compared body by body


class Definitions:
    def __init__(self, registry: Registry, writes: Writes, table: EngineTable) -> None:
        self.registry, self.writes, self.table = registry, writes, table
        self._data_files = DataFiles(self)
        self.library_writes = LibraryWrites(registry)
        self.library_settings = LibrarySettings(self).read_by
        self.body = cache(self._of_function)
        self.data = cache(self._data)
        self.read = cache(self._read)
        self.of_function = cache(self._of_function)
        self.hazards = cache(lambda function: hazards_in(function, self.body(function), registry))
        self._set_as_handlers = cache(self._names_set_as_handlers)
        self.files_read_by = cache(lambda function: self._data_files.read_by(self.body(function), follow_calls=False))
        self.closure = cache(self._closure)
        self.harmless_log_lines = cache(self._harmless_log_lines)
        self.implicit_methods = cache(self._implicit_methods)

    def _harmless_log_lines(self, scope: Scope) -> set[int]:
        return harmless_log_lines(self.registry, scope) if isinstance(scope, Function) else set()

    def _of_function(
        self, function: Function, dead_nodes: frozenset[int] = frozenset(), *, drop_dead: bool = False
    ) -> NormalForm:
        normaliser = Normaliser(self, dead_nodes=dead_nodes, drop_dead=drop_dead)
        normaliser.signature(function, evaluated=self._evaluates_annotations(function))
        normaliser.token(function.is_generator)
        normaliser.block(function.statements, Place(function, function.line))
        if normaliser.normal.sees_all_variables:
            normaliser.token([each.name for each in normaliser.normal.variables])
        if not isinstance(function.parent, Function) and "name" in function.node:
            self._add_writes(normaliser, function)
        return normaliser.normal

    def _evaluates_annotations(self, function: Function) -> bool:
        if self.table.reads_annotations and (self.registry.role(function) or "init" in function.decorator_names):
            return True
        if self.table.reads_annotations and function.name in self._set_as_handlers(function.parent):
            return True
        return bool(function.decorator_names & READS_ANNOTATIONS) or any(
            argument(each, None, option)
            for each in decorators(function.node)
            for option in ("validate_args", "serialization_type")
        )

    def _names_set_as_handlers(self, scope: Scope) -> set[str]:
        return {
            last_name(node["args"][-1]["value"])
            for node in (walk(scope.node) if self.registry.tree.holds(scope.file, "_handler(") else ())
            if node["kind"] == "Call" and node.get("args") and last_name(node["func"]) in self.table.handler_setters
        }

    def add_statement(self, normaliser: Normaliser, statement: Node, scope: Scope) -> None:
        parts = self.with_local_sources(statement, scope) if isinstance(scope, Function) else [(statement, scope)]
        for node, where in parts:
            normaliser.visit(node, Place(where, statement["line"], in_loop=True))

    def _add_writes(self, normaliser: Normaliser, unit: Unit) -> None:
        for statement, scope in self.writes.at_import(unit):
            self.add_statement(normaliser, statement, scope)
            if scope.file != unit.file:
                normaliser.token(self.registry.tree.is_imported(scope.file))  # if not, it never runs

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
        return Read(
            name=unit.qualname, digest=self.data(data).digest, file=unit.file, line=unit.line, last_line=unit.last_line
        )

    def _interface(self, normaliser: Normaliser, function: Function) -> None:
        registration = self.registry.registration(function)
        normaliser.token((registration and registration.name, [each["name"] for each in function.parameters]))
        normaliser.signature(function, evaluated=self.table.reads_annotations)
        if self.table.step_marks and registration and registration.role == "step":
            normaliser.token(bool(self.registry.listings(function.name)))

    def _class(self, normaliser: Normaliser, of: Class) -> None:
        normaliser.token(None if self.registry.role(of) == "workflow" else of.name)
        normaliser.decorators(of)
        normaliser.block([*of.node.get("bases", []), *of.node.get("keywords", [])], Place(of.parent, of.line))
        normaliser.block([each for each in of.statements if each["kind"] != "FunctionDef"], Place(of, of.line))
        if not isinstance(of.parent, Function):
            self._add_writes(normaliser, of)
        keywords = (self.registry.meaning(each["value"], of.parent) for each in of.node.get("keywords", []))
        has_metaclass = any(isinstance(each, Class) for each in keywords)
        if has_metaclass or "__init_subclass__" in of.bindings or self.registry.tree.holds(of.file, "__subclasses__"):
            for subclass in self.registry.subclasses(of):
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

    def as_data(self, use: Use) -> Data | None:
        target = use.target
        if isinstance(target, Class) and self.registry.role(target) == "workflow":
            return None
        return target if isinstance(target, Data) else None

    def _closure(self, start: Data) -> Closure:
        members, numbers, parts = [start], {start: 0}, list[object]()
        near = {start}  # reached through no class: a class's code hangs from the class's own body
        uses = []
        for member in members:
            normal = self.data(member)
            parts.append(normal.digest)
            for use in normal.uses:
                data = self.as_data(use) or (
                    use.target if isinstance(use.target, Class) and isinstance(member, Class) else None
                )
                if data and data not in numbers:
                    numbers[data] = len(members)
                    members.append(data)
                parts.append(numbers[data] if data else None)
                if member in near and data and not isinstance(data, Class):
                    near.add(data)
                elif member in near:
                    uses.append(
                        use._replace(at_import=use.call is not None and not isinstance(member, Interface), in_loop=True)
                    )
            if isinstance(member, Value | Class):
                contents = self._data_files.read_by(normal)
                parts.append(contents)
                if contents is None:
                    uses.append(
                        Use(Opaque("data-file"), member.scope if isinstance(member, Value) else member, member.line)
                    )
        return Closure(digest(parts), members, uses)

    def has_fields(self, of: Class) -> bool:
        """Whether something evaluates the class's annotations."""
        decorated = [each for each in decorators(of.node) if not self.registry.applied(each, of.parent, of)]
        return bool(decorated) or any(
            not base.startswith(("abc.", "builtins.", "dbos.", "typing.Generic", "typing.Protocol"))
            for base in self.registry.outside_bases(of)
        )

    def needs_whole_class(self, owner: Class, member: Meaning) -> bool:
        """`Owner.member` stands alone if it is a plain function, or a constant of a class that is only a namespace."""
        if isinstance(member, Function):
            return "classmethod" in member.decorator_names and not self.registry.role(member)
        if not isinstance(member, Value):
            return False
        bases = self.registry.outside_bases(owner)
        if any(base.startswith("enum.") for base in bases):
            return (
                bool(self.implicit_methods(owner) or owner.methods) or (member.expression or {}).get("kind") != "Const"
            )
        return bool(bases or owner.node.get("keywords") or owner.node.get("decorators"))

    def _implicit_methods(self, of: Class) -> list[Function]:
        """Methods that run with no call by name: dunders, properties, validators and a library's hooks."""
        bases = self.registry.outside_bases(of)
        is_called_by_base = any(not base.startswith(PASSIVE_BASES) for base in bases)
        is_container = "__getitem__" in of.bindings or any(
            base.startswith(("builtins.dict", "collections.")) for base in bases
        )

        def is_implicit(method: Function) -> bool:
            if self.registry.role(method):
                return False
            wrapped = [each for each in decorators(method.node) if last_name(callee(each)) not in PLAIN_DECORATORS]
            return (
                is_called_by_base
                or method.name.endswith("__")
                or (bool(bases) and method.name.startswith(HOOK_PREFIXES))
                or (is_container and method.name in CONTAINER_HOOKS)
                or any(
                    not isinstance(self.registry.meaning(callee(each), of), Function) or "attr" in callee(each)
                    for each in wrapped
                )
            )

        return sorted(filter(is_implicit, of.methods), key=lambda method: method.name)

    def with_local_sources(self, node: Node, scope: Scope) -> list[tuple[Node, Scope]]:
        """An expression, and those assigned to the locals that it reads."""
        found, seen = [(node, scope)], set()
        for expression, where in found:
            for each in walk(expression):
                local = self.registry.meaning(each, where) if each["kind"] == "Name" else None
                if isinstance(local, Local) and local not in seen:
                    seen.add(local)
                    found += [
                        (value, local.function)
                        for binding in local.function.bindings[local.name]
                        if (value := binding.source(local.name))
                    ]
        return found

    def built_by_step(self, step: Function) -> list[Class]:
        """The classes that a step can hand back: its result, and what it raises."""
        returns = step.node.get("returns")
        named = list(self.registry.named_in(returns, step.parent)) if returns else []
        outside = {each.name.rpartition(".")[2] for each in named if isinstance(each, External)}
        is_bare = returns and last_name(returns).lower() in ("dict", "list", "tuple", "set")
        is_declared = returns and not is_bare and not outside & {"Any", "object"}
        classes = [each for each in named if isinstance(each, Class)]
        functions = [step]
        for function in functions:
            for scope in (function, *function.descendants()):
                raised = [each for node in scope.nodes if node["kind"] == "Raise" for each in walk(node)]
                for node in raised if is_declared else scope.nodes:
                    used: Node = callee(node) if node["kind"] in ("Call", "Name") else {"kind": ""}
                    target = self.registry.target(used, scope)
                    owner = self.registry.meaning(used["value"], scope) if "attr" in used else None
                    classes += [each for each in (target, owner) if isinstance(each, Class)]
                    if isinstance(target, Function) and target not in functions:
                        functions.append(target)
        return classes
