"""Digests of `ast` nodes. Replay workers use them too, so this needs only the standard library."""

import ast
from collections.abc import Callable, Container, Iterable
from functools import partial
from typing import Any

from structure.common.hashing import digest

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_SCOPES = {*FUNCTIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp}
_NAMES_COUNT_IN = {ast.ClassDef, ast.Global, ast.Nonlocal}
_READS_NAMES = {"locals", "vars", "dir", "eval", "exec"}
_OF_STATEMENTS = ("body", "handlers", "cases", "orelse", "finalbody")
_KINDS = [each for each in vars(ast).values() if isinstance(each, type) and issubclass(each, ast.AST)]


def _fields(keep: Callable[[type, str], bool]) -> dict[type, tuple[str, ...]]:
    return {kind: tuple(name for name in kind._fields if keep(kind, name)) for kind in _KINDS}


def _is_digested(with_bodies: bool, kind: type, field: str) -> bool:
    skipped = ("returns", "" if with_bodies else "body") if kind in FUNCTIONS else ("annotation",) * (kind is ast.arg)
    return field not in skipped


_DIGESTED = {each: _fields(partial(_is_digested, each)) for each in (False, True)}
_EVERY = _fields(lambda *_: True)
_BINDING_FIELDS = _fields(lambda _, name: name in ("arg", "name", "asname", "rest"))
_LEAVES = ("ctx", "op", "ops", "attr", "arg", "type_comment", "conversion")
_HOLDING = _fields(lambda kind, name: kind not in (ast.Name, ast.Constant) and name not in _LEAVES)
_BLOCKS = _fields(lambda kind, name: not issubclass(kind, ast.expr) and name in _OF_STATEMENTS)


def nodes_in(starts: Iterable[ast.AST]) -> list[Any]:
    """What `ast.walk` gives, less operators and the marks of load and store, in a third of the time."""
    found: list[Any] = list(starts)
    for node in found:
        for field in _HOLDING[type(node)]:
            value = getattr(node, field, None)
            if type(value) is list:
                for each in value:
                    if type(each) in _HOLDING:
                        found.append(each)
            elif type(value) in _HOLDING:
                found.append(value)
    return found


def statements_in(starts: Iterable[ast.AST]) -> list[Any]:
    """The same less all expressions, in a tenth of that."""
    found: list[Any] = list(starts)
    for node in found:
        for field in _BLOCKS[type(node)]:
            found += getattr(node, field)
    return found


def spelling(node: ast.AST, *, through_calls: bool = False) -> list[str]:
    """`a`, `b`, `c` from `a.b.c`, or with `through_calls` from `a().b[0].c`. Empty for anything else."""
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Attribute):
        start = spelling(node.value, through_calls=through_calls)
        return start and [*start, node.attr]
    if through_calls and isinstance(node, ast.Call | ast.Subscript):
        return spelling(node.func if isinstance(node, ast.Call) else node.value, through_calls=True)
    return []


def _own_locals(function: ast.FunctionDef | ast.AsyncFunctionDef) -> set[int]:
    """Each use of a variable whose name nothing can depend on, by the node's id."""
    nodes = nodes_in(function.body)
    names = [each for each in nodes if type(each) is ast.Name]
    if not (_NAMES_COUNT_IN.isdisjoint(map(type, nodes)) and _READS_NAMES.isdisjoint([each.id for each in names])):
        return set()
    inner = set(map(id, nodes_in([each for each in nodes if type(each) in _SCOPES])))
    own = {each.id for each in names if type(each.ctx) is ast.Store and id(each) not in inner}
    for node in (*nodes, *nodes_in([function.args])):  # less those that anything but an assignment binds
        for field in _BINDING_FIELDS.get(type(node), ()):
            own.discard(str(getattr(node, field)).partition(".")[0])
    return {id(each) for each in names if each.id in own}


def code_digest(start: ast.AST, *, with_bodies: bool = True) -> str:
    """A digest that ignores layout, docstrings, the annotations of functions and the names of their variables."""
    variables = _own_locals(start) if isinstance(start, FUNCTIONS) and with_bodies else ()
    return _digest_of([start], _DIGESTED[with_bodies], variables)


def _digest_of(pending: list[Any], fields: dict[type, tuple[str, ...]], variables: Container[int] = ()) -> str:
    tokens, numbers = list[object](), dict[str, int]()
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is ast.Name:
            if id(node) in variables:
                tokens.append(("variable", numbers.setdefault(node.id, len(numbers)), type(node.ctx).__name__))
            else:
                tokens += "Name", type(node.ctx).__name__, node.id
        elif kind is list:
            kept = node and [each for each in node if not (type(each) is ast.Expr and type(each.value) is ast.Constant)]
            tokens.append(len(kept))
            pending += kept
        elif kind not in fields:
            tokens.append(hex(node) if kind is int else node)
        else:
            tokens.append(kind.__name__)
            for field in fields[kind]:
                pending.append(getattr(node, field, None))
    return digest(tokens)


def metadata_digest(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> str:
    """A digest of what `code_digest` leaves out, and a library can read."""
    nested = statements_in([definition]) if isinstance(definition, FUNCTIONS) else []
    inner = [each for each in nested if isinstance(each, FUNCTIONS)]
    texts = [
        getattr(each.value, "value", None)
        for owner in (definition, *inner)
        for each in owner.body
        if type(each) is ast.Expr and type(each.value) is ast.Constant
    ]
    return digest(texts, [_digest_of([each.args, each.returns], _EVERY) for each in inner])
