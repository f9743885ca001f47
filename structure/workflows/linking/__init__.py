"""Writes a workflow's outline: the IR of all that it reaches, with each name linked to what it stands for there."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

from pydantic_core import PydanticSerializationError

from structure import ir
from structure.common.hashing import digest
from structure.digests.normal_form import Interface
from structure.lowering.templates import is_demanding
from structure.names.scopes import Class, External, Function
from structure.outline import Outline, Parameter, Routine
from structure.syntax.nodes import argument, callee, decorators, last_name, walk, without_positions
from structure.workflows.call_graph import MOST_BODIES, CallGraph
from structure.workflows.edges import Code
from structure.workflows.linking.classes import is_property
from structure.workflows.linking.expressions import Linker
from structure.workflows.linking.options import refused_options


def outline_of(reach: CallGraph, digest_of: Callable[[Code], str]) -> str:
    """As JSON, or empty for a workflow that reaches too much."""
    if reach.is_wide or len(reach.edges) > MOST_BODIES:
        return ""
    outline, entries = Outline(), reach.entries
    linker = Linker(reach, outline, digest_of)
    starts: dict[str, Function | None] = {"root": entries.root, "constructor": entries.constructor, **entries.handlers}
    given = {name: each for name, each in starts.items() if each}
    outline.entries = {name: linker.routine(each) for name, each in given.items()}
    outline.interfaces = dict(linker.interface(each.of) for each in reach.data if isinstance(each, Interface))
    outline.arriving = [linker.classes.add(each) for each in reach.receivers.arriving]
    for each in (*filter(None, [entries.owner]), *reach.receivers.classes):
        linker.classes.add(each)
    for function, name in linker.pending:
        is_idle = function not in reach.edges and isinstance(function.parent, Class) and function.name.endswith("__")
        outline.routines[name] = _never_run(function, digest_of) if is_idle else _routine(linker, function)
        if kept := linker.kept_by(function):
            outline.getters[name] = kept
        if function in given.values() or function.name in linker.set_as_handlers:
            for parameter, node in zip(outline.routines[name].parameters, function.parameters, strict=True):
                parameter.type = linker.classes.type_of(node.get("annotation"), function.parent)
    outline.refused = dict(refused_options(linker))
    texts = sorted({each for normal in reach.forms_read.values() for each in normal.strings})
    outline.prefixes = _prefixes(linker, texts)
    outline.demanding = [ir.literal(each).digest for each in texts if is_demanding(each)]
    try:
        return outline.model_dump_json()
    except PydanticSerializationError:  # it is nested too deeply to write
        return ""
    finally:  # the linker is in a cycle, and would keep them
        outline.routines.clear()
        outline.classes.clear()


def _prefixes(linker: Linker, texts: list[str]) -> dict[str, list[str]]:
    """Texts and prefixes go by their digests, as in the IR."""
    calls = [(call, function) for function, _ in linker.pending for call in function.calls]
    given = ((argument(call, 0, None), scope) for call, scope in calls if last_name(call["func"]) == "startswith")
    tested = {text for node, scope in given if node and (text := linker.registry.types.text_of(node, scope))}
    return {
        ir.literal(text).digest: sorted(ir.literal(each).digest for each in tested if text.startswith(each))
        for text in texts
        if text.startswith(tuple(tested)) and not any(each.startswith(text) for each in tested)
    }


def _never_run(method: Function, digest_of: Callable[[Code], str]) -> Routine:
    """A special method of a class that only a type names, such as a step's. Its code could lead to all the build."""
    parameters = [Parameter(name=each["parameter"], star=each.get("star", "")) for each in method.parameters]
    body = (ir.Eval(method.line, ir.Unknown(digest_of(method))),)
    return Routine(file=method.file, line=method.line, parameters=parameters, body=body, binds=_binds(method))


def _routine(linker: Linker, function: Function) -> Routine:
    applied, outside, body = decorators(function.node), function.parent, linker.lowering.body(function)
    options = (argument(each, None, name) for each in applied for name in linker.table.validating_options)
    bound_twice = {name for name, each in function.bindings.items() if len(each) > 1}
    if (implementations := linker.implementations_of(function)) is not None or linker.is_an_implementation(function):
        applied = []
    return Routine(
        file=function.file,
        line=function.line,
        first_line=function.first_line,
        parameters=[
            Parameter(
                name=each["parameter"],
                star=each.get("star", ""),
                default=linker.expression(each["default"], outside) if "default" in each else None,
            )
            for each in function.parameters
        ],
        body=tuple(map(linker.linked, body)),
        decorators=[linker.expression(each, outside) for each in applied if not linker.is_transparent(each, outside)],
        dispatch=[
            (linker.classes.type_of(kind, outside), linker.routine(each)) for kind, each in implementations or ()
        ],
        binds=_binds(function),
        is_given_no_keyword=_only_the_engine_starts(linker, function),
        is_nested=isinstance(outside, Function),
        is_async=bool(function.node.get("asynchronous")),
        is_generator=function.is_generator,
        varying=sorted(bound_twice | ir.variables_bound_repeatedly(body)),
        shared=sorted({name for each in function.descendants() for name in each.outer_names} & {*function.bindings}),
        passed_on=_passed_on(function),
        validation=digest(found) if (found := [without_positions(each) for each in options if each]) else "",
        declared=_declared(linker, function),
    )


def _only_the_engine_starts(linker: Linker, function: Function) -> bool:
    """It has a schedule or the like, and no other place in the source has its name."""
    if function.decorator_names.isdisjoint(linker.table.starters):
        return False
    tree, names = linker.registry.tree, {function.name, linker.registry.recorded_name(function) or function.name}
    texts = map(tree.text, tree.containing(*names))
    return sum(text.count(each) for text in texts for each in names) == 1


def _declared(linker: Linker, function: Function) -> str:
    definitions = linker.reach.definitions
    normal = definitions.body(function)
    if definitions.rebinding.is_rebound(function) or normal.sees_all_variables or "__module__" in normal.attributes:
        linker.leave_out()
    of_the_engine = [
        linker.classes.digest_of_decorator(each, function)
        for each in decorators(function.node)
        if isinstance(found := linker.registry.types.target(callee(each), function.parent), External)
        and found.name.startswith(f"{linker.table.package}.")
    ]
    files = linker.reach.closures.contents_read_by(function)
    return digest(of_the_engine, files) if of_the_engine or files else ""


def _binds(function: Function) -> Literal["self", "cls", "nothing", "property"]:
    if is_property(function):
        return "property"
    if not isinstance(function.parent, Class) or "staticmethod" in function.decorator_names:
        return "nothing"
    return "cls" if "classmethod" in function.decorator_names else "self"


def _passed_on(function: Function) -> list[str]:
    starred = [each["parameter"] for each in function.parameters if each.get("star") in ("*", "**")]
    nodes = walk(function.statements) if starred else []
    mentions = Counter(each["id"] for each in nodes if "id" in each)
    spread = Counter(each["value"].get("id") for each in nodes if each["kind"] == "Arg" and "star" in each)
    return [name for name in starred if mentions[name] == spread[name]]
