"""The graph of what a replay compares, with a node for each operation that may raise or not end."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property

from structure import ir
from structure.analysis.cfg import (
    STARTS_WITH,
    TEXT,
    Arguments,
    Callee,
    Compute,
    Constant,
    Given,
    Issued,
    New,
    Node,
    Pass,
    Peek,
    Procedure,
    Store,
)
from structure.analysis.cfg_builder.arguments import bind, pick
from structure.analysis.cfg_builder.cursor import Label
from structure.analysis.cfg_builder.summaries import Summarising
from structure.common.hashing import digest
from structure.effects import RAISES_BY
from structure.effects.effect import DATA, FOREIGN, Effect, Raises
from structure.effects.python import COMPUTES, PARSES
from structure.engines.table import CommandForm

ANOTHER_TURN = Peek("another turn")  # of a `while` loop


class ReplayBuilder(Summarising):
    @cached_property
    def asked(self) -> set[str | None]:
        return set()

    @cached_property
    def assignments(self) -> set[int]:
        """The ids of those that can run."""
        return set()

    def statement(self, form: ir.Stmt) -> None:
        self.assignments.update([id(form)] * isinstance(form, ir.Assign | ir.Update))
        super().statement(form)

    def issue_by(self, form: CommandForm, verb: str, receiver: Node | None, arguments: Arguments) -> Node:
        graph, given = self.at.graph, {keyword for keyword, value in arguments if value.truth is not False}
        if self.at.is_live and form.needs_one_of and given.isdisjoint(("**", *form.needs_one_of)):
            graph.faults.setdefault(f"calls {verb} without {' or '.join(form.needs_one_of)}", self.at.emit(Pass()))
        if self.at.is_live and form.kind in self.table.encoded_on_replay:
            payloads = (value for keyword, value in arguments if keyword in (None, "*", *self.table.payload_options))
            named = self.name_of(pick(arguments, *form.named_by))[0] if form.named_by else None
            graph.encoded.append((Issued(form.kind, named), self.at.emit(Pass()), list(payloads)))
        return super().issue_by(form, verb, receiver, arguments)

    def patch(self, issued: Issued, compared: list[Node], *, is_deprecated: bool) -> Node:
        self.asked.add(issued.key)
        return super().patch(issued, compared, is_deprecated=is_deprecated)

    def evaluate(self, form: ir.Expr) -> Node:
        """A text whose opening words settle each test of a prefix is an object, and such a test reads its label."""
        value = self._setting(form) or super().evaluate(form)
        start = (
            form.operands[0] if isinstance(form, ir.Operation) and form.operator == "Join" and form.operands else form
        )
        if not (isinstance(start, ir.Const) and start.digest in self.outline.prefixes):
            return value
        text = self.emit(New(digest(self.outline.prefixes[start.digest])))
        self.emit(Store(TEXT), text, value)
        return text

    def compute(self, op: Compute, operands: list[Node], effect: Effect) -> Node:
        """Where an error ends the run, the operands that can cause one get a node of their own."""
        is_handled = any(each.catches != "none" for each in self.at.regions) or self.at.procedure not in self._entries
        if op.of == "method" or op.name not in RAISES_BY or is_handled or {"*", "**"} & {*op.keywords}:
            return super().compute(op, operands, effect)
        places = [each or at for at, each in enumerate(op.keywords or [""] * len(operands))]
        causes = {at: each for at, each in zip(places, operands, strict=True) if at in RAISES_BY[op.name]}
        if not all(each.literal_type and (each.truth or op.of == "function") for each in causes.values()):
            self.emit(replace(op, detail=str([*causes]), keywords=()), *causes.values()).effect = PARSES
        return super().compute(op, operands, replace(effect, raises=Raises.ON_TYPE))

    @property
    def _entries(self) -> Collection[Procedure]:
        return self.at.graph.entries.values()

    def _loop(self, loop: ir.While | ir.For, test: Callable[[Label, Label], None], body: Callable[[], None]) -> None:
        def turn() -> None:
            self.emit(ANOTHER_TURN)
            body()

        super()._loop(loop, test, turn if isinstance(loop, ir.While) else body)

    def _setting(self, form: ir.Expr) -> Node | None:
        """A field of a module's record rests on its own source, and not on that of the others."""
        if not (isinstance(form, ir.Attribute) and isinstance(form.owner, ir.Global)):
            return None
        entry = self.outline.globals[name := form.owner.name]
        if form.name not in entry.fields or entry.set_by == "start-up" or entry.is_unseen:
            return None
        record = self.emit(Given("global", digest(entry.fields[""], entry.fields[form.name]), name))
        record.set_by = entry.set_by
        return self.attribute(record, self._narrowed(form, record))

    def method(self, owner: Node, named: ir.Attribute, arguments: Arguments, is_awaited: bool) -> Node:
        match named, arguments:
            case ir.Attribute(_, "startswith", ()), [(None, Node(known=ir.Const(prefix)))] if any(
                prefix in each for each in self.outline.prefixes.values()
            ):
                return self.opaque(STARTS_WITH, [owner], arguments, COMPUTES, is_awaited)
        if not named.is_sure:
            possible = (each for each in named.members if self._may_be_called(each, owner, arguments))
            named = replace(named, members=tuple(possible))
        return super().method(owner, named, arguments, is_awaited)

    def attribute(self, owner: Node, read: ir.Attribute) -> Node:
        match owner.constant, read.members:
            case ir.Class(), [ir.Global() as value] if read.is_sure and read.name not in self._assigned:
                return self.evaluate(value)
            case Callee(name, None), _ if read.name in ("__name__", "__qualname__") and read.name not in self._assigned:
                return Node(Constant(digest(read.name, name.rstrip("'"))), truth=True)  # which hands no code on
        return super().attribute(owner, read)

    def global_value(self, name: str) -> Node:
        """A library's object holds no code of the application's, unless source gives it some."""
        node, entry = super().global_value(name), self.outline.globals[name]
        given = node.operands[-1] if entry.is_rebound else node
        given.may_hold_code = entry.set_by == "start-up" and bool(entry.type == DATA or entry.is_rebound or entry.code)
        return node

    def _may_be_called(self, member: ir.Expr, owner: Node, arguments: Arguments) -> bool:
        """Of a method that was found by its name alone. One that the call does not fit can only raise."""
        if owner.literal_type or (isinstance(owner.op, Given) and owner.holds not in (DATA, FOREIGN)):
            return False
        if not isinstance(member, ir.Function):
            return True
        routine = self.outline.routines[member.name]
        if routine.decorators or routine.binds not in ("self", "cls") or owner.constant:
            return True
        if {"*", "**"} & dict(arguments).keys() or bind(routine.parameters, [(None, owner), *arguments]) is not None:
            return True
        self.at.graph.faults.setdefault(f"calls {member.name} with arguments that do not fit it", self.at.emit(Pass()))
        return False
