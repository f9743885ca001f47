"""What only libcst can parse: syntax that is newer than Python 3.11, and strings with all their detail.

Each such part is cut out of the source, and leaves a hole of its own shape, so that `ast` can parse the rest with
every position as it was. The ordinary expressions inside the part are handed back to the same converter.
"""

import dataclasses
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cache
from itertools import accumulate
from typing import Any, cast

import libcst as cst
from libcst._nodes.internal import CodegenState

from structure.syntax.layout import Position
from structure.syntax.node_types import Node
from structure.syntax.nodes import constant, joined, mark_bound

LAYOUT = {
    "colon", "comma", "dot", "empty_lines", "end", "equal", "first_colon", "footer", "header", "lbrace", "lbracket",
    "leading_lines", "lines_after_decorators", "lpar", "rbrace", "rbracket", "rpar", "second_colon", "semicolon",
    "separator", "trailing_comma", "trailing_whitespace",
}  # fmt: skip
# By name, since an older libcst lacks some.
STATEMENTS = {"TypeAlias", "LazyImport", "LazyImportFrom"}
EXPRESSIONS = {"FormattedString", "ConcatenatedString", "TemplatedString", "StarredDictComp"}
GENERIC, HANDLERS = {"FunctionDef", "ClassDef"}, {"ExceptHandler", "ExceptStarHandler"}
SPREADING = {"ListComp", "SetComp", "GeneratorExp"}
_OF_NOTE = STATEMENTS | EXPRESSIONS | GENERIC | HANDLERS | SPREADING
_NOTHING = nullcontext()


@cache
def meaningful_fields(kind: type) -> list[str]:
    return [
        field.name for field in dataclasses.fields(kind) if field.name not in LAYOUT and "whitespace" not in field.name
    ]


def _is_plain_text(node: cst.CSTNode) -> bool:
    if isinstance(node, cst.ConcatenatedString):
        return _is_plain_text(node.left) and _is_plain_text(node.right)
    return isinstance(node, cst.SimpleString) and "b" not in node.prefix


class _Spans(CodegenState):
    """Where each node lies among the tokens, at a third of PositionProvider's cost, and which are to be cut out."""

    def __init__(self, module: cst.Module) -> None:
        super().__init__(module.default_indent, module.default_newline)
        self.starts, self.ends, self.inside_parentheses = (dict[int, int]() for _ in range(3))
        self.newer: list[tuple[cst.CSTNode, cst.CSTNode]] = []  # each with the node by whose place it is looked up

    def before_codegen(self, node: Any) -> None:
        self.starts[id(node)] = len(self.tokens)
        if (kind := type(node).__name__) not in _OF_NOTE:
            return
        if kind in STATEMENTS or (kind in EXPRESSIONS and not _is_plain_text(node)):
            self.newer.append((node, node))
        elif kind in GENERIC and node.type_parameters:
            self.newer.append((node.type_parameters, node))
        elif kind in HANDLERS and isinstance(node.type, cst.Tuple):
            self.newer.append((node.type, node.type))
        elif kind in SPREADING and isinstance(node.elt, cst.StarredElement):
            self.newer.append((node.elt, node.elt))

    def after_codegen(self, node: cst.CSTNode) -> None:
        self.ends[id(node)] = len(self.tokens)

    def record_syntactic_position(self, node: cst.CSTNode, **_: object) -> Any:
        self.inside_parentheses[id(node)] = len(self.tokens)
        return _NOTHING


