"""Reads nodes into a NormalForm. Positions, the names of locals and the names of helpers leave no token."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol, cast

from structure.digests import boundaries
from structure.digests.classes import has_fields, needs_whole_class
from structure.digests.commands import WAIT, Commands
from structure.digests.normal_form import Interface, Issues, Method, NormalForm, Opaque, Use
from structure.engines.table import EngineTable
from structure.names.inference import unquoted
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Local, Meaning, Package, Scope, Unit, Value
from structure.syntax.node_types import LIBCST_NAMES, Node
from structure.syntax.nodes import (
    COMPREHENSIONS,
    POSITIONS,
    callee,
    decorators,
    dotted,
    fields,
    last_name,
    walk,
    without,
)

REFLECTIVE = {f"builtins.{name}" for name in ("locals", "vars", "dir", "eval", "exec")} | {
    "sys._getframe",
    "inspect.currentframe",
}
PUBLISHERS = ("fastapi.", "flask.", "starlette.", "quart.")


class Place(NamedTuple):
    """Where a node stands."""

    scope: Scope
    line: int
    in_loop: bool = False
    caught: bool = False
    feeds: bool = True
    is_type: bool = False


class Context(Protocol):
    """What reading one definition needs to know of the others."""

    registry: Registry
    table: EngineTable

    @property
    def body(self) -> Callable[[Function], NormalForm]: ...

    @property
    def harmless_log_lines(self) -> Callable[[Scope], set[int]]: ...


class Normaliser:
    def __init__(self, definitions: Context, *, dead_nodes: Collection[int] = (), drop_dead: bool = False) -> None:
        """`dead_nodes` holds the ids of nodes that hand nothing on."""
        self.normal = NormalForm()
        self._definitions, self._registry = definitions, definitions.registry
        self._names, self._types = self._registry.names, self._registry.types
        self._commands = Commands(definitions.registry, definitions.table)
        self._dead_nodes, self._drop_dead = dead_nodes, drop_dead
        self.token = self.normal.tokens.append

    def use(
        self,
        target: Unit | Interface | Method | Opaque | Issues,
        at: Place,
        call: Node | None = None,
        *,
        awaited: bool = False,
    ) -> None:
        self.normal.uses.append(Use(target, at.scope, at.line, call, at.in_loop, at.caught, awaited, at.feeds))

    def variable(self, local: Local) -> None:
        self.token(self.normal.variables.setdefault(local, len(self.normal.variables)))

    def visit(self, node: Node, at: Place) -> None:
        if id(node) in self._dead_nodes:
            if self._drop_dead:
                return
            at = at._replace(feeds=False)
        if node.get("line", at.line) != at.line:
            at = at._replace(line=node["line"])
        if node["kind"] == "Expr" and id(node) in self._definitions.harmless_log_lines(at.scope):
            return
        if "line" in node:
            self.normal.lines.append((len(self.normal.tokens), at.line))
        getattr(self, "_" + node["kind"], self._fields)(node, at)

    def block(self, nodes: list[Node], at: Place) -> None:
        self.token("[")
        for node in nodes:
            self.visit(node, at)
        self.token("]")

    def _fields(self, node: Node, at: Place) -> None:
        kind = node["kind"]
        if kind in ("For", "While", *COMPREHENSIONS) or (kind == "Resume" and node["of"] in ("For", "While")):
            inside = at._replace(in_loop=True)
        else:
            inside = at._replace(caught=True) if kind in ("Try", "TryStar", "With") else at
        if node.get("asynchronous"):
            self.use(WAIT, at)
        self.token(kind)
        for field, value in fields(node).items():
            if field == "kind" or field in POSITIONS or not (value or field == "body"):
                continue
            self.token(LIBCST_NAMES.get(field, field))
            if isinstance(value, dict):
                self.visit(cast(Node, value), at if kind == "For" and field == "iter" else inside)
            elif isinstance(value, list):
                self.block(value, inside)
            else:
                self.token(value)
        self.token(")")

    def _Const(self, node: Node, at: Place) -> None:
        if at.is_type and (spelled := unquoted(node)) is not node:
            return self.visit(spelled, at)
        self.token((node.get("text"), node.get("literal")))
        if "text" in node:
            self.normal.strings.append(node["text"])

    def _Subscript(self, node: Node, at: Place) -> None:
        self._fields(node, at._replace(is_type=False) if at.is_type and last_name(node["value"]) == "Literal" else at)

    def _Global(self, node: Node, at: Place) -> None:
        pass  # its effect shows in what the names resolve to

    _Nonlocal = _Global

    def _AnnAssign(self, node: Node, at: Place) -> None:
        if isinstance(at.scope, Class) and has_fields(self._registry, at.scope):
            self.annotation(node["annotation"], at)
            self._fields(without(node, "annotation"), at)
            return
        self.note_annotation(node["annotation"], at.scope)
        if "value" in node:
            self._fields({"kind": "Assign", "targets": [node["target"]], "value": node["value"]}, at)

    def annotation(self, node: Node, at: Place) -> None:
        self.visit(node, at._replace(is_type=True))

    def note_annotation(self, node: Node, scope: Scope) -> None:
        self.normal.annotated += [each for each in self._types.named_in(node, scope) if isinstance(each, Class)]

    def _Import(self, node: Node, at: Place) -> None:
        if isinstance(at.scope, Function):
            self.normal.spelled.append((node["binds"], None))
            if not isinstance(local := self._names.name(node["binds"], at.scope), Local):
                return
            self.variable(local)
        self._named(self._names.imported(node, at.scope), node, at)

    def _Store(self, node: Node, at: Place) -> None:
        found = self._names.meaning(node, at.scope)
        self.token("Store")
        if isinstance(found, Local):
            self.variable(found)
            return
        self.token(node["id"] if isinstance(at.scope, Class) or not isinstance(found, Value) else "global")
        if isinstance(found, Value) and not isinstance(at.scope, Class):
            self.use(found, at)

    def _Name(self, node: Node, at: Place, call: Node | None = None, awaited: bool = False) -> None:
        found = self._names.meaning(node, at.scope)
        if isinstance(found, Local) and found.name == found.function.receiver:
            self.normal.passes_self = True
        self._named(found, node, at, call, awaited)

    def _Attribute(self, node: Node, at: Place, call: Node | None = None, awaited: bool = False) -> None:
        found, base, name = self._names.meaning(node, at.scope), node["value"], node["attr"]
        owner = self._names.meaning(base, at.scope)
        self.normal.attributes.add(name)
        if name in ("__name__", "__qualname__", "__module__") and last_name(callee(base)) not in ("type", "__class__"):
            self.normal.reads_names = True
        if found and not (isinstance(owner, Class) and needs_whole_class(self._registry, owner, found)):
            if isinstance(owner, Class) and isinstance(found, Value):
                self.token(
                    (owner.name, name, *self._names.outside_bases(owner)) if owner.node.get("bases") else "member"
                )
            self._named(found, node, at, call, awaited)
            self.token(node.get("store"))
            return
        self.token(("Attribute", at.scope.mangled(name), node.get("store")))
        if isinstance(owner, Local):
            self.variable(owner)
        else:
            self.visit(base, at)
            called = self._names.meaning(base["func"], at.scope) if "func" in base else None
            if isinstance(owner, Value) or isinstance(called, Function):
                self.normal.read_off.append((called or owner, name))
        self.use(self.method(name, base, at.scope), at, call, awaited=awaited)
        if name == "__getattribute__" or (name == "__dict__" and boundaries.is_class(base, at.scope, self._types)):
            self.use(Opaque("computed-attribute", self.method("*", base, at.scope)), at)
        elif isinstance(owner, Package):
            self.normal.spelled.append((str(dotted(node)), None))
            self._unbound(name, at)

    def _unbound(self, name: str, at: Place) -> None:
        if name and not name.endswith("__") and not at.is_type and name not in at.scope.type_parameters:
            self.use(Opaque("unbound-name", name), at)

    def method(self, name: str, receiver: Node, scope: Scope) -> Method:
        if receiver["kind"] == "Call" and receiver["func"].get("id") == "super":
            while scope.parent and not isinstance(scope, Class):
                scope = scope.parent
            return Method(name, scope, scope) if isinstance(scope, Class) else Method(name)
        named, inferred = self._names.meaning(receiver, scope), self._types.type_of(receiver, scope)
        return Method(name, named if isinstance(named, Class) else inferred.of if inferred else None)

    def _named(self, found: Meaning, node: Node, at: Place, call: Node | None = None, awaited: bool = False) -> None:
        if (
            not at.is_type
            and (name := dotted(node) or node.get("binds"))
            and (
                not isinstance(found, Local)
                or any(each.node["kind"] == "Import" for each in found.function.bindings[found.name])
            )
        ):
            self.normal.spelled.append((name, found))
        if isinstance(found, Local):
            self.variable(found)
        elif isinstance(found, External):
            self._external(found.name, node, at, call)
        elif isinstance(found, Package):
            self.token("module")
            self.use(Opaque("module-as-value", found), at)
        elif found is None:
            self.token(("unbound", last_name(node)))
            self._unbound(last_name(node), at)
        elif self._registry.role(found) in ("signal", "update", "query") and isinstance(found, Function) and not call:
            self.token("handler")
            self.use(Interface(found), at)
        else:
            self.token("use")
            self.use(found, at, call, awaited=awaited)

    def _external(self, name: str, node: Node, at: Place, call: Node | None) -> None:
        self.token(name)
        self.normal.externals.setdefault(name, []).append((at.scope, call or node, at.line))
        self.normal.sees_all_variables |= name in REFLECTIVE
        for reached in boundaries.reached_by(name, call, at.scope, self._types, self.method):
            self.use(reached, at)
            if isinstance(reached, Method):
                self.normal.attributes.add(reached.name)
        if not call and (command := self._commands.referred_to(name)):
            self.use(command, at._replace(in_loop=True))

    def _Await(self, node: Node, at: Place) -> None:
        self.token("Await")
        inner = node["expression"]
        if self._commands.is_unnamed_wait(inner, at.scope):
            self.use(WAIT, at)
        if inner["kind"] == "Call":
            self._Call(inner, at._replace(line=inner.get("line", at.line)), awaited=True)
        else:
            self.visit(inner, at)

    def _Call(self, node: Node, at: Place, awaited: bool = False) -> None:
        at = at._replace(is_type=False) if at.is_type else at
        function = node["func"]
        self.token("Call")
        if function["kind"] in ("Name", "Attribute"):
            getattr(self, "_" + function["kind"])(function, at, node, awaited)
        else:
            self.visit(function, at)
        command, named = self._commands.issued_by(node, at.scope)
        if command:
            self.use(command, at, node)
        unfollowed = self._commands.query_handler(node, at.scope)
        target = self._names.meaning(function, at.scope)
        is_loose = isinstance(target, Local | Value) or last_name(function) == "partial" or not last_name(function)
        for each in node.get("args", []):
            if is_loose and ("keyword" in each or each.get("star") == "**"):
                self.normal.loose_keywords.add(each.get("keyword", "**"))
            if command and each["value"] is named:
                self._command_name(command, named, at)
            elif each["value"] is not unfollowed:
                self.visit(each, at)
        self.token(")")

    def _command_name(self, command: Issues, named: Node, at: Place) -> None:
        """Naming a step or child does not run it here, and holds no class."""
        definition = self._types.target(named, at.scope)
        if command.form.inline and not self._registry.role(definition) and isinstance(definition, Function):
            self.token(command.names)
            if isinstance(definition.parent, Function):
                self.captures(definition, by_number=True)
            if named["kind"] == "Attribute" and self._names.meaning(named, at.scope) is None:
                self.visit(named["value"], at)
        elif not (isinstance(definition, Function | Class) and self._registry.role(definition)):
            self.visit(named, at)
        elif self._definitions.table.steps_are_calls and self._names.meaning(named, at.scope) is None:
            self.visit(named["value"], at)  # the instance is an argument

    def captures(self, inner: Function | Class, *, by_number: bool = False) -> None:
        """The variables of enclosing functions that `inner` reads or writes."""
        if isinstance(inner, Function) and not by_number:
            used = list(self._definitions.body(inner).variables)
        else:
            found = (
                self._names.meaning(node, scope)
                for scope in (inner, *inner.descendants())
                for node in (*scope.nodes, *walk(scope.node.get("params", [])))
                if node["kind"] in ("Name", "Store")
            )
            used = sorted(
                {each for each in found if isinstance(each, Local)},
                key=lambda each: (self.normal.variables.get(each, len(self.normal.variables)), each.name),
            )
        within = {inner, *inner.descendants()}
        for local in used:
            if local.function not in within:
                self.variable(local)
        self.token(")")

    def _FunctionDef(self, node: Node, at: Place) -> None:
        # A lambda among a class's own statements can be visited from outside the class.
        definition = at.scope.inner.get(id(node)) or next(each for each in at.scope.descendants() if each.node is node)
        self.token(node["kind"])
        if isinstance(at.scope, Function):
            is_step = isinstance(definition, Function) and self._commands.is_step_code(definition)
            if "name" in node:
                self._Store(node["name"], at)
            self.captures(definition, by_number=is_step)
            if is_step and not self._registry.role(definition):
                return
        elif "name" in node:
            self.token(definition.name)
        self.use(definition, at)

    _Lambda = _ClassDef = _FunctionDef

    def signature(self, function: Function, *, evaluated: bool) -> None:
        at = Place(function.parent, function.line)
        self.decorators(function)
        for parameter in function.parameters:
            self.token(parameter.get("star"))
            self.variable(Local(function, parameter["parameter"]))
            if "default" in parameter:
                self.visit(parameter["default"], at)
        for position, each in enumerate(
            [*(each.get("annotation") for each in function.parameters), function.node.get("returns")]
        ):
            if each:
                self.note_annotation(each, function.parent)
                if evaluated:
                    self.token(position)
                    self.annotation(each, at)

    def decorators(self, definition: Function | Class) -> None:
        self.token(bool(definition.node.get("asynchronous")))
        for each in decorators(definition.node):
            if not self._only_publishes(each, definition.parent):
                self.visit(each, Place(definition.parent, definition.line))

    def _only_publishes(self, decorator: Node, scope: Scope) -> bool:
        """A web framework's `@app.post(...)` returns the function as it is."""
        made_by = self._types.target(callee(decorator), scope)
        return isinstance(made_by, External) and made_by.name.startswith(PUBLISHERS)
