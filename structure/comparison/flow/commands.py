"""Calls that issue an engine's commands, reduced to what the engine compares on replay."""

from __future__ import annotations

from abc import ABC
from collections.abc import Callable

from structure.common.hashing import digest
from structure.comparison.flow.frames import Arguments, pick
from structure.comparison.flow.graph import RESULT, Gives, Issued, Node, Op, constant, is_none
from structure.comparison.flow.library import Effect
from structure.comparison.flow.values import Values
from structure.engines import TABLES
from structure.engines.table import CommandForm
from structure.manifest import Workflow
from structure.outline import ANY, Outline, Type


class Commands(Values, ABC):
    def __init__(
        self,
        workflow: Workflow,
        outline: Outline,
        old_patches: set[str | None] | None,
        fixed_attributes: dict[str, bool],
    ) -> None:
        """A patch that is not among `old_patches` gets the answer that every old history gives."""
        super().__init__(outline, fixed_attributes)
        self.table, self._old_patches = TABLES[workflow.engine], old_patches
        keys = {step.key for body in workflow.bodies for step in body.steps if step.key}
        self._texts = {digest(text): text for key in keys for text in (key, key.removeprefix(self.table.patch_prefix))}

    def started(self, label: str, body: Callable[[], Node]) -> Node:
        """A coroutine or a generator."""
        thread = self.at.new_thread(is_started=True)
        node = self.at.emit(Op.THREAD, label, thread=thread, truth=True)
        if self.at.is_live:
            with self.at.building(thread):
                self.emit(Op.STORE, RESULT, node, body())
        return node

    def wait(self, label: str, *operands: Node) -> Node:
        return self.at.can_fail(self.emit(Op.WAIT, label, *operands, gives=Gives.ANYTHING))

    def api_form(self, external: str) -> CommandForm | None:
        table, name = self.table, self.table.api_name(external)
        if name is None or table.role_of(external):
            return table.outside_commands.get(external)
        return table.commands.get(name) or (None if name in table.silent else table.other_call)

    def command(
        self, form: CommandForm, verb: str, receiver: Node | None, arguments: Arguments, *, is_awaited: bool
    ) -> Node:
        def issue() -> Node:
            return self.issue_by(form, verb.removesuffix("_async"), receiver, arguments)

        if form.is_awaited and not is_awaited:
            return self.compute("asyncio.begin", [self.started(verb, issue)], Effect(Gives.ANYTHING, is_total=True))
        return issue() if form.is_awaited or not is_awaited else self.wait("await", issue())

    def step(self, step: Node, options: list[Node], *, is_awaited: bool) -> Node:
        """Calling a step or a workflow, on an engine where that issues it."""
        role, name, _, is_async = step.known[:4]
        forms = [CommandForm(self.table.step_kind if role == "step" else "child", name)]

        def issue() -> Node:
            direct = self.table.direct_child if role == "workflow" else ()
            return [self._record(Issued(each.kind, each.key), "", options) for each in (*forms, *direct)][-1]

        if is_async and not is_awaited:
            return self.compute("asyncio.begin", [self.started("step", issue)], Effect(Gives.ANYTHING, is_total=True))
        return issue()

    def _record(self, issued: Issued, verb: str, compared: list[Node], result: Type = ANY) -> Node:
        return self.at.can_fail(
            self.emit(Op.COMMAND, (issued, verb), *compared, command=issued, type=result, is_payload=True)
        )

    def _argument(self, arguments: Arguments, position: int | None, keyword: str) -> Node | None:
        """One that a star may hide is whatever the star holds."""
        given = pick(arguments, position, keyword)
        stars = [(star, value) for star, value in arguments if star == "**" or (star == "*" and position is not None)]
        if given or not stars:
            return given
        parts = [
            self.item(value, constant(keyword), constant(None)) if star == "**" else value for star, value in stars
        ]
        return self.compute(keyword, parts, Effect(Gives.ANYTHING, is_total=True))

    def name_of(self, named: Node | None) -> tuple[str | None, Type]:
        known = (named or constant(None)).constant
        while known[0] in ("bound", "decorated"):
            known = known[1].constant
        if known[0] in ("step", "workflow", "named"):
            return known[1], known[2]
        return self._texts.get(named.label) if named and known == ("text",) else None, ANY

    def issue_by(self, form: CommandForm, verb: str, receiver: Node | None, arguments: Arguments) -> Node:
        named = self._argument(arguments, *form.named_by) if form.named_by else None
        name, result = self.name_of(named)
        compared = [self._argument(arguments, *each) or constant(None) for each in form.compares]
        if named and name is None:
            compared += [named, *filter(None, [form.inline and self._argument(arguments, *form.inline)])]
        if receiver and not form.payload_only:
            compared.append(receiver)
        if form.inline or form.kind == self.table.step_kind:
            compared += self._replayed_options(form, arguments)
        if declared := pick(arguments, None, "result_type"):
            result = self.name_of(declared)[1]
        issued = Issued(form.kind, form.key or (None if name is None else form.prefix + name))
        if form.kind == "patch":
            return self.patch(issued, compared, is_deprecated=form.deprecates)
        if form.kind == "continue_as_new":
            self.fail(constant("continued"))
            return constant(None)
        duration = self._argument(arguments, *form.duration) if form.duration else None
        if form.kind == "wait":
            return self._wait_for(compared[0], duration)
        if duration and not duration.truth:
            if form.kind == "timer" and duration.truth is False:
                return self.wait("await", duration)
            compared.append(duration)
        if verb in self.table.draws and all(map(is_none, compared[:1])):  # its id is drawn
            compared.append(self.compute(f"{self.table.package}.draw", [], Effect(Gives.NOTHING, "all", is_total=True)))
        is_told_apart = (form.kind in ("child", "nexus") and form.is_awaited) or form is self.table.other_call
        return self._record(issued, verb if is_told_apart else "", compared, result)

    def _replayed_options(self, form: CommandForm, arguments: Arguments) -> list[Node]:
        options = form.inline and pick(arguments, *form.inline)
        known = options.known if options and options.known and options.known[0] == "keys" else None
        is_plain = (
            not options or is_none(options) or (known and not {*map(digest, self.table.replayed_options)} & known[1])
        )
        return [] if is_plain or not options else [options]

    def _wait_for(self, condition: Node, timeout: Node | None) -> Node:
        def test() -> Node:
            return self.emit(Op.PEEK, "builtins.bool", self.tested(self.call(condition, [])))

        if timeout and not is_none(timeout):
            self._record(Issued("timer", None), "timeout", [] if timeout.truth else [timeout])
        return self.wait("condition", self.started("condition", test))

    def tested(self, value: Node) -> Node:
        while self.at.derives(value) == "as true as":
            value = value.known[1]
        return value

    def patch(self, issued: Issued, compared: list[Node], *, is_deprecated: bool) -> Node:
        if (
            self._old_patches is not None
            and issued.key is not None
            and issued.key not in self._old_patches
            and None not in self._old_patches
        ):
            self.at.graph.patches.setdefault((issued.key, is_deprecated), self.at.emit(Op.PASS, "new patch"))
            return constant(is_deprecated and self.table.deprecation_gives)
        node = self.emit(Op.COMMAND, (issued, is_deprecated), *compared, command=issued)
        if self.at.is_live:
            self.at.graph.patches.setdefault((issued.key, is_deprecated), node)
        return constant(self.table.deprecation_gives) if is_deprecated else node

    def fail(self, error: Node | None) -> None:
        if error:
            self.emit(Op.STORE, "error", self.shared("errors"), error)
        if self.at.is_live and self.at.thread:
            self.at.thread.can_raise = True
        self.at.jump(self.at.error_label)
