"""What an engine can start in a workflow: its body, constructor and handlers, and the worker's own code."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from structure.digests.definitions import Shapes
from structure.digests.normal_form import Shape
from structure.digests.normaliser import Place, Shaper
from structure.engines.table import EngineTable
from structure.names.registry import DYNAMIC, Definition
from structure.names.scopes import Class, External, Function, Meaning, Scope, Value
from structure.source.tree import Tree
from structure.syntax.nodes import Node, argument, callee, decorators, last_name, walk


@dataclass
class Entries:
    root: Function
    owner: Class | None = None
    constructor: Function | None = None
    handlers: dict[str, Function] = field(default_factory=dict)
    setting: Shape | None = None  # how the instance or closure that the body belongs to is made


def entries_of(shapes: Shapes, definition: Definition) -> Entries | None:
    registry = shapes.registry
    if isinstance(definition, Function):
        return Entries(
            definition,
            definition.parent if isinstance(definition.parent, Class) else None,
            setting=_setting(shapes, definition),
        )
    root: Meaning = None
    handlers = {}
    for owner in reversed(registry.ancestors(definition)):
        for method in owner.methods:
            found, override = registry.registration(method), registry.attribute(definition, method.name)
            override = override if isinstance(override, Function) else method
            if found and found.role == "entry":
                root = override
            elif found and found.role in ("signal", "update"):
                handlers[f"{found.role} {found.name or DYNAMIC + method.name}"] = override
            for decorator in decorators(method.node):
                if decorator.get("attr") == "validator":
                    handlers[f"validator of {last_name(decorator['value'])}"] = override
    root = root or registry.attribute(definition, "run")  # a declared workflow may get its decorators at run time
    constructor = registry.attribute(definition, "__init__")
    if not isinstance(root, Function):
        return None
    return Entries(root, definition, constructor if isinstance(constructor, Function) else None, handlers)


def _setting(shapes: Shapes, workflow: Function) -> Shape | None:
    maker = workflow.parent
    if not isinstance(maker, Function | Class):
        return None
    shaper = Shaper(shapes)
    if isinstance(maker, Function):
        for local in shapes.body(workflow).variables:
            if local.function is not workflow:
                bound = [each.statement for each in local.function.bindings[local.name]]
                shaper.block([each for each in bound if each is not workflow.node], Place(local.function, maker.line))
    makers = [maker, *shapes.registry.subclasses(maker)] if isinstance(maker, Class) else [maker]
    for each in makers:
        for call, scope in shapes.writes.call_sites(each):
            if isinstance(each, Class):
                shaper.use(each, Place(scope, call["line"]))
            for given in call.get("args", []):
                for node, where in shapes.with_local_sources(given, scope):
                    shaper.visit(node, Place(where, call["line"]))
    return shaper.shape


def worker_files(tree: Tree, table: EngineTable) -> list[str]:
    """Those that may give the worker a setting."""
    setting = re.compile("|".join(rf"{name}\s*=" for name in table.worker_settings))
    return [
        path
        for path in tree.containing(*table.worker_settings)
        if setting.search(text := tree.text(path))
        and any(mark in text for mark in (table.package, "UpgradeCheck", f"{table.worker_calls[0]}("))
    ]


class Worker:
    """What every workflow of the engine runs under."""

    def __init__(self, shapes: Shapes, foreign: frozenset[str]) -> None:
        """`foreign` holds the packages of other applications in the same tree."""
        self._shapes, self._registry, self._foreign = shapes, shapes.registry, foreign
        classes = [each for base in shapes.table.worker_bases for each in self._subclasses(base)]
        hooks = [
            hook
            for base, name in shapes.table.worker_hooks.items()
            for each in self._subclasses(base)
            if isinstance(hook := self._registry.member(each, name), Function)
        ]
        self.roots: list[Definition] = [*dict.fromkeys(classes), *dict.fromkeys(hooks)]
        self._relevant = {*classes, *(hook.parent for hook in hooks)}

    def _is_ours(self, path: str) -> bool:
        return self._registry.tree.package_of(path) not in self._foreign

    def _subclasses(self, base: str) -> list[Class]:
        return [each for each in self._registry.subclasses(External(base)) if self._is_ours(each.file)]

    @cached_property
    def settings(self) -> dict[tuple[str, ...], tuple[str, int]]:
        """Each with the file and line that first gives it."""
        table = self._shapes.table
        modules = self._registry.modules_at(list(filter(self._is_ours, worker_files(self._registry.tree, table))))
        found: dict[tuple[str, ...], tuple[str, int]] = {}
        for scope in (each for module in modules for each in (module, *module.descendants())):
            for call in scope.nodes:
                if call["kind"] == "Call" and last_name(call["func"]) in table.worker_calls:
                    for name in table.worker_settings:
                        given = argument(call, None, name)
                        if given and (parts := _named_by(self._shapes, given, scope, self._relevant, name)):
                            found.setdefault((name, *parts), (scope.file, call["line"]))
        return found


def _named_by(shapes: Shapes, setting: Node, scope: Scope, relevant: set[Scope], name: str) -> list[str]:
    """The interceptors, converters and failure types in a setting, in order. Codecs are judged by decoding."""
    registry, table = shapes.registry, shapes.table
    pending, seen, parts = shapes.with_local_sources(setting, scope), set(), []
    for expression, where in pending:
        skipped: set[int] = set()
        for node in walk(expression):
            if node.get("keyword") in table.judged_by_decoding:
                skipped |= set(map(id, walk(node)))
            found = None if id(node) in skipped else registry.meaning(callee(node), where)
            if isinstance(found, Class) and (found in relevant or "failure" in name):
                arguments = [
                    registry.text_of(each["value"], where) or _constant(shapes, each["value"], where)
                    for each in node.get("args", [])
                ]
                parts.append(f"{found.name}{arguments or ''}")
            elif isinstance(found, External) and (
                found.name.startswith(f"{table.package}.contrib.")
                or "failure" in name
                or (name in ("interceptors", "plugins") and found.name.endswith(("Interceptor", "Plugin")))
            ):
                parts.append(found.name)
            elif isinstance(found, Value | Function) and found not in seen:
                seen.add(found)
                sources = (
                    [each.node for each in found.bindings]
                    if isinstance(found, Value)
                    else [each for each in found.nodes if each["kind"] == "Return"]
                )
                owner = found.scope if isinstance(found, Value) else found
                pending += [
                    each
                    for source in sources
                    if "value" in source
                    for each in shapes.with_local_sources(source["value"], owner)
                ]
    return list(dict.fromkeys(parts))


def _constant(shapes: Shapes, node: Node, scope: Scope) -> str | None:
    found = shapes.registry.meaning(node, scope)
    if isinstance(found, Value):
        return shapes.closure(found).digest
    return str([each.get("text", each.get("value")) for each in walk(node) if each["kind"] == "Const"])
