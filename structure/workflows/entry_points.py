"""What an engine can start in a workflow: its body, constructor and handlers."""

from dataclasses import dataclass, field

from structure.digests.definitions import Definitions
from structure.digests.normal_form import NormalForm
from structure.digests.reader import Place, Reader
from structure.names.registry import DYNAMIC, Definition
from structure.names.scopes import Class, Function, Meaning
from structure.syntax.nodes import decorators, last_name


@dataclass
class Entries:
    root: Function
    owner: Class | None = None
    constructor: Function | None = None
    handlers: dict[str, Function] = field(default_factory=dict)
    setting: NormalForm | None = None  # how the instance or closure that the body belongs to is made


def entries_of(definitions: Definitions, definition: Definition) -> Entries | None:
    registry = definitions.registry
    if isinstance(definition, Function):
        its_class = definition.parent if isinstance(definition.parent, Class) else None
        return Entries(definition, its_class, setting=_setting(definitions, definition))
    root: Meaning = None
    handlers = {}
    for owner in reversed(registry.names.ancestors(definition)):
        for method in (each for each in owner.methods if not _is_shadowed(each, owner)):
            found, override = registry.registration(method), registry.names.attribute(definition, method.name)
            override = override if isinstance(override, Function) else method
            if found and found.role == "entry":
                root = override
            elif found and found.role in ("signal", "update"):
                handlers[f"{found.role} {found.name or DYNAMIC + method.name}"] = override
            for decorator in decorators(method.node):
                if decorator.get("attr", "") == definitions.table.validator_mark:
                    handlers[f"validator of {last_name(decorator['value'])}"] = override
    # A declared workflow may get its decorators at run time.
    root = root or registry.names.attribute(definition, definitions.table.usual_entry or "")
    constructor = registry.names.attribute(definition, "__init__")
    if not isinstance(root, Function):
        return None
    return Entries(root, definition, constructor if isinstance(constructor, Function) else None, handlers)


def _is_shadowed(method: Function, owner: Class) -> bool:
    """A later definition of that name takes its place, and so the engine never sees its decorator."""
    last = owner.bindings.get(method.name, [])[-1:]
    return any(
        each.node is not method.node and each.node["kind"] == "FunctionDef" and each.node is each.statement
        for each in last
    )


def _setting(definitions: Definitions, workflow: Function) -> NormalForm | None:
    maker = workflow.parent
    if not isinstance(maker, Function | Class):
        return None
    reader = Reader(definitions)
    if isinstance(maker, Function):
        for local in definitions.body(workflow).variables:
            if local.function is not workflow:
                bound = [each.statement for each in local.bindings if each.statement is not workflow.node]
                reader.statements(bound, Place(local.function, maker.line))
    makers = [maker, *definitions.registry.names.subclasses(maker)] if isinstance(maker, Class) else [maker]
    for each in makers:
        for call, scope in definitions.rebinding.call_sites(each):
            if isinstance(each, Class):
                reader.use(each, Place(scope, call["line"]))
            for given in call.get("args", []):
                for node, where in definitions.registry.names.with_local_sources(given, scope):
                    reader.expression(node, Place(where, call["line"]))
    return reader.normal
