"""Commands whose order or presence rests on something that differs between one worker's process and the next."""

from collections.abc import Iterator
from functools import cache

from structure.digests.definitions import Definitions
from structure.manifest import Hazard
from structure.names.origins import Origins
from structure.names.scopes import Function, Local, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import COMPREHENSIONS, argument, last_name, unawaited, walk

SETS = {
    f"{module}.{name}" for module in ("builtins", "typing", "collections.abc") for name in ("set", "frozenset", "Set")
}
SET_METHODS = {"union", "intersection", "difference", "symmetric_difference", "copy"}
KEEP_ORDER = {"list", "tuple", "enumerate", "iter", "reversed", "zip"}
CACHES = {"cache", "lru_cache", "cached", "alru_cache"}
DEEPEST = 6


class CommandOrder:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions, self._table, self._types = definitions, definitions.table, definitions.registry.types
        self._commands = definitions.commands
        self._issuing: dict[Function, bool] = {}
        self._shared: dict[object, Value | None] = {}  # by all that a test names
        self._is_written_by_runs = cache(self._find_if_written_by_runs)

    def hazards_in(self, function: Function) -> Iterator[Hazard]:
        def hazard(kind: str, what: str, line: int) -> Hazard:
            return Hazard(kind=kind, what=what, file=function.file, line=line)

        for name, sites in self._definitions.body(function).externals.items():
            if name in self._table.unordered:
                yield from (hazard("order", name, line) for _, _, line in sites)
        if function.decorator_names & CACHES and self._issues(function.statements, function):
            yield hazard("cache", function.name, function.line)
        for node in function.nodes:
            if node["kind"] in ("For", *COMPREHENSIONS):
                sources = [node["iter"]] if "iter" in node else [each["iter"] for each in walk(node) if "iter" in each]
                is_over_a_set = any(self._is_set(each, function) for each in sources)
                if is_over_a_set and self._issues(node.get("body") or [node], function):
                    yield hazard("order", "set", node.get("line", function.line))
            elif node["kind"] in ("If", "IfExp") and (shared := self._shared_state(node, function)):
                leaves = any(each["kind"] in ("Return", "Continue") for each in walk(node))
                later = [each for each in function.nodes if leaves and each.get("line", 0) > node["line"]]
                if self._issues([node, *later], function):
                    yield hazard("cache", shared.qualname, node["line"])

    def _is_set(self, node: Node, scope: Scope, depth: int = 0) -> bool:
        node, known = unawaited(node), self._types.type_of(node, scope)
        if (known and known.of.name in SETS) or depth > DEEPEST:
            return depth <= DEEPEST
        parts = [(each, scope) for each in (node.get("left"), node.get("right")) if each]
        if node["kind"] == "BinaryOperation" and any(last_name(each.get("func", {})) == "keys" for each, _ in parts):
            return True
        if node["kind"] == "Call":
            name, called = last_name(node["func"]), node["func"]
            receiver = called.get("value") if name in SET_METHODS else None
            inner = argument(node, 0, None) if name in KEEP_ORDER else receiver
            parts = [(inner, scope)] if inner else []
        elif isinstance(found := self._types.names.meaning(node, scope), Local):
            values = (each.plain_value(found.name) for each in found.bindings)
            parts = [(each, found.function) for each in values if each]
        return any(self._is_set(each, where, depth + 1) for each, where in parts)

    def _shared_state(self, choice: Node, function: Function) -> Value | None:
        """A module's value that the tests read, and that other runs in the process may have changed."""
        for test in (each["test"] for each in choice.get("branches", [choice])):
            key = function, *self._types.names.meanings_in(test, function)
            if key not in self._shared:
                self._shared[key] = self._shared_behind(test, function)
            if self._shared[key]:
                return self._shared[key]
        return None

    def _shared_behind(self, test: Node, function: Function) -> Value | None:
        for source, scope in self._types.names.with_local_sources(test, function):
            for found in self._types.names.meanings_in(source, scope):
                if isinstance(found, Value) and self._changes_as_runs_go(found, function):
                    return found
        return None

    def _changes_as_runs_go(self, value: Value, reader: Function) -> bool:
        if self._table.has_sandbox and value.file == reader.file:  # which is imported afresh for each run
            return False
        return self._is_written_by_runs(value)

    def _find_if_written_by_runs(self, value: Value) -> bool:
        registry = self._definitions.registry
        binding = (each for each in value.scope.module.descendants() if value.name in each.outer_names)
        writers = {*binding, *(each.scope for each in Origins(registry, lambda _: ()).changes(value))}
        functions = (each for each in writers if isinstance(each, Function))
        return any(registry.role(each) == "step" or self._issues(each.statements, each) for each in functions)

    def _issues(self, code: list[Node], scope: Scope) -> bool:
        return any(self._is_command(node, scope) for node in walk(code) if node["kind"] == "Call")

    def _is_command(self, call: Node, scope: Scope) -> bool:
        target = self._types.target(call["func"], scope)
        if not isinstance(target, Function):
            return self._commands.form(call, scope) is not None
        if self._definitions.registry.role(target) in ("step", "workflow"):
            return self._table.steps_are_calls
        if target not in self._issuing:
            self._issuing[target] = False
            self._issuing[target] = self._issues(target.statements, target)
        return self._issuing[target]
