"""Turns syntax into the IR. The result depends on no workflow, so each function is lowered once."""

from functools import cache

from structure import ir
from structure.lowering.expressions import Source
from structure.lowering.fates import Fate, fates
from structure.lowering.logs import Logs, Showing
from structure.lowering.statements import Statements
from structure.names.registry import Registry
from structure.names.scopes import Function, Scope
from structure.syntax.node_types import Node


class Lowering:
    def __init__(self, registry: Registry, showing: Showing) -> None:
        """Where `showing` may alter something, a log call is lowered as any other call is."""
        self.registry, self._sources = registry, dict[int, Source]()
        self._logs = None if showing == "may alter" else Logs(registry.types, self._sources, showing == "may raise")
        self.body, self.calls, self._fates = cache(self._body), cache(self._calls), dict[int, Fate]()

    def _calls(self, function: Function) -> list[ir.Call]:
        return [each for each in ir.walk(self.body(function)) if type(each) is ir.Call]

    def source(self, node: ir.Node) -> Source | None:
        """None for a node that stands for no syntax of its own."""
        return self._sources.get(id(node))

    def fate(self, node: ir.Node) -> Fate:
        return self._fates.get(id(node), "used")

    def inside(self, scope: Scope) -> Statements:
        return Statements(self.registry, scope, self._sources, self._logs)

    def expression(self, node: Node, scope: Scope) -> ir.Expr:
        return self.inside(scope).expression(node)

    def _body(self, function: Function) -> ir.Block:
        body = self.inside(function).block(function.statements)
        body = self._logs.without_safe_operands(body, function) if self._logs else body
        if not any(each.get("id") in ("locals", "vars") for each in function.nodes):
            captured = {node.get("id") for each in function.descendants() for node in each.nodes}
            self._fates |= fates(body, function.bindings.keys() - captured - {*function.outer_names})
        return body
