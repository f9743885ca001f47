"""The first-party code that logging runs, and whether it can change anything that a workflow sees."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from structure import effects, ir
from structure.effects.effect import DATA, Raises, Shares, Writes
from structure.effects.libraries import RESERVED_EXTRAS
from structure.lowering import Lowering
from structure.lowering.logs import LEVELS, Showing, are_safe_extras
from structure.names.registry import Definition, Registry
from structure.names.scopes import Class, External, Function, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, last_name, walk

SIGNS = (
    r"class \w+\([^)]*(?:[lL]og|Filter|Formatter|Handler)",
    r"def filter\(",
    r"addFilter|setLogRecordFactory|setLoggerClass|processors|render_to_log",
    r"logger\.(?:add|patch|configure)\(",
)
OF_THE_CALLER = ("args", "msg", "exc_info")  # the attributes of a record that hold what was logged
# Methods of a record, a formatter or a handler that give a text, or hand the record to the next hook.
OF_LOGGING = ("getMessage", "format", "formatTime", "formatException", "formatStack", "formatMessage", "filter", "emit")
SHOWING = ("__str__", "__repr__", "__format__")
OWN_PARTS = (ir.literal("extra"),)
TOTAL_OPERATORS = ("Equal", "NotEqual", "Is", "IsNot", "In", "NotIn")


class LogHooks:
    def __init__(self, registry: Registry) -> None:
        self._names, self._types, self._tree = registry.names, registry.types, registry.tree
        self._lowering = Lowering(registry, "is harmless")
        self._following: set[Function] = set()
        self.has_effects = cache(self._has_effects)

    @cached_property
    def found(self) -> list[Definition]:
        scopes = self._names.scopes_in(self._tree.containing(*LEVELS, patterns=SIGNS))
        return list(dict.fromkeys(each for scope in scopes for each in self._in(scope)))

    def _in(self, scope: Scope) -> Iterator[Definition]:
        if isinstance(scope, Class):
            bases = (effects.package_of(each) for each in self._names.outside_bases(scope))
            if "filter" in scope.bindings or any("log" in each for each in bases):
                yield scope
        for call in (each for each in scope.calls if self._installs(each, scope)):
            sources = (each for given in call.get("args", []) for each in self._names.with_local_sources(given, scope))
            for nodes, where in ((walk(each, into_scopes=False), where) for each, where in sources):
                called = {id(each["func"]) for each in nodes if "func" in each}
                for node in nodes:
                    found = self._types.target(node, where)
                    if isinstance(found, Class) or (isinstance(found, Function) and id(node) not in called):
                        yield found

    def _installs(self, call: Node, scope: Scope) -> bool:
        name, found = last_name(call["func"]), self._types.target(call["func"], scope)
        family = effects.package_of(found.name) if isinstance(found, External) else ""
        return name == "addFilter" or (family in LEVELS and name not in (*LEVELS[family], "getLogger", "bind"))

    @cached_property
    def active(self) -> list[Definition]:
        """Those that may write to what is logged, keep it, or raise."""
        return list(filter(self._is_active, self.found))

    def _is_active(self, hook: Definition) -> bool:
        functions = [hook] if isinstance(hook, Function) else self._names.methods_of(hook)
        return any(self.has_effects(each, True) for each in functions if each.name != "__init__")

    @cached_property
    def are_extras_safe(self) -> bool:
        # structlog's `render_to_log_kwargs` makes extras of the keywords, some of which `logging` refuses.
        if self._tree.containing("render_to_log"):
            return False
        calls = (
            each for scope in self._names.scopes_in(self._tree.containing("LoggerAdapter")) for each in scope.calls
        )
        extras = (argument(each, 1, "extra") for each in calls if last_name(each["func"]).endswith("Adapter"))
        return all(are_safe_extras(each) for each in extras if each)

    def showing(self, classes: Iterable[Class]) -> Showing:
        """The most that formatting an instance of one of them can do."""
        methods = [each for of in classes for each in of.methods if each.name in SHOWING]
        if any(self.has_effects(each, False, False) for each in methods):
            return "may alter"
        return "may raise" if any(self.has_effects(each, False, True) for each in methods) else "is harmless"

    def _has_effects(self, function: Function, owns_its_parameters: bool, or_raises: bool = True) -> bool:
        """A hook may set the fields of the record itself. What those fields hold is the caller's."""
        if function in self._following:
            return False
        self._following.add(function)
        parameters = {each["parameter"] for each in function.parameters}
        nodes = ir.walk(self._lowering.body(function))
        owned = parameters - {function.receiver} if owns_its_parameters else set()
        found = any(map(_Hook(self, self._lowering, nodes, parameters, owned, or_raises).acts, nodes))
        found |= not function.name.startswith("format") and _may_raise(nodes, owned)  # a formatter's errors are caught
        self._following.remove(function)
        return found


