"""A `singledispatch` function whose every implementation the source shows."""

from structure.names.registry import Registry
from structure.names.scopes import External, Function, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, decorators
from structure.workflows.linking.tables import mentions_of

SINGLE_DISPATCH = External("functools.singledispatch")


def _is_generic(registry: Registry, function: object) -> bool:
    if not isinstance(function, Function) or id(function.node) not in function.module.outermost:
        return False
    marks = [registry.names.meaning(each, function.parent) for each in decorators(function.node)]
    return marks == [SINGLE_DISPATCH] and not (function.is_generator or function.node.get("asynchronous"))


def generic_of(registry: Registry, decorator: Node, scope: Scope) -> Function | None:
    """The function that `@generic.register` or `@generic.register(Kind)` names."""
    named = callee(decorator)
    found = registry.names.meaning(named["value"], scope) if named.get("attr") == "register" else None
    return found if isinstance(found, Function) and _is_generic(registry, found) else None


def implementations_of(registry: Registry, generic: Function) -> list[tuple[Node, Function]] | None:
    """Each with its type. None unless its own module's top level registers them all."""
    if not _is_generic(registry, generic):
        return None
    module, found = generic.module, []
    for each in (module.inner.get(id(statement)) for statement in module.statements):
        marks = decorators(each.node) if isinstance(each, Function) else []
        if isinstance(each, Function) and len(marks) == 1 and generic_of(registry, marks[0], module) is generic:
            kind = argument(marks[0], 0, "cls") or next((one.get("annotation") for one in each.parameters), None)
            found += [(kind, each)] if kind else []
    uses = [node.get("attr") for node, _ in mentions_of(registry, generic) if node["kind"] != "Call"]
    return found if uses == ["register"] * len(found) else None