class Holes:
    def __init__(self, text: str, lines_before: int, convert: Callable[[str, int, int], Node]) -> None:
        """`convert` takes an ordinary expression's source, line and column."""
        try:
            self._module = cst.parse_module(text)
        except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError) as error:
            raise SyntaxError("", ("", getattr(error, "raw_line", 1), 0, "")) from None
        self._convert, self._before, self._spans = convert, lines_before, _Spans(self._module)
        self._module._codegen(self._spans)
        tokens = [each.encode() for each in self._spans.tokens]
        self._source, self._offsets = b"".join(tokens), [0, *accumulate(map(len, tokens))]
        self._line_starts = [0, *(each.end() for each in re.finditer(b"\n", self._source))]
        self._parts: dict[Position, cst.CSTNode] = {}
        self.rest = b"".join(self._cut()).decode()

    def _cut(self) -> Iterator[bytes]:
        done = 0
        for node, owner in sorted(self._spans.newer, key=lambda each: self._span(each[0])[0]):
            start, end = self._span(node)
            if start < done:  # it is inside another
                continue
            blank = re.sub(b"[^\n]", b" ", self._source[start:end])
            if owner is not node:
                place, blank = self._offsets[self._spans.inside_parentheses[id(owner)]], blank.replace(b"\n", b"\\\n")
            else:
                place, blank = start + 1, b"(0" + blank[1:-1].removeprefix(b" ") + b")" if blank[2:] else b" 0"
            self._parts[self._position(place)] = node
            yield self._source[done:start] + blank
            done = end
        yield self._source[done:]

    def _span(self, node: cst.CSTNode) -> tuple[int, int]:
        semicolon = getattr(node, "semicolon", None)
        end = self._spans.starts.get(id(semicolon), self._spans.ends[id(node)])
        return self._offsets[self._spans.starts[id(node)]], self._offsets[end]

    def _position(self, offset: int) -> Position:
        line = bisect(self._line_starts, offset)
        return line + self._before, offset - self._line_starts[line - 1]

    def at(self, position: Position) -> Node | None:
        """What was cut out where the constant is, or out of the definition that starts there."""
        return self._lower(self._parts[position]) if position in self._parts else None

    def is_a_statement(self, position: Position) -> bool:
        return type(self._parts.get(position)).__name__ in STATEMENTS

    def _lower(self, node: Any) -> Any:
        if isinstance(node, list | tuple):
            return list(map(self._lower, node))
        if not isinstance(node, cst.CSTNode):
            return None if isinstance(node, cst.MaybeSentinel) else node
        if isinstance(node, cst.ConcatenatedString | cst.FormattedString) and not _is_plain_text(node):
            return joined(self._pieces(node))
        if isinstance(node, cst.FormattedStringText):  # of a format specification
            return constant(node.value)
        if isinstance(node, cst.TemplatedStringText):
            return {"kind": "TemplatedStringText", "piece": node.value}
        if isinstance(node, cst.AsName):
            return self._lower(node.name)
        is_newer = (
            isinstance(node, cst.TemplatedString | cst.StarredElement) or type(node).__name__ == "StarredDictComp"
        )
        if isinstance(node, cst.BaseExpression) and not is_newer:
            start, end = self._span(node)
            return self._convert(self._source[start:end].decode(), *self._position(start))
        return self._field_by_field(node)

    def _field_by_field(self, node: cst.CSTNode) -> Node:
        parts = ((name, self._lower(getattr(node, name))) for name in meaningful_fields(type(node)))
        lowered = cast(Node, {"kind": type(node).__name__} | {name: value for name, value in parts if value})
        if id(node) in self._spans.inside_parentheses:
            lowered["line"] = self._position(self._offsets[self._spans.inside_parentheses[id(node)]])[0]
        # f"{x=}" prints its own source, and a template always keeps it.
        if isinstance(node, cst.TemplatedStringExpression) or (
            isinstance(node, cst.FormattedStringExpression) and node.equal
        ):
            lowered["source"] = self._module.code_for_node(node)
        return mark_bound(lowered)

    def _pieces(self, node: cst.BaseExpression) -> Iterator[Node]:
        if isinstance(node, cst.ConcatenatedString):
            yield from self._pieces(node.left)
            yield from self._pieces(node.right)
        elif isinstance(node, cst.FormattedString):
            for part in node.parts:
                if isinstance(part, cst.FormattedStringText):
                    text = part.value.replace("{{", "{").replace("}}", "}")
                    if "r" not in node.prefix:
                        text = text.encode("latin-1", "backslashreplace").decode("unicode_escape", "backslashreplace")
                    yield constant(text)
                else:
                    yield self._lower(part)
        else:
            yield self._lower(node)