class _Hook:
    def __init__(
        self,
        hooks: LogHooks,
        lowering: Lowering,
        nodes: list[ir.Node],
        parameters: set[str],
        owned: set[str],
        or_raises: bool,
    ) -> None:
        self._hooks, self._lowering, self._or_raises = hooks, lowering, or_raises
        bindings = [(each, node) for node in nodes for each in ir.targets(node) if isinstance(each, ir.Local)]
        borrowed = {each.name for each, node in bindings if not (isinstance(node, ir.Assign) and _is_new(node.value))}
        self._own = ({each.name for each, _ in bindings} - parameters - borrowed) | (owned - borrowed)

    def acts(self, node: ir.Node) -> bool:
        if isinstance(node, ir.Raise):
            return self._or_raises
        if isinstance(node, ir.Unknown) or (isinstance(node, ir.Global) and self._is_a_lambda(node)):
            return True
        updated = [node.target] if isinstance(node, ir.Update) and not _is_a_scalar(node.value) else []
        stored = [each for each in ir.targets(node) if not isinstance(each, ir.Local | ir.Temporary)]
        if not all(isinstance(each, ir.Attribute | ir.Item) and self._is_its_own(each.owner) for each in stored):
            return True
        return not all(map(self._is_its_own, updated)) or (isinstance(node, ir.Call) and self._call_acts(node))

    def _is_a_lambda(self, node: ir.Global) -> bool:
        source = self._lowering.source(node)
        return bool(source and "body" in source.node)

    def _is_its_own(self, node: ir.Expr) -> bool:
        match node:
            case ir.Attribute(owner, "__dict__"):
                return self._is_its_own(owner)
            case ir.Item(owner, key) if key in OWN_PARTS:  # loguru makes that dict for each record
                return isinstance(owner, ir.Local) and owner.name == "record" and self._is_its_own(owner)
        return isinstance(node, ir.Temporary) or (isinstance(node, ir.Local) and node.name in self._own)

    def _call_acts(self, call: ir.Call) -> bool:
        source, given = self._lowering.source(call), [each.value for each in call.arguments]
        target = source and self._lowering.registry.types.target(source.node["func"], source.scope)
        if isinstance(target, Function):
            are_its_own = all(self._is_its_own(each) or _is_a_scalar(each) for each in given)
            return self._hooks.has_effects(target, are_its_own, self._or_raises)
        match call.callee:
            case ir.Library("builtins.setattr"):
                return not self._is_its_own(given[0])
            case ir.Library(name):
                is_harmless = effects.package_of(name) in LEVELS or effects.of_function(name).writes < Writes.ITEMS
                return not (is_harmless or all(map(_is_a_scalar, given)))
            case ir.Attribute(owner, name) if name not in (*OF_LOGGING, *SHOWING, "log"):
                writes = effects.of_method(DATA, name).writes
                is_of_a_library = (
                    writes is Writes.ALL and isinstance(target, External) and all(map(_is_a_scalar, given))
                )
                writes_its_own = writes < Writes.ALL and self._is_its_own(owner)
                return writes >= Writes.ITEMS and not (is_of_a_library or writes_its_own)
        return not isinstance(call.callee, ir.Attribute)


def _may_raise(nodes: list[ir.Node], records: set[str]) -> bool:
    """A record is sure to have only the standard fields. What was logged may be anything, until its type is tested."""
    stored = {id(each) for node in nodes if not isinstance(node, ir.Update) for each in ir.targets(node)}
    safe = {*RESERVED_EXTRAS, *effects.OF_A_MAPPING, "__dict__", "setdefault", "update"} - {*OF_THE_CALLER}
    tested = {id(each) for node in nodes if isinstance(node, ir.Branch) for each in _tested_in(node)}
    reads = (each for each in nodes if isinstance(each, ir.Attribute | ir.Item) and id(each) not in stored | tested)
    own = (each for each in reads if isinstance(each.owner, ir.Local) and each.owner.name in records)
    return any(each.name not in safe if isinstance(each, ir.Attribute) else each.key not in OWN_PARTS for each in own)


def _tested_in(branch: ir.Branch) -> list[ir.Node]:
    """The reads of a value under `if isinstance(value, dict)`, where its items are only gone through and passed on."""
    match branch.test:
        case ir.Call(_, ir.Library("builtins.isinstance"), (ir.Argument(_, value), ir.Argument(_, ir.Library(kind)))):
            nodes = ir.walk(branch.body)
            called = [each.callee for each in nodes if isinstance(each, ir.Call)]
            on_it = [each for each in called if isinstance(each, ir.Attribute) and each.owner == value]
            is_total = all(effects.of_method(kind, each.name).raises < Raises.ON_VALUE for each in on_it)
            operators = {each.operator for each in nodes if isinstance(each, ir.Operation)}
            reads = (each for each in nodes if isinstance(each, ir.Attribute | ir.Item))
            others = (each for each in reads if not isinstance(each.owner, ir.Temporary))
            is_plain = all(each == value or each in on_it for each in others) and operators <= {*TOTAL_OPERATORS}
            return [value, *(each.owner for each in on_it)] if is_total and is_plain and called == on_it else []
    return []


def _is_a_scalar(node: ir.Expr) -> bool:
    match node:
        case ir.Attribute(_, name):
            return name in RESERVED_EXTRAS and name not in OF_THE_CALLER
        case ir.Call(_, ir.Library(name)):
            return effects.of_function(name).shares is Shares.NOTHING
        case ir.Call(_, ir.Attribute(_, name)):
            return name in OF_LOGGING
    return isinstance(node, ir.Const | ir.Library) or (isinstance(node, ir.Operation) and node.operator == "Join")


def _is_new(node: ir.Expr) -> bool:
    match node:
        case ir.Call(_, ir.Library(name)):
            return effects.of_function(name).shares < Shares.ANYTHING
        case ir.Call(_, ir.Attribute(_, name)):
            return name in OF_LOGGING or effects.of_method(DATA, name).shares < Shares.ANYTHING
    return isinstance(node, ir.Display | ir.Compound) or _is_a_scalar(node)
