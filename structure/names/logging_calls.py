"""Logging statements that can neither raise nor change anything, and so are in no digest."""

import logging

from structure.engines import from_every_table
from structure.names.inference import Inference
from structure.names.scopes import Class, External, Function, Local, Package, Scope, Value
from structure.syntax.control_flow import with_known
from structure.syntax.node_types import Node
from structure.syntax.nodes import dotted, unawaited

LEVELS = {"trace", "debug", "info", "success", "warning", "warn", "error", "exception", "critical"}
STANDARD_LOGGERS = ("logging", *from_every_table(lambda table: table.loggers))
KEYWORD_LOGGERS = ("structlog", "loguru")
STANDARD_KEYWORDS = {"exc_info", "stack_info", "stacklevel", "extra"}
RESERVED_EXTRAS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
SAFE_TO_LOG = {
    "builtins.__name__",
    "builtins.type.__name__",
    "logging.getLogger",
    *from_every_table(lambda table: table.safe_to_log),
}
SIZED = {"builtins.list", "builtins.dict", "builtins.set", "builtins.tuple", "builtins.str"}


def _logger_origin(types: Inference, node: Node, scope: Scope) -> str:
    found = types.type_of(node, scope)
    name = found.of.name if found and isinstance(found.of, External) else ""
    return name if any(f"{name}.".startswith(f"{each}.") for each in STANDARD_LOGGERS + KEYWORD_LOGGERS) else ""


def is_logger(types: Inference, node: Node, scope: Scope) -> bool:
    return bool(_logger_origin(types, node, scope))


def log_call(types: Inference, statement: Node, scope: Scope) -> Node | None:
    call = unawaited(statement["value"]) if statement["kind"] == "Expr" else statement
    if call["kind"] != "Call":
        return None
    function = call["func"]
    if function.get("id") == "print" and types.names.meaning(function, scope) == External("builtins.print"):
        return call
    return call if function.get("attr") in LEVELS and is_logger(types, function["value"], scope) else None


def _keys(extra: Node) -> set[str | None]:
    """None stands for those that the source does not spell."""
    return {item.get("key", {}).get("text") for item in extra.get("elements", [])}


def refused_extras(types: Inference, call: Node, scope: Scope) -> list[str]:
    """`logging` raises on an extra that has the name of one of a record's own attributes."""
    is_standard = not _logger_origin(types, call["func"].get("value", call["func"]), scope).startswith(KEYWORD_LOGGERS)
    extras = (each["value"] for each in call.get("args", []) if is_standard and each.get("keyword") == "extra")
    return sorted(key for each in extras for key in RESERVED_EXTRAS if key in _keys(each))


def may_be_refused(argument: Node) -> bool:
    value = argument["value"]
    return argument.get("keyword") == "extra" and (
        value["kind"] != "Dict" or bool(_keys(value) & {None, *RESERVED_EXTRAS})
    )


def harmless_log_lines(types: Inference, function: Function) -> set[int]:
    """The ids of the statements."""
    found: set[int] = set()

    def visit(statement: Node, known: set[str]) -> None:
        call = log_call(types, statement, function)
        if call and call is statement["value"] and _Arguments(types, function, known).are_harmless(call):
            found.add(id(statement))

    if any(node["kind"] == "Expr" and log_call(types, node, function) for node in function.nodes):
        with_known(function.statements, {each["parameter"] for each in function.parameters}, visit)
    return found


class _Arguments:
    def __init__(self, types: Inference, function: Function, known: set[str]) -> None:
        self._types, self._function, self._known = types, function, known

    def are_harmless(self, call: Node) -> bool:
        receiver = call["func"].get("value")
        origin = _logger_origin(self._types, receiver, self._function) if receiver else ""
        if receiver and not (self._is_read(receiver) and call.get("args")):
            return False
        for each in call.get("args", []):
            keyword = each.get("keyword")
            if "star" in each or not self._is_read(each["value"]):
                return False
            if keyword and not origin.startswith(KEYWORD_LOGGERS):
                if keyword not in (STANDARD_KEYWORDS if receiver else {"flush"}):
                    return False
                if may_be_refused(each):
                    return False
        return True

    def _is_read(self, node: Node) -> bool:
        match node["kind"]:
            case "Const":
                return True
            case "FormattedString":
                return all(map(self._is_read, node["parts"]))
            case "FormattedStringExpression":
                return "format_spec" not in node and self._is_read(node["expression"])
            case "Tuple" | "List" | "Dict":
                return all(map(self._is_read, node.get("elements", [])))
            case "DictElement":
                return node["key"]["kind"] == "Const" and self._is_read(node["value"])
            case "Call":
                return self._is_plain_call(node)
            case "Name" | "Attribute":
                return self._is_declared(node)
        return False

    def _is_plain_call(self, call: Node) -> bool:
        arguments = call.get("args", [])
        name = self._types.names.meaning(call["func"], self._function)
        if not isinstance(name, External) or any(each.keys() & {"star", "keyword"} for each in arguments):
            return False
        if name.name in SAFE_TO_LOG:
            return all(self._is_read(each["value"]) for each in arguments)
        if len(arguments) != 1 or not self._is_read(arguments[0]["value"]):
            return False
        of = self._types.type_of(arguments[0]["value"], self._function)
        is_sized = bool(of and not of.optional and of.of.name in SIZED)
        return name.name in ("builtins.str", "builtins.repr", "builtins.type") or (
            name.name == "builtins.len" and is_sized
        )

    def _is_declared(self, node: Node) -> bool:
        found = self._types.names.meaning(node, self._function)
        if isinstance(found, Local):
            is_outer_parameter = (
                found.function is not self._function and found.function.bindings[found.name][0].node["kind"] == "Param"
            )
            return found.name in self._known or is_outer_parameter
        if isinstance(found, External):
            return is_logger(self._types, node, self._function) or found.name in SAFE_TO_LOG
        if isinstance(found, Value | Class | Function | Package) or node.get("id") == "__name__":
            return True
        if node["kind"] != "Attribute" or not self._is_read(node["value"]):
            return False
        owner = None if self._is_only_annotated(node["value"]) else self._types.type_of(node["value"], self._function)
        if owner and isinstance(owner.of, Class):
            fields = [
                binding.node["kind"]
                for binding, scope, _ in self._types.field_bindings(owner.of, node["attr"])
                if isinstance(scope, Class) or scope.name == "__init__"
            ]
            if "FunctionDef" in fields:
                return False
            if fields and not owner.optional:
                return True
        elif owner and f"{owner.of.name}.{node['attr']}" in SAFE_TO_LOG:
            return True
        return dotted(node) in self._known

    def _is_only_annotated(self, node: Node) -> bool:
        """Nothing decodes a command's result by a variable's annotation, so it may be a dict or None."""
        found = self._types.names.meaning(node, self._function)
        bindings = found.function.bindings[found.name] if isinstance(found, Local) else []
        values = (each.node["value"] for each in bindings if each.node["kind"] == "AnnAssign" and "value" in each.node)
        types = (self._types.type_of(each, self._function) for each in values)
        return not all(each and isinstance(each.of, Class) for each in types)
