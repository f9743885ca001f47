"""Whether a module's or a class's definition can change after it is made, and the code that is registered in it.

What start-up really does to a value is for the started application to show.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from structure import effects
from structure.effects.effect import Shares
from structure.effects.libraries import BOUND_LOGGER, LOGGER
from structure.effects.python import READS_STATE
from structure.engines import ENGINE_PACKAGES
from structure.names.classes import cached_getter, has_fields, implicit_methods, instance_held_by, needs_whole_class
from structure.names.inference import unquoted
from structure.names.registry import Definition, Registry
from structure.names.scopes import Class, External, Function, Meaning, Scope, Unit, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import callee, children, decorators, is_reference, last_name, walk, without

PASSING_ITEMS_ON = [External(f"builtins.{each}") for each in ("enumerate", "range", "reversed", "sorted", "zip")]
# As annotations spell them.
IMMUTABLE = {"str", "int", "float", "bool", "bytes", "Decimal", "date", "timedelta", "Optional", "tuple", "frozenset"}
CONTAINERS = {"list", "dict", "set", "List", "Dict", "Set"}
COMBINING = ("Tuple", "BinaryOperation", "UnaryOperation", "BooleanOperation", "IfExp")


def owner_of(unit: Unit) -> Scope:
    return unit.scope if isinstance(unit, Value) else unit.parent


def _names_spelled_in(function: Function) -> set[str]:
    return {last_name(node) for each in (function, *function.descendants()) for node in each.nodes}


def _top_level_by_name(module: Scope) -> dict[str, list[tuple[Definition | None, list[Node]]]]:
    """Each statement under every name that it mentions at import, with what it defines and the nodes that run then."""
    found = defaultdict(list)
    for statement in (each for each in module.statements if each["kind"] != "Import"):
        defined = module.inner.get(id(statement))
        nodes = walk(decorators(statement) if defined else statement, into_scopes=False)
        for name in set(map(last_name, nodes)):
            found[name].append((defined, nodes))
    return found


class Rebinding:
    def __init__(self, registry: Registry, *, searches: bool) -> None:
        """Without `searches` it finds nothing, for a graph whose boundary stands for every file."""
        self._registry, self._names, self._types, self.searches = registry, registry.names, registry.types, searches
        self.is_rebound, self.call_sites = cache(self._is_rebound), cache(self._call_sites)
        self._spelled_in, self._top_level = cache(_names_spelled_in), cache(_top_level_by_name)

    def names_that_rebind(self, unit: Unit) -> list[str]:
        """Its own, and its owner's, since `setattr` with a computed name may set any member."""
        owner = owner_of(unit)
        uses_globals = not owner.parent and self._registry.tree.holds(owner.file, "globals()")
        return [unit.name, owner.name, *["globals"] * uses_globals]

    def _is_rebound(self, unit: Unit) -> bool:
        if not self.searches or isinstance(owner_of(unit), Function):
            return False
        names = self.names_that_rebind(unit)
        return "globals" in names or any(self._names.index.mentioning(each, "bound") for each in names)

    def is_as_imported(self, found: Meaning, node: Node, scope: Scope) -> bool:
        """`from module import name` keeps the value that the name had then, whatever is bound to it later."""
        if not (self.searches and isinstance(found, Value) and "attr" not in node and not found.scope.parent):
            return False
        return found.scope is not scope.module and bool(self._names.index.mentioning(found.name, "bound"))

    def is_mutable(self, value: Value, depth: int = 0) -> bool:
        """Whether the object itself can change in a way that a workflow can see."""
        sources = (each.plain_value(value.name) for each in value.bindings)
        return any(each is None or self._can_change(each, value.scope, depth) for each in sources)

    def _can_change(self, node: Node, scope: Scope, depth: int = 0) -> bool:
        if node["kind"] in ("Const", "FormattedString", "Comparison", "Lambda"):
            return False
        if node["kind"] in COMBINING:
            parts = node.get("elements") or children(without(node, "operator", "test"))
            return any(self._can_change(each, scope, depth) for each in parts)
        generic = self._types.target(node["value"], scope) if node["kind"] == "Subscript" else None
        if isinstance(generic, External) and effects.package_of(generic.name) == "typing":  # it is a type's alias
            return False
        found = self._types.target(callee(node), scope)
        if node["kind"] != "Call":
            return depth > 20 or self.is_mutable(found, depth + 1) if isinstance(found, Value) else found is None
        name = found.name if isinstance(found, External) else ""
        effect = effects.of_function(name)
        if effect == READS_STATE:
            return any(self._can_change(each["value"], scope, depth) for each in node.get("args", [])[1:])
        return not (
            effect.shares is Shares.NOTHING or effect.gives in (LOGGER, BOUND_LOGGER) or name == "builtins.frozenset"
        )

    def is_write_only(self, value: Value) -> bool:
        """An engine's queue or a context variable is used everywhere, which changes nothing that a workflow reads."""
        made = self._types.type_of(value.expression, value.scope) if value.expression else None
        package = effects.package_of(made.of.name) if made and isinstance(made.of, External) else ""
        return package in ("contextvars", *ENGINE_PACKAGES)

    def is_written(self, unit: Unit) -> bool:
        """Whether any code stores into it, or calls a method of it that may."""
        return self.is_rebound(unit) or (self.searches and bool(self._names.index.mentioning(unit.name, "written")))

    def is_written_through(self, getter: Function, fields: Iterable[str]) -> bool:
        """Whether a file that names the getter may store into what that keeps, by whatever variable."""
        setting = {path for each in fields for path in self._names.index.mentioning(each, "bound")}
        return self.is_written(getter) or not setting.isdisjoint(self._files_naming(getter))

    def is_ever_cleared(self, getter: Function) -> bool:
        clearing = self._names.index.naming("cache_clear")
        return self.is_rebound(getter) or not self._files_naming(getter).isdisjoint(clearing)

    def _files_naming(self, getter: Function) -> set[str]:
        index = self._names.index
        return {path for each in index.names_for(getter.name) for path in index.naming(each)}

    def is_altered(self, value: Value) -> bool:
        """Whether any code does more with it than read it."""
        index = self._names.index
        is_touched = any(index.mentioning(each, "written", "handed") for each in index.names_for(value.name))
        return self.is_rebound(value) or (is_touched and self.is_mutable(value))

    def can_be_set(self, value: Value) -> bool:
        """Whether start-up code could change it in a way that source does not show."""
        if "#" in value.name:  # a comprehension's variable
            return False
        is_flat = value.expression and (
            not self.is_mutable(value) or self._is_a_flat_table(value) or self.is_a_plain_record(value)
        )
        return self.is_altered(value) if is_flat else not self.is_write_only(value)

    def _is_a_flat_table(self, value: Value) -> bool:
        """Any code that is handed a row of another may alter that, and name no table."""
        made, scope = value.expression, value.scope
        assert made
        if made["kind"] in ("DictComp", "ListComp"):
            row = next(children(without(made, "key", "for_in")))
            sources = [each["iter"] for each in walk(made) if "iter" in each]
            is_an_item = "#" in row.get("id", "") and all(self._has_plain_items(each, scope) for each in sources)
            return is_an_item or not self._can_change(row, scope)
        rows = (each["value"] if each["kind"] == "DictElement" else each for each in made.get("elements", []))
        is_flat = made["kind"] in ("Dict", "List") and not any(self._can_change(each, scope) for each in rows)
        return is_flat or made["kind"] in ("Set", "SetComp")

    def _has_plain_items(self, node: Node, scope: Scope) -> bool:
        if node["kind"] == "Call" and self._types.target(node["func"], scope) in PASSING_ITEMS_ON:
            return all(self._has_plain_items(each["value"], scope) for each in node.get("args", []))
        return not self._can_change(node, scope)

    def is_a_plain_record(self, value: Value) -> bool:
        """Whether it is a new instance that holds only plain data, which neither its class nor other code takes out."""
        if not (held := instance_held_by(self._registry, value)) or not has_fields(self._registry, held[0]):
            return False
        if cached_getter(self._registry, value):  # whose other callers have it too
            return False
        owners, bases = self._names.ancestors(held[0]), self._names.outside_bases(held[0])
        hooks = (each for owner in owners for each in implicit_methods(self._registry, owner))
        has_code = any(each.decorator_names != {"property"} for each in hooks)
        if has_code or bases not in ([], ["pydantic.BaseModel"]) or any(each.assigned_attributes for each in owners):
            return False
        for field in (each for owner in owners for each in owner.statements if each["kind"] == "AnnAssign"):
            named = (each for each in walk(unquoted(field["annotation"])) if "attr" in each or "id" in each)
            mutable = [name for name in map(last_name, named) if name not in IMMUTABLE]
            is_handed_on = mutable and self._names.index.mentioning(last_name(field["target"]), "handed")
            if is_handed_on or mutable[1:] or {*mutable} - CONTAINERS:
                return False
        return True

    def registered_in(self, unit: Value | Function) -> list[Definition]:
        """The definitions that a top-level statement mentions with it, or with a call of a function that names it."""
        is_a_value = isinstance(unit, Value) and self.is_mutable(unit) and not self.is_write_only(unit)
        if not self.searches or not (is_a_value or (isinstance(unit, Function) and self._has_a_registry(unit))):
            return []
        holders: list[Value | Function] = [unit, *self._keepers(unit)] if isinstance(unit, Value) else [unit]
        found = {each for holder in holders for each in self._beside(holder, must_run=holder is not unit)}
        return sorted(found, key=lambda each: (each.file != unit.file, each.file, each.line, each.qualname))

    def _has_a_registry(self, function: Function) -> bool:
        """Whether other code may register functions on it, as with `singledispatch`."""
        is_plain = not function.node.get("decorators") or function.parent.parent or self._registry.role(function)
        return not is_plain and bool(self._registry.tree.containing(f"{function.name}."))

    def _keepers(self, value: Value) -> Iterator[Function]:
        """The outermost functions that name it, in the files that may."""
        scopes = self._names.scopes_in([value.file, *self._names.index.mentioning(value.name, "written")])
        for each in (one for one in scopes if isinstance(one, Function) and not isinstance(one.parent, Function)):
            if not self._registry.role(each) and value.name in self._spelled_in(each):
                yield each

    def _beside(self, unit: Value | Function, *, must_run: bool) -> Iterator[Definition]:
        """A function that is only listed beside others, as in a table of routes, stores none of them."""
        index = self._names.index
        names = [unit.name] if isinstance(owner_of(unit), Class) else index.names_for(unit.name)

        def means_it(node: Node, module: Scope) -> bool:
            return last_name(node) in names and self._types.target(node, module) is unit

        for module in self._names.modules_at([path for each in names for path in index.mentioning(each, "at_import")]):
            for defined, nodes in (each for name in names for each in self._top_level(module).get(name, ())):
                running = nodes if defined or not must_run else [each["func"] for each in nodes if "func" in each]
                if any(means_it(each, module) for each in running):
                    passed_over = {id(each["func"]) for each in nodes if "func" in each}
                    passed_over |= {id(each["value"]) for each in nodes if self._is_in_a_namespace(each, module)}
                    used = (each for each in nodes if id(each) not in passed_over)
                    named = (each for each in used if is_reference(each) or "body" in each)
                    held = [defined] if defined else [self._names.meaning(each, module) for each in named]
                    yield from (each for each in held if isinstance(each, Function | Class) and each is not unit)

    def _is_in_a_namespace(self, node: Node, scope: Scope) -> bool:
        """Whether it reads a constant off a class, which hands the class to no one."""
        if node["kind"] != "Attribute" or not isinstance(owner := self._names.meaning(node["value"], scope), Class):
            return False
        is_a_plain_value = isinstance(found := self._names.meaning(node, scope), Value)
        return is_a_plain_value and not (
            self._names.outside_bases(owner) or needs_whole_class(self._registry, owner, found)
        )

    def _call_sites(self, unit: Function | Class) -> list[tuple[Node, Scope]]:
        paths = self._names.index.mentioning(unit.name, "invoked")
        named = (each for path in paths for each in self._names.calls_by_name(path).get(unit.name, ()))
        return [(call, scope) for call, scope in named if self._types.target(call["func"], scope) is unit]
