"""Recognises the calls that are known to fit their logger, and the operands that can be logged with no risk."""

import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Literal

from structure import effects, ir
from structure.effects.effect import Raises, Writes
from structure.effects.libraries import COUNTER, METER, PLAIN_VALUES, RESERVED_EXTRAS
from structure.lowering.definite import chain, read_first_by, with_known
from structure.lowering.expressions import Source
from structure.names.inference import Inference, Type
from structure.names.scopes import Binding, Class, External, Function, Local, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, fields, has_star, is_a_text, last_name

_COMMON = {"debug", "info", "warning", "error", "exception", "critical"}
LEVELS = {
    "logging": {*_COMMON, "warn"},
    "structlog": {*_COMMON, "warn", "msg"},
    "loguru": {*_COMMON, "trace", "success"},
}
NAMED_LEVELS = {f"logging.{each}" for each in ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")}
STANDARD_KEYWORDS = {"exc_info", "stack_info", "stacklevel", "extra"}
REFUSED_LOG = "logs"  # how the reason for such a fault begins
COUNTS_BY = ("Amount", "Labels")  # the arguments of a counter's `add`, as operations that a graph checks
SHOWING = ("builtins.str", "builtins.repr", "builtins.type")
SCALARS = {"builtins.str", "builtins.int", "builtins.float", "builtins.bool"}
SIZED = {"builtins.list", "builtins.dict", "builtins.set", "builtins.tuple", "builtins.str"}
WITH_BLOCKS = (ir.If, ir.While, ir.For, ir.Try, ir.With)
COMPOUND = (*WITH_BLOCKS, ir.Branch, ir.Handler)
REDIRECTS = r"redirect_std(?:out|err)|sys\.std(?:out|err) *=(?!=)"
Showing = Literal["is harmless", "may raise", "may alter"]  # the most that logging a value can do


def family_of(types: Inference, node: Node, scope: Scope) -> str | None:
    found = types.type_of(node, scope)
    return effects.logger_family(found.of.name) if found and isinstance(found.of, External) else None


def is_a_log_call(types: Inference, call: Node, scope: Scope) -> bool:
    """Whether or not it fits."""
    called = call.get("func", {})
    family = "attr" in called and family_of(types, called["value"], scope)
    if family == "logging" and called["attr"] == "log":
        level = types.target(argument(call, 0, None) or call, scope)
        return isinstance(level, External) and level.name in NAMED_LEVELS
    return called["attr"] in LEVELS[family] if family else called.get("id") == "print"


def _refusal(call: Node) -> str | None:
    """Why `logging` is sure to raise."""
    keywords = {each["keyword"]: each["value"] for each in call.get("args", []) if "keyword" in each}
    if unknown := sorted(keywords.keys() - STANDARD_KEYWORDS - {"msg"}):
        return f"{REFUSED_LOG} with the keyword {unknown[0]}, which logging refuses"
    extras = {each.get("key", {}).get("text") for each in keywords.get("extra", {}).get("elements", [])}
    reserved = sorted(RESERVED_EXTRAS & extras)
    return f"{REFUSED_LOG} an extra named {reserved[0]}, which logging refuses" if reserved else None


def are_safe_extras(extra: Node) -> bool:
    keys = (each.get("key", {}).get("text") for each in extra.get("elements", []))
    return extra["kind"] == "Dict" and all(each and each not in RESERVED_EXTRAS for each in keys)


def _fits(family: str, given: list[Node], keywords: dict[str, Node]) -> bool:
    """`logging` swallows the errors of formatting a message, and the other two raise them."""
    text, values = given[0].get("text"), given[1:]
    if family == "logging":  # `%(name)s` looks its value up, which adds it to a defaultdict
        return are_safe_extras(keywords.get("extra", {"kind": "Dict"})) and "%(" not in (text or "")
    if family == "structlog":
        is_filled = not values or re.findall("%.?", text or "").count("%s") == len(values) == str(text).count("%")
        return is_filled and not keywords.keys() & {"event", "self"}
    try:
        places = [each[1:3] for each in string.Formatter().parse(text or "{!}") if each[1] is not None]
    except ValueError:
        return not (values or keywords)
    is_filled = all(name in ("", *keywords) and not form for name, form in places)
    return not (values or keywords) or (is_filled and places.count(("", "")) <= len(values))


def _with_extras_to_check(call: ir.Call, operands: list[ir.Expr]) -> list[ir.Expr]:
    """Only a graph tells their keys. A reserved one raises if the logger takes that level."""
    extras, callee = next(each.value for each in call.arguments if each.keyword == "extra"), call.callee
    logger, level = (callee.owner, callee.name) if isinstance(callee, ir.Attribute) else (callee, "")
    return [ir.Operation("Extras", (logger, extras), level) if each is extras else each for each in operands]


def _with_each_shown(call: ir.Call, operands: list[ir.Expr], level: str) -> list[ir.Expr]:
    """Each is shown if the logger takes that level."""
    logger = operands[:1] if isinstance(call.callee, ir.Attribute) else []
    values = (each for each in operands[len(logger) :] if not isinstance(each, ir.Const))
    return [ir.Operation("Shown", (each, *logger), level) for each in values] or logger


def _is_handed_over(operand: ir.Expr) -> bool:
    return not any(isinstance(each, ir.Operation | ir.Call) for each in ir.walk([operand]))


def _variables_in(nodes: Iterable[ir.Node]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        match node:
            case ir.Attribute(ir.Local(_, name), attribute):
                yield name, attribute
            case ir.Local(_, name):
                yield name, ""
            case _:
                yield from _variables_in(ir.children(node))


class Logs:
    def __init__(self, types: Inference, sources: dict[int, Source], showing_may_raise: bool) -> None:
        self._types, self._sources, self._showing_may_raise = types, sources, showing_may_raise

    @cached_property
    def _prints_to_its_own_stream(self) -> bool:
        return not self._types.names.tree.containing("std", patterns=(REDIRECTS,))

    def statements(self, line: int, value: ir.Expr) -> list[ir.Stmt]:
        """For an expression that stands alone."""
        node, scope, *_ = self._sources[id(value)]
        if isinstance(value, ir.Call) and isinstance(value.callee, ir.Attribute) and self._is_a_count(node, scope):
            checked = map(partial(self._checked_for_a_count, scope), node["args"], value.arguments, COUNTS_BY)
            return [ir.Log(line, (value.callee.owner, *checked))]
        if not (isinstance(value, ir.Call) and is_a_log_call(self._types, node, scope)):
            return [ir.Eval(line, value)]
        arguments = node.get("args", [])
        given = [each["value"] for each in arguments if "keyword" not in each]
        keywords = {each["keyword"]: each["value"] for each in arguments if "keyword" in each}
        operands = [each.value for each in value.arguments if each.keyword != "file" or "attr" in node["func"]]
        if family := "attr" in node["func"] and family_of(self._types, node["func"]["value"], scope):
            if refusal := family == "logging" and _refusal(node):
                return [ir.Fault(line, refusal), ir.Eval(line, value)]
            operands[:0] = [value.callee.owner] if isinstance(value.callee, ir.Attribute) else []
            if family == "logging" and keywords.get("extra", {}).get("kind") in ("Name", "Call", "Attribute"):
                operands = _with_extras_to_check(value, operands)
                del keywords["extra"]
            given = given[node["func"]["attr"] == "log" :]  # which takes the level first
            fits = bool(given) and "msg" not in keywords and _fits(family, given, keywords)
        else:
            fits = value.callee == ir.Library("builtins.print") and self._is_plain_print(value)
        spread = [each for each in arguments if "star" in each]
        is_spread = bool(spread) and not (family == "logging" and self._hands_on_its_own(spread, arguments, scope))
        formatted = [each for each in operands if family != "logging" or not _is_handed_over(each)]
        shown = tuple(dict.fromkeys(_variables_in(formatted)))
        if self._showing_may_raise:
            operands = _with_each_shown(value, operands, last_name(node["func"]))
        return [ir.Log(line, tuple(operands), shown) if fits and not is_spread else ir.Eval(line, value)]

    def _hands_on_its_own(self, spread: list[Node], arguments: list[Node], scope: Scope) -> bool:
        """Whether only the function's own `*args` are spread, after the message."""
        found = self._types.names.meaning(spread[0]["value"], scope)
        binders = [each.node.get("star") for each in found.bindings] if isinstance(found, Local) else []
        return binders == [each["star"] for each in spread] == ["*"] and arguments[0] is not spread[0]

    def _external(self, call: Node, scope: Scope) -> str:
        return found.name if isinstance(found := self._types.target(call["func"], scope), External) else ""

    def _is_a_count(self, call: Node, scope: Scope) -> bool:
        given = [each.get("keyword") for each in call.get("args", [])]
        fits = (
            given[:1] in ([None], ["value"])
            and given[1:] in ([], [None], ["additional_attributes"])
            and not has_star(call)
        )
        return fits and last_name(call["func"]) == "add" and self._external(call, scope) == f"{COUNTER}.add"

    def _checked_for_a_count(self, scope: Scope, node: Node, given: ir.Argument, role: str) -> ir.Expr:
        """The engine's counter refuses an amount below zero, and a label that is no text or number."""
        value = node["value"]
        types = (self._types.type_of(each["value"], scope) for each in value.get("elements", []) if "value" in each)
        are_labels = are_safe_extras(value) and all(
            each and not each.optional and each.of.name in SCALARS for each in types
        )
        is_safe = value.get("literal", "").isdigit() if role == "Amount" else are_labels
        return given.value if is_safe else ir.Operation(role, (given.value,))

    def _is_plain_print(self, call: ir.Call) -> bool:
        streams = ir.Library("sys.stdout"), ir.Library("sys.stderr")
        return self._prints_to_its_own_stream and all(
            each.value in streams if each.keyword == "file" else isinstance(each.value, ir.Const)
            for each in call.arguments
            if each.keyword
        )

    def without_safe_operands(self, body: ir.Block, function: Function) -> ir.Block:
        reduced, nodes = dict[int, ir.Log](), ir.walk(body)

        def visit(statement: ir.Stmt, known: set[str]) -> None:
            if isinstance(statement, ir.Log):
                # What the next statement reads first would fail there just the same.
                known = known | (read_first_by(following[id(statement)]) if id(statement) in following else set())
                risky = (part for each in statement.operands for part in self._risky(each, known, function))
                reduced[id(statement)] = replace(statement, operands=tuple(risky))

        def change(node: ir.Node) -> ir.Node | None:
            return reduced.get(id(node)) or (None if isinstance(node, COMPOUND) else node)

        if any(isinstance(each, ir.Log) for each in nodes):
            blocks = [body, *(one for each in nodes if isinstance(each, WITH_BLOCKS) for one in ir.blocks(each))]
            following = {id(each): after for block in blocks for each, after in pairwise(block)}
            with_known(body, {each["parameter"] for each in function.parameters}, visit)
        return tuple(ir.rewritten(each, change) for each in body) if reduced else body

    def _risky(self, value: ir.Expr, known: set[str], function: Function) -> Iterator[ir.Expr]:
        """The parts of an operand whose evaluation may raise, or have an effect."""
        source = self._sources.get(id(value))
        parts: list[ir.Expr] | None = None
        match value:
            case ir.Const() | ir.Global():
                parts = []
            case ir.Operation("Join", operands) | ir.Operation("Format", (_,) as operands):
                parts = [*operands] if not source or "format_spec" not in source.node else None
            case ir.Display(of, elements) if of != "set":
                is_plain = all(not each.is_spread and isinstance(each.key, ir.Const | None) for each in elements)
                parts = [each.value for each in elements] if is_plain else None
            case ir.Library(name) if name in PLAIN_VALUES or effects.logger_family(name):
                parts = []
            case ir.Local(_, name) if source and isinstance(local := source.meaning, Local):
                is_outer = local.function is not function and local.function.bindings[name][0].node["kind"] == "Param"
                parts = [] if name in known or is_outer else None
            case ir.Attribute(owner) if source and self._is_there(value, source, known):
                parts = [owner]
            case ir.Call(_, callee, arguments) if source and (chain(value) in known or self._only_shows(value, source)):
                parts = [callee.owner] if isinstance(callee, ir.Attribute) else []
                parts += (each.value for each in arguments)
        for each in [value] if parts is None else parts:
            yield from [each] if parts is None else self._risky(each, known, function)

    def _only_shows(self, call: ir.Call, source: Source) -> bool:
        if any(each.keyword in ("*", "**") for each in call.arguments):
            return False
        if self._external(source.node, source.scope) in (METER, COUNTER):
            return all(is_a_text(each["value"]) for each in source.node.get("args", []))
        name = call.callee.name if isinstance(call.callee, ir.Library) else ""
        effect = effects.of_function(name)
        if isinstance(call.callee, ir.Attribute) and call.callee.name != "isEnabledFor":  # which needs a number
            family = family_of(self._types, source.node["func"]["value"], source.scope)
            effect = effects.of_a_logger(family, call.callee.name) if family else effect
        if [each.keyword for each in call.arguments] == [None] and name in (*SHOWING, "builtins.len"):
            shown = source.node["args"][0]["value"]
            of = self._types.type_of(shown, source.scope)
            is_sized = of and not of.optional and of.of.name in SIZED
            return name in SHOWING or bool(is_sized and not self._is_only_annotated(shown, source.scope))
        return effect.raises is Raises.NEVER and effect.writes is Writes.NOTHING

    def _is_there(self, read: ir.Attribute, attribute: Source, known: set[str]) -> bool:
        base, name, scope = attribute.node["value"], attribute.node["attr"], attribute.scope
        owner, was_just_read = self._types.type_of(base, scope) or self._caught(base, scope), chain(read) in known
        if not (owner and isinstance(owner.of, Class)):
            is_plain = bool(owner and f"{owner.of.name}.{name}" in PLAIN_VALUES)
            return was_just_read or (is_plain and not self._is_only_annotated(base, scope))
        others = (each.rpartition(".") for each in known)
        is_borne_out = any(of == chain(read.owner) and self._types.field_bindings(owner.of, it) for of, _, it in others)
        is_of_its_class = is_borne_out or not (owner.optional or self._is_only_annotated(base, scope))
        if name in ("name", "value") and "enum" in map(effects.package_of, self._types.names.outside_bases(owner.of)):
            return is_of_its_class
        bindings = self._types.field_bindings(owner.of, name)
        kinds = [
            each.node["kind"] for each, where, _ in bindings if isinstance(where, Class) or where.name == "__init__"
        ]
        return "FunctionDef" not in kinds and (was_just_read or bool(kinds and is_of_its_class))

    def _caught(self, node: Node, scope: Scope) -> Type | None:
        """The class of the error that an `except` binds to a variable."""
        found = self._types.names.meaning(node, scope)
        binders = [each.node for each in found.bindings] if isinstance(found, Local) else []
        kinds = {
            self._types.annotated(fields(each)["type"], scope) if each["kind"] == "ExceptHandler" else None
            for each in binders
        }
        return kinds.pop() if len(kinds) == 1 else None

    def _is_only_annotated(self, node: Node, scope: Scope) -> bool:
        """Nothing checks what a variable or an attribute is given against its annotation: it may be a dict or None."""
        types, found = self._types, self._types.names.meaning(node, scope)
        bindings: list[tuple[Binding, Scope, str]] = []
        if isinstance(found, Local):
            bindings += ((each, found.function, found.name) for each in found.function.bindings[found.name])
        elif "attr" in node and (owner := types.type_of(node["value"], scope)) and isinstance(owner.of, Class):
            bindings += (each for each in types.field_bindings(owner.of, node["attr"]) if isinstance(each[1], Function))
        values = (
            (each.plain_value(name) if name else each.node["value"], where)
            for each, where, name in bindings
            if each.node["kind"] in ("Assign", "AnnAssign", "NamedExpr") and "value" in each.node
        )
        given = (types.type_of(value, where) if value else None for value, where in values)
        declared = types.type_of(node, scope)
        return not all(
            each and declared and not each.optional and (isinstance(each.of, Class) or each.of == declared.of)
            for each in given
        )
