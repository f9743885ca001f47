"""Reads the IR into a NormalForm. Positions, the names of locals and the names of helpers leave no token."""

from collections.abc import Callable, Collection, Container, Iterable
from typing import NamedTuple, Protocol

from structure import ir
from structure.digests import boundaries
from structure.digests.boundaries import COMPUTED_ATTRIBUTE, method_named
from structure.digests.commands import WAIT, Commands
from structure.digests.normal_form import Interface, Issues, Method, NormalForm, Opaque, Use
from structure.engines.table import EngineTable
from structure.lowering import Lowering
from structure.lowering.expressions import Source
from structure.lowering.fates import Fate
from structure.names.rebinding import Rebinding
from structure.names.registrars import registration_by
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Local, Package, Scope, Unit, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import SCOPES, callee, decorators, dotted, last_name, walk

REFERENCES = {ir.Local, ir.Global, ir.Library, ir.Unbound}
HANDLERS = ("signal", "update", "query")
PUBLISHERS = ("fastapi.", "flask.", "starlette.", "quart.")  # whose decorators give back the function as it is


class Place(NamedTuple):
    """Where a node stands."""

    scope: Scope
    line: int
    in_loop: bool = False
    caught: bool = False
    feeds: bool = True
    is_type: bool = False
    call: Node | None = None  # of which it is the callee
    awaited: bool = False
    fate: Fate = "used"

    @property
    def plain(self) -> "Place":
        """For a part of the node, which is neither called nor awaited."""
        return self._replace(call=None, awaited=False) if self.call or self.awaited else self


class Context(Protocol):
    """What reading one definition needs to know of the others."""

    registry: Registry
    table: EngineTable
    lowering: Lowering
    commands: Commands
    rebinding: Rebinding

    @property
    def body(self) -> Callable[[Function], NormalForm]: ...


