"""The handlers, `finally` blocks and context managers that only log. The run does the same without them."""

from dataclasses import replace
from functools import cached_property

from structure import ir
from structure.analysis.cfg import constant
from structure.analysis.cfg_builder.arguments import bind
from structure.comparison.equivalence.side import Side
from structure.outline import Routine

MANAGERS = {False: ir.Library("contextlib.contextmanager"), True: ir.Library("contextlib.asynccontextmanager")}


class OnlyLogging:
    def __init__(self, side: Side) -> None:
        """The side has every entry and branch."""
        self._side = side

    def without(self, node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Try(line, body, handlers, orelse, final):
                if handlers and all(map(self._raises_again, handlers)):
                    body, handlers, orelse = (*body, *orelse), (), ()
                final = () if self._are_logs(final) else final
                if not (handlers or final):
                    return ir.Eval(line, ir.Compound(body, ir.NONE))
                return (
                    None
                    if (handlers, final) == (node.handlers, node.final)
                    else ir.Try(line, body, handlers, orelse, final)
                )
            case ir.With(line, ir.Call(_, ir.Function(name), given), None, _, is_async) if self._is_a_logger(
                self._side.outline.routines[name], given, is_async
            ):
                logged = ir.Log(line, tuple(each.value for each in given))
                return ir.Eval(line, ir.Compound((logged, replace(node, manager=ir.NONE)), ir.NONE))
        return None

    def _is_idle(self, statement: ir.Stmt) -> bool:
        return self._side.slice.kept.isdisjoint(self._side.statements.get(id(statement), ()))

    def _are_logs(self, block: ir.Block) -> bool:
        return all(isinstance(each, ir.Log) for each in block) and all(map(self._is_idle, block))

    def _raises_again(self, handler: ir.Handler) -> bool:
        last, are_named = (
            [*handler.body[-1:], None][0],
            all(isinstance(each, ir.Library | ir.Class) for each in handler.errors),
        )
        is_as_it_was = isinstance(last, ir.Raise) and last.error in (None, handler.target) and not last.cause
        return are_named and is_as_it_was and self._are_logs(handler.body[:-1]) and self._binds_its_own(handler)

    def _binds_its_own(self, handler: ir.Handler) -> bool:
        """Python deletes the variable as the handler ends, whatever else had set it."""
        if not isinstance(name := handler.target, ir.Local):
            return name is None
        routine = self._side.outline.routines[name.routine]
        binders = (each for each in ir.walk(routine.body) if name in ir.targets(each))
        is_given = name.name in (*routine.shared, *(each.name for each in routine.parameters))
        return not is_given and all(isinstance(each, ir.Handler) for each in binders)

    @cached_property
    def _errors_pass_through(self) -> bool:
        """`contextlib` sets the traceback of each, which a frozen one refuses."""
        others = (
            each for each in self._side.outline.classes.values() if each.is_frozen or "__setattr__" in each.methods
        )
        return not any(base.endswith(("Error", "Exception")) for each in others for base in each.bases)

    def _is_a_logger(self, routine: Routine, given: tuple[ir.Argument, ...], is_async: bool) -> bool:
        arguments = [(each.keyword, constant(None)) for each in given]
        fits = not {"*", "**"} & dict(arguments).keys() and bind(routine.parameters, arguments) is not None
        is_a_manager = [*routine.decorators] == [MANAGERS[is_async]] and routine.is_async == is_async
        has_plain_defaults = all(isinstance(each.default, ir.Const | None) for each in routine.parameters)
        return (
            fits
            and is_a_manager
            and self._errors_pass_through
            and has_plain_defaults
            and self._yields(routine.body) == 1
        )

    def _yields(self, block: ir.Block) -> int | None:
        """How often it does. None if it does more than that and log."""
        count = 0
        for each in block:
            match each:
                case ir.Eval(_, ir.Yield(ir.Const())):
                    count += 1
                case ir.Try(_, body, handlers, orelse, final) if all(map(self._raises_again, handlers)):
                    if (inside := self._yields((*body, *orelse, *final))) is None or any(
                        isinstance(one, ir.Yield) for one in ir.walk(final)
                    ):
                        return None
                    count += inside
                case ir.Assign(_, [ir.Local()]) if self._is_idle(each):
                    pass
                case _ if not (isinstance(each, ir.Declare) or self._are_logs((each,))):
                    return None
        return count
