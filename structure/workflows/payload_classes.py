"""The classes that callers, senders and steps can hand to a workflow, whatever its annotations say."""

from collections.abc import Iterator

from structure.digests.normal_form import Use
from structure.engines.table import EngineTable
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Meaning, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, last_name, unawaited, walk
from structure.workflows.edges import Emits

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


def _declared(registry: Registry, annotation: Node | None, scope: Scope) -> list[Class] | None:
    """The classes that it names. None unless it rules out all others."""
    if annotation is None or last_name(annotation).lower() in ("dict", "list", "tuple", "set"):
        return None
    named = list(registry.types.named_in(annotation, scope))
    is_open = any(isinstance(each, External) and each.name.rpartition(".")[2] in ("Any", "object") for each in named)
    return None if is_open else [each for each in named if isinstance(each, Class)]


def _declared_for(registry: Registry, call: Node | None, scope: Scope) -> list[Class] | None:
    """The classes that the call's result is annotated with. None if it is used, and may be of any class."""
    for node in (each for each in scope.nodes if each["kind"] in ("Expr", "AnnAssign") and "value" in each):
        if call is unawaited(node["value"]):
            return _declared(registry, node["annotation"], scope) if "annotation" in node else []
    return None


def brought_by(registry: Registry, table: EngineTable, use: Use, emits: Emits) -> list[Class] | None:
    """The classes that a command's result or error can be made of, less their subclasses. None if it may be any."""
    if emits.step and _declared(registry, emits.step.node.get("returns"), emits.step.parent) is not None:
        return built_by_step(registry, emits.step)
    if emits.form.topic and (declared := _declared_for(registry, use.call, use.scope)) is not None:
        return [*declared, *sent_on(registry, table, emits.topic)]
    return [] if emits.form.kind in table.without_results else None


def built_by_step(registry: Registry, step: Function) -> list[Class]:
    """The classes that a step can hand back: its result, and what it raises."""
    returns = step.node.get("returns")
    named = list(registry.types.named_in(returns, step.parent)) if returns else []
    is_declared = _declared(registry, returns, step.parent) is not None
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
