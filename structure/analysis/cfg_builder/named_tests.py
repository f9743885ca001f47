"""A test that is given a name just before an `if` uses it branches as it would in place."""

from collections.abc import Iterator
from dataclasses import replace

from structure import ir
from structure.outline import Routine


def with_tests_in_place(statements: ir.Block, routine: Routine) -> Iterator[ir.Stmt]:
    pending = list(reversed(statements))
    while pending:
        match pending.pop(), pending[-1:]:
            case ir.Assign(_, [ir.Local() as name], ir.Either() as test), [ir.If(_, [first, *others]) as choice] if (
                _first_asked(first.test) == name and _is_used_once(name, routine)
            ):
                pending.pop()
                yield replace(choice, branches=(replace(first, test=_with_first(first.test, test)), *others))
            case statement, _:
                yield statement


def _first_asked(test: ir.Expr) -> ir.Expr:
    match test:
        case ir.Not(inner) | ir.Either(_, inner):
            return _first_asked(inner)
    return test


def _with_first(test: ir.Expr, first: ir.Expr) -> ir.Expr:
    match test:
        case ir.Not(inner):
            return ir.Not(_with_first(inner, first))
        case ir.Either(word, left, right):
            return ir.Either(word, _with_first(left, first), right)
    return first


def _is_used_once(name: ir.Local, routine: Routine) -> bool:
    """A function inside may read it too."""
    nodes = ir.walk(routine.body)
    has_closures = any(isinstance(each, ir.Function) and each.name.startswith(f"{name.routine}.") for each in nodes)
    return nodes.count(name) == 2 and not has_closures
