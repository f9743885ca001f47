"""Rewrites f-strings, whose grammar grew in Python 3.12, as tuples of their source, words and expressions."""

import libcst as cst
from libcst import matchers

Text = cst.FormattedString | cst.ConcatenatedString


class _AsTuples(cst.CSTTransformer):
    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, Text)

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        if not isinstance(original_node, Text) or not matchers.findall(original_node, matchers.FormattedString()):
            return updated_node
        parts = [repr(_code(original_node))]
        for each in matchers.findall(original_node, matchers.MatchIfTrue(bool)):
            if isinstance(each, cst.FormattedStringExpression):
                parts.append(f"({_code(each.expression.visit(self))})")
            elif isinstance(each, cst.FormattedStringText | cst.SimpleString):
                parts.append(repr(each.raw_value if isinstance(each, cst.SimpleString) else each.value))
        return cst.parse_expression(f"({', '.join(parts)},)")  # type: ignore[return-value]


def _code(node: object) -> str:
    assert isinstance(node, cst.CSTNode)
    return cst.Module([]).code_for_node(node)


def as_tuples(text: str) -> str:
    """The text is given back as it is if libcst cannot parse it either."""
    try:
        return cst.parse_module(text).visit(_AsTuples()).code
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError):
        return text
