"""Lowers statements. None is dropped: what has no form of its own becomes `Unknown`."""

from structure import effects, ir
from structure.engines import TABLES
from structure.lowering.expressions import Source
from structure.lowering.logs import Logs
from structure.lowering.patterns import Patterns
from structure.names.classes import has_fields
from structure.names.registry import Registry
from structure.names.scopes import Class, Function, Local, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import callee, fields

CATCH_ALL = ("builtins.Exception", "builtins.BaseException")
FROM_WAITING = ("asyncio.", "builtins.TimeoutError", *(f"{each.package}." for each in TABLES.values()))
PASS_ERRORS_ON = ("asyncio.", "builtins.open", "contextlib.nullcontext", "dbos.", "decimal.", "temporalio.")
SWALLOWING = ("With", "Return", "Break", "Continue")  # besides `except`, these can stop an error on its way


class Statements(Patterns):
    def __init__(self, registry: Registry, scope: Scope, sources: dict[int, Source], logs: Logs | None) -> None:
        super().__init__(registry, scope, sources)
        self._logs = logs

    def block(self, nodes: list[Node]) -> ir.Block:
        return tuple(self.noted(each, node) for node in nodes for each in self._statement(node))

    def _statement(self, node: Node) -> list[ir.Stmt]:
        of, block, parts, line = self.expression, self.block, fields(node), node.get("line", 0)
        match node["kind"]:
            case "Expr":
                value = of(node["value"])
                return self._logs.statements(line, value) if self._logs else [ir.Eval(line, value)]
            case "Assign":
                return [ir.Assign(line, tuple(map(self.target, node["targets"])), of(node["value"]))]
            case "AnnAssign":
                assigned = (
                    [ir.Assign(line, (self.target(node["target"]),), of(node["value"]))] if "value" in node else []
                )
                if isinstance(self.scope, Class) and has_fields(self.registry, self.scope):
                    declared = self.target(node["target"]), self.annotation(node["annotation"])
                    return [ir.Eval(line, ir.Operation("Keys", declared)), *assigned]
                return [ir.Declare(line), *assigned]
            case "AugAssign":
                operator = node["operator"]["kind"].removesuffix("Assign")
                return [ir.Update(line, self.target(node["target"]), operator, of(node["value"]))]
            case "Del":
                return [ir.Delete(line, tuple(map(self.target, node["target"].get("elements", [node["target"]]))))]
            case "Return":
                return [ir.Return(line, of(node["value"]) if "value" in node else ir.NONE)]
            case "Raise":
                return [ir.Raise(line, *(of(parts[each]) for each in ("exc", "cause") if each in node))]
            case "Assert":
                message = (ir.Argument(None, of(parts["msg"])),) if "msg" in node else ()
                failure = ir.Raise(line, ir.Call(line, ir.Library("builtins.AssertionError"), message))
                return [ir.If(line, (ir.Branch(line, ir.Not(of(node["test"])), (failure,)),))]
            case "Break" | "Continue":
                return [ir.Jump(line, "break" if node["kind"] == "Break" else "continue")]
            case "If":
                branches = (ir.Branch(each["line"], of(each["test"]), block(each["body"])) for each in node["branches"])
                return [ir.If(line, tuple(branches), block(node["orelse"]))]
            case "While":
                return [ir.While(line, of(node["test"]), block(node["body"]), block(node.get("orelse", [])))]
            case "For":
                return [self.loop(node, line, block(node["body"]), block(node.get("orelse", [])))]
            case "Try" | "TryStar":
                handlers = tuple(map(self._handler, node.get("handlers", [])))
                orelse, final = block(node.get("orelse", [])), block(node.get("finalbody", []))
                return [ir.Try(line, block(node["body"]), handlers, orelse, final, node["kind"] == "TryStar")]
            case "With":
                return [self._with(node, *node["items"])]
            case "FunctionDef" | "ClassDef":
                return [ir.Assign(line, (self.target(node["name"]),), of(node))]
            case "Import":
                return [ir.Declare(line), *self._import(node)]
            case "Global" | "Nonlocal":
                return [ir.Declare(line)]  # its effect shows in what the names resolve to
        return self._match(node) if "cases" in node else [ir.Eval(line, self.operation(node))]

    def _import(self, node: Node) -> list[ir.Stmt]:
        """Where the name's uses resolve to what is imported, nothing needs to be bound."""
        bound = self._names.name(node["binds"], self.scope)
        if isinstance(self.scope, Function) and not isinstance(bound, Local):
            return []
        target = self.reference(bound, node) if isinstance(bound, Local) else ir.Declared(node["binds"])
        return [ir.Assign(node["line"], (target,), self.reference(self._names.imported(node, self.scope), node))]

    def _handler(self, node: Node) -> ir.Handler:
        caught = fields(node).get("type")
        errors = caught.get("elements", [caught]) if caught else []
        others = {name for name in map(self._external, errors) if not name.startswith(FROM_WAITING)}
        catches: ir.Catches = "any" if not caught or others & {*CATCH_ALL} else "some" if others else "none"
        listed = () if "builtins.BaseException" in others else tuple(map(self.expression, errors))
        return ir.Handler(
            listed, self.target(node["name"]) if "name" in node else None, self.block(node["body"]), catches
        )

    def _with(self, node: Node, first: Node, *rest: Node) -> ir.With:
        manager = self.expression(first["item"])
        target = self.target(first["asname"]) if "asname" in first else None
        body = (self._with(node, *rest),) if rest else self.block(node["body"])
        return ir.With(node["line"], manager, target, body, "asynchronous" in node, self._may_suppress(first["item"]))

    def _may_suppress(self, manager: Node) -> bool:
        found = self.registry.types.target(callee(manager), self.scope)
        if isinstance(found, Function) and found.decorator_names in ({"contextmanager"}, {"asynccontextmanager"}):
            return any(each["kind"] in SWALLOWING or "handlers" in each for each in found.nodes)
        maker = self._external(callee(manager))
        return not (maker.startswith(PASS_ERRORS_ON) or effects.logger_family(maker.rpartition(".")[0]))
