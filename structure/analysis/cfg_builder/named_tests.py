"""A test that is given a name just before an `if` uses it branches as it would in place."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from structure import ir
from structure.outline import Routine


def with_tests_in_place(statements: ir.Block, routines: Mapping[str, Routine]) -> Iterator[ir.Stmt]:
    pending = list(map(_as_an_if, reversed(statements)))
    while pending:
        match pending.pop(), pending[-1:]:
            case ir.Assign(_, [ir.Local() as name], ir.Either() as test), [ir.If(_, [first, *others]) as choice] if (
                _first_asked(first.test) == name and _is_used_once(name, routines)
            ):
                pending.pop()
                yield replace(choice, branches=(replace(first, test=_with_first(first.test, test)), *others))
            case statement, _:
                yield statement


def _as_an_if(statement: ir.Stmt) -> ir.Stmt:
    match statement:
        case ir.Return(line, ir.Choice(test, yes, no)):
            return ir.If(line, (ir.Branch(line, test, (ir.Return(line, yes),)),), (ir.Return(line, no),))
    return statement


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


def _is_used_once(name: ir.Local, routines: Mapping[str, Routine]) -> bool:
    """A function inside may read it too."""
    own = (each for key, each in routines.items() if key.startswith(name.routine.rstrip("'")))
    defaults = (one.default for each in routines.values() if each.is_nested for one in each.parameters if one.default)
    return ir.walk([*(one for each in own for one in (*each.body, *each.decorators)), *defaults]).count(name) == 2
