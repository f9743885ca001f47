"""The code that can still run from a position in a function, and the values that it may read."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from structure import effects, ir
from structure.common.hashing import digest
from structure.digests.normal_form import Interface, NormalForm
from structure.digests.reader import Place, Reader
from structure.effects.effect import Writes
from structure.effects.libraries import PASSIVE_BASES, SERVICE_CLIENTS, WITH_CONTEXT, WITHOUT_SETTINGS, WRITE_ONLY
from structure.lowering.continuation import Continuation, continuation
from structure.lowering.definite import live_variables, variables_read_in
from structure.manifest import Body, Call
from structure.names.classes import CACHES
from structure.names.registrars import registration_by
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Unit, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import callee, decorators, last_name, walk
from structure.workflows.edges import Child, Code, Edge, Emits, Reads, data_read_by, emitted_by
from structure.workflows.linking.dispatch import implementations_of
from structure.workflows.manifest_entry import ManifestEntry

Position = tuple[str, int, int]


class Unseen(Exception):
    """The source does not show this position or definition. The message says which."""


@dataclass(eq=False)
class Excerpt:
    """Some code, in a form that can be compared with the same from another build."""

    digest: str
    calls: list[Call]
    normal: NormalForm
    edges: list[Edge]
    file: str
    line: int
    live: list[str]  # the variables that it may read, in an order that equal excerpts share
    lines: frozenset[int] = frozenset()  # where its statements begin, if it is the code ahead of a frame


@dataclass
class Needs:
    """What some code may read, besides its variables."""

    attributes: set[str]
    module_values: set[str]
    patches: set[str | None]
    draws: bool = False
    libraries: set[str] = field(default_factory=set)
    # ("name", file, spelling) for each global, ("command", name) and ("child", name)
    references: set[tuple[str | None, ...]] = field(default_factory=set)
    formats_for_a_log: bool = False


class Excerpts:
    def __init__(self, entry: ManifestEntry) -> None:
        self.entry = entry
        self._reach = entry.reach
        self._definitions, self._registry = self._reach.definitions, self._reach.registry
        self._names, self._types = self._registry.names, self._registry.types
        self.code = {name: code for code, name in entry.ids.items()}
        self.classes = {(each.file, each.qualname) for each in entry.ids if isinstance(each, Class)}
        self.function = cache(self._function)
        self.ahead = cache(self._ahead)
        self.reference = cache(self._reference)
        self.of_body = cache(self._of_body)
        self.needs = cache(self._needs)
        forms = self._reach.forms_read.values()
        # Then any attribute of the workflow's instance may be read, by no name that the source shows.
        self.instance_escapes = bool(entry.workflow.boundaries) or any(
            each.passes_self
            or "__dict__" in each.attributes
            or any(name.endswith(".instance") for name in each.externals)
            for each in forms
        )

    def _module(self, file: str) -> Scope:
        if file not in self._registry.tree.paths:
            raise Unseen(f"{file} is not in the analysed source")
        return self._names.module(file)

    def _function(self, file: str, first_line: int, name: str, last: tuple[int, int] | None) -> Function:
        found = [
            each
            for each in self._module(file).descendants()
            if isinstance(each, Function) and each.first_line == first_line and each.name == name
        ]
        if last and len(found) > 1:
            end = min((each.node["end"] for each in found if each.node["end"] >= list(last)), default=None)
            found = [each for each in found if each.node["end"] == end]
        if len(found) != 1:
            raise Unseen(f"{name} at {file}:{first_line} cannot be told apart in the source")
        return found[0]

    def definition(self, file: str, qualname: str) -> Class | Value:
        module = self._module(file)
        found: list[Meaning] = [
            each for each in module.descendants() if isinstance(each, Class) and each.qualname == qualname
        ]
        only, *others = found or [self._names.member(module, qualname)]
        if others or not isinstance(only, Class | Value):
            raise Unseen(f"class {qualname} cannot be told apart in the source")
        return only

    def _excerpt(self, normal: NormalForm, owner: Unit, live: list[str]) -> Excerpt:
        edges = self._reach.link(normal)
        if unreached := [edge for edge in edges if isinstance(edge.target, Code) and edge.target not in self.entry.ids]:
            name = getattr(unreached[0].target, "qualname", owner.qualname)
            raise Unseen(f"{name} is held, and the analysis did not reach it")
        whole = self.entry.digest([normal.tokens], edges)
        return Excerpt(whole, self.entry.calls(edges), normal, edges, owner.file, owner.line, live)

    def _reference(self, unit: Unit) -> Excerpt:
        """A function or class held as a value. `live` names what a function has captured."""
        reader = Reader(self._definitions)
        if isinstance(unit, Class) and unit not in self.entry.ids:
            # A payload's class that no code names: only its own text can say what it does.
            text = [self._registry.tree.text(unit.file)] if unit.methods else []
            reader.token([self._reach.closures.of(unit).digest, text])
        else:
            reader.use(unit, Place(unit.scope if isinstance(unit, Value) else unit, unit.line))
        captured = self._definitions.body(unit).variables if isinstance(unit, Function) else {}
        return self._excerpt(reader.normal, unit, [each.name for each in captured if each.function is not unit])

    def _of_body(self, name: str) -> Excerpt | None:
        code = self.code.get(name)
        if not isinstance(code, Function | Class):
            return None
        normal = self._definitions.of(code)
        body = self.entry.workflow.by_id[name]
        return Excerpt(body.digest, body.calls, normal, self._reach.edges[code], code.file, code.line, [])

    def _ahead(self, function: Function, site: Position | None) -> Excerpt:
        """With no site, the function has not started."""
        if function not in self.entry.ids:
            raise Unseen(f"{function.qualname} is running, and the analysis did not reach it")
        lowering = self._definitions.lowering
        rest: Continuation | None = Continuation(body := lowering.body(function), set(), set())
        if site:
            place = _node_at(function, site)
            lowered = (each for each in ir.walk(body) if (source := lowering.source(each)) and source.node is place)
            rest = next((continuation(body, each, is_leaving=site[0] == "Exit") for each in lowered), None)
        if rest is None:
            raise Unseen(f"{function.qualname} waits where the analysis saw nothing happen")
        statements, under_way = rest.statements, rest.comprehension_variables
        reader = Reader(self._definitions)
        reader.token(site is not None and site[0] == "Enter")
        reader.decorators(function)
        reader.token(function.is_generator)
        reader.block(statements, Place(function, function.line))
        normal, stored = reader.normal, ir.variables_bound_in(statements)
        live = live_variables(statements, self._mentioned_by) | (
            rest.already_bound & variables_read_in(ir.walk(statements))
        )
        for index, local in enumerate(list(normal.variables)):
            if sharers := self._sharers(local, is_stored=local.name in stored):
                reader.token((index, sharers))
                live.add(local.name)
        used = (each.name for each in normal.variables if each.name in live)
        names = [name for name in used if "#" not in name or name in under_way]
        reader.token([each.name in names for each in normal.variables])
        plain = [name.partition("#")[0] for name in names]
        if normal.sees_all_variables or len(set(plain)) < len(plain) or any(name.startswith("__") for name in plain):
            raise Unseen(f"the variables of {function.qualname} cannot be told apart")
        lines = frozenset(getattr(each, "line", 0) for each in ir.walk(statements))
        return replace(self._excerpt(normal, function, plain), lines=lines)

    def _mentioned_by(self, node: ir.Node) -> set[str]:
        """A nested definition may read all that it mentions."""
        source = self._definitions.lowering.source(node) if isinstance(node, ir.Global) else None
        return {each["id"] for each in walk(source.node) if "id" in each} if source and "body" in source.node else set()

    def _sharers(self, local: Local, *, is_stored: bool) -> list[tuple[str, int]]:
        """A frame shows a variable's value, not its cell. Where it can be bound again, who shares the cell matters."""
        inner = [each for each in local.function.descendants() if isinstance(each, Function)]
        if not is_stored and not any(local.name in each.outer_names for each in inner):
            return []
        forms = map(self._definitions.body, inner)
        return sorted((digest(normal.tokens), normal.variables[local]) for normal in forms if local in normal.variables)

    def _needs(self, excerpt: Excerpt) -> Needs:
        members = [each for data in data_read_by(excerpt.edges) for each in self._reach.closures.of(data).members]
        forms = [excerpt.normal, *map(self._definitions.data, members)]
        functions = [edge.target for edge in excerpt.edges if isinstance(edge.target, Function)]
        table, externals = self._reach.table, {name for normal in forms for name in normal.externals}
        return Needs(
            {name for normal in forms for name in normal.attributes},
            {each.qualname for each in (*members, *functions) if not isinstance(each, Interface)},
            {each.key for each in emitted_by(excerpt.edges) if each.form.kind == "patch"},
            any(table.api_name(name) in table.draws for name in externals),
            {effects.package_of(name) for name in externals if effects.of_function(name).uses_module_state},
            set(self._references(excerpt)),
            excerpt.normal.formats_for_a_log,
        )

    def _references(self, excerpt: Excerpt) -> Iterator[tuple[str | None, ...]]:
        yield "name", excerpt.file, None  # anything else that this file's code spells out
        yield from (("name", excerpt.file, name) for name, _ in excerpt.normal.spelled)
        for edge in excerpt.edges:
            if isinstance(edge.target, Emits):
                yield "command", edge.target.key
            elif isinstance(edge.target, Child):
                yield "child", self._registry.recorded_name(edge.target.workflow)

    def below(self, bodies: Iterable[str]) -> list[Body]:
        """They, and all that they call."""
        return list(self.entry.workflow.below(bodies).values())

    def _reached_from(self, excerpts: list[Excerpt]) -> list[Body]:
        """With what the handlers can reach."""
        starts = [call.body for each in excerpts for call in each.calls]
        starts += [each for name, each in self.entry.workflow.entries.items() if name not in ("root", "constructor")]
        return self.below(starts)

    def commands_in(self, excerpts: list[Excerpt]) -> list[str]:
        """The names of those that the excerpts and the handlers can reach."""
        emitted = [each for excerpt in excerpts for each in emitted_by(excerpt.edges)]
        steps = [step for body in self._reached_from(excerpts) for step in body.steps]
        return [each.key or each.form.kind for each in emitted] + [each.key or each.kind for each in steps]

    def can_reach(self, excerpts: list[Excerpt], file: str, line: int) -> bool:
        bodies = self._reached_from(excerpts)
        return any(each.file == file and line in each.lines for each in excerpts) or any(
            each.file == file and each.line <= line <= each.last_line for each in bodies
        )

    @cached_property
    def _set(self) -> list[tuple[ir.Expr, Function]]:
        """What the workflow's functions store into, and the calls that they make for an effect."""
        lowering, found = self._definitions.lowering, list[tuple[ir.Expr, Function]]()
        at_import = {each for each, uses in self._reach.callers.items() if all(use.at_import for use in uses)}
        for function in (each for each in self._reach.edges if isinstance(each, Function) and each not in at_import):
            nodes = ir.walk(lowering.body(function))
            stored = [each for node in nodes for each in ir.targets(node) if not isinstance(each, ir.Local)]
            called: list[ir.Expr] = [
                each.value for each in nodes if isinstance(each, ir.Eval) and isinstance(each.value, ir.Call)
            ]
            called += [each.manager for each in nodes if isinstance(each, ir.With)]
            found += ((each, function) for each in (*stored, *called))
        return found

    def libraries_set(self) -> dict[str, Function]:
        """Those whose state a function of the workflow may set, each with such a function."""
        return {name: function for each, function in self._set if (name := self._library_behind(each))}

    def librarys_objects_set(self) -> set[str]:
        """The module values that it may alter, and whose state a library keeps. No replay shows if they have moved."""

        def is_a_librarys(value: Value, is_stored_into: bool) -> bool:
            made = self._types.type_of(value.expression, value.scope) if value.expression else None
            of = made.of if made else None
            names = self._registry.names.outside_bases(of) if isinstance(of, Class) else [of.name if of else "unknown"]
            harmless = {*PASSIVE_BASES, "collections", *(() if is_stored_into else (*WRITE_ONLY, *SERVICE_CLIENTS))}
            return not harmless.issuperset(map(effects.package_of, names))

        roots = ((self._value_behind(each), not isinstance(each, ir.Call)) for each, _ in self._set)
        return {value.qualname for value, is_stored_into in roots if value and is_a_librarys(value, is_stored_into)}

    def _value_behind(self, node: ir.Expr) -> Value | None:
        if (source := self._definitions.lowering.source(node)) and isinstance(source.meaning, Value):
            return source.meaning
        match node:
            case ir.Attribute(inner) | ir.Item(inner) | ir.Call(_, inner):
                return self._value_behind(inner)
        return None

    def _library_behind(self, node: ir.Expr) -> str | None:
        """The package whose state the expression may be a part of."""
        source = self._definitions.lowering.source(node)
        match node:
            case ir.Attribute(ir.Call(_, ir.Library(name))) if name in effects.FUNCTIONS:  # of an object that is new
                return None
            case ir.Attribute(inner) | ir.Item(inner) | ir.Call(_, inner):
                return self._library_behind(inner)
            case ir.Library() | ir.Local() if source and (of := self._types.type_of(source.node, source.scope)):
                name = of.of.name if isinstance(of.of, External) else "builtins.object"
                makes_an_object = name.rpartition(".")[2][:1].isupper() or name in effects.FUNCTIONS
                is_an_object = isinstance(node, ir.Local) and makes_an_object
                is_stateful = effects.of_function(name).writes is Writes.ALL and not is_an_object
                package = effects.package_of(name)
                return package if is_stateful and package not in WITHOUT_SETTINGS - WITH_CONTEXT else None
        return None

    def stateful(self) -> list[Unit]:
        """The module-level definitions whose state workflow code could change as it runs."""
        rebinding = self._definitions.rebinding
        # An attribute can be set through any alias of its owner, so here the name is enough.
        nodes = [node for each in self._reach.edges if isinstance(each, Function) for node in each.nodes]
        stored = {node["attr"] for node in nodes if node.get("store") and "attr" in node}
        sets_any = any(node["kind"] == "Call" and last_name(node["func"]) == "setattr" for node in nodes)
        owners = {last_name(node["value"]) for node in nodes if "attr" in node and (sets_any or node["attr"] in stored)}

        def has_state(unit: Unit) -> bool:
            if unit.name in (owners if isinstance(unit, Function) else stored):
                return True
            if sets_any and isinstance(unit, Value) and isinstance(unit.scope, Class):
                return True
            if isinstance(unit, Function) and implementations_of(self._registry, unit) is not None:
                return False
            if isinstance(unit, Function):
                defaults = [each["default"] for each in unit.parameters if "default" in each]
                applied = (
                    each for each in decorators(unit.node) if not registration_by(self._registry, each, unit.parent)
                )
                wrappers = (self._types.target(callee(each), unit.parent) for each in applied)
                return (
                    any(each["kind"] != "Const" for each in defaults)
                    or any(isinstance(each, Unit) or each in CACHES for each in wrappers)
                    or rebinding.is_written(unit)
                )
            return isinstance(unit, Class) or rebinding.is_mutable(unit) or rebinding.is_written(unit)

        return [
            each
            for each in (*self._reach.data, *self._reach.edges)
            if isinstance(each, Unit) and "<" not in each.qualname and not self._registry.role(each) and has_state(each)
        ]

    def first_difference(self, old: Excerpt, before: "Excerpts", new: Excerpt) -> tuple[int, str | None]:
        """The line of `new` where it departs from `old`, and the name of the value or type, if that is what differs."""
        pairs = zip(old.normal.tokens, new.normal.tokens, strict=False)
        index = next((index for index, (first, second) in enumerate(pairs) if first != second), None)
        if index is not None and new.normal.lines:
            marks = new.normal.lines
            # An added statement begins where the old code had one too, or ended its block.
            return marks[max(bisect_right(marks, (index, 2**31)) - 1, 0)][1], None
        known = {before._reach.closures.of(data).digest for data in data_read_by(old.edges)}
        for edge in new.edges:
            if isinstance(edge.target, Reads) and self._reach.closures.of(edge.target.data).digest not in known:
                data = edge.target.data
                return edge.use.line, (data.of if isinstance(data, Interface) else data).qualname
        return (new.normal.lines[0][1] if new.normal.lines else new.line), None


def _node_at(function: Function, site: Position) -> Node:
    kind, line, place = site
    if kind in ("Enter", "Exit"):
        blocks = (each for each in function.nodes if each["kind"] == "With" and each["line"] == line)
        found = [each["items"][place]["item"] for each in blocks]
    else:
        found = [each for each in function.nodes if each["kind"] == kind and each.get("end") == [line, place]]
    if len(found) != 1:
        raise Unseen(f"the position in {function.qualname} cannot be found in the source")
    return found[0]
