"""What the rewriting asks of libcst's trees: their shape without layout, their blocks, and their names."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import takewhile

import libcst as cst
from libcst.helpers import get_full_name_for_node

from structure.syntax.holes import meaningful_fields

Block = cst.BaseSuite | cst.If  # an `if` stands for the `else` that it lacks
Statements = Sequence[cst.BaseStatement]
SCOPES = (cst.FunctionDef, cst.ClassDef, cst.Lambda)
JUMPS = (cst.Return, cst.Raise, cst.Break, cst.Continue)
CAPTURES = (cst.AsName, cst.MatchAs, cst.MatchStar, cst.FunctionDef, cst.ClassDef, cst.Param)
ASSIGNMENTS = (cst.AssignTarget, cst.AugAssign, cst.AnnAssign, cst.For, cst.NamedExpr, cst.Del)


def _values(node: cst.CSTNode) -> list[object]:
    return [getattr(node, name) for name in meaningful_fields(type(node))]


def parts(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    for value in _values(node):
        yield from (
            each for each in (value if isinstance(value, list | tuple) else [value]) if isinstance(each, cst.CSTNode)
        )


def walk(*starts: cst.CSTNode, stops: tuple[type, ...] = ()) -> Iterator[cst.CSTNode]:
    """Goes in the order of the source. It gives the nodes of the types in `stops`, and not what they hold."""
    for node in starts:
        yield node
        if not isinstance(node, stops):
            yield from walk(*parts(node), stops=stops)


def calls_in(node: cst.CSTNode) -> list[cst.Call]:
    return [each for each in walk(node) if isinstance(each, cst.Call)]


def is_given(call: cst.Call, text: str | None) -> bool:
    """Whether its first argument is that literal."""
    return [shape(each.value) for each in call.args[:1]] == [("", text)]


def statements(block: cst.CSTNode) -> Statements:
    if isinstance(block, cst.SimpleStatementSuite):
        return [_line_of(block)]
    return block.body if isinstance(block, cst.IndentedBlock | cst.Module) else []


@contextmanager
def stable_lines() -> Iterator[None]:
    """While it lasts, the statements of a one-line block are the same node each time that they are asked for."""
    try:
        yield
    finally:
        _line_of.cache_clear()


@cache
def _line_of(suite: cst.SimpleStatementSuite) -> cst.SimpleStatementLine:
    return cst.SimpleStatementLine(suite.body, trailing_whitespace=suite.trailing_whitespace)


def holding(block: cst.CSTNode, body: Statements) -> cst.IndentedBlock:
    return block.with_changes(body=body) if isinstance(block, cst.IndentedBlock) else cst.IndentedBlock(body)


def blocks(node: cst.CSTNode) -> Iterator[Block]:
    for each in parts(node):
        yield from [each] if isinstance(each, cst.BaseSuite) else blocks(each)
    if isinstance(node, cst.If) and not node.orelse:
        yield node


def shape(part: object, *, with_blocks: bool = True) -> Hashable:
    """Two pieces of code have one shape if they differ only in layout, comments, quotes and `pass`."""
    match part:
        case cst.BaseSuite() if not with_blocks:
            return ()
        case cst.BaseSuite() | cst.Module():
            lines = (each.body if isinstance(each, cst.SimpleStatementLine) else [each] for each in statements(part))
            return tuple(shape(each) for line in lines for each in line if not isinstance(each, cst.Pass))
        case cst.If(test=test, body=body, orelse=orelse):
            rest = orelse.body if isinstance(orelse, cst.Else) else orelse or ()
            return cst.If, shape([test, body, rest], with_blocks=with_blocks)
        case cst.SimpleString():
            return part.prefix, part.raw_value
        case cst.CSTNode():
            return type(part), shape(_values(part), with_blocks=with_blocks)
        case list() | tuple():
            return tuple(shape(each, with_blocks=with_blocks) for each in part)
    return part


def mentions(*starts: cst.CSTNode) -> Iterator[cst.Name | cst.Attribute]:
    """The variables and attributes that the code reads or binds."""
    for node in starts:
        if isinstance(node, cst.Name | cst.Attribute):
            yield node
        if isinstance(node, cst.Attribute | cst.Arg):
            yield from mentions(node.value)
        elif not isinstance(node, cst.Import | cst.ImportFrom):
            yield from mentions(*parts(node))


def names_in(*starts: cst.CSTNode) -> set[str]:
    return {each.value for each in mentions(*starts) if isinstance(each, cst.Name)}


def dotted(node: cst.CSTNode) -> list[str]:
    """The parts of `a.b.c`. The first is empty if it begins with anything but a name."""
    if isinstance(node, cst.Attribute):
        return [*dotted(node.value), node.attr.value]
    return [node.value if isinstance(node, cst.Name) else ""]


def name_bound_by(alias: cst.ImportAlias) -> str:
    return alias.evaluated_alias or alias.evaluated_name.partition(".")[0]


def module_named_by(statement: cst.ImportFrom) -> str:
    return "." * len(statement.relative) + ((statement.module and get_full_name_for_node(statement.module)) or "")


def targets(*starts: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The names, attributes and items that the code binds in its own scope."""
    for node in walk(*starts, stops=(*SCOPES, cst.ImportAlias)):
        if isinstance(node, cst.ImportAlias):
            yield cst.Name(name_bound_by(node))
        elif target := node.target if isinstance(node, ASSIGNMENTS) else isinstance(node, CAPTURES) and node.name:
            ends = (cst.Name, cst.Attribute, cst.Subscript)
            yield from (each for each in walk(target, stops=ends) if isinstance(each, ends))


