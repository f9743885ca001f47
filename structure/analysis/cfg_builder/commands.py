"""Calls that issue an engine's commands, reduced to what the engine compares on replay."""

from abc import ABC
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from structure import effects, ir
from structure.analysis.cfg import (
    ERRORS,
    RESULT,
    Arguments,
    Bound,
    Closure,
    Command,
    Compute,
    Issued,
    Keys,
    Node,
    Pass,
    Peek,
    Procedure,
    Store,
    Wait,
    constant,
    is_none,
)
from structure.analysis.cfg_builder.arguments import pick
from structure.analysis.cfg_builder.values import Values
from structure.common.hashing import digest
from structure.effects.effect import DATA, FOREIGN
from structure.effects.libraries import DRAWS
from structure.effects.python import SCHEDULES
from structure.engines import TABLES
from structure.engines.table import CommandForm
from structure.manifest import Workflow
from structure.outline import Outline

# The annotations of recorded data that leave it plain.
DATA_TYPES = {
    *(name.rpartition(".")[2] for name in effects.OF_DATA),
    *("None", "int", "bool", "date", "time", "UUID", "Sequence", "Mapping", "Iterable", "NotRequired", "generic"),
}


def is_new_patch(key: str | None, old_patches: set[str | None] | None) -> bool:
    return old_patches is not None and key is not None and not old_patches & {key, None}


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
        self._answers_to = defaultdict[Issued, Node](self.at.cell)
        keys = {step.key for step in workflow.commands if step.key}
        self._texts = {digest(text): text for key in keys for text in (key, key.removeprefix(self.table.patch_prefix))}

    def closure(self, name: str, procedure: Procedure | None) -> Node:
        node = self.at.emit(Closure(name))
        node.procedure, node.truth = procedure, True
        return node

    def started(self, name: str, body: Callable[[], Node]) -> Node:
        """A coroutine or a generator."""
        node = self.closure(name, procedure := self.at.new_procedure(is_started=True))
        if self.at.is_live:
            with self.at.building(procedure):
                self.emit(Store(RESULT), node, body())
        return node

    def wait(self, name: str, *operands: Node) -> Node:
        return self.at.can_fail(self.emit(Wait(name), *operands))

    def recorded(self, node: Node, of: ir.Type) -> Node:
        named = (each.name for each in ir.walk(of) if isinstance(each, ir.LibraryType))
        is_plain = not self.table.objects_travel or DATA_TYPES.issuperset(named)
        node.payload, node.holds = of, DATA if is_plain else FOREIGN
        return node

    def api_form(self, external: str) -> CommandForm | None:
        table, name = self.table, self.table.api_name(external)
        if name is None or table.role_of(external):
            return table.outside_commands.get(external)
        return table.commands.get(name) or (None if name in table.silent else table.other_call)

    def _as_a_task(self, name: str, issue: Callable[[], Node]) -> Node:
        return self.own("begin", [self.started(name, issue)], SCHEDULES)

    def command(
        self, form: CommandForm, verb: str, receiver: Node | None, arguments: Arguments, *, is_awaited: bool
    ) -> Node:
        issue = partial(self.issue_by, form, verb.removesuffix("_async"), receiver, arguments)
        if form.is_awaited and not is_awaited:
            return self._as_a_task(verb, issue)
        return issue() if form.is_awaited or not is_awaited else self.wait("await", issue())

    def step(self, step: ir.Step, options: list[Node], *, is_awaited: bool) -> Node:
        """Calling a step or a workflow, on an engine where that issues it."""
        own = CommandForm(self.table.step_kind if step.role == "step" else "child", step.name)
        forms = [own, *(self.table.direct_child if step.role == "workflow" else ())]

        def issue() -> Node:
            return [self._record(Issued(each.kind, each.key), "", options) for each in forms][-1]

        return self._as_a_task("step", issue) if step.is_async and not is_awaited else issue()

    def _record(self, issued: Issued, verb: str, compared: list[Node], result: ir.Type = ir.ANY) -> Node:
        return self.at.can_fail(self.recorded(self.emit(Command(issued, verb), *compared), result))

    def _argument(self, arguments: Arguments, position: int | None, keyword: str) -> Node | None:
        """One that a star may hide is whatever the star holds."""
        given = pick(arguments, position, keyword)
        stars = [(star, value) for star, value in arguments if star == "**" or (star == "*" and position is not None)]
        if given or not stars:
            return given
        parts = [
            self.item(value, constant(keyword), fallback=constant(None)) if star == "**" else value
            for star, value in stars
        ]
        return self.own("keyword", parts, detail=keyword)

    def name_of(self, named: Node | None) -> tuple[str | None, ir.Type]:
        match named and named.constant:
            case Bound(function):
                return self.name_of(function)
            case ir.Step(_, name, result) | ir.Wrapped(ir.Step(_, name, result)):
                return name, result
            case ir.Const(text, _, "str"):
                return self._texts.get(text), ir.ANY
        return None, ir.ANY

    def issue_by(self, form: CommandForm, verb: str, receiver: Node | None, arguments: Arguments) -> Node:
        named = self._argument(arguments, *form.named_by) if form.named_by else None
        name, result = self.name_of(named)
        compared = [self._argument(arguments, *each) or constant(None) for each in form.compares]
        if named and name is None:
            compared += [named, *filter(None, [form.inline and self._argument(arguments, *form.inline)])]
        if receiver and not form.payload_only:
            compared.append(receiver)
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
            compared.append(self.compute(Compute("function", f"{self.table.package}.draw"), [], DRAWS))
        is_told_apart = (form.kind in ("child", "nexus") and form.is_awaited) or form is self.table.other_call
        return self._record(issued, verb if is_told_apart else "", compared, result)

    def _replayed_options(self, form: CommandForm, arguments: Arguments) -> list[Node]:
        options = pick(arguments, *form.inline) if form.inline else None
        if not options or is_none(options):
            return []
        replayed = set(map(digest, self.table.replayed_options))
        return [] if isinstance(options.known, Keys) and not replayed & options.known.digests else [options]

    def _wait_for(self, condition: Node, timeout: Node | None) -> Node:
        def test() -> Node:
            value = self.call(condition, [])
            while (derived := self.at.derives(value)) and not derived.is_negated:
                value = derived.of
            return self.emit(Peek("builtins.bool"), value)

        if timeout and not is_none(timeout):
            self._record(Issued("timer", None), "timeout", [] if timeout.truth else [timeout])
        return self.wait("condition", self.started("condition", test))

    def patch(self, issued: Issued, compared: list[Node], *, is_deprecated: bool) -> Node:
        if is_new_patch(issued.key, self._old_patches):
            self.at.graph.patches.setdefault((issued.key, is_deprecated), self.at.emit(Pass("new patch")))
            return constant(is_deprecated and self.table.deprecation_gives)
        is_remembered = self.table.remembers_patches and issued.key is not None and not is_deprecated
        if is_remembered and isinstance(answer := self.at.known.get(self._answers_to[issued]), Node):
            return answer
        node = self.emit(Command(issued, "deprecates" * is_deprecated), *compared)
        if is_remembered:
            self.at.known[self._answers_to[issued]] = node
        if self.at.is_live:
            self.at.graph.patches.setdefault((issued.key, is_deprecated), node)
        return constant(self.table.deprecation_gives) if is_deprecated else node

    def fail(self, error: Node | None) -> None:
        if error:
            self.emit(Store("error"), self.shared(ERRORS.name), error)
        if self.at.is_live and self.at.procedure:
            self.at.procedure.can_raise = True
        self.at.jump(self.at.error_label)
