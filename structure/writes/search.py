"""The places that may change or call a definition. Only files whose words allow it are parsed."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from structure.names.registry import Registry
from structure.names.scopes import Class, Function, Meaning, Package, Scope, Unit, Value
from structure.source.name_uses import Use
from structure.syntax.node_types import Node
from structure.syntax.nodes import ANY_MEMBER, last_name, walk
from structure.writes.targets import MAY_CHANGE, changed_by, changed_in_class

PARTS = {"Expr", "Assign", "AugAssign", "AnnAssign", "Del", "Return", "Raise", "Assert", "Decorator", "For", "With"}
HEADERS = {"Branch", "While", "Match", "MatchCase", "ExceptHandler", "FunctionDef", "ClassDef"}


class WriteSite(NamedTuple):
    reference: Node
    part: Node  # the statement or decorator that holds it, or the expression itself in a test
    statement: Node
    scope: Scope


def run_at_import(statement: Node) -> list[Node]:
    nodes = walk(statement, into_scopes=False)
    for node in nodes:
        if node["kind"] == "ClassDef":
            nodes += walk(node["body"], into_scopes=False)
    return nodes


def owner_of(unit: Unit) -> Scope:
    return unit.scope if isinstance(unit, Value) else unit.parent


def nodes_in(module: Scope) -> Iterator[WriteSite]:
    """The nodes of a file that may change or call something, each as its own reference."""
    places = [(module, statement, run_at_import(statement)) for statement in module.statements]
    places += [(each, each.node, each.nodes) for each in module.descendants() if isinstance(each, Function)]
    for scope, statement, nodes in places:
        yield from _nodes_of(nodes, statement, scope)


def _nodes_of(nodes: list[Node], statement: Node, scope: Scope) -> Iterator[WriteSite]:
    part = None
    for node in nodes:
        part = node if node["kind"] in PARTS else None if node["kind"] in HEADERS else part
        if node["kind"] in MAY_CHANGE or "store" in node:
            # A name that is being bound has no line of its own.
            yield WriteSite(node, part or (node if "line" in node else node | {"line": scope.line}), statement, scope)


def _index(module: Scope) -> dict[str, list[WriteSite]]:
    """What the file may change (`name`) or call (`name()`)."""
    index = defaultdict(list)
    for site in nodes_in(module):
        node = site.reference
        for reference in changed_by(node, site.scope):
            index[last_name(reference)].append(site._replace(reference=reference))
        if node["kind"] in ("Call", "Decorator"):
            reference = node.get("func") or node["decorator"]
            index[last_name(reference) + "()"].append(site._replace(reference=reference))
    return index


def _changing_in_methods(of: Class) -> list[WriteSite]:
    sites = (site for method in of.methods for site in _nodes_of(method.nodes, method.node, method))
    return [site for site in sites if changed_in_class(site.reference, site.scope, through_instances=True)]


class WriteSearch:
    def __init__(self, registry: Registry) -> None:
        self._registry, self._tree = registry, registry.tree
        self._names, self._types = self._registry.names, self._registry.types
        self._index = cache(_index)
        self._in_methods = cache(_changing_in_methods)
        self.setting_any_member = cache(self._setting_any_member)

    def changing(self, unit: Unit, *uses: Use) -> Iterator[WriteSite]:
        for name in self._spellings(unit):
            for site in self._in(self._may_change(name, unit, uses), name):
                if self._may_be(self._names.meaning(site.reference, site.scope), unit):
                    yield site
        if isinstance(unit, Class):
            yield from (site for site in self._in_methods(unit) if changed_in_class(site.reference, site.scope))
        elif isinstance(unit, Value) and isinstance(unit.scope, Class):
            for site in self._in_methods(unit.scope):
                if unit.name in changed_in_class(site.reference, site.scope, through_instances=True):
                    yield site

    def _may_be(self, found: Meaning, unit: Unit) -> bool:
        """A name that is imported and also assigned may still hold what was imported."""
        return found is unit or (
            isinstance(found, Value)
            and any(
                self._names.imported(each.node, found.scope) is unit for each in found.bindings if "member" in each.node
            )
        )

    def calling(self, unit: Function | Class) -> Iterator[WriteSite]:
        for name in self._spellings(unit):
            for site in self._in(self._may_call(name, unit), f"{name}()"):
                if self._types.target(site.reference, site.scope) is unit:
                    yield site

    def _setting_any_member(self, owner: Scope) -> list[WriteSite]:
        """As `setattr(owner, name, value)` and `globals().update(...)` do."""
        names = self._names.index.names_for(owner.name)
        paths = sorted({path for name in names for path in self._names.index.mentioning(name, "opened")})
        own = [owner.file] if not owner.parent and self._tree.holds(owner.file, "globals()") else []
        return [
            *(site for site in self._in(paths, ANY_MEMBER) if self._is_member_of(site, owner)),
            *self._in(own, "globals"),
        ]

    def _is_member_of(self, site: WriteSite, owner: Scope) -> bool:
        found = self._names.meaning(site.reference.get("value", site.reference), site.scope)
        return owner in self._names.modules_of(found) if isinstance(found, Package) else found is owner

    def _in(self, paths: list[str], key: str) -> Iterator[WriteSite]:
        for module in self._names.modules_at(paths):
            yield from self._index(module).get(key, [])

    def _spellings(self, unit: Unit) -> list[str]:
        """No alias is followed to a class's member, since names such as `get` are everywhere."""
        return [unit.name] if isinstance(owner_of(unit), Class) else self._names.index.names_for(unit.name)

    def _may_change(self, name: str, unit: Unit, uses: tuple[Use, ...]) -> list[str]:
        index, owner = self._names.index, owner_of(unit)
        if not isinstance(owner, Class):
            return index.mentioning(name, *uses)
        users = {unit.file, *(path for each in self._class_names(owner) for path in index.mentioning(each, *uses))}
        return [path for path in index.naming(name) if path in users]

    def _may_call(self, name: str, unit: Function | Class) -> list[str]:
        index = self._names.index
        if not isinstance(unit.parent, Class):
            return index.mentioning(name, "called")
        users = {unit.file, *(path for each in self._class_names(unit.parent) for path in index.naming(each))}
        needs_an_instance = isinstance(unit, Function) and not unit.decorator_names & {"classmethod", "staticmethod"}
        return [
            path
            for path in index.naming(name)
            if (path in users and name in index.used(path, "invoked"))
            or (needs_an_instance and name in index.used(path, "called"))
        ]

    def _class_names(self, of: Class) -> set[str]:
        return {alias for each in (of, *self._names.subclasses(of)) for alias in self._names.index.names_for(each.name)}