class Reader:
    def __init__(self, definitions: Context, *, dead_nodes: Collection[int] = (), drop_dead: bool = False) -> None:
        """`dead_nodes` holds the ids of the nodes that hand nothing on."""
        self.normal = NormalForm()
        self._definitions, self._registry, self._lowering = definitions, definitions.registry, definitions.lowering
        self._names, self._types = self._registry.names, self._registry.types
        self._commands = definitions.commands
        self._dead_nodes, self._drop_dead = dead_nodes, drop_dead
        self.token = self.normal.tokens.append

    def statements(self, nodes: list[Node], at: Place) -> None:
        self.block(self._lowering.inside(at.scope).block(nodes), at)

    def expression(self, node: Node, at: Place) -> None:
        """It may be a call's argument too."""
        if node["kind"] == "Arg":
            self.token(node.get("keyword") or node.get("star"))
        self.read(self._lowering.expression(node["value"] if node["kind"] == "Arg" else node, at.scope), at)

    def annotation(self, node: Node, at: Place) -> None:
        self.read(self._lowering.inside(at.scope).annotation(node), at)

    def use(self, target: Unit | Interface | Method | Opaque | Issues, at: Place) -> None:
        how = at.call, at.in_loop, at.caught, at.awaited, at.feeds
        self.normal.uses.append(Use(target, at.scope, at.line, *how, fate=at.fate))

    def variable(self, local: Local) -> None:
        self.token(self.normal.variables.setdefault(local, len(self.normal.variables)))

    def block(self, nodes: Iterable[object], at: Place) -> None:
        self.token("[")
        for each in nodes:
            if isinstance(each, ir.Node):
                self.read(each, at)
            elif isinstance(each, tuple):
                self.block(each, at)
            else:
                self.token(each)
        self.token("]")

    def read(self, node: ir.Node, at: Place) -> None:
        if id(node) in self._dead_nodes:
            if self._drop_dead:
                return
            at = at._replace(feeds=False)
        kind, source = type(node), self._lowering.source(node)
        if kind is ir.Declare and source:
            return self._declaration(source)
        if type(node) is ir.Log:
            self.normal.formats_for_a_log |= bool(node.shown)
            if not node.operands:
                return None
        if not at.call and at.fate != (fate := self._lowering.fate(node)):  # a callee takes that of its call
            at = at._replace(fate=fate)
        if line := getattr(node, "line", 0):
            at = at if line == at.line else at._replace(line=line)
            self.normal.lines.append((len(self.normal.tokens), line))
        self.token(kind.__name__)
        if source and kind in REFERENCES:
            return self._reference(source, at)
        if source and type(node) is ir.Attribute:
            return self._attribute(node, source, at)
        if source and type(node) is ir.Call:
            return self._call(node, source.node, at.plain if at.call else at)
        return self._parts(node, source, at.plain)

    def _parts(self, node: ir.Node, source: Source | None, at: Place) -> None:
        if getattr(node, "is_async", False):
            self.use(WAIT, at)
        match node:
            case ir.Const(digest):
                self.token(digest)
                self.normal.strings += [source.node["text"]] if source and "text" in source.node else []
            case ir.Await(value):
                if source and self._commands.is_unnamed_wait(source.node["expression"], at.scope):
                    self.use(WAIT, at)
                self.read(value, at._replace(awaited=isinstance(value, ir.Call)))
            case ir.For(_, target, iterated, body, orelse, is_async):
                self.read(iterated, at)
                self.block([target, body, orelse, is_async], at._replace(in_loop=True))
            case ir.While():
                self.block(ir.parts(node), at._replace(in_loop=True))
            case ir.Try() | ir.With():
                self.block(ir.parts(node), at._replace(caught=True))
            case ir.Operation("Annotation", operands):
                self.block(operands, at._replace(is_type=True))
            case _:
                self.block(ir.parts(node), at)

    def _declaration(self, source: Source) -> None:
        if "annotation" in source.node:
            self._note_annotation(source.node["annotation"], source.scope)
        elif "binds" in source.node and isinstance(source.scope, Function):
            self.normal.spelled.append((source.node["binds"], None))

    def _note_annotation(self, node: Node, scope: Scope) -> None:
        self.normal.annotated += [each for each in self._types.named_in(node, scope) if isinstance(each, Class)]

    def _note_attribute(self, node: Node) -> None:
        self.normal.attributes.add(node["attr"])
        is_of_a_class = last_name(callee(node["value"])) in ("type", "__class__")
        self.normal.reads_names |= node["attr"] in ("__name__", "__qualname__", "__module__") and not is_of_a_class

    def _attribute(self, node: ir.Attribute, source: Source, at: Place) -> None:
        base, name, plain = source.node["value"], source.node["attr"], at.plain
        owner = self._names.meaning(base, at.scope)
        self._note_attribute(source.node)
        self.token(node.name)
        if isinstance(owner, Local):
            self.variable(owner)
        else:
            self.read(node.owner, plain)
            called = self._names.meaning(base["func"], at.scope) if "func" in base else None
            if isinstance(owner, Value) or isinstance(called, Function):
                self.normal.read_off.append((called or owner, name))
        self.use(method_named(self._registry, name, base, at.scope), at)
        if name == "__getattribute__" or (name == "__dict__" and boundaries.is_class(base, at.scope, self._types)):
            self.use(Opaque(COMPUTED_ATTRIBUTE, method_named(self._registry, "*", base, at.scope)), plain)
        elif isinstance(owner, Package) and not at.is_type and not name.endswith("__"):
            self.normal.spelled.append((str(dotted(source.node)), None))
            self.use(Opaque("unbound-name", name), plain)

    def _reference(self, source: Source, at: Place) -> None:
        node, found, plain = source.node, source.meaning, at.plain
        if node["kind"] in SCOPES and isinstance(found, Function | Class):
            return self._definition(found, at if node["kind"] == "Lambda" and not at.call else plain)
        if "attr" in node:
            self._note_attribute(node)
            if isinstance(found, Value) and isinstance(owner := self._names.meaning(node["value"], at.scope), Class):
                bases = self._names.outside_bases(owner)
                self.token((owner.name, found.name, *bases) if owner.node.get("bases") else "member")
        is_spelled = not isinstance(found, Local) or found.name in found.function.imported_names
        if is_spelled and not at.is_type and node["kind"] != "Store" and (name := dotted(node) or node.get("binds")):
            self.normal.spelled.append((name, found))
            self.normal.fates.setdefault(name, set()).add("used" if at.call else at.fate)
        if isinstance(found, Local):
            self.normal.passes_self |= found.name == found.function.receiver and node["kind"] != "Store"
            self.variable(found)
        elif isinstance(found, External):
            self._external(found.name, node, at)
        elif isinstance(found, Package):
            self.use(Opaque("module-as-value", found), plain)
        elif found is None:
            self.token(last_name(node))
            self.use(Opaque("unbound-name", last_name(node) or node["binds"]), plain)
        elif isinstance(found, Function) and self._registry.role(found) in HANDLERS and not at.call:
            self.token("handler")
            self.use(Interface(found), at)
        else:
            if self._definitions.rebinding.is_as_imported(found, node, at.scope):
                self.token("as it was imported")
            self.use(found, at)
        return None

    def _external(self, name: str, node: Node, at: Place) -> None:
        plain = at.plain
        self.token(name)
        self.normal.externals.setdefault(name, []).append((at.scope, at.call or node, at.line))
        self.normal.sees_all_variables |= name in boundaries.REFLECTIVE
        for reached in boundaries.reached_by(name, at.call, at.scope, self._registry):
            self.use(reached, plain)
            if isinstance(reached, Method):
                self.normal.attributes.add(reached.name)
        if not at.call and (command := self._commands.referred_to(name)):
            self.use(command, plain._replace(in_loop=True))

    def _call(self, call: ir.Call, node: Node, at: Place) -> None:
        function, plain = node["func"], at._replace(awaited=False, is_type=False) if at.awaited or at.is_type else at
        self.read(call.callee, at._replace(call=node, is_type=False) if last_name(function) else plain)
        command, named = self._commands.issued_by(node, at.scope)
        if command:
            self.use(command, plain._replace(call=node))
        unfollowed = self._commands.query_handler(node, at.scope)
        target = self._names.meaning(function, at.scope)
        if isinstance(target, Local | Value) or last_name(function) in ("partial", ""):
            self.normal.loose_keywords |= {each.keyword for each in call.arguments if each.keyword not in (None, "*")}
        for argument, each in zip(call.arguments, node.get("args", []), strict=True):
            if command and each["value"] is named:
                self._command_name(command, named, plain)
            elif each["value"] is not unfollowed:
                self.read(argument, plain)
        self.token(")")

    def _command_name(self, command: Issues, named: Node, at: Place) -> None:
        """Naming a step or child does not run it here, and holds no class."""
        definition = self._types.target(named, at.scope)
        is_of_an_instance = named["kind"] == "Attribute" and self._names.meaning(named, at.scope) is None
        if command.form.inline and not self._registry.role(definition) and isinstance(definition, Function):
            self.token(command.names)
            if isinstance(definition.parent, Function):
                self._captures(definition, by_number=True)
        elif not (isinstance(definition, Function | Class) and self._registry.role(definition)):
            return self.expression(named, at)
        elif not self._definitions.table.steps_are_calls:
            return None
        return self.expression(named["value"], at) if is_of_an_instance else None

    def _captures(self, inner: Function | Class, *, by_number: bool) -> None:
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

    def _definition(self, definition: Function | Class, at: Place) -> None:
        self.token(definition.node["kind"])
        if isinstance(at.scope, Function):
            is_step = isinstance(definition, Function) and self._commands.is_step_code(definition)
            self._captures(definition, by_number=is_step)
            if is_step and not self._registry.role(definition):
                return
        self.use(definition, at)

    def signature(self, function: Function, *, evaluated: bool, less: Container[Node] = ()) -> None:
        at = Place(function.parent, function.line)
        self.decorators(function, less)
        for parameter in function.parameters:
            self.token(parameter.get("star"))
            self.variable(Local(function, parameter["parameter"]))
            if "default" in parameter:
                self.expression(parameter["default"], at)
        annotations = [*(each.get("annotation") for each in function.parameters), function.node.get("returns")]
        for position, each in enumerate(annotations):
            if each:
                self._note_annotation(each, function.parent)
                if evaluated:
                    self.token(position)
                    self.annotation(each, at)

    def decorators(self, definition: Function | Class, less: Container[Node] = ()) -> None:
        self.token(bool(definition.node.get("asynchronous")))
        runs_apart = self._registry.role(definition) == "step" and not self._definitions.table.steps_are_calls
        for each in (one for one in decorators(definition.node) if one not in less):
            made_by = self._types.target(callee(each), definition.parent)
            is_published = isinstance(made_by, External) and made_by.name.startswith(PUBLISHERS)
            if not (is_published or (runs_apart and registration_by(self._registry, each, definition.parent))):
                self.expression(each, Place(definition.parent, definition.line))
