"""The statements that change a module's value, class or function at import, in whichever file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from structure.log_lines import is_logger
from structure.nodes import Node, callee, holders, is_main_guard, last_name, walk
from structure.outline import MUTATORS
from structure.registrations import Registry
from structure.scopes import Class, External, Function, Scope, Unit, Value

READERS = {"copy", "count", "format", "get", "index", "items", "join", "keys", "values", "model_rebuild"}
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
    "temporalio.common.SearchAttributeKey",
)
USED_EVERYWHERE = ("dbos.", "contextvars.")
PARTS = ("Expr", "Assign", "AugAssign", "AnnAssign", "Del", "Return", "Decorator")
_MAY_CHANGE = {"Store", "Decorator", "Expr", "For", "Call"}  # the kinds that `_changed_by` looks into
_LAST_CHAIN = re.compile(r"(\w+)[\w.]*$")
_SETATTR = re.compile(r"setattr\(\s*(\w+)")
_MUTATOR = re.compile(MUTATORS)


class _Site(NamedTuple):
    reference: Node
    part: Node  # the simple statement or decorator that holds it
    statement: Node
    scope: Scope


def _run_at_import(statement: Node) -> list[Node]:
    nodes = list(walk(statement, into_scopes=False))
    for node in nodes:
        if node["kind"] == "ClassDef":
            nodes += walk(node["body"], into_scopes=False)
    return nodes


def _sets_on_a_global(text: str, imported: set[str]) -> bool:
    return any(name in imported or f"\n{name} = " in text for name in _SETATTR.findall(text))


class Writes:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._indexes: dict[Scope, dict[str, list[_Site]]] = {}
        self._through_globals = cache(self._statements_using_globals)

    def is_mutable(self, value: Value, depth: int = 0) -> bool:
        """Whether the object itself can change, as opposed to the name being bound again."""

        def can_change(node: Node) -> bool:
            if node["kind"] in ("Const", "FormattedString", "Comparison", "Lambda"):
                return False
            if node["kind"] in ("Tuple", "BinaryOperation", "UnaryOperation", "BooleanOperation", "IfExp"):
                parts = node.get("elements") or [node.get(f) for f in ("left", "right", "expression", "body", "orelse")]
                return any(can_change(part) for part in parts if part)
            found = self._registry.target(callee(node), value.scope)
            if node["kind"] == "Call":
                return not (isinstance(found, External) and found.name.startswith(IMMUTABLE_MAKERS))
            return depth > 20 or self.is_mutable(found, depth + 1) if isinstance(found, Value) else found is None

        expressions = [each.plain_value(value.name) for each in value.bindings]
        return any(
            each is None or (can_change(each) and not is_logger(self._registry, each, value.scope))
            for each in expressions
        )

    def writers(self, unit: Unit) -> list[Function]:
        """The functions that change it."""
        return [site.scope for site in self._changing(unit, "written") if isinstance(site.scope, Function)]

    def at_import(self, unit: Unit) -> list[tuple[Node, Scope]]:
        """Statements that change it, or that call a function which does."""
        found = list(self._through_globals(unit.scope if isinstance(unit, Value) else unit.parent))
        seen: set[Scope] = set()
        chains = [[site] for site in self._changing(unit, "at_import", "written")]
        for chain in chains:
            last = chain[-1]
            if not isinstance(last.scope, Function):
                # A script's `main` does much else, so there only the statements on the way count.
                found += (
                    [(site.part, site.scope) for site in chain]
                    if is_main_guard(last.statement)
                    else [(last.statement, last.scope)]
                )
            elif not self._registry.registration(last.scope) and (len(chain) == 1 or last.scope not in seen):
                seen.add(last.scope)
                callers = list(self._callers(last.scope))
                chains += [[*chain, site] for site in callers]
                if not callers and self._may_be_a_hook(last.scope):
                    found += [(site.part, site.scope) for site in chain]
        own = {id(each.statement) for each in unit.bindings} if isinstance(unit, Value) else {id(unit.node)}
        unique = {id(statement): (statement, scope) for statement, scope in found if id(statement) not in own}
        return sorted(unique.values(), key=lambda each: (each[1].file != unit.file, each[1].file, each[0]["line"]))

    def _may_be_a_hook(self, function: Function) -> bool:
        """No code calls it, so a framework or an entry point may, as the process starts."""
        if function.parent.parent:
            return False
        call = f"{function.name}("
        texts = map(self._registry.tree.text, self._registry.tree.containing(call))
        return all(text.count(call) == text.count(f"def {call}") for text in texts)

    def _statements_using_globals(self, scope: Scope) -> list[tuple[Node, Scope]]:
        """`globals()` at the top of a module can bind any of its names."""
        if scope.parent or not self._registry.tree.holds(scope.file, "globals()"):
            return []
        return [
            (each, scope)
            for each in scope.statements
            if any(node.get("id") == "globals" for node in _run_at_import(each))
        ]

    def _callers(self, function: Function) -> Iterator[_Site]:
        outermost = function
        while isinstance(outermost.parent, Function):
            outermost = outermost.parent
        owner = outermost.parent
        entry = owner if isinstance(owner, Class) and outermost.name.startswith("__") else outermost
        if isinstance(entry, Class) and outermost.name == "__init_subclass__":
            yield from (
                _Site(each.node, each.node, each.node, each.module)
                for each in self._registry.subclasses(entry)
                if each.parent is each.module
            )
        for site in self._sites(entry, entry.name + "()", "at_import", "called"):
            # An inner function runs at import as a decorator, if at all.
            may_run = (
                outermost is function
                or site.part["kind"] == "Decorator"
                or any(
                    node["func"].get("id") == function.name for node in function.parent.nodes if node["kind"] == "Call"
                )
            )
            if may_run and self._registry.target(site.reference, site.scope) is entry:
                yield site

    def call_sites(self, unit: Function | Class) -> Iterator[tuple[Node, Scope]]:
        for path in self._registry.tree.containing(f"{unit.name}("):
            module = self._registry.module(path)
            for scope in (module, *module.descendants()):
                yield from (
                    (node, scope)
                    for node in scope.nodes
                    if node["kind"] == "Call"
                    and last_name(node["func"]) == unit.name
                    and self._registry.target(node["func"], scope) is unit
                )

    def _is_unchanged_by_use(self, value: Value) -> bool:
        """Queues, loggers and context variables are used everywhere, which changes nothing that a workflow reads."""
        if value.expression is None:
            return False
        made = self._registry.type_of(value.expression, value.scope)
        return is_logger(self._registry, value.expression, value.scope) or bool(
            made and isinstance(made.of, External) and made.of.name.startswith(USED_EVERYWHERE)
        )

    def _changing(self, unit: Unit, *uses: str) -> list[_Site]:
        """Being passed to a call, or having some method called, changes only what has state."""
        if isinstance(unit, Value) and self._is_unchanged_by_use(unit):
            return []
        has_state = self.is_mutable(unit) if isinstance(unit, Value) else self._has_class_state(unit)
        return [
            site
            for site in self._sites(unit, unit.name, *(uses if has_state else ["written"]))
            if (has_state or "passed" not in site.reference)
            and self._registry.meaning(site.reference, site.scope) is unit
        ]

    def _sites(self, unit: Unit, key: str, *uses: str) -> Iterator[_Site]:
        mentioning = self._registry.tree.mentioning(unit.name, *uses)
        paths = [path for path in mentioning if self._can_name(path, unit, is_called="called" in uses)]
        for module in self._registry.modules_at(paths):
            yield from self._index(module).get(key, [])

    def _can_name(self, path: str, unit: Unit, *, is_called: bool) -> bool:
        """Judged from the file's words, so that few files need parsing."""
        tree, owner = self._registry.tree, unit.scope if isinstance(unit, Value) else unit.parent
        imported, text = tree.imported_names(path), tree.text(path)
        if path == unit.file:
            return True
        if not isinstance(owner, Class):
            is_imported = bool(imported & {unit.name, "_star_"})
            return (
                is_imported
                or _sets_on_a_global(text, imported)
                or self._is_read_off_an_import(unit.name, text, imported)
            )
        classes = imported & {each.name for each in (owner, *self._registry.subclasses(owner))}
        if is_called:
            return bool(classes) or self._is_read_off_an_import(f"{unit.name}(", text, imported)
        if classes and _sets_on_a_global(text, imported):
            return True
        family = {each.name for each in (owner, *self._registry.subclasses(owner)) if each.file == path} | classes
        befores = text.split(f".{unit.name}")[:-1]
        names = tuple(each.name for each in (owner, *self._registry.subclasses(owner)))
        return any(each.endswith(names) for each in befores) or any(
            f"{name} as " in text or f"= {name}\n" in text for name in family
        )

    @staticmethod
    def _is_read_off_an_import(name: str, text: str, imported: set[str]) -> bool:
        lines = (before.rpartition("\n")[2] for before in text.split(f".{name}")[:-1])
        return any((chain := _LAST_CHAIN.search(each)) and chain[1] in imported for each in lines)

    def _index(self, module: Scope) -> dict[str, list[_Site]]:
        """What the module may change (`name`) or call (`name()`), by the name that it was defined with."""
        if module not in self._indexes:
            index = self._indexes[module] = defaultdict(list)
            parts = [(module, statement, _run_at_import(statement)) for statement in module.statements]
            parts += [(each, each.node, each.nodes) for each in module.descendants() if isinstance(each, Function)]
            renamed = {node["binds"]: node["member"] for _, _, nodes in parts for node in nodes if "member" in node}
            renamed |= {
                name: alias
                for name, (first, *_) in module.bindings.items()
                if (alias := last_name(first.plain_value(name) or {}))
            }
            for scope, statement, nodes in parts:
                part = statement
                for node in nodes:
                    part = node if node["kind"] in PARTS else part
                    if node["kind"] not in _MAY_CHANGE and "store" not in node:
                        continue
                    references = [(each, "") for each in self._changed_by(node, scope)]
                    if node["kind"] in ("Call", "Decorator"):
                        references.append((node.get("func") or node["decorator"], "()"))
                    for reference, suffix in references:
                        for name in {last_name(reference), renamed.get(last_name(reference), "")} - {""}:
                            index[name + suffix].append(
                                _Site(
                                    reference,
                                    part if part["kind"] in PARTS else node | {"line": scope.line},
                                    statement,
                                    scope,
                                )
                            )
        return self._indexes[module]

    def _changed_by(self, node: Node, scope: Scope) -> Iterator[Node]:
        if node.get("store"):
            yield from holders(node)
        elif node["kind"] == "Store" and scope.outer_names.get(node["id"]) == "Global":
            yield node
        elif node["kind"] == "Decorator" and (used := callee(node["decorator"]))["kind"] == "Attribute":
            yield from holders(used["value"])
        elif node["kind"] == "Expr" and node["value"]["kind"] == "Call" and not scope.parent:
            yield from (each["value"] | {"passed": True} for each in node["value"].get("args", []))
        elif node["kind"] == "For" and not scope.parent:
            changed = {each.get("id") for inner in walk(node["body"]) for each in self._changed_by(inner, scope)}
            if changed & {each["id"] for each in walk(node["target"]) if "id" in each}:
                yield from (each | {"passed": True} for each in walk(node["iter"]) if last_name(each))
        elif node["kind"] == "Call":
            method, arguments = last_name(node["func"]), node.get("args", [])
            if not scope.parent:
                given = [each["value"] for each in arguments if each["value"]["kind"] in ("Name", "Attribute")]
                if given and self._changes_a_parameter(node["func"], scope):
                    yield from (each | {"passed": True} for each in given)
            if method == "setattr" and len(arguments) == 3:
                yield from holders(
                    {"kind": "Attribute", "value": arguments[0]["value"], "attr": arguments[1]["value"].get("text", "")}
                )
            elif node["func"]["kind"] == "Attribute" and _MUTATOR.match(method):
                yield from holders(node["func"]["value"])
            elif node["func"]["kind"] == "Attribute" and not scope.parent and method not in READERS:
                yield from (each | {"passed": True} for each in holders(node["func"]["value"]))

    def _changes_a_parameter(self, called: Node, module: Scope) -> bool:
        """Only a callee in the same file is looked at, so that an index parses no other."""
        defined = [module.inner.get(id(each.node)) for each in module.bindings.get(called.get("id", ""), [])]
        constructors = [
            method
            for each in defined
            if isinstance(each, Class)
            for method in each.methods
            if method.name == "__init__"
        ]
        return any(
            changed.get("id") in {each["name"] for each in function.parameters} - {function.receiver}
            for function in (*defined, *constructors)
            if isinstance(function, Function)
            for node in function.nodes
            for changed in self._changed_by(node, function)
        )

    def _has_class_state(self, unit: Unit) -> bool:
        return isinstance(unit, Class) and any(
            "classmethod" in method.decorator_names
            and any(
                True
                for node in method.nodes
                for each in self._changed_by(node, method)
                if each.get("id") == method.receiver
            )
            for method in unit.methods
        )
