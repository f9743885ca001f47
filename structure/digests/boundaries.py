"""Calls whose target the source does not show, and how far each can reach."""

from collections.abc import Iterator
from functools import partial

from structure.digests.normal_form import Method, Opaque
from structure.names.inference import Inference
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Function, Local, Package, Scope, loop_over
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, last_name

COMPUTED_ATTRIBUTE, DATA_FILE, TOO_WIDE, OVER_BUDGET = "computed-attribute", "data-file", "too-wide", "over-budget"
KINDS = {
    COMPUTED_ATTRIBUTE: (
        "getattr or the like with a computed name, or a class's __dict__. "
        "It reaches every member of the receiver that has the name's constant prefix."
    ),
    "module-as-value": "A first-party module used as a value, or globals(). It reaches every member of the module.",
    "dynamic-import": "An import by a computed name. It reaches all first-party code under the name's constant prefix.",
    "eval": "eval, exec, or unpickling in workflow code. It reaches all first-party code.",
    "unbound-name": "A name that no statement binds. It reaches every file that mentions the name.",
    DATA_FILE: "A file read by a path that the source does not show. It reaches every data file of the project.",
    TOO_WIDE: (
        "The workflow may reach over 1,500 bodies, so only the nearest that it surely calls are listed. "
        "It reaches all first-party code, its packages and its data files."
    ),
    OVER_BUDGET: "Its analysis took far more steps than source of this size needs. It reaches what too-wide does.",
}
REFLECTIVE = {*(f"builtins.{each}" for each in ("locals", "vars", "dir", "eval", "exec")), "sys._getframe"}
REFLECTIVE |= {"inspect.currentframe"}
LISTS_FIELDS = "dataclasses.fields"
EVALUATORS = {"builtins.eval", "builtins.exec", "pickle.loads", "pickle.load", "runpy.run_path", "runpy.run_module"}
IMPORTERS = {
    "builtins.__import__",
    "importlib.import_module",
    "sys.modules",
    "pkgutil.resolve_name",
    "pydoc.locate",
    "importlib.util.spec_from_file_location",
    "importlib.metadata.entry_points",
}


def method_named(registry: Registry, name: str, receiver: Node, scope: Scope) -> Method:
    if receiver["kind"] == "Call" and receiver["func"].get("id") == "super":
        while scope.parent and not isinstance(scope, Class):
            scope = scope.parent
        return Method(name, scope, scope) if isinstance(scope, Class) else Method(name)
    named, inferred = registry.names.meaning(receiver, scope), registry.types.type_of(receiver, scope)
    if not inferred and (options := registry.types.options_of(receiver, scope)):
        family = [one for each in options for one in (each, *registry.names.subclasses(each))]
        owners = [each for each in family if registry.types.field_bindings(each, name)]
        if len(owners) == 1 and not isinstance(registry.names.attribute(owners[0], name), Function):  # a field
            return Method(name, owners[0])
    return Method(name, named if isinstance(named, Class) else inferred.of if inferred else None)


def reached_by(name: str, call: Node | None, scope: Scope, registry: Registry) -> Iterator[Method | Opaque]:
    first, types, method = call and argument(call, 0, "name"), registry.types, partial(method_named, registry)
    if name in EVALUATORS:
        yield Opaque("eval")
    elif name in IMPORTERS or name.startswith("sys.modules."):
        yield from _imported(first, scope, types)
    elif name == "builtins.globals":
        yield Opaque("module-as-value", Package((scope.file.removesuffix(".py"),), scope.module.qualname))
    elif name in ("operator.attrgetter", "operator.methodcaller"):
        given = (call or {}).get("args", [])
        texts = [types.text_of(each["value"], scope) for each in (given[:1] if "method" in name else given)]
        for text in texts or [None]:
            yield from map(Method, text.split(".")) if text else [Opaque(COMPUTED_ATTRIBUTE, Method("*"))]
    elif name == "builtins.vars" and first and is_class(first, scope, types):
        yield Opaque(COMPUTED_ATTRIBUTE, method("*", first, scope))
    elif name in ("builtins.getattr", "builtins.hasattr", "inspect.getmembers"):
        second = call and argument(call, 1, None)
        names = types.texts_of(second, scope) if second else []
        if not first:
            yield Opaque(COMPUTED_ATTRIBUTE, Method("*"))
        elif second and _is_a_field_of(first, second, scope, types):
            return
        elif not isinstance(types.names.meaning(first, scope), Package | External):
            prefix = _opening_text(second) if second else ""
            named: list[Method | Opaque] = [method(each, first, scope) for each in names]
            yield from named or [Opaque(COMPUTED_ATTRIBUTE, method(f"{prefix}*", first, scope))]


def _opening_text(name: Node) -> str:
    if name["kind"] == "BinaryOperation" and name["operator"]["kind"] == "Add":
        return _opening_text(name["left"])
    return _opening_text(name["parts"][0]) if name.get("parts") else name.get("text", "")


def _is_a_field_of(record: Node, name: Node, scope: Scope, types: Inference) -> bool:
    """As `each.name` is in a loop over `fields(record)`. It finds data, as `asdict` does, and no method."""
    meaning = partial(types.names.meaning, scope=scope)
    variable = meaning(name["value"]) if name.get("attr") == "name" else None
    listed = loop_over(variable) if isinstance(variable, Local) else None
    if not (listed and "func" in listed and (given := argument(listed, 0, None))):
        return False
    is_the_record = isinstance(held := meaning(record), Local) and held == meaning(given) and not held.bindings[1:]
    return is_the_record and meaning(listed["func"]) == External(LISTS_FIELDS)


def is_class(node: Node, scope: Scope, types: Inference) -> bool:
    is_named_so = last_name(callee(node)) in ("type", "__class__", "cls")
    return isinstance(types.names.meaning(node, scope), Class) or is_named_so


def _imported(name: Node | None, scope: Scope, types: Inference) -> Iterator[Opaque]:
    whole = types.text_of(name, scope) if name else None
    start = name and (name.get("parts", [None])[0] or name.get("left"))
    prefix = whole or ((types.text_of(start, scope) if start else None) or "").rpartition(".")[0]
    prefix = prefix.partition(":")[0]  # of `module:name`
    package = types.names.package(prefix, scope.file) if prefix and not prefix.startswith(".") else None
    if not isinstance(package, External):
        yield Opaque("dynamic-import", package)
