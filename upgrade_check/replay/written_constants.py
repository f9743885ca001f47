"""The value that a module's source spells for a constant, to hold against the one that start-up has left there."""

import ast
import pkgutil
from contextlib import suppress
from typing import Any

from structure.effects.libraries import CONSTANT_MAKERS
from upgrade_check.replay.mentions import source_of

_MAKERS = {each.rpartition(".")[2]: each for each in CONSTANT_MAKERS}
_OPERATORS = {ast.Add: "__add__", ast.Sub: "__sub__", ast.Mult: "__mul__"}


def written_in(path: str, name: str) -> list[Any]:
    """The one value, or none if the name is not bound to literals alone."""
    with suppress(Exception):
        return [_value_of(source_of(path).assigned[name])]
    return []


def _value_of(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), given, keywords):
            named = {str(each.arg): _value_of(each.value) for each in keywords}
            return pkgutil.resolve_name(_MAKERS[name])(*map(_value_of, given), **named)
        case ast.BinOp(left, operator, right):
            return getattr(_value_of(left), _OPERATORS[type(operator)])(_value_of(right))
    return ast.literal_eval(node)
