"""Digests of `ast` nodes. Replay workers use them too, so this needs only the standard library."""

import ast
from typing import Any

from structure.common.hashing import digest

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_SCOPES = (*FUNCTIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NAMES_COUNT_IN = (ast.ClassDef, ast.Global, ast.Nonlocal)
_READS_NAMES = {"locals", "vars", "dir", "eval", "exec"}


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
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    names = [each for each in nodes if isinstance(each, ast.Name)]
    if any(isinstance(each, _NAMES_COUNT_IN) for each in nodes) or any(each.id in _READS_NAMES for each in names):
        return set()
    inner = {id(node) for each in nodes if isinstance(each, _SCOPES) for node in ast.walk(each)}
    own = {each.id for each in names if isinstance(each.ctx, ast.Store) and id(each) not in inner}
    for node in (*nodes, *ast.walk(function.args)):  # less those that anything but an assignment binds
        own -= {str(getattr(node, field, "")).partition(".")[0] for field in ("arg", "name", "asname", "rest")}
    return {id(each) for each in names if each.id in own}


def code_digest(start: ast.AST, *, with_bodies: bool = True) -> str:
    """Without layout, docstrings, the annotations of functions and the names of their variables."""
    tokens: list[object] = []
    pending: list[Any] = [start]
    variables, numbers = _own_locals(start) if isinstance(start, FUNCTIONS) and with_bodies else set(), dict[str, int]()
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            kept = [each for each in node if not (type(each) is ast.Expr and type(each.value) is ast.Constant)]
            tokens.append(len(kept))
            pending += kept
        elif variables and type(node) is ast.Name and id(node) in variables:
            tokens.append(("variable", numbers.setdefault(node.id, len(numbers)), type(node.ctx).__name__))
        elif isinstance(node, ast.AST):
            tokens.append(type(node).__name__)
            skipped = (
                ("annotation",)
                if type(node) is ast.arg
                else ("returns", "" if with_bodies else "body")
                if isinstance(node, FUNCTIONS)
                else ()
            )
            pending += [getattr(node, field, None) for field in node._fields if field not in skipped]
        else:
            tokens.append(hex(node) if type(node) is int else node)
    return digest(tokens)


def face_digest(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> str:
    """Of what `code_digest` leaves out, and a library can read."""
    inner = (
        [each for each in ast.walk(definition) if isinstance(each, FUNCTIONS)]
        if isinstance(definition, FUNCTIONS)
        else []
    )
    texts = [
        getattr(each.value, "value", None)
        for owner in (definition, *inner)
        for each in owner.body
        if type(each) is ast.Expr and type(each.value) is ast.Constant
    ]
    return digest(texts, [(ast.dump(each.args), each.returns and ast.dump(each.returns)) for each in inner])
