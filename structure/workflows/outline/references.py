"""What a name in a workflow's code stands for, as a form of the outline."""

from collections.abc import Callable
from functools import cached_property

from structure import outline as forms
from structure.common.hashing import digest
from structure.digests.boundaries import DATA_FILE
from structure.digests.classes import needs_whole_class
from structure.digests.data_files import OPENERS
from structure.digests.normal_form import Interface, Method, Opaque, Use
from structure.frameworks import framework_of
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Value
from structure.outline import ANY, Form, Global, Outline, Type
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, children, decorators, last_name, walk
from structure.workflows.call_graph import CallGraph
from structure.workflows.edges import Child, Code, Edge, Emits
from structure.workflows.outline.kinds import Kinds

ENVIRONMENT = ("os.getenv", "os.environ", "dotenv.", "decouple.", *OPENERS)
CONSTANT_PARTS = {"Const", "Name", "Attribute", "Tuple", "BinaryOperation", "UnaryOperation", "Arg", "Call"}
CONSTANT_MAKERS = ("datetime.timedelta", "decimal.Decimal")
MOST_READERS = 8  # files that name a table. Past that, it is not worth parsing them.
ONLY_READ_BY = ("len", "sorted", "set", "list", "tuple", "frozenset", "any", "all", "sum", "min", "max", "dict")
READING_METHODS = ("get", "items", "keys", "values", "copy", "intersection", "difference", "issubset", "issuperset")


