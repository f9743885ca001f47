"""A handler that logs an error and raises it again. The run does the same without it."""

from structure import ir
from structure.comparison.equivalence.side import Side


def drop_rethrowing(side: Side) -> bool:
    """Whether it took any out of the outline. The side has every entry and branch."""

    def only_logs(handler: ir.Handler) -> bool:
        *logs, last = handler.body or [None]
        are_named = all(isinstance(each, ir.Library | ir.Class) for each in handler.errors)
        raises_again = isinstance(last, ir.Raise) and last.error in (None, handler.target) and not last.cause
        are_logs = all(isinstance(each, ir.Log) for each in logs)
        return (
            are_named
            and raises_again
            and are_logs
            and all(side.purity.nodes.issuperset(side.logs[id(each)]) for each in logs)
        )

    def without(node: ir.Node) -> ir.Node | None:
        if not (isinstance(node, ir.Try) and node.handlers and all(map(only_logs, node.handlers))):
            return None
        body, final = (
            tuple(ir.rewritten(one, without) for one in each) for each in ((*node.body, *node.orelse), node.final)
        )
        return (
            ir.Try(node.line, body, (), (), final, False) if final else ir.Eval(node.line, ir.Compound(body, ir.NONE))
        )

    routines = (side.outline.routines[each] for each in side.graph.inlined)
    tried = [each for each in routines if any(isinstance(one, ir.Try) and without(one) for one in ir.walk(each.body))]
    for routine in tried:
        routine.body = tuple(ir.rewritten(each, without) for each in routine.body)
    return bool(tried)
