"""The statements that change a module's value, class or function at import, in whichever file."""

from collections.abc import Iterable, Iterator
from functools import cache

from structure.engines import from_every_table
from structure.names.logging_calls import is_logger
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Scope, Unit, Value
from structure.source.name_uses import Use
from structure.syntax.node_types import Node
from structure.syntax.nodes import callee, children, is_main_guard, last_name, without
from structure.writes.search import WriteSearch, WriteSite, owner_of, run_at_import
from structure.writes.targets import has_class_state

IMMUTABLE_MAKERS = (
    "datetime.",
    "decimal.Decimal",
    "re.compile",
    "pathlib.",
    "uuid.UUID",
    "builtins.frozenset",
    "builtins.int",
    "builtins.float",
    "builtins.str",
    "builtins.bool",
    "os.getenv",
    "os.environ.get",
    "typing.",
    *from_every_table(lambda table: table.immutable_makers),
)
USED_EVERYWHERE = ("contextvars.", *from_every_table(lambda table: table.unchanged_by_use))


def _in_order(statements: list[tuple[Node, Scope]]) -> list[tuple[Node, Scope]]:
    unique = {id(statement): (statement, scope) for statement, scope in statements}
    return sorted(unique.values(), key=lambda each: (each[1].file, each[0]["line"]))


class Writes:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._names, self._types = self._registry.names, self._registry.types
        self._search = WriteSearch(registry)
        self._through_globals = cache(self._statements_using_globals)
        self.callers = cache(lambda function: list(self._sites_calling(function)))

    def is_mutable(self, value: Value, depth: int = 0) -> bool:
        """Whether the object itself can change, as opposed to the name being bound again."""

        def can_change(node: Node) -> bool:
            if node["kind"] in ("Const", "FormattedString", "Comparison", "Lambda"):
                return False
            if node["kind"] in ("Tuple", "BinaryOperation", "UnaryOperation", "BooleanOperation", "IfExp"):
                parts = node.get("elements") or list(children(without(node, "operator", "test")))
                return any(can_change(part) for part in parts)
            found = self._types.target(callee(node), value.scope)
            if node["kind"] == "Call":
                return not (isinstance(found, External) and found.name.startswith(IMMUTABLE_MAKERS))
            return depth > 20 or self.is_mutable(found, depth + 1) if isinstance(found, Value) else found is None

        expressions = [each.plain_value(value.name) for each in value.bindings]
        return any(
            each is None or (can_change(each) and not is_logger(self._types, each, value.scope)) for each in expressions
        )

    def writers(self, unit: Unit) -> list[Function]:
        """The functions that change it."""
        return [site.scope for site in self._changing(unit, "written") if isinstance(site.scope, Function)]

    def at_import(self, unit: Unit) -> list[tuple[Node, Scope]]:
        """Statements that change it, or that call a function which does."""
        found = [*self._through_globals(owner_of(unit)), *self.leading_to(self._changing(unit, "at_import", "written"))]
        own = {id(each.statement) for each in unit.bindings} if isinstance(unit, Value) else {id(unit.node)}
        others = [each for each in _in_order(found) if id(each[0]) not in own]
        return sorted(others, key=lambda each: each[1].file != unit.file)

    def leading_to(self, sites: Iterable[WriteSite]) -> list[tuple[Node, Scope]]:
        """The statements by which a starting process may come to run these."""
        found = []
        seen: set[Scope] = set()
        chains = [[site] for site in sites]
        for chain in chains:
            last, on_the_way = chain[-1], [(site.part, site.scope) for site in chain]
            if not isinstance(last.scope, Function):
                # A script's `main` does much else, so there only the statements on the way count.
                found += on_the_way if is_main_guard(last.statement) else [(last.statement, last.scope)]
            elif not self._registry.registration(last.scope) and (len(chain) == 1 or last.scope not in seen):
                seen.add(last.scope)
                chains += [[*chain, site] for site in self.callers(last.scope)]
                # No code calls it, so a framework or an entry point may.
                if not self.callers(last.scope) and not last.scope.parent.parent:
                    found += on_the_way
        return _in_order(found)

    def _statements_using_globals(self, scope: Scope) -> list[tuple[Node, Scope]]:
        """`globals()` at the top of a module can bind any of its names."""
        if scope.parent or not self._registry.tree.holds(scope.file, "globals()"):
            return []
        return [
            (each, scope)
            for each in scope.statements
            if any(node.get("id") == "globals" for node in run_at_import(each))
        ]

    def _sites_calling(self, function: Function) -> Iterator[WriteSite]:
        outermost = function
        while isinstance(outermost.parent, Function):
            outermost = outermost.parent
        owner = outermost.parent
        entry = owner if isinstance(owner, Class) and outermost.name.startswith("__") else outermost
        if isinstance(entry, Class) and outermost.name == "__init_subclass__":
            yield from (
                WriteSite(each.node, each.node, each.node, each.module)
                for each in self._names.subclasses(entry)
                if each.parent is each.module
            )
        # An inner function runs at import as a decorator, if at all.
        always_runs = outermost is function or any(
            node["func"].get("id") == function.name for node in function.parent.nodes if node["kind"] == "Call"
        )
        yield from (site for site in self._search.calling(entry) if always_runs or site.part["kind"] == "Decorator")

    def call_sites(self, unit: Function | Class) -> Iterator[tuple[Node, Scope]]:
        for path in self._names.index.mentioning(unit.name, "invoked"):
            module = self._names.module(path)
            for scope in (module, *module.descendants()):
                yield from (
                    (node, scope)
                    for node in scope.nodes
                    if node["kind"] == "Call"
                    and last_name(node["func"]) == unit.name
                    and self._types.target(node["func"], scope) is unit
                )

    def is_unchanged_by_use(self, value: Value) -> bool:
        """Queues, loggers and context variables are used everywhere, which changes nothing that a workflow reads."""
        if value.expression is None:
            return False
        made = self._types.type_of(value.expression, value.scope)
        return is_logger(self._types, value.expression, value.scope) or bool(
            made and isinstance(made.of, External) and made.of.name.startswith(USED_EVERYWHERE)
        )

    def _changing(self, unit: Unit, *uses: Use) -> list[WriteSite]:
        """Being passed to a call, or having some method called, changes only what has state."""
        if isinstance(unit, Value) and self.is_unchanged_by_use(unit):
            return []
        has_state = (
            self.is_mutable(unit) if isinstance(unit, Value) else isinstance(unit, Class) and has_class_state(unit)
        )
        sites = self._search.changing(unit, *uses) if has_state else self._search.changing(unit, "written")
        return [
            *(site for site in sites if has_state or "passed" not in site.reference),
            *self._search.setting_any_member(owner_of(unit)),
        ]


class Unsearched(Writes):
    """Finds none. It serves a graph whose boundary stands for every file, and the search is most of the work."""

    def _changing(self, unit: Unit, *uses: Use) -> list[WriteSite]:
        return []
