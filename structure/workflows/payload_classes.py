"""The classes that callers, senders and steps can hand to a workflow, whatever its annotations say."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from structure import effects
from structure.common.graphs import reachable
from structure.digests.normal_form import Use
from structure.effects.libraries import SERVICE_CLIENTS
from structure.engines.table import EngineTable
from structure.lowering import Lowering
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, children, is_a_text, is_reference, last_name, unawaited, walk
from structure.workflows.edges import Emits
from structure.workflows.undeclared import Extent, classes_with, usage_of

UNTYPED = ("Any", "object", "dict", "list")
ATOMS = ("str", "int", "float", "bool", "bytes")
HOLDING = ("Return", "List", "Tuple", "Dict", "IfExp", "BooleanOperation")  # their parts are in their value


def started_with(lowering: Lowering, workflow: Function) -> Iterator[Class]:
    registry, parameters = lowering.registry, workflow.parameters[bool(workflow.receiver) :]
    untyped = [each for each in parameters if "annotation" not in each or each["annotation"].get("id") in UNTYPED]
    for each in untyped:
        attributes = usage_of(lowering, workflow, each["parameter"]).attributes
        yield from (attributes and classes_with(lowering, attributes)) or ()
    if untyped:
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


class Message(NamedTuple):
    classes: list[Class]  # that its annotation names, or that have the attributes which are read off it
    extent: Extent  # past "attributes", it may be, or hold, any other class too


def message_at(lowering: Lowering, use: Use) -> Message:
    """What a call that receives a message can be given."""
    scope, kinds = use.scope, ("Expr", "Assign", "AnnAssign")
    taking = (each for each in scope.nodes if each["kind"] in kinds and "value" in each)
    node = next((each for each in taking if any(use.call is one for one in _options(each["value"]))), None)
    if node is None or not isinstance(scope, Function):
        return Message([], "whole")
    if node["kind"] == "Expr":
        return Message([], "declared")
    target, *others = node.get("targets") or [node["target"]]
    is_a_local = not others and target.get("id") in scope.bindings and target["id"] not in scope.outer_names
    attributes, extent = usage_of(lowering, scope, target["id"]) if is_a_local else (set(), "whole")
    declared = _declared(lowering.registry, node.get("annotation"), scope)
    found = declared if declared is not None else classes_with(lowering, attributes) if attributes else []
    if found is None or (declared is None and extent != "attributes"):
        return Message(found or [], "whole" if found is None else extent)
    if _may_hold_anything(lowering.registry, found, attributes if extent == "attributes" else None):
        return Message(found, "items")
    return Message(found, "attributes" if declared is None else "declared")


def _may_hold_anything(registry: Registry, classes: list[Class], read: set[str] | None) -> bool:
    """In a field whose annotation leaves its classes open. Of the outermost classes, only those that are `read`."""

    def fields(of: Class, names: set[str] | None = None) -> list[list[Class] | None]:
        owners = registry.names.ancestors(of)
        declared = ((each, owner) for owner in owners for each in owner.statements if each["kind"] == "AnnAssign")
        return [
            _declared(registry, each["annotation"], owner)
            for each, owner in declared
            if names is None or last_name(each["target"]) in names
        ]

    first = [one for each in classes for one in fields(each, read)]
    inner = reachable(chain(*filter(None, first)), lambda each: chain(*filter(None, fields(each))))
    return None in (*first, *(one for each in inner for one in fields(each)))


def _options(value: Node) -> list[Node]:
    """Both sides of `message or default`."""
    is_either = value["kind"] == "BooleanOperation"
    return [*_options(value["left"]), *_options(value["right"])] if is_either else [unawaited(value)]


def brought_by(
    lowering: Lowering, table: EngineTable, use: Use, emits: Emits, known: Iterable[Class]
) -> list[Class] | None:
    """Of the `known` classes, those that a command's result or error can be made of. None if it may be any."""
    registry, step = lowering.registry, emits.step
    if step and _declared(registry, step.node.get("returns"), step.parent) is not None:
        return built_by_step(registry, step)
    if (child := emits.child) and _declared(registry, child.node.get("returns"), child.parent) is not None:
        bases = ((each, registry.names.outside_bases(each)) for each in known)  # any of its steps may raise
        errors = (each for each, names in bases if any(one.endswith(("Error", "Exception")) for one in names))
        return [*built_by_step(registry, child), *errors]
    if step:
        returns = (each for each in step.nodes if each["kind"] == "Return" and not is_a_text(each.get("value", each)))
        returned = (each for node in returns for each in walk(node))
        given = {each["parameter"] for each in step.parameters}
        gives_back = any(
            each["kind"] in HOLDING and any(one.get("id") in given for one in _held_by(each)) for each in returned
        )
        near = () if _is_cut_off(registry, step) else known
        named = (each for each in near if registry.tree.holds(step.file, each.name))
        return None if gives_back else [*built_by_step(registry, step), *named]
    if emits.form.topic and (message := message_at(lowering, use)).extent in ("declared", "attributes"):
        return [*message.classes, *sent_on(registry, table, emits.topic)]
    return [] if emits.form.kind in table.without_results else None


def _is_cut_off(registry: Registry, step: Function) -> bool:
    """Whether it is given only plain values, and names nothing that can hold an object which other code made."""
    functions = [step]
    if not all("annotation" in each and last_name(each["annotation"]) in ATOMS for each in step.parameters):
        return False
    for function in functions:
        named = [(each, registry.names.meaning(each, function)) for each in function.nodes if is_reference(each)]
        inner = {id(node["value"]) for node, found in named if found and "attr" in node}  # as `os` is in `os.sep`
        used = [found for node, found in named if id(node) not in inner and (found or "id" in node)]
        functions += {each: None for each in used if isinstance(each, Function) and each not in functions}
        if function.inner or not all(_holds_no_object(registry, each, function) for each in used):
            return False
    return True


def _holds_no_object(registry: Registry, found: Meaning, user: Function) -> bool:
    if isinstance(found, Value) and (made := found.expression):
        is_a_client = "func" in made and _is_a_client(registry.names.meaning(made["func"], found.scope))
        return is_a_client or all(each["kind"] == "Const" for each in walk(made))
    if isinstance(found, External):
        is_harmless = _is_a_client(found) or effects.logger_family(found.name.rpartition(".")[0])
        return bool(is_harmless) or not effects.of_function(found.name).uses_module_state
    return isinstance(found, Function) or (isinstance(found, Local) and found.function is user)


def _is_a_client(maker: Meaning) -> bool:
    return isinstance(maker, External) and effects.package_of(maker.name) in SERVICE_CLIENTS


def _held_by(node: Node) -> list[Node]:
    return [each["value"] if each["kind"] == "DictElement" else each for each in children(node)]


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
