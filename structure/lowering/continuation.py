"""The code that can still run from a position in a function, as a suffix of its IR."""

from dataclasses import dataclass, replace

from structure import ir
from structure.lowering.definite import LEAVING, header

HOLE = ir.Unknown("the position")


@dataclass
class Continuation:
    statements: ir.Block
    comprehension_variables: set[str]  # of the comprehensions that are under way
    already_bound: set[str]  # by the part of the statement that may have run


def _path_to(block: ir.Block, site: ir.Node) -> list[tuple[ir.Block, int]]:
    """The block and index of each statement that encloses the site, outermost first."""
    for index, statement in enumerate(block):
        if any(each is site for each in header(statement)):
            return [(block, index)]
        for inner in ir.blocks(statement):
            if rest := _path_to(inner, site):
                return [(block, index), *rest]
    return []


def _holds(node: ir.Node, site: ir.Node) -> bool:
    return any(each is site for each in ir.walk([node]))


def _falls_through(block: ir.Block) -> bool:
    return not any(isinstance(each, LEAVING) for each in block)


def _then_again(rest: ir.Block, loop: ir.While | ir.For) -> ir.Stmt:
    """The rest of this turn, and then the loop."""
    return ir.While(loop.line, HOLE, rest, (replace(loop, source=HOLE) if isinstance(loop, ir.For) else loop,))


def continuation(block: ir.Block, site: ir.Node, *, is_leaving: bool = False) -> Continuation | None:
    """`is_leaving` says that the site is a context manager, and that its block is over. None if it lacks the site."""
    if not (path := _path_to(block, site)):
        return None
    *enclosing, (inner, index) = path
    current, nodes = inner[index], header(inner[index])
    turning = [each for each in nodes[1:] if isinstance(each, ir.For) and _holds(each, site)]
    resumed = ir.rewritten(current, lambda each: HOLE if each is site else None)
    ahead: ir.Block = (ir.Eval(current.line, HOLE) if is_leaving else resumed,)
    repeated = current if isinstance(current, ir.While) else next(iter(turning), None)
    ahead = (_then_again(ahead, repeated),) if repeated else ahead
    ahead += inner[index + 1 :] if _falls_through((current,)) else ()
    for outer, index in reversed(enclosing):
        around = _still_around(outer[index], inner, ahead)
        ahead = (around,) if around else ahead
        ahead += outer[index + 1 :] if _falls_through(ahead) else ()
        inner = outer
    early = [
        each for each in nodes if isinstance(each, ir.With) or (isinstance(each, ir.Assign) and each is not current)
    ]
    bound = {each.name for node in early for each in ir.targets(node) if isinstance(each, ir.Local)}
    return Continuation(ahead, ir.variables_bound_in(turning), bound)


def _still_around(statement: ir.Stmt, inner: ir.Block, rest: ir.Block) -> ir.Stmt | None:
    """The statement with `rest` in the place of the block that is under way. None where it no longer matters."""
    match statement:
        case ir.While() | ir.For() if inner is statement.body:
            jumps = any(isinstance(each, ir.Jump) for each in ir.walk(rest))
            return _then_again(rest, statement) if jumps or _falls_through(rest) else None
        case ir.With():
            return replace(statement, manager=HOLE, target=None, body=rest)
        case ir.Try(line) if inner is statement.final:
            return ir.Try(line, (ir.Eval(line, HOLE),), final=rest)
        case ir.Try() if inner is statement.body:
            return replace(statement, body=rest)
        case ir.Try(line) if statement.final:
            return ir.Try(line, rest, final=statement.final)
    return None
