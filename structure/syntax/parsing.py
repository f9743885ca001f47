"""libcst's tree, lowered to small plain nodes with no layout left in them.

A node is a dict with libcst's class name as `kind` and its fields. The differences from libcst:
blocks are lists (a lambda's too), `elif` chains are flat, literals are `Const`, and a name being bound is `Store`.
"""

import dataclasses
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any, Literal, cast

import libcst as cst
from libcst._nodes.internal import CodegenState
from libcst.helpers import get_full_name_for_node

from structure.syntax.node_types import Node
from structure.syntax.nodes import BINDS, walk

LAYOUT = {
    "colon", "comma", "dot", "empty_lines", "end", "equal", "first_colon", "footer", "header", "lbrace", "lbracket",
    "leading_lines", "lines_after_decorators", "lpar", "rbrace", "rbracket", "rpar", "second_colon", "semicolon",
    "separator", "trailing_comma", "trailing_whitespace",
}  # fmt: skip
WRAPPERS: dict[type, str] = {
    cst.Annotation: "annotation", cst.AsName: "name", cst.AssignTarget: "target", cst.Element: "value",
    cst.Else: "body", cst.Finally: "body", cst.From: "item", cst.MatchOrElement: "pattern",
    cst.MatchSequenceElement: "value", cst.NameItem: "name",
}  # fmt: skip
RENAMED = {
    ("IfExp", "body"): "when_true", ("IfExp", "orelse"): "when_false", ("SubscriptElement", "slice"): "index",
    ("MatchKeywordElement", "key"): "attribute",
    ("TemplatedStringText", "value"): "piece", ("Param", "name"): "parameter",
}  # fmt: skip
ENDS_MATTER = (cst.Call, cst.Await, cst.Yield, cst.Lambda)
UNPLACED = nullcontext()


class _Positions(CodegenState):
    """Lines, and the UTF-8 end columns that Python's code objects use, at a third of PositionProvider's cost."""

    def __init__(self, module: cst.Module) -> None:
        super().__init__(module.default_indent, module.default_newline)
        self.line, self.column = 1, 0
        self.lines: dict[int, int] = {}
        self.ends: dict[int, list[int]] = {}
        self._open: list[int] = []

    def add_indent_tokens(self) -> None:
        self.column += sum(map(len, self.indent_tokens))

    def add_token(self, value: str) -> None:
        if "\n" in value:
            self.line += value.count("\n")
            self.column, value = 0, value.rpartition("\n")[2]
        self.column += len(value) if value.isascii() else len(value.encode())

    def pop_trailing_newline(self) -> None:
        pass

    def record_syntactic_position(self, node: cst.CSTNode, **_: object) -> Any:
        self.lines[id(node)] = self.line
        if type(node) not in ENDS_MATTER:
            return UNPLACED
        self._open.append(id(node))
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.ends[self._open.pop()] = [self.line, self.column]


@cache
def meaningful_fields(kind: type) -> list[str]:
    return [
        field.name for field in dataclasses.fields(kind) if field.name not in LAYOUT and "whitespace" not in field.name
    ]


def _as_target(node: Any) -> None:
    if isinstance(node, list):
        for each in node:
            _as_target(each)
    elif node["kind"] == "Name":
        node["kind"] = "Store"
    elif node["kind"] in ("Attribute", "Subscript"):
        node["store"] = True
    else:
        _as_target(node.get("elements", node.get("value", [])))


def _identifier(name: cst.Name) -> str:
    return name.value if name.value.isascii() else unicodedata.normalize("NFKC", name.value)


def _constant(value: object) -> Node:
    return {"kind": "Const", "text": value} if isinstance(value, str) else {"kind": "Const", "literal": repr(value)}


