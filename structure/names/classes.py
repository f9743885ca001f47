"""Which parts of a class matter to code that names it."""

from structure import effects
from structure.effects.libraries import PASSIVE_BASES, WITHOUT_FIELDS
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Meaning, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import callee, decorators, last_name

CACHING = {"cache", "lru_cache"}
CACHES = [External(f"functools.{each}") for each in sorted(CACHING)]
PLAIN_DECORATORS = {
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "override",
    "final",
    "contextmanager",
    "asynccontextmanager",
    *CACHING,
}
# A passive base calls no method of a subclass, other than its special ones and those with one of these prefixes.
HOOK_PREFIXES = ("model_", "_missing_", "_generate_next_value_", "settings_")


def has_fields(registry: Registry, of: Class) -> bool:
    """Whether something evaluates the class's annotations."""
    decorated = [each for each in decorators(of.node) if not registry.applied(each, of.parent, of)]
    return bool(decorated) or any(not base.startswith(WITHOUT_FIELDS) for base in registry.names.outside_bases(of))


def needs_whole_class(registry: Registry, owner: Class, member: Meaning) -> bool:
    """`Owner.member` stands alone if it is a plain function, or a constant of a class that is only a namespace."""
    if isinstance(member, Function):
        return "classmethod" in member.decorator_names and not registry.role(member)
    if not isinstance(member, Value):
        return False
    bases = registry.names.outside_bases(owner)
    if any(base.startswith("enum.") for base in bases):
        is_a_flag = any(base.endswith("Flag") for base in bases)  # its complement has all the other members
        return is_a_flag or bool(owner.methods) or (member.expression or {}).get("kind") != "Const"
    return bool(bases or owner.node.get("keywords") or owner.node.get("decorators"))


def implicit_methods(registry: Registry, of: Class) -> list[Function]:
    """Methods that run with no call by name: dunders, properties, validators and a library's hooks."""
    bases = registry.names.outside_bases(of)
    is_called_by_base = any(
        effects.package_of(base) not in PASSIVE_BASES and not base.startswith("collections.abc.") for base in bases
    )
    is_container = "__getitem__" in of.bindings or any(
        base.startswith(("builtins.dict", "collections.")) for base in bases
    )

    def is_implicit(method: Function) -> bool:
        if registry.role(method):
            return False
        wrapped = [each for each in decorators(method.node) if last_name(callee(each)) not in PLAIN_DECORATORS]
        return (
            is_called_by_base
            or method.name.endswith("__")
            or (bool(bases) and method.name.startswith(HOOK_PREFIXES))
            or (is_container and method.name in effects.OF_A_MAPPING)
            or any(
                not _is_own_code(registry, registry.names.meaning(callee(each), of)) or "attr" in callee(each)
                for each in wrapped
            )
        )

    return sorted(filter(is_implicit, of.methods), key=lambda method: method.name)


def _is_own_code(registry: Registry, found: Meaning) -> bool:
    """A function, or a name that each branch of the module defines or imports as one."""
    if not isinstance(found, Value):
        return isinstance(found, Function)
    others = (each.node for each in found.bindings if each.node["kind"] != "FunctionDef")
    return all(
        each["kind"] == "Import" and isinstance(registry.names.imported(each, found.scope), Function) for each in others
    )


def cached_getter(registry: Registry, holder: Meaning) -> Function | None:
    """A cached function that takes nothing, or the one that a module's value is taken from."""
    if isinstance(holder, Value) and not holder.scope.parent and "func" in (call := holder.expression or {}):
        holder = None if call.get("args") else registry.names.meaning(call["func"], holder.scope)
    if not isinstance(holder, Function) or holder.parent.parent or holder.parameters or "asynchronous" in holder.node:
        return None
    applied = [registry.names.meaning(callee(each), holder.parent) for each in decorators(holder.node)]
    return holder if applied and all(each in CACHES for each in applied) else None


def instance_held_by(registry: Registry, holder: Meaning) -> tuple[Class, Node] | None:
    """The class and the call, for `name = Class(...)` at the top level, or a getter or a factory that makes one."""
    holder = cached_getter(registry, holder) or holder
    call, scope = None, holder.scope if isinstance(holder, Value) else holder
    if isinstance(holder, Value) and not holder.scope.parent:
        call = holder.expression
    elif isinstance(holder, Function) and not holder.parameters and holder.decorator_names <= CACHING:
        call = next((each.get("value") for each in holder.statements[:1] if each["kind"] == "Return"), None)
    made = registry.names.meaning(call["func"], scope) if call and "func" in call and isinstance(scope, Scope) else None
    if isinstance(made, Function) and isinstance(made.parent, Class) and (inner := instance_made_by(made)):
        return made.parent, inner
    if isinstance(made, Function) and (found := _made_by_a_factory(registry, made)):
        return found
    return (made, call) if call and isinstance(made, Class) else None


def instance_made_by(method: Function) -> Node | None:
    """The call, for a class method that takes nothing, and ends by making an instance of its class."""
    if not (isinstance(method.parent, Class) and method.decorator_names == {"classmethod"} and method.statements):
        return None
    inner = method.statements[-1].get("value", {})
    uses = sum(each.get("id") == method.receiver for each in method.nodes)
    reads = sum("attr" in each and each["value"].get("id") == method.receiver for each in method.nodes)
    is_plain = inner.get("func", {}).get("id") == method.receiver and uses == reads + 1 and len(method.parameters) == 1
    return inner if is_plain else None


def _made_by_a_factory(registry: Registry, function: Function) -> tuple[Class, Node] | None:
    """For a plain function at the top level, whose one way out is to make an instance."""
    is_plain = not (function.parent.parent or decorators(function.node) or function.node.get("asynchronous"))
    returns = [each for each in function.nodes if each["kind"] == "Return"]
    if not (is_plain and len(returns) == 1 and returns[0] is function.statements[-1]) or function.is_generator:
        return None
    call = returns[0].get("value", {})
    made = registry.names.meaning(call["func"], function) if "func" in call else None
    return (made, call) if isinstance(made, Class) else None


def makes_a_module_value(registry: Registry, function: Function) -> bool:
    """Whether it takes no instance of the application's, and makes one for a module to hold."""
    if instance_held_by(registry, function) or instance_made_by(function):
        return True
    annotations = filter(None, (each.get("annotation") for each in function.parameters))
    taken = (one for each in annotations for one in registry.types.named_in(each, function.parent))
    called = (each["value"].get("func", {}) for each in function.module.statements if "value" in each)
    return (
        any(each.get("id") == function.name for each in called)
        and bool(_made_by_a_factory(registry, function))
        and not any(isinstance(each, Class) for each in taken)
    )