class References:
    def __init__(self, reach: CallGraph, outline: Outline, digest_of: Callable[[Code], str]) -> None:
        self.reach, self.registry, self.table, self._outline = reach, reach.registry, reach.table, outline
        self.pending: list[tuple[Function, str]] = []
        self.set_as_handlers: set[str] = set()
        self._ids: dict[Scope | Value, str] = {}
        self._taken: set[str] = set()
        self._interface_names: list[str] = []
        self._listed: set[Function] = set()
        self._digest_of = digest_of
        self.kinds = Kinds(reach, outline, self.name_of, self.routine, digest_of)

    @cached_property
    def tested_prefixes(self) -> set[str]:
        functions = (each for each in self.reach.edges if isinstance(each, Function))
        return {found for each in functions for node in each.nodes if (found := self.prefix_tested_by(node))}

    @staticmethod
    def prefix_tested_by(call: Node) -> str | None:
        is_test = call.get("func", {}).get("attr") == "startswith" and len(call.get("args", [])) == 1
        return call["args"][0]["value"].get("text") if is_test else None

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

    def form(self, found: Meaning, spelled: str) -> Form:
        if isinstance(found, Local):
            return ["local", self.name_of(found.function), found.name]
        if isinstance(found, External):
            return ["library", found.name]
        if isinstance(found, Value):
            return self._value(found)
        if isinstance(found, Function | Class):
            return self._registered(found) or (
                ["class", self.kinds.add(found)] if isinstance(found, Class) else ["routine", self.routine(found)]
            )
        return ["unseen", spelled] if found else ["unbound", spelled]

    def _registered(self, definition: Function | Class) -> Form | None:
        """A step or a workflow, which only the engine runs."""
        found = self.registry.registration(definition)
        if found and found.role == "entry" and isinstance(definition.parent, Class):
            return self._registered(definition.parent)
        if not found or found.role not in ("step", "workflow"):
            return None
        body = definition
        if isinstance(definition, Class):
            methods = [each for owner in self.registry.names.ancestors(definition) for each in owner.methods]
            entries = (each for each in methods if self.registry.role(each) == "entry" or each.name == "__call__")
            body = next(entries, definition)
        form: Form = [found.role, found.name, self.result_of(body), bool(body.node.get("asynchronous"))]
        if isinstance(body, Function):
            form.append(self.reach.closures.of(Interface(body)).digest)
        return self._as_decorated(definition, form) if self.table.steps_are_calls else form

    def interface(self, step: Function) -> tuple[str, forms.Interface]:
        found, scope, digest_of = self.registry.registration(step), step.parent, self.kinds.digest
        is_listed = self.table.steps_by_string and bool(self.reach.definitions.discovery.listings(step.name))
        options = [digest_of(each, scope) for each in decorators(step.node)]
        parameters = [
            forms.Parameter(
                name=each["parameter"],
                star=each.get("star", ""),
                default=[digest_of(each["default"], scope)] if "default" in each else None,
                type=self.kinds.type_of(each.get("annotation"), scope) if self.table.reads_annotations else ANY,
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

    def result_of(self, step: Function | Class) -> Type:
        return self.kinds.type_of(step.node.get("returns"), step.parent) if self.table.reads_annotations else ANY

    def _as_decorated(self, step: Function | Class, form: Form) -> Form:
        """The decorators above the engine's own run in the workflow, and some of its options take up rows."""
        outer: list[Node] = []
        for index, each in enumerate(listed := decorators(step.node)):
            if not (applied := self.registry.applied(each, step.parent, step)):
                outer.append(each)
            elif applied.role != "neutral":
                house = self.registry.types.target(callee(each), step.parent)
                is_plain = isinstance(house, External) and not any(
                    part.get("keyword") in self.table.replayed_options or "star" in part
                    for part in each.get("args", [])
                )
                inner = listed[index + 1 :] if not argument(each, None, "name") else []
                options = [each] * (not is_plain) + [one for one in inner if self._may_rename(one, step.parent)]
                return [
                    "decorated",
                    form,
                    "".join(self.kinds.digest(one, step.parent) for one in options),
                    self._code_in(outer, step.parent),
                ]
        return form

    def _may_rename(self, decorator: Node, scope: Scope) -> bool:
        """The engine records the name of what it is handed, which is the wrapper's unless that copies the step's."""
        found = self.registry.types.target(callee(decorator), scope)
        if isinstance(found, Function):
            return not any(last_name(each) in ("wraps", "update_wrapper") for each in walk(found.node))
        return not self.is_transparent(decorator, scope)

    def _code_in(self, nodes: list[Node], scope: Scope) -> list[Form]:
        """For each that names first-party code: its digest, and that code."""
        named = [(each, self.registry.types.target(callee(each), scope)) for each in nodes]
        return [
            [
                self.kinds.digest(node, scope),
                *([self.form(found, "")] if isinstance(found, Function | Class | Value) else []),
            ]
            for node, found in named
            if not self.is_transparent(node, scope)
        ]

    def is_transparent(self, decorator: Node, scope: Scope) -> bool:
        found = self.registry.types.target(callee(decorator), scope)
        if last_name(callee(decorator)) in ("setter", "getter", "deleter", self.table.validator_mark):
            return True
        return isinstance(found, External) and bool(
            self.table.role_of(found.name) or found.name.startswith((*TRANSPARENT, *self.table.api))
        )

    def members(self, method: Method) -> list[Form]:
        """The methods, properties and class-level values that an attribute of some object may be."""
        receivers, names = self.reach.receivers, self.registry.names
        known = method.receiver if isinstance(method.receiver, Class) else None
        owners = [each for each in receivers.classes if not known or known in names.lineage(each)]
        values = {found: None for each in owners if isinstance(found := names.attribute(each, method.name), Value)}
        # A record's field gets its default when the record is made. Those are compared class by class.
        members: list[Meaning] = [
            *receivers.methods(method),
            *(each for each in values if not self.kinds.is_field(each)),
        ]
        return [self.form(each, method.name) for each in members]

    def member_of_class(self, owner: Class, member: Meaning, name: str) -> Form | None:
        """`Owner.name`, where that does not go through the class as an object."""
        if isinstance(member, Value) and self._outline.kinds[self.kinds.add(owner)].form == "enum":
            return ["member", self.kinds.add(owner), name]
        return self.form(member, name) if member and not needs_whole_class(self.registry, owner, member) else None

    def is_constant(self, value: Value, depth: int = 0) -> bool:
        writes = self.reach.definitions.writes
        if not value.expression or depth > 10 or writes.writers(value) or writes.at_import(value):
            return False
        if self.registry.types.text_of(value.expression, value.scope) is not None:
            parts = [each for each in walk(value.expression) if each["kind"] in ("Name", "Attribute")]
            named = (self.registry.names.meaning(each, value.scope) for each in parts)
            return all(self.is_constant(each, depth + 1) for each in named if isinstance(each, Value))
        return self._is_constant_part(value.expression, value.scope, depth)

    def _is_constant_part(self, node: Node, scope: Scope, depth: int) -> bool:
        if node["kind"] in ("Name", "Attribute"):
            found = self.registry.names.meaning(node, scope)
            return isinstance(found, Value) and self.is_constant(found, depth + 1)
        parts = [each for each in children(node) if each is not node.get("operator") and each is not node.get("func")]
        if node["kind"] == "Call":
            maker = self.registry.names.meaning(node["func"], scope)
            if not (isinstance(maker, External) and maker.name in (*CONSTANT_MAKERS, *self.table.option_makers)):
                return False
            parts = [item for each in parts for item in each["value"].get("elements", [each])]
        return node["kind"] in CONSTANT_PARTS and all(self._is_constant_part(each, scope, depth) for each in parts)

    def _value(self, value: Value) -> Form:
        if self.is_constant(value):
            return ["constant", value]  # which the writer of code replaces with its expression
        name = self.name_of(value)
        if name not in self._outline.globals:
            self._outline.globals[name] = entry = Global(digest=self.reach.closures.of(value).digest)
            self._describe(value, entry)
        return ["global", name]

    def _describe(self, value: Value, entry: Global) -> None:
        definitions, members = self.reach.definitions, self.reach.closures.of(value).members
        edges = self.reach.read("", Use(value, value.scope, value.line), value)
        externals = {name for each in members for name in definitions.data(each).externals}
        values = [each for each in members if isinstance(each, Value)]
        entry.code = [form for form in map(self._held, edges) if form]
        entry.is_rebound = bool(definitions.writes.writers(value))
        entry.is_unseen = any(
            isinstance(each.target, Opaque) and each.target.kind != DATA_FILE for each in edges
        ) or any(self.may_issue_commands(name) for name in externals)
        if any(map(self._can_be_set, values)) or any(
            each.use.at_import for each in edges if isinstance(each.target, Function)
        ):
            entry.set_by = "start-up"
        elif any(name.startswith(ENVIRONMENT) for name in externals):
            entry.set_by = "environment"

    def may_issue_commands(self, external: str) -> bool:
        """A library that builds on the engine, or an agent."""
        package, framework = self.table.package, framework_of(external)
        is_an_agent = framework and any(
            each.endswith((*framework.agent_makers, "Runner")) for each in external.split(".")
        )
        return bool(is_an_agent) or (package in external.lower() and not external.startswith(f"{package}."))

    def _held(self, edge: Edge) -> Form | None:
        held = edge.target
        target = held.step if isinstance(held, Emits) else held.workflow if isinstance(held, Child) else held
        return self.form(target, "") if isinstance(target, Function | Class) else None

    def _can_be_set(self, value: Value) -> bool:
        """Whether start-up code could change it in a way that source does not show."""
        writes = self.reach.definitions.writes
        if writes.writers(value):
            return True
        if not writes.is_mutable(value) or writes.is_unchanged_by_use(value):
            return False
        made = value.expression
        calls = [last_name(each["func"]) for each in walk(made or []) if "func" in each]
        is_table = made and made["kind"] in ("Dict", "List", "Set") and {*calls} <= {*ONLY_READ_BY, "timedelta"}
        return not (is_table and self._is_only_read(value))

    def _is_only_read(self, value: Value) -> bool:
        paths = self.registry.tree.containing(value.name)
        if len(paths) > MOST_READERS:
            return False
        nodes = [node for module in self.registry.names.modules_at(paths) for node in walk(module.node)]
        mentions = {id(each) for each in nodes if each["kind"] != "Store" and last_name(each) == value.name}
        is_renamed = any(each.get("member") == value.name != each["binds"] for each in nodes)
        return not is_renamed and mentions <= {id(each) for node in nodes for each in _only_read_by(node)}


TRANSPARENT = (
    "functools.wraps",
    "typing.",
    "typing_extensions.",
    "abc.",
    "builtins.staticmethod",
    "builtins.classmethod",
    "builtins.property",
    "fastapi.",
    "flask.",
    "starlette.",
    "quart.",
)


def _only_read_by(node: Node) -> list[Node]:
    match node["kind"]:
        case "Subscript" if "store" not in node:
            return [node["value"]]
        case "Attribute" if node["attr"] in READING_METHODS:
            return [node["value"]]
        case "Call" if node["func"].get("id") in ONLY_READ_BY:
            return [each["value"] for each in node.get("args", [])]
        case "For" | "CompFor":
            return [node["iter"]]
        case "Comparison" | "ComparisonTarget" | "BinaryOperation" | "FormattedStringExpression" | "StarredElement":
            return list(children(node))
    return []
