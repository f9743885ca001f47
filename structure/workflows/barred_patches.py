"""The patches of a workflow, its steps and its queries that lie where the engine cannot answer them."""

from collections.abc import Iterator
from functools import cache, partial

from structure.common.graphs import reachable
from structure.digests.normal_form import Interface, Use
from structure.engines.table import CommandForm
from structure.manifest import BarredPatch
from structure.names.scopes import Class, External, Function, Scope
from structure.source.dependencies import Dependencies
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, walk
from structure.workflows.call_graph import CallGraph

Site = tuple[Node, Scope]  # a call, and the code that makes it
ASK_EARLIER = "Ask in the workflow's own body, and hand the answer on"


def barred_patches(reach: CallGraph, dependencies: Dependencies) -> list[BarredPatch]:
    places, patches = _Places(reach, dependencies), reach.definitions.commands.patches
    return [each for call, scope, form in patches for each in places.bars((call, scope), form)]


def _is_awaited(call: Node | None, scope: Scope) -> bool:
    return any(each["kind"] == "Await" and each["expression"] is call for each in scope.nodes)


def _is_async(code: object) -> bool:
    return isinstance(code, Function) and "asynchronous" in code.node


def _only_defines(use: Use, function: Function) -> bool:
    return not use.call and "name" in function.node and use.scope is function.parent and use.line == function.line


class _Places:
    def __init__(self, reach: CallGraph, dependencies: Dependencies) -> None:
        self._reach, self._dependencies = reach, dependencies
        self._table, self._registry = reach.table, reach.registry
        self._callers = cache(self._find_callers)

    def bars(self, site: Site, form: CommandForm) -> Iterator[BarredPatch]:
        (call, scope), table = site, self._table
        named = argument(call, *form.named_by) if form.named_by else None
        name = f"patch {(named and self._registry.types.text_of(named, scope)) or 'with a computed id'}"
        bar = partial(BarredPatch, file=scope.file, line=call["line"])
        askers = reachable([scope], lambda each: (caller for _, caller in self._callers(each)))
        for asker in askers:
            if (place := self._patchless(asker)) and (scope in self._reach.edges or self._is_the_workflows(asker)):
                yield bar(reason=f"asks for {name} in {place}, where that raises", fix=ASK_EARLIER)
        if scope not in self._reach.edges:
            return
        if outsider := next(filter(self._is_outside_any_workflow, askers), None):
            reason = f"asks for {name} in code that {outsider.name} may run outside a workflow, where that raises"
            yield bar(reason=reason, fix=ASK_EARLIER, is_sure=False)
        uses = self._reach.callers
        starts = [scope] if isinstance(scope, Function) else []
        own = reachable(
            starts, lambda each: (use.scope for use in uses.get(each, ()) if isinstance(use.scope, Function))
        )
        ways = [(each, use) for each in own for use in uses.get(each, ()) if not _only_defines(use, each)]
        spell = partial(table.patch_spelling, deprecates=form.deprecates)
        if table.awaited_suffix and not form.is_awaited and any(map(_is_async, own)):
            reason = f"asks for {name} with {spell(is_async=False)}, which raises in async code"
            is_called = _is_async(scope) or all(use.call for _, use in ways)  # or else a thread may run it
            yield bar(reason=reason, fix=f"Write {spell(is_async=True)}(...), in an async function", is_sure=is_called)
        elif form.is_awaited and not _is_awaited(call, scope):
            reason = f"does not await {name}, so every run may take its new branch"
            yield bar(reason=reason, fix=f"Write {spell(is_async=_is_async(scope))}(...)", is_sure=False)
        elif table.patches_by_position and (
            any(_is_async(each) and not _is_awaited(use.call, use.scope) for each, use in ways)
            or any(self._follows_a_task(*each) for each in [site, *((use.call, use.scope) for _, use in ways)])
        ):
            reason = f"asks for {name} while another task may issue commands, and then that raises"
            yield bar(reason=reason, fix="Ask before the tasks start, and hand the answer on", is_sure=False)
        if (early := table.early_patching) and (release := self._release()).startswith(early.release):
            if not self._registry.tree.containing(early.setting):
                reason = f"asks for {name}, which raises on {table.title} {release} without {early.setting}"
                yield bar(reason=reason, fix=f"Set {early.setting} in the configuration", is_sure=False)
            if not form.deprecates:
                reason = f"asks for {name} just before a wait, and {table.title} {release} takes a run there for new"
                yield bar(reason=reason, fix="Ask before an earlier step", only_before=list(early.blind_to))

    def _release(self) -> str:
        package, dependencies = self._table.package, self._dependencies
        locks = map(dependencies.lock, dependencies.locks_for(self._reach.definition.file))
        locked = (each.engines.get(package, "") for each in locks)
        return next((each for each in locked if each[:1].isdigit()), dependencies.environment.identity(package) or "")

    def _find_callers(self, scope: Scope) -> list[Site]:
        """The engine starts what it registers. An inner function that nothing calls by name is run by its maker."""
        if not isinstance(scope, Function) or self._registry.role(scope) or self._patchless(scope):
            return []
        called = scope.parent if scope.name == "__init__" and isinstance(scope.parent, Class) else scope
        found = [] if scope.node["kind"] == "Lambda" else self._reach.definitions.rebinding.call_sites(called)
        return found or [(scope.node, scope.parent)] * isinstance(scope.parent, Function)

    def _patchless(self, scope: Scope) -> str | None:
        if not isinstance(scope, Function):
            return None
        if self._reach.definitions.commands.is_step_code(scope):
            return f"{self._table.step_kind} {scope.name}"
        return next((place for mark, place in self._table.patchless.items() if mark in scope.decorator_names), None)

    def _is_the_workflows(self, scope: Scope) -> bool:
        """Whether it is one of its steps or methods, which have no bodies in the manifest."""
        reach, owner = self._reach, self._reach.entries.owner
        holders = [*reach.edges, *(self._registry.names.ancestors(owner) if owner else ())]
        return isinstance(scope, Function) and (Interface(scope) in reach.data or scope.parent in holders)

    def _is_outside_any_workflow(self, scope: Scope) -> bool:
        is_the_engines = self._registry.role(scope) if isinstance(scope, Function) else None
        is_a_method = isinstance(scope.parent, Class) and self._registry.role(scope.parent)
        return not (is_the_engines or is_a_method or scope in self._reach.edges or self._callers(scope))

    def _makes_a_coroutine(self, call: Node, scope: Scope) -> bool:
        form = self._reach.definitions.commands.form(call, scope)
        return form.is_awaited if form else _is_async(self._registry.types.target(call["func"], scope))

    def _follows_a_task(self, call: Node | None, scope: Scope) -> bool:
        """Whether a coroutine was made earlier in the function, and has not been awaited or gathered since."""
        awaits = [each for each in scope.nodes if each["kind"] == "Await"]
        awaited, line = set(map(id, walk(awaits, into_scopes=False))), call["line"] if call else 0
        earlier = (each for each in scope.calls if each["line"] < line and id(each) not in awaited)
        made = [each["line"] for each in earlier if self._makes_a_coroutine(each, scope)]
        joins = (each["line"] for each in awaits if self._joins(each["expression"], scope))
        return bool(made) and not any(max(made) <= each < line for each in joins)

    def _joins(self, awaited: Node, scope: Scope) -> bool:
        is_a_call = awaited["kind"] == "Call"
        return not is_a_call or self._registry.types.target(awaited["func"], scope) == External("asyncio.gather")
