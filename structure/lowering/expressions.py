"""Lowers expressions, and notes the syntax and the meaning that each part of the result came from."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Literal, NamedTuple

from structure import ir
from structure.common.hashing import digest
from structure.lowering import templates
from structure.names.classes import needs_whole_class
from structure.names.inference import TYPE_ALIASES, type_arguments, unquoted
from structure.names.registry import Registry
from structure.names.scopes import Class, External, Local, Meaning, Package, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import COMPREHENSIONS, SCOPES, children, fields, is_reference, last_name

DISPLAYS: dict[str, Literal["list", "tuple", "set", "dict"]] = {
    "List": "list",
    "Tuple": "tuple",
    "Set": "set",
    "Dict": "dict",
}
# Each pair is one object, since Python 3.11.
SYNONYMS = {"asyncio.TimeoutError": "builtins.TimeoutError", "datetime.UTC": "datetime.timezone.utc"}
OPERATIONS = {"FormattedString": "Join", "FormattedStringExpression": "Format", "Slice": "Slice"}


class Source(NamedTuple):
    node: Node
    scope: Scope
    meaning: Meaning
    lowered: ir.Node  # kept, so that its id is not reused


class Expressions(ABC):
    def __init__(self, registry: Registry, scope: Scope, sources: dict[int, Source]) -> None:
        self.registry, self.scope, self._sources = registry, scope, sources
        self._names, self._depth, self._is_type = registry.names, 0, False

    @abstractmethod
    def block(self, nodes: list[Node]) -> ir.Block: ...

    def noted(self, lowered: ir.Same, node: Node, meaning: Meaning = None) -> ir.Same:
        self._sources.setdefault(id(lowered), Source(node, self.scope, meaning, lowered))
        return lowered

    @contextmanager
    def temporary(self) -> Iterator[ir.Temporary]:
        self._depth += 1
        yield ir.Temporary(self._depth)
        self._depth -= 1

    def annotation(self, node: Node) -> ir.Expr:
        return ir.Operation("Annotation", (self._in_mode(node, is_type=True),))

    def _in_mode(self, node: Node, *, is_type: bool) -> ir.Expr:
        outer, self._is_type = self._is_type, is_type
        lowered, self._is_type = self.expression(node), outer
        return lowered

    def expression(self, node: Node) -> ir.Expr:
        return self.noted(self._expression(unquoted(node) if self._is_type else node), node)

    def _expression(self, node: Node) -> ir.Expr:
        of, kind, parts = self.expression, node["kind"], fields(node)
        if self._is_type and (spelled_one_way := self._type(node)):
            return spelled_one_way
        match kind:
            case "Const":
                return _constant(node)
            case "Store" if isinstance(self.scope, Class):
                return ir.Declared(node["id"])
            case "Name" | "Store":
                return self.reference(self._names.meaning(node, self.scope), node)
            case "Attribute":
                found, owner = (self._names.meaning(each, self.scope) for each in (node, node["value"]))
                if found and not (isinstance(owner, Class) and needs_whole_class(self.registry, owner, found)):
                    return self.reference(found, node)
                return ir.Attribute(of(node["value"]), self.scope.mangled(node["attr"]))
            case "Call" if self._is_type:
                return self._in_mode(node, is_type=False)
            case "Call" | "BinaryOperation" if template := self._as_an_f_string(node):
                if template["kind"] == "Tuple":
                    return ir.Operation("Filled", tuple(of(each.get("expression", each)) for each in template["parts"]))
                return self.operation(template)
            case "Call":
                given = (
                    ir.Argument(each.get("keyword") or each.get("star"), of(each["value"]))
                    for each in node.get("args", [])
                )
                return ir.Call(node["line"], of(node["func"]), tuple(given), _end_of(node))
            case "Subscript" if self._is_type and last_name(node["value"]) == "Literal":
                return self._in_mode(node, is_type=False)
            case "Subscript":
                keys = tuple(self._index(each["index"]) for each in node["slice"])
                is_one = len(keys) == 1 and not node["slice"][0].get("tuple")
                return ir.Item(of(node["value"]), keys[0] if is_one else ir.Operation("Keys", keys))
            case "Await":
                return ir.Await(of(node["expression"]), _end_of(node))
            case "Yield":
                value = of(node["value"]) if "value" in node else ir.NONE
                return ir.Yield(ir.Unknown("yield from", (value,)) if "star" in node else value)
            case "NamedExpr":
                assignment = ir.Assign(node["line"], (self.target(node["target"]),), of(node["value"]))
                return ir.Compound((assignment,), of(node["target"] | {"kind": "Name"}))
            case "BooleanOperation":
                is_and = parts["operator"]["kind"] == "And"
                return ir.Either("and" if is_and else "or", of(node["left"]), of(node["right"]))
            case "IfExp":
                return ir.Choice(of(node["test"]), of(node["when_true"]), of(node["when_false"]))
            case "UnaryOperation" if parts["operator"]["kind"] == "Not":
                return ir.Not(of(node["expression"]))
            case "Comparison":
                first, *others = (each["operator"]["kind"] for each in parts["comparisons"])
                operands = of(node["left"]), *(of(each["comparator"]) for each in parts["comparisons"])
                return (
                    ir.Operation("Chain", operands, digest(first, others)) if others else ir.Operation(first, operands)
                )
        if kind in SCOPES:
            # A lambda among a class's own statements can be lowered from outside the class.
            inner = self.scope.inner.get(id(node))
            return self.reference(inner or next(each for each in self.scope.descendants() if each.node is node), node)
        if kind in DISPLAYS:
            return ir.Display(DISPLAYS[kind], tuple(map(self._element, node.get("elements", []))))
        return self._comprehension(node) if kind in COMPREHENSIONS else self.operation(node)

    def _type(self, node: Node) -> ir.Expr | None:
        """`List[X]` as `list[X]`, and `Optional[X]` as `X | None`."""
        if is_reference(node) and (name := self._external(node)) in TYPE_ALIASES:
            return self.reference(External(TYPE_ALIASES[name]), node)
        maker = self._external(node["value"]) if node["kind"] == "Subscript" else ""
        if maker in ("typing.Optional", "typing.Union"):
            options = [*map(self.expression, type_arguments(node)), *[ir.NONE] * (maker == "typing.Optional")]
        elif node["kind"] == "BinaryOperation" and node["operator"]["kind"] == "BitOr":
            options = [self.expression(node["left"]), self.expression(node["right"])]
        else:
            return None
        flat = [
            one
            for each in options
            for one in (each.operands if isinstance(each, ir.Operation) and each.operator == "Either" else [each])
        ]
        return ir.Operation("Either", tuple(sorted(flat, key=lambda each: each == ir.NONE)))

    def _as_an_f_string(self, node: Node) -> Node | None:
        def is_len(called: Node) -> bool:
            return self._external(called) == "builtins.len"

        if node.get("func", {}).get("attr") == "format":
            given = node.get("args", [])
            values, names = (
                [each["value"] for each in given],
                [each.get("keyword") or each.get("star") for each in given],
            )
            return templates.of_format(node["func"]["value"].get("text", ""), values, is_len, names)
        if node.get("operator", {}).get("kind") != "Modulo":
            return None
        found = templates.of_percent(node["left"].get("text", ""), node["right"], is_len)
        return None if found and self.registry.tree.containing("def __format__") else found  # `%s` does not call that

    def _external(self, node: Node) -> str:
        return found.name if isinstance(found := self.registry.types.target(node, self.scope), External) else ""

    def operation(self, node: Node) -> ir.Expr:
        """Its own words and the names of its fields tell it apart, and its parts are its operands."""
        operator = node["operator"]["kind"] if "operator" in node else OPERATIONS.get(node["kind"])
        operator = "FormatAs" if operator == "Format" and "format_spec" in node else operator
        operator = "FormatWhole" if operator == "Format" and node.get("conversion") == "d" else operator
        operator = "FormatOne" if operator == "Format" and "star" in node else operator
        operands = tuple(self.expression(each) for each in children(node) if each is not node.get("operator"))
        words = [(name, each if isinstance(each, str | bool) else None) for name, each in fields(node).items()]
        is_bare = (
            "operator" in node or operator == "Join" or node.keys() - {"line", "end", "star"} == {"kind", "expression"}
        )
        detail = "" if is_bare and operator else digest([each for each in words if each[0] not in ("line", "end")])
        detail = " ".join([detail, *templates.types_shown_by(node)]) if operator == "FormatAs" else detail
        return ir.Operation(operator, operands, detail) if operator else ir.Unknown(detail, operands)

    def reference(self, found: Meaning, node: Node) -> ir.Expr:
        lowered: ir.Expr
        if isinstance(found, Local):
            lowered = ir.Local(found.function.qualname, found.name)
        elif isinstance(found, External):
            lowered = ir.Library(SYNONYMS.get(found.name, found.name))
        elif found:
            lowered = ir.Global(found.name if isinstance(found, Package | Value) else found.qualname)
        else:
            name = last_name(node) or node.get("binds", "")
            is_excused = self._is_type or name.endswith("__") or name in self.scope.type_parameters
            lowered = ir.literal(name) if is_excused else ir.Unbound(name)
        return self.noted(lowered, node, found)

    def _index(self, node: Node) -> ir.Expr:
        return (
            self.expression(node["value"]) if node["kind"] == "Index" and "star" not in node else self.operation(node)
        )

    def _element(self, node: Node) -> ir.Element:
        if "Starred" in node["kind"]:
            return ir.Element(self.expression(node["value"]), is_spread=True)
        if node["kind"] == "DictElement":
            return ir.Element(self.expression(node["value"]), self.expression(node["key"]))
        return ir.Element(self.expression(node))

    def target(self, node: Node) -> ir.Expr:
        if node["kind"] not in ("Tuple", "List"):
            return self.expression(node["value"] if node["kind"] == "StarredElement" else node)
        elements = node.get("elements", [])
        starred = (index for index, each in enumerate(elements) if each["kind"] == "StarredElement")
        return ir.Unpack(tuple(map(self.target, elements)), next(starred, None))

    def loop(self, node: Node, line: int, body: ir.Block, orelse: ir.Block = ()) -> ir.For:
        target, source = self.target(node["target"]), self.expression(node["iter"])
        return ir.For(line, target, source, body, orelse, "asynchronous" in node)

    def _comprehension(self, node: Node) -> ir.Expr:
        line, kind = node["line"], node["kind"]
        with self.temporary() as result:
            element = self.expression(fields(node).get("elt") or node["value"])
            last: ir.Stmt
            if kind == "GeneratorExp":
                last = ir.Eval(line, ir.Yield(element))
            elif kind == "DictComp":
                last = ir.Assign(line, (ir.Item(result, self.expression(node["key"])),), element)
            else:
                adder = ir.Attribute(result, "append" if kind == "ListComp" else "add")
                last = ir.Eval(line, ir.Call(line, adder, (ir.Argument(None, element),)))
            clauses = [node["for_in"]]
            while "inner_for_in" in clauses[-1]:
                clauses.append(clauses[-1]["inner_for_in"])
            for clause in reversed(clauses):
                for each in reversed(fields(clause).get("ifs", [])):
                    last = ir.If(line, (ir.Branch(line, self.expression(each["test"]), (last,)),))
                last = self.loop(clause, line, (last,))
        if kind == "GeneratorExp":
            return ir.Generator((last,))
        return ir.Compound((ir.Assign(line, (result,), ir.Display(DISPLAYS[kind.removesuffix("Comp")])), last), result)


def _end_of(node: Node) -> ir.End | None:
    return (node["end"][0], node["end"][1]) if "end" in node else None


def _constant(node: Node) -> ir.Const:
    """Always a new node, since its id tells its source."""
    found = _evaluated(node["text"], is_text=True) if "text" in node else _evaluated(node["literal"], is_text=False)
    return ir.Const(found.digest, found.truth, found.type)


@lru_cache(2**14)
def _evaluated(spelled: str, *, is_text: bool) -> ir.Const:
    try:
        return ir.literal(spelled if is_text else ast.literal_eval(spelled))
    except (ValueError, SyntaxError):  # an ellipsis, an infinity, or a part of a quoted annotation
        return ir.Const(digest(spelled), True, "object")
