"""The classes that callers, senders and steps can hand to a workflow, whatever its annotations say."""

from collections.abc import Iterator

from structure.engines.table import EngineTable
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Meaning, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, last_name, walk

UNTYPED = ("Any", "object", "dict", "list")


def started_with(registry: Registry, workflow: Function) -> Iterator[Class]:
    parameters = workflow.parameters[bool(workflow.receiver) :]
    if any("annotation" not in each or each["annotation"].get("id") in UNTYPED for each in parameters):
        for call, scope in registry.names.calls_in(registry.tree.containing(workflow.name)):
            parts = [call["func"], *(each["value"] for each in call.get("args", []))]
            namesakes = (each for each in parts if last_name(each) == workflow.name)
            if any(registry.types.target(each, scope) is workflow for each in namesakes):
                yield from _built_for(registry, call, scope)


def sent_on(registry: Registry, table: EngineTable, topic: str | None) -> Iterator[Class]:
    """`topic` is None if it may be any."""
    paths = registry.tree.containing(*(f".{name}(" for name in table.senders), patterns=(table.title, table.package))
    for call, scope in registry.names.calls_in(paths):
        if (form := table.senders.get(last_name(call["func"]))) and form.topic and form.named_by:
            given = argument(call, *form.topic)
            sent = registry.types.text_of(given, scope) if given else ""
            if None in (topic, sent) or topic == sent:
                yield from _built_for(registry, argument(call, *form.named_by) or call["func"], scope)


def _built_for(registry: Registry, expression: Node, scope: Scope) -> Iterator[Class]:
    for source, where in registry.names.with_local_sources(expression, scope):
        for node in walk(source, into_scopes=False):
            if node["kind"] in ("Call", "Name"):
                typed = registry.types.type_of(node, where)
                named = registry.names.meaning(callee(node), where)
                yield from (each for each in (typed and typed.of, named) if isinstance(each, Class))


def _declares(registry: Registry, annotation: Node | None, scope: Scope) -> bool:
    """Whether it rules out every class that it does not name."""
    if annotation is None or last_name(annotation).lower() in ("dict", "list", "tuple", "set"):
        return False
    outside = (each for each in registry.types.named_in(annotation, scope) if isinstance(each, External))
    return not any(each.name.rpartition(".")[2] in ("Any", "object") for each in outside)


def is_undeclared(registry: Registry, call: Node | None, scope: Scope) -> bool:
    """Whether the call's result is used, other than as the value of a variable with a telling annotation."""
    for node in (each for each in scope.nodes if each["kind"] in ("Expr", "AnnAssign") and "value" in each):
        if call is (node["value"]["expression"] if node["value"]["kind"] == "Await" else node["value"]):
            return node["kind"] == "AnnAssign" and not _declares(registry, node["annotation"], scope)
    return True


def built_by_step(registry: Registry, step: Function) -> list[Class]:
    """The classes that a step can hand back: its result, and what it raises."""
    returns = step.node.get("returns")
    named = list(registry.types.named_in(returns, step.parent)) if returns else []
    is_declared = _declares(registry, returns, step.parent)
    classes = [each for each in named if isinstance(each, Class)]
    functions = [step]
    for function in functions:
        for scope in (function, *function.descendants()):
            raised = [each for node in scope.nodes if node["kind"] == "Raise" for each in walk(node)]
            for node in raised if is_declared else scope.nodes:
                used: Node = callee(node) if node["kind"] in ("Call", "Name") else {"kind": "Pass"}
                target = registry.types.target(used, scope)
                owner = registry.names.meaning(used["value"], scope) if "attr" in used else None
                classes += [each for each in (target, owner, *_defined_under(target)) if isinstance(each, Class)]
                if isinstance(target, Function) and target not in functions:
                    functions.append(target)
    return classes


def _defined_under(target: Meaning) -> list[Scope | None]:
    """The definitions of a name that a branch binds."""
    return [target.scope.inner.get(id(each.node)) for each in target.bindings] if isinstance(target, Value) else []