class _Converter:
    def __init__(self, module: cst.Module) -> None:
        self._module = module
        self._positions = _Positions(module)
        module._codegen(self._positions)
        self._comprehensions = 0

    def lower(self, node: Any) -> Any:
        return _lowerer(type(node))(self, node)

    def each(self, nodes: Sequence[cst.CSTNode]) -> list[Any]:
        return [_lowerer(type(node))(self, node) for node in nodes]

    def plain(self, node: cst.CSTNode, **given: Any) -> Node:
        kind = type(node).__name__
        lowered: dict[str, Any] = {"kind": kind}
        for field in meaningful_fields(type(node)):
            if field in given:
                value = given[field]
            elif value := getattr(node, field):
                value = _lowerer(type(value))(self, value)
            if value or field == "body":
                lowered[RENAMED.get((kind, field), field)] = value
        if kind in BINDS and BINDS[kind] in lowered:
            _as_target(lowered[BINDS[kind]])
        if line := self._positions.lines.get(id(node)):
            lowered["line"] = line
        if end := self._positions.ends.get(id(node)):
            lowered["end"] = end
        return cast(Node, lowered)

    def block(self, node: Any) -> list[Node]:
        statements: list[Node] = []
        for statement in node.body:
            lowered = self.lower(statement)
            statements += lowered if isinstance(lowered, list) else [lowered]
        return [
            each
            for each in statements
            if each["kind"] != "Pass" and not (each["kind"] == "Expr" and each["value"]["kind"] == "Const")
        ]

    def definition(self, node: cst.FunctionDef | cst.ClassDef) -> Node:
        lowered = self.plain(node)
        if doc := node.get_docstring():
            lowered["doc"] = doc
        return lowered

    def anonymous(self, node: cst.Lambda) -> Node:
        statement = {"kind": "Return", "value": self.lower(node.body), "line": self._positions.lines[id(node)]}
        return self.plain(node, body=[statement])

    def name(self, node: cst.Name) -> Node:
        if node.value in ("True", "False", "None"):
            return {"kind": "Const", "literal": node.value}
        return {"kind": "Name", "id": _identifier(node)}

    def branches(self, node: Any) -> Node:
        lowered: Node = {"kind": "If", "line": self._positions.lines[id(node)], "branches": []}
        while isinstance(node, cst.If):
            lowered["branches"].append(self.plain(node, orelse=None) | {"kind": "Branch"})
            node = node.orelse
        lowered["orelse"] = self.lower(node) or []
        return lowered

    def string_parts(self, node: cst.BaseExpression) -> Iterator[Node]:
        if isinstance(node, cst.ConcatenatedString):
            yield from self.string_parts(node.left)
            yield from self.string_parts(node.right)
        elif isinstance(node, cst.FormattedString):
            for part in node.parts:
                if isinstance(part, cst.FormattedStringText):
                    text = part.value.replace("{{", "{").replace("}}", "}")
                    if "r" not in node.prefix:
                        text = text.encode("latin-1", "backslashreplace").decode("unicode_escape", "backslashreplace")
                    yield _constant(text)
                else:
                    yield self.lower(part)
        else:
            yield self.lower(node)

    def string(self, node: cst.BaseExpression) -> Node:
        parts: list[Node] = []
        for part in self.string_parts(node):
            if parts and "text" in part and "text" in parts[-1]:
                part = _constant(parts.pop()["text"] + part["text"])
            parts.append(part)
        return parts[0] if len(parts) == 1 and "text" in parts[0] else {"kind": "FormattedString", "parts": parts}

    def interpolation(self, node: cst.FormattedStringExpression | cst.TemplatedStringExpression) -> Node:
        # f"{x=}" prints its own source, and a template always keeps it.
        shows_source = node.equal or isinstance(node, cst.TemplatedStringExpression)
        lowered = self.plain(node)
        return lowered | {"source": self._module.code_for_node(node)} if shows_source else lowered

    def parameters(self, node: cst.Parameters) -> list[Node]:
        groups = {
            "/": node.posonly_params,
            "": node.params,
            "*": [node.star_arg],
            "=": node.kwonly_params,
            "**": [node.star_kwarg],
        }
        return [
            self.plain(each, name=_identifier(each.name), star=star)
            for star, group in groups.items()
            for each in group
            if isinstance(each, cst.Param)
        ]

    def imports(self, node: cst.Import | cst.ImportFrom) -> list[Node]:
        """One `Import` node for each name bound."""
        common: Node = {"kind": "Import", "line": self._positions.lines[id(node)]}
        if isinstance(node, cst.Import):
            return [
                common
                | {
                    "module": alias.evaluated_name if alias.asname else alias.evaluated_name.partition(".")[0],
                    "path": alias.evaluated_name,
                    "binds": alias.evaluated_alias or alias.evaluated_name.partition(".")[0],
                }
                for alias in node.names
            ]
        common["module"] = "." * len(node.relative) + ((node.module and get_full_name_for_node(node.module)) or "")
        if isinstance(node.names, cst.ImportStar):
            return [common | {"binds": "*"}]
        return [
            common | {"member": alias.evaluated_name, "binds": alias.evaluated_alias or alias.evaluated_name}
            for alias in node.names
        ]

    def comprehension(self, node: cst.BaseComp) -> Node:
        """Its variables become `name#n`, which makes them ordinary locals of the enclosing scope."""
        lowered = self.plain(node)
        self._comprehensions += 1
        clause: Node | None = lowered["for_in"]
        bound = set()
        while clause:
            bound |= {each["id"] for each in walk(clause["target"]) if each["kind"] == "Store"}
            clause = clause.get("inner_for_in")
        outside = {id(each) for each in walk(lowered["for_in"]["iter"])}
        for each in walk(lowered):
            field: Literal["parameter", "id"] = "parameter" if each["kind"] == "Param" else "id"
            if each.get(field) in bound and id(each) not in outside:
                each[field] += f"#{self._comprehensions}"
        return lowered


