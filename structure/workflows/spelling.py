"""An expression of a worker's set-up, written so that another module can evaluate it."""

import ast
import builtins
from functools import cache
from importlib.util import resolve_name

from structure.names.origins import Expression, Origins
from structure.names.registry import Registry
from structure.names.scopes import Class, Function, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import is_main_guard, walk

MAX_DEPTH, LONGEST_LIST = 20, 70


class Unspellable(Exception):
    """It needs something that exists only while the worker starts. The message is its name."""


class Spelling:
    def __init__(self, registry: Registry, origins: Origins) -> None:
        self._registry, self._origins = registry, origins
        self._parsed = cache(lambda file: ast.parse(registry.tree.text(file)))

    def of(self, expression: Expression) -> tuple[str, set[str]]:
        """Its text, and the imports that it needs."""
        imports: set[str] = set()
        found = self._rewritten(expression, imports, 0)
        if isinstance(found, ast.List) and len(ast.unparse(found)) > LONGEST_LIST:
            return "[\n" + "".join(f"        {ast.unparse(each)},\n" for each in found.elts) + "    ]", imports
        return ast.unparse(found), imports

    def _located(self, node: Node, scope: Scope) -> ast.expr:
        if "text" in node or "literal" in node:
            return ast.parse(repr(node["text"]) if "text" in node else node["literal"], mode="eval").body
        statements = ast.walk(self._parsed(scope.file))
        wanted = [each.get("id") or each.get("attr") for each in walk(node) if each["kind"] in ("Name", "Attribute")]
        lines = [each["line"] for each in walk(node) if "line" in each]
        kind = {"BinaryOperation": "BinOp", "FormattedString": "JoinedStr"}.get(node["kind"], node["kind"])
        for each in statements:
            is_near = isinstance(each, ast.expr) and (not lines or each.lineno <= min(lines) <= (each.end_lineno or 0))
            if (
                is_near
                and isinstance(each, ast.expr)
                and type(each).__name__ == kind
                and _names(each) == sorted(map(str, wanted))
            ):
                return each
        raise Unspellable(f"a {node['kind']}")

    def _rewritten(self, of: Expression, imports: set[str], depth: int) -> ast.expr:
        speller, scope = self, of.scope

        class Rewriter(ast.NodeTransformer):
            def visit_Await(self, node: ast.Await) -> ast.expr:
                raise Unspellable(f"`{ast.unparse(node)}`")

            def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
                owner = speller._owner_of_a_step(node, scope)
                return (
                    ast.Attribute(speller._imported(owner, imports), node.attr) if owner else self.generic_visit(node)
                )

            def visit_Name(self, node: ast.Name) -> ast.expr:
                return speller._name(node, scope, imports, depth)

        found: ast.expr = Rewriter().visit(ast.parse(ast.unparse(self._located(*of)), mode="eval").body)
        return found

    def _owner_of_a_step(self, node: ast.Attribute, scope: Scope) -> Class | None:
        """A replay never calls a step, so its class will do for an instance that needs connections."""
        if not isinstance(node.value, ast.Name):
            return None
        reference: Node = {"kind": "Attribute", "attr": node.attr, "value": {"kind": "Name", "id": node.value.id}}
        found, made = (
            self._registry.types.target(reference, scope),
            self._registry.types.type_of(reference["value"], scope),
        )
        is_step = isinstance(found, Function) and self._registry.role(found) == "step"
        return made.of if is_step and made and isinstance(made.of, Class) and not made.of.parent.parent else None

    def _imported(self, definition: Class, imports: set[str]) -> ast.expr:
        imports.add(f"from {definition.module.qualname} import {definition.name}")
        return ast.Name(definition.name)

    def _name(self, node: ast.Name, scope: Scope, imports: set[str], depth: int) -> ast.expr:
        owner = scope.owner_of(node.id)
        bindings = owner.bindings.get(node.id, [])
        if not bindings:
            if not hasattr(builtins, node.id):
                raise Unspellable(f"`{node.id}`")
        elif bindings[-1].node["kind"] == "Import":
            imports.add(self._import_of(node.id, owner))
        elif owner is scope.module and not any(is_main_guard(each.statement) for each in bindings):
            imports.add(f"from {owner.qualname} import {node.id}")
        else:
            value = bindings[0].plain_value(node.id) if len(bindings) == 1 and depth < MAX_DEPTH else None
            if value is None or self._origins.is_changed(self._registry.names.name(node.id, scope)):
                raise Unspellable(f"`{node.id}`")
            return self._rewritten(Expression(value, owner), imports, depth + 1)
        return node

    def _import_of(self, name: str, scope: Scope) -> str:
        package = (
            scope.module.qualname if scope.file.endswith("__init__.py") else scope.module.qualname.rpartition(".")[0]
        )
        for each in ast.walk(self._parsed(scope.file)):
            for alias in each.names if isinstance(each, ast.Import | ast.ImportFrom) else ():
                if (alias.asname or alias.name.partition(".")[0]) == name:
                    if isinstance(each, ast.ImportFrom):
                        module = resolve_name("." * each.level + (each.module or ""), package)
                        return ast.unparse(ast.ImportFrom(module, [alias], 0))
                    return ast.unparse(ast.Import([alias]))
        raise Unspellable(f"`{name}`")


def _names(expression: ast.expr) -> list[str]:
    parts = (getattr(each, "id", None) or getattr(each, "attr", None) for each in ast.walk(expression))
    return sorted(filter(None, parts))
