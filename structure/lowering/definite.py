"""Definite assignment and liveness, at the level of statements."""

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from structure import ir

Visit = Callable[[ir.Stmt, set[str]], None]
LEAVING = (ir.Return, ir.Raise, ir.Jump)


def chain(node: ir.Node) -> str | None:
    """The text of a plain `a.b.c` that starts at a variable. Taking a length counts as reading an attribute."""
    match node:
        case ir.Attribute(inner, name):
            return (owner := chain(inner)) and f"{owner}.{name}"
        case ir.Call(_, ir.Library("builtins.len"), (ir.Argument(None, inner),)):
            return chain(ir.Attribute(inner, "__len__"))
    return node.name if isinstance(node, ir.Local) else None


def read_first_by(statement: ir.Stmt) -> set[str]:
    """The chains that it reads before it does anything else."""

    def in_order(node: ir.Node) -> Iterator[ir.Node]:
        if isinstance(node, ir.Call | ir.Argument | ir.Await | ir.Attribute):
            yield from (each for child in ir.children(node) for each in in_order(child))
        yield node

    nodes = in_order(statement.value) if isinstance(statement, ir.Assign | ir.Eval | ir.Return) else ()
    reads = takewhile(lambda each: isinstance(each, ir.Reference | ir.Const | ir.Attribute | ir.Argument), nodes)
    return {name for each in reads if isinstance(each, ir.Attribute) and (name := chain(each))}


def header(statement: ir.Stmt) -> list[ir.Node]:
    """The statement and its nodes outside its blocks."""
    inside, found = {id(each) for block in ir.blocks(statement) for each in block}, list[ir.Node]([statement])
    for node in found:
        found += (each for each in ir.children(node) if id(each) not in inside)
    return found


def _always_evaluated(node: ir.Node) -> Iterator[ir.Node]:
    yield node
    match node:
        case ir.Either(_, first) | ir.Choice(first):
            yield from _always_evaluated(first)
        case ir.Generator() | ir.For():
            pass
        case _:
            yield from (each for child in ir.children(node) for each in _always_evaluated(child))


def _after(known: set[str], nodes: Iterable[ir.Node]) -> set[str]:
    """What is known once the nodes have run: the variables that have a value, and the chains that were just read."""
    evaluated = [each for node in nodes for each in _always_evaluated(node) if not isinstance(each, ir.For)]
    read = {name for each in evaluated if not isinstance(each, ir.Local) and (name := chain(each))}
    bound = {each.name for node in evaluated for each in ir.targets(node) if isinstance(each, ir.Local)}
    return {name for name in known | read if name.partition(".")[0] not in bound} | bound


def _binding(target: ir.Expr | None) -> list[ir.Node]:
    return [ir.Assign(0, (target,), ir.NONE)] if target else []


def _whatever_runs(known: set[str], statement: ir.Stmt) -> set[str]:
    """What stays known whichever parts of the statement run."""
    rebound, ending = ir.variables_bound_in([statement]), ir.Delete | ir.Handler
    unbound = {chain(each) for node in ir.walk([statement]) if isinstance(node, ending) for each in ir.targets(node)}
    return {name for name in known - unbound if "." not in name or name.partition(".")[0] not in rebound}


def with_known(block: ir.Block, known: set[str], visit: Visit) -> set[str] | None:
    """Visits each statement with what is certainly bound before it. None if the block never falls through."""
    falls_through = True
    for statement in block:
        visit(statement, known)
        after = _through(statement, known, visit)
        falls_through &= after is not None
        known = known if after is None else after
    return known if falls_through else None


def _meet(outcomes: list[set[str] | None]) -> set[str] | None:
    reached = [each for each in outcomes if each is not None]
    return set.intersection(*reached) if reached else None


def _through(statement: ir.Stmt, known: set[str], visit: Visit) -> set[str] | None:
    match statement:
        case ir.Return() | ir.Raise() | ir.Jump():
            return None
        case ir.Log():
            return known  # its operands may be taken out
        case ir.If(_, branches):
            known = _after(known, [branches[0].test])
            return _meet([with_known(each, known, visit) for each in ir.blocks(statement)])
        case ir.Delete():
            return _whatever_runs(known, statement)
        case ir.Try(_, body, handlers, orelse, final):
            stable = _whatever_runs(known, statement)
            handled = [with_known(each.body, _after(stable, _binding(each.target)), visit) for each in handlers]
            after = _meet([with_known(body + orelse, known, visit), *handled])
            with_known(final, stable, visit)
            return after and _whatever_runs(after, statement)
        case ir.With(_, manager, target, body):
            entered = _after(_whatever_runs(known, statement), [manager, *_binding(target)])
            done = with_known(body, entered, visit)
            return entered if statement.may_suppress or done is None else done
        case ir.While() | ir.For():
            stable = _whatever_runs(known, statement)
            target = statement.target if isinstance(statement, ir.For) else None
            with_known(statement.body, _after(stable, _binding(target)), visit)
            with_known(statement.orelse, stable, visit)
            return stable
    return _after(known, [statement])


def variables_read_in(nodes: list[ir.Node]) -> set[str]:
    stored = {id(each) for node in nodes if not isinstance(node, ir.Update | ir.Delete) for each in ir.targets(node)}
    return {each.name for each in nodes if isinstance(each, ir.Local) and id(each) not in stored}


def live_variables(block: ir.Block, captured_by: Callable[[ir.Node], Iterable[str]]) -> set[str]:
    """Those that may be read before they are assigned."""
    live: set[str] = set()

    def visit(statement: ir.Stmt, known: set[str]) -> None:
        nodes = header(statement)
        live.update({*variables_read_in(nodes), *(name for each in nodes for name in captured_by(each))} - known)

    with_known(block, set(), visit)
    return live
