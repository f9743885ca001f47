"""The interceptors, converters and failure types that every workflow of an engine runs under."""

import re
from collections.abc import Iterable
from functools import cached_property

from structure.digests.closures import Closures
from structure.engines.table import EngineTable
from structure.names.registry import Definition
from structure.names.scopes import Class, External, Function, Scope, Value
from structure.source.tree import Tree
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, last_name, walk


def worker_files(tree: Tree, table: EngineTable) -> list[str]:
    """The files that may give the worker a setting."""
    setting = re.compile("|".join(rf"{name}\s*=" for name in table.worker_settings))
    return [
        path
        for path in tree.containing(*table.worker_settings)
        if setting.search(text := tree.text(path))
        and any(mark in text for mark in (table.package, "UpgradeCheck", f"{table.worker_calls[0]}("))
    ]


class WorkerSettings:
    def __init__(self, closures: Closures, foreign: frozenset[str], log_hooks: Iterable[Definition]) -> None:
        """`foreign` holds the packages of other applications in the same tree."""
        self._closures, definitions = closures, closures.definitions
        self._definitions, self._registry, self._foreign = definitions, definitions.registry, foreign
        self._names = self._registry.names
        classes = [each for base in definitions.table.worker_bases for each in self._subclasses(base)]
        hooks = [
            hook
            for base, name in definitions.table.worker_hooks.items()
            for each in self._subclasses(base)
            if isinstance(hook := self._names.member(each, name), Function)
        ]
        self.roots: list[Definition] = [*dict.fromkeys(classes), *dict.fromkeys(hooks)]
        self.roots += (each for each in log_hooks if self._is_ours(each.file))
        self._relevant = {*classes, *(hook.parent for hook in hooks)}

    def _is_ours(self, path: str) -> bool:
        return self._names.modules.package_of(path) not in self._foreign

    def _subclasses(self, base: str) -> list[Class]:
        return [each for each in self._names.subclasses(External(base)) if self._is_ours(each.file)]

    @cached_property
    def settings(self) -> dict[tuple[str, ...], tuple[str, int]]:
        """Maps each setting to the file and line that first gives it."""
        table = self._definitions.table
        paths = list(filter(self._is_ours, worker_files(self._registry.tree, table)))
        found: dict[tuple[str, ...], tuple[str, int]] = {}
        for call, scope in self._names.calls_in(paths):
            if last_name(call["func"]) in table.worker_calls:
                for name in table.worker_settings:
                    given = argument(call, None, name)
                    if given and (parts := _named_by(self._closures, given, scope, self._relevant, name)):
                        found.setdefault((name, *parts), (scope.file, call["line"]))
        return found


def _named_by(closures: Closures, setting: Node, scope: Scope, relevant: set[Scope], name: str) -> list[str]:
    """The interceptors, converters and failure types in a setting, in order. Codecs are judged by decoding."""
    registry, table = closures.definitions.registry, closures.definitions.table
    pending, seen, parts = registry.names.with_local_sources(setting, scope), set(), []
    for expression, where in pending:
        skipped: set[int] = set()
        for node in walk(expression):
            if node.get("keyword") in table.judged_by_decoding:
                skipped |= set(map(id, walk(node)))
            found = None if id(node) in skipped else registry.names.meaning(callee(node), where)
            if isinstance(found, Class) and (found in relevant or name in table.failure_settings):
                arguments = [
                    registry.types.text_of(each["value"], where) or _constant(closures, each["value"], where)
                    for each in node.get("args", [])
                ]
                parts.append(f"{found.name}{arguments or ''}")
            elif isinstance(found, External) and (
                found.name.startswith(table.contrib)
                or name in table.failure_settings
                or (name in table.extension_settings and found.name.endswith(table.extension_suffixes))
            ):
                parts.append(found.name)
            elif isinstance(found, Value | Function) and found not in seen:
                seen.add(found)
                for value, owner in _values_of(found):
                    pending += registry.names.with_local_sources(value, owner)
    return list(dict.fromkeys(parts))


def _values_of(unit: Value | Function) -> list[tuple[Node, Scope]]:
    """What a value is assigned, or what a function returns."""
    if isinstance(unit, Value):
        return [(each.node["value"], unit.scope) for each in unit.bindings if "value" in each.node]
    return [(each["value"], unit) for each in unit.nodes if each["kind"] == "Return" and "value" in each]


def _constant(closures: Closures, node: Node, scope: Scope) -> str | None:
    found = closures.definitions.registry.names.meaning(node, scope)
    if isinstance(found, Value):
        return closures.of(found).digest
    return str([each.get("text", each.get("literal")) for each in walk(node) if each["kind"] == "Const"])
