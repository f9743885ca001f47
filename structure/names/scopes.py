"""Modules, classes and functions as scopes: which names each binds, and where."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from structure.engines import IMPORT_WRAPPERS
from structure.syntax.node_types import Node
from structure.syntax.nodes import BINDS, FUNCTIONS, SCOPES, callee, decorators, last_line, last_name, walk


@dataclass(eq=False)
class Binding:
    """One place that gives a name a value."""

    node: Node  # the Import, Param, def, class, assignment, loop clause or other node that binds
    statement: Node  # the outermost statement of the scope that decides whether and how it happens

    def plain_value(self, name: str) -> Node | None:
        """The `value` of `name = value`."""
        targets = self.node.get("targets") or [self.node.get("target", {})]
        is_assignment = self.node["kind"] in ("Assign", "AnnAssign", "NamedExpr")
        is_plain = is_assignment and any(each.get("id") == name for each in targets)
        return self.node.get("value") if is_plain else None

    def source(self, name: str) -> Node | None:
        """What it is assigned, or what its loop goes through."""
        return self.plain_value(name) or self.node.get("iter")


def _for_typing(statement: Node) -> list[Node]:
    is_guard = statement["kind"] == "If" and last_name(statement["branches"][0]["test"]) == "TYPE_CHECKING"
    return statement["branches"][0]["body"] if is_guard else []


def _unconditional(block: list[Node]) -> Iterator[Node]:
    """The statements of a block, with wrappers that only serve imports taken off."""
    for statement in block:
        if for_typing := _for_typing(statement):
            yield from _unconditional(for_typing + statement["orelse"])
        elif statement["kind"] == "With" and all(
            last_name(callee(item["item"])).startswith(IMPORT_WRAPPERS) for item in statement["items"]
        ):
            yield from _unconditional(statement["body"])
        else:
            yield statement


def _falling_through(block: list[Node]) -> Iterator[Node]:
    """Its statements, with those of each `try` that nothing gets past unless its body ends."""
    for statement in _unconditional(block):
        ends = (each["body"][-1]["kind"] for each in statement.get("handlers", []) if each["body"])
        if statement["kind"] == "Try" and sum(each in ("Raise", "Return") for each in ends) == len(
            statement["handlers"]
        ):
            yield from (*statement["handlers"], *statement.get("finalbody", []))  # which may run before any of it
            yield from _falling_through(statement["body"] + statement.get("orelse", []))
        else:
            yield statement


def _blocks_of(statement: Node) -> Iterator[list[Node]]:
    arms = (*statement.get("branches", []), *statement.get("handlers", []), *statement.get("cases", []))
    for each in (statement, *arms) if statement["kind"] not in SCOPES else ():
        yield from filter(None, (each.get("body"), each.get("orelse"), each.get("finalbody")))


def _names_bound(target: Node | list[Node]) -> Iterator[str]:
    for each in target if isinstance(target, list) else [target]:
        if each["kind"] == "Store":
            yield each["id"]
        elif "store" not in each:
            yield from _names_bound(each.get("elements") or each.get("value") or [])


class Scope:
    def __init__(self, node: Node, parent: Scope | None, file: str, qualname: str) -> None:
        self.node, self.parent, self.file, self.qualname = node, parent, file, qualname
        self.line: int = node.get("line", 1)
        self.name = qualname.rpartition(".")[2]

    @cached_property
    def last_line(self) -> int:
        return last_line(self.node)

    @cached_property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self

    @cached_property
    def statements(self) -> list[Node]:
        return self.node["body"] if isinstance(self, Function) else list(_unconditional(self.node["body"]))

    @cached_property
    def outermost(self) -> set[int]:
        """The ids of its statements."""
        return set(map(id, self.statements))

    @cached_property
    def nodes(self) -> list[Node]:
        return walk(self.statements, into_scopes=False)

    @cached_property
    def calls(self) -> list[Node]:
        return [each for each in self.nodes if each["kind"] == "Call"]

    @cached_property
    def annotations(self) -> list[Node]:
        """Of a class's fields, or of a function's parameters and result."""
        parts = self.parameters if isinstance(self, Function) else self.statements
        return [
            *(each["annotation"] for each in parts if "annotation" in each),
            *filter(None, [self.node.get("returns")]),
        ]

    @cached_property
    def type_parameters(self) -> set[str]:
        own = {each["id"] for each in walk(self.node.get("type_parameters", [])) if "id" in each}
        return own | self.parent.type_parameters if self.parent else own

    @cached_property
    def outer_names(self) -> dict[str, str]:
        """Names declared `Global` or `Nonlocal`."""
        return {
            name["id"]: node["kind"]
            for node in self.nodes
            if node["kind"] in ("Global", "Nonlocal")
            for name in node["names"]
        }

    @cached_property
    def declared_global(self) -> set[str]:
        return {name for each in self.descendants() for name, kind in each.outer_names.items() if kind == "Global"}

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        found = defaultdict(list)
        for parameter in self.node.get("params", []):
            found[parameter["parameter"]].append(Binding(parameter, parameter))
        outermost, statement = set(map(id, self.statements)), self.node
        for node in self.nodes:
            statement = node if id(node) in outermost else statement
            if node["kind"] == "Import":
                found[node["binds"]].append(Binding(node, statement))
            elif node["kind"] in BINDS and BINDS[node["kind"]] in node:
                for name in _names_bound(node[BINDS[node["kind"]]]):
                    found[name].append(Binding(node, statement))
        return {name: each for name, each in found.items() if name not in self.outer_names or not self.parent}

    @cached_property
    def imported_names(self) -> set[str]:
        return {each["binds"] for each in self.nodes if each["kind"] == "Import"}

    @cached_property
    def only_for_typing(self) -> set[str]:
        """Names that only a type checker sees bound."""
        guarded = [one for each in walk(self.node["body"], into_scopes=False) for one in _for_typing(each)]
        unrun = set(map(id, walk(guarded, into_scopes=False)))
        return {name for name, each in self.bindings.items() if all(id(one.node) in unrun for one in each)}

    @cached_property
    def inner(self) -> dict[int, Function | Class]:
        """The scopes defined directly in this one, by the id of their node."""
        prefix = "" if not self.parent else self.qualname + (".<locals>." if isinstance(self, Function) else ".")
        return {
            id(node): (Function if node["kind"] in FUNCTIONS else Class)(
                node, self, self.file, prefix + (node["name"]["id"] if "name" in node else "<lambda>")
            )
            for node in self.nodes
            if node["kind"] in SCOPES
        }

    def descendants(self) -> Iterator[Function | Class]:
        for scope in self.inner.values():
            yield scope
            yield from scope.descendants()

    def mangled(self, name: str) -> str:
        """As Python spells a private name that is used here."""
        if not name.startswith("__") or name.endswith("__") or not self.parent:
            return name
        return f"_{self.name.lstrip('_')}{name}" if isinstance(self, Class) else self.parent.mangled(name)

    def owner_of(self, name: str) -> Scope:
        """The scope whose variable `name` means here. The module stands for builtins too."""
        scope = self
        while scope.parent and scope.outer_names.get(name) != "Global":
            if name in scope.bindings and (scope is self or isinstance(scope, Function)):
                return scope
            scope = scope.parent
        return self.module


class Class(Scope):
    parent: Scope

    @cached_property
    def methods(self) -> list[Function]:
        return [each for each in self.inner.values() if isinstance(each, Function) and each.node["kind"] != "Lambda"]

    @cached_property
    def assigned_attributes(self) -> dict[str, list[tuple[Function, Node]]]:
        """Each `self.name = ...` in its methods."""
        found = defaultdict(list)
        for method in self.methods:
            for node in method.nodes:
                for target in node.get("targets", [node["target"]] if node["kind"] == "AnnAssign" else []):
                    if target["kind"] == "Attribute" and target["value"].get("id", "") == method.receiver:
                        found[target["attr"]].append((method, node))
        return found


class Function(Scope):
    parent: Scope

    @cached_property
    def parameters(self) -> list[Node]:
        return list(self.node.get("params", []))

    @cached_property
    def decorator_names(self) -> set[str]:
        return {last_name(callee(each)) for each in decorators(self.node)}

    @cached_property
    def receiver(self) -> str | None:
        """The name of a method's `self` or `cls`."""
        is_method = isinstance(self.parent, Class) and "staticmethod" not in self.decorator_names
        return self.parameters[0]["parameter"] if is_method and self.parameters else None

    @cached_property
    def is_generator(self) -> bool:
        return any(node["kind"] == "Yield" for node in self.nodes)

    def is_imported_before_each_use(self, name: str) -> bool:
        """An import makes the name a variable of the whole function, which a use may find unbound."""
        covered, pending = set[int](), [self.statements]
        for block in (list(_falling_through(each)) for each in pending):
            at = next((at for at, each in enumerate(block) if each.get("binds") == name), len(block))
            if len(pending) == 1 and at < len(block) and all(each.get("id") != name for each in walk(block[:at])):
                return True
            covered.update(map(id, walk(block[at:])))
            pending += (each for statement in block[:at] for each in _blocks_of(statement))
        return all(id(each) in covered for each in walk(self.statements) if each.get("id") == name)

    @cached_property
    def first_line(self) -> int:
        """As a code object gives it: the line of the first decorator."""
        return self.node.get("decorators", [self.node])[0]["line"]