def bound_in(*starts: cst.CSTNode) -> set[str]:
    return {each.value for each in targets(*starts) if isinstance(each, cst.Name)}


def locals_of(function: cst.FunctionDef) -> set[str]:
    declared = (each for each in walk(function.body, stops=SCOPES) if isinstance(each, cst.Global | cst.Nonlocal))
    return bound_in(function.params, function.body) - names_in(*declared)


def parameters_of(function: cst.FunctionDef) -> list[str]:
    return [each.name.value for each in parts(function.params) if isinstance(each, cst.Param)]


def is_one_of(statement: cst.CSTNode, *kinds: type) -> bool:
    """Whether the line ends in a statement of those kinds."""
    return isinstance(statement, cst.SimpleStatementLine) and isinstance(statement.body[-1], kinds)


def split_off_blank_lines(statement: cst.BaseStatement) -> tuple[list[cst.EmptyLine], cst.BaseStatement]:
    lines = list(getattr(statement, "leading_lines", ()))
    blank = list(takewhile(lambda each: not each.comment, lines))
    return blank, statement.with_changes(leading_lines=lines[len(blank) :])


def without_comments_in(text: str, statement: cst.BaseStatement) -> cst.BaseStatement:
    """A comment above a statement stays behind when that is deleted, and should not come back twice."""
    lines = getattr(statement, "leading_lines", ())
    is_there = all(each.comment.value in text for each in lines if each.comment)
    return statement.with_changes(leading_lines=split_off_blank_lines(statement)[0]) if is_there else statement


def preamble(body: Statements) -> int:
    """Counts the opening statements that must stay where they are: a docstring, and declarations."""
    for index, each in enumerate(body):
        is_a_text = isinstance(each, cst.SimpleStatementLine) and isinstance(
            getattr(each.body[0], "value", None), cst.SimpleString | cst.ConcatenatedString
        )
        if not ((is_a_text and is_one_of(each, cst.Expr)) or is_one_of(each, cst.Global, cst.Nonlocal)):
            return index
    return len(body)


def definition(scope: cst.CSTNode, path: Sequence[str]) -> cst.FunctionDef | cst.ClassDef | None:
    """The function or class at a path of names. Of several, it is the last, as with overloads."""
    body = scope.body if isinstance(scope, cst.FunctionDef | cst.ClassDef) else scope
    inside = walk(body, stops=(*SCOPES, cst.SimpleStatementLine))
    named = [each for each in inside if isinstance(each, cst.FunctionDef | cst.ClassDef) and each.name.value == path[0]]
    return None if not named else definition(named[-1], path[1:]) if path[1:] else named[-1]


def path_of(qualname: str) -> list[str]:
    return qualname.replace(".<locals>", "").split(".")


class Renaming(cst.CSTTransformer):
    """Renames variables, and the attributes of the given owners."""

    def __init__(self, names: dict[str, str], owners: Sequence[str] = ()) -> None:
        self._names, self._owners = names, owners

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
        return updated_node.with_changes(value=self._names.get(updated_node.value, updated_node.value))

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.Attribute:
        is_owned = dotted(original_node.value)[-1] in self._owners
        return updated_node if is_owned else updated_node.with_changes(attr=original_node.attr)

    def leave_Arg(self, original_node: cst.Arg, updated_node: cst.Arg) -> cst.Arg:
        return updated_node.with_changes(keyword=original_node.keyword)

    def leave_ImportFrom(self, original_node: cst.ImportFrom, updated_node: cst.ImportFrom) -> cst.ImportFrom:
        return updated_node.with_changes(module=original_node.module)
