"""What source shows of an agent: the settings that it sends to its model, and the functions that are only its tools."""

from collections.abc import Iterable
from functools import cache, cached_property

from structure.common.hashing import digest
from structure.digests.normal_form import NormalForm, Use
from structure.frameworks import FRAMEWORKS, Framework, framework_of
from structure.names.origins import Expression, Origins
from structure.names.registry import Registry
from structure.names.scopes import External, Function, Meaning, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, decorators, last_name, without_positions


class Agents:
    def __init__(self, registry: Registry, engine: str) -> None:
        self._registry, self._engine = registry, engine
        self._origins = Origins(registry, lambda _: ())
        self._listed_in = cache(self._tools_listed_in)

    @cached_property
    def _frameworks(self) -> list[Framework]:
        """The frameworks in use that run every tool in a step."""
        tree = self._registry.tree
        on_this_engine = (each for each in FRAMEWORKS if self._engine in each.tools_are_steps_on)
        in_use = (each for each in on_this_engine if tree.containing(*each.packages))
        return [each for each in in_use if not tree.containing("", patterns=(each.opt_outs,))]

    def _framework_of(self, node: Node, scope: Scope) -> Framework | None:
        found = self._registry.types.target(node["value"] if node["kind"] == "Subscript" else node, scope)
        framework = framework_of(found.name) if isinstance(found, External) else None
        return framework if framework in self._frameworks else None

    def is_step_code(self, function: Function, use: Use) -> bool:
        """It is handed to an agent that runs its tools in steps. The walk of the started application checks that."""
        if use.call or not self._frameworks:
            return False
        applied = decorators(function.node)
        if len(applied) == 1 and (framework := self._framework_of(callee(applied[0]), function.parent)):
            return last_name(callee(applied[0])) in framework.tool_decorators
        return not applied and function in self._listed_in(use.scope)

    def _tools_listed_in(self, scope: Scope) -> set[Meaning]:
        given: list[Expression] = []
        for call in scope.calls:
            maker = call["func"]["value"] if call["func"]["kind"] == "Subscript" else call["func"]
            if (framework := self._framework_of(maker, scope)) and last_name(maker) in framework.tool_takers:
                first = None if last_name(maker) in framework.agent_makers else 0
                given += [Expression(each, scope) for each in [argument(call, first, "tools")] if each]
        return {self._origins.meaning(item) for each in given for item in self._origins.items(each)}

    def facets(self, forms: Iterable[NormalForm]) -> dict[str, str]:
        """A digest for each, under words such as `agent support: instructions`."""
        found: dict[str, str] = {}
        for name, sites in (each for normal in forms for each in normal.externals.items()):
            framework = framework_of(name)
            if framework and name.rpartition(".")[2] in framework.agent_makers:
                for scope, site, _ in sites:
                    found |= self._facets_of(framework, _call_at(site, scope), scope)
        return found

    def _facets_of(self, framework: Framework, call: Node, scope: Scope) -> dict[str, str]:
        named = argument(call, None, "name")
        subject = f"agent {(named and self._origins.text(Expression(named, scope))) or ''}".strip()
        parts: dict[str, list[object]] = {words: [] for words in framework.keywords.values()}
        for keyword, words in framework.keywords.items():
            if given := argument(call, None, keyword):
                behind = self._origins.behind(Expression(given, scope))
                parts[words] += [without_positions(each.node) for each in behind]
        return {f"{subject}: {words}": digest(each) for words, each in parts.items()} if call.get("args") else {}


def _call_at(site: Node, scope: Scope) -> Node:
    """`Agent[Deps](...)` names its class inside a subscript."""
    calls = (each for each in scope.calls if each["func"].get("value") is site)
    return site if site["kind"] == "Call" else next(calls, site)