@dataclass(eq=False)
class Value:
    """A module variable or class attribute."""

    scope: Scope
    name: str
    bindings: list[Binding] = field(repr=False)

    @property
    def file(self) -> str:
        return self.scope.file

    @property
    def qualname(self) -> str:
        return f"{self.scope.qualname}.{self.name}" if self.scope.parent else self.name

    @property
    def line(self) -> int:
        return self.bindings[0].statement["line"]

    @cached_property
    def last_line(self) -> int:
        return last_line(self.bindings[-1].statement)

    @cached_property
    def expression(self) -> Node | None:
        """What it is set to, if it is set once and unconditionally."""
        only, *others = self.bindings
        return None if others or only.node is not only.statement else only.plain_value(self.name)


@dataclass(frozen=True)
class Local:
    function: Function
    name: str

    @property
    def scope(self) -> Function:
        return self.function

    @property
    def bindings(self) -> list[Binding]:
        return self.function.bindings[self.name]


@dataclass(frozen=True)
class Package:
    """A first-party module or package, by the places that hold its parts."""

    places: tuple[str, ...]
    name: str


@dataclass(frozen=True)
class External:
    """Anything from outside the tree, by dotted name."""

    name: str


Unit = Function | Class | Value
Meaning = Unit | Local | Package | External | None


def loop_over(variable: Local | Value) -> Node | None:
    """What the loop goes through, if the variable is bound only as a loop's whole target."""
    only, *others = (each.node for each in variable.bindings)
    return only["iter"] if not others and "iter" in only and only["target"]["kind"] == "Store" else None