SPECIAL: dict[type, Callable[[_Converter, Any], Any]] = {
    cst.Name: _Converter.name,
    cst.Attribute: lambda self, node: self.plain(node, attr=_identifier(node.attr)),
    cst.Arg: lambda self, node: self.plain(node, keyword=node.keyword and node.keyword.value),
    cst.MatchKeywordElement: lambda self, node: self.plain(node, key=node.key.value),
    cst.SubscriptElement: lambda self, node: self.plain(node) | {"tuple": isinstance(node.comma, cst.Comma)},
    cst.Lambda: _Converter.anonymous,
    cst.Yield: lambda self, node: self.plain(node) | ({"star": "from"} if isinstance(node.value, cst.From) else {}),
    cst.If: _Converter.branches,
    cst.Parameters: _Converter.parameters,
    **dict.fromkeys((cst.FormattedStringExpression, cst.TemplatedStringExpression), _Converter.interpolation),
    cst.FormattedStringText: lambda self, node: _constant(node.value),  # of a format specification
    cst.Ellipsis: lambda self, node: _constant(...),
    **dict.fromkeys((cst.FunctionDef, cst.ClassDef), _Converter.definition),
    **dict.fromkeys((cst.Import, cst.ImportFrom), _Converter.imports),
    **dict.fromkeys((cst.ConcatenatedString, cst.FormattedString), _Converter.string),
    **dict.fromkeys((cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp), _Converter.comprehension),
    **dict.fromkeys(
        (cst.Module, cst.IndentedBlock, cst.SimpleStatementLine, cst.SimpleStatementSuite), _Converter.block
    ),
    **dict.fromkeys(
        (cst.SimpleString, cst.Integer, cst.Float, cst.Imaginary), lambda self, node: _constant(node.evaluated_value)
    ),
}


def _choose_lowerer(kind: type) -> Callable[[_Converter, Any], Any]:
    if kind in WRAPPERS:
        return lambda self, node: self.lower(getattr(node, WRAPPERS[kind]))
    if issubclass(kind, cst.CSTNode):
        return SPECIAL.get(kind, _Converter.plain)
    if kind in (list, tuple):
        return _Converter.each
    return lambda _, value: None if kind is cst.MaybeSentinel else value


_lowerer: Callable[[type], Callable[[_Converter, Any], Any]] = cache(_choose_lowerer)


def parse(text: str) -> Node:
    """A `Module` node, or an `Unparsable` one with the line of the error."""
    try:
        module = cst.parse_module(text)
        with warnings.catch_warnings(action="ignore"):  # bad escapes in the user's strings
            return {"kind": "Module", "body": _Converter(module).lower(module)}
    except cst.ParserSyntaxError as error:
        return {"kind": "Unparsable", "line": error.raw_line, "body": []}
    except (cst.CSTValidationError, cst.CSTLogicError, SyntaxError, ValueError):
        return {"kind": "Unparsable", "line": 1, "body": []}
