"""The value that a module's source spells for a constant, to hold against the one that start-up has left there."""

import ast
import os
import pkgutil
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

from structure.effects.libraries import CONSTANT_MAKERS
from upgrade_check.replay.mentions import source_of

_MAKERS = {each.rpartition(".")[2]: each for each in CONSTANT_MAKERS}
_OPERATORS = {ast.Add: "__add__", ast.Sub: "__sub__", ast.Mult: "__mul__"}


def written_in(root: str, file: str, name: str) -> list[Any]:
    """The one value, or none if the name is not bound to literals alone."""
    with suppress(Exception):
        node = source_of(os.path.join(root, file)).assigned[name]
        if not isinstance(node, ast.Dict):
            return [_value_of(node)]
        values = (_value_of(_definition_of(each, root)) for each in node.values)
        return [dict(zip(map(ast.literal_eval, filter(None, node.keys)), values, strict=True))]
    return []


def _definition_of(node: ast.expr, root: str) -> ast.expr:
    """What a name in a table stands for, if just one of the build's loaded files assigns to it."""
    if not isinstance(node, ast.Name | ast.Attribute):
        return node
    name = node.id if isinstance(node, ast.Name) else node.attr
    spaces = (vars(each) for each in list(sys.modules.values()) if type(each) is ModuleType)
    paths = {path for each in spaces if name in each and (path := str(each.get("__file__"))).startswith(root)}
    (found,) = filter(None, (source_of(each).assigned.get(name) for each in paths))
    return found


def _value_of(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), given, keywords):
            named = {str(each.arg): _value_of(each.value) for each in keywords}
            return pkgutil.resolve_name(_MAKERS[name])(*map(_value_of, given), **named)
        case ast.BinOp(left, operator, right):
            return getattr(_value_of(left), _OPERATORS[type(operator)])(_value_of(right))
    return ast.literal_eval(node)
