"""The graph of all that a workflow does: with each argument, each result, and each place where an error is caught."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from structure.common.hashing import digest
from structure.comparison.flow.builder import Builder
from structure.comparison.flow.cursor import Region
from structure.comparison.flow.frames import Arguments, Frame, pick
from structure.comparison.flow.graph import Gives, Graph, Issued, Node, Op, Thread, constant
from structure.comparison.flow.library import Effect
from structure.engines.table import CommandForm
from structure.manifest import Workflow
from structure.outline import ANY, Form, Outline

SENDS, RETURNS = "sends ", "returns"
ONLY_READING = Effect(Gives.NOTHING, is_total=True)


class WholeBuilder(Builder):
    def __init__(
        self,
        workflow: Workflow,
        outline: Outline,
        answers: Mapping[int, bool],
        patches: Mapping[str, bool] | None,
    ) -> None:
        """`answers` are those of the tests that a run's input settles, by the id of their form.

        `patches` are those that its history settles. None stands for any run, which may get either answer.
        """
        super().__init__(workflow, outline, None, {})
        self._answers, self._patches = answers, patches
        self.values: dict[int, list[Node]] = defaultdict(list)  # of each form, by its id
        self._begun: dict[Frame, tuple[Thread | None, int]] = {}  # with the number of loops around it
        self._bound_marks: dict[Frame, dict[str, Node]] = defaultdict(lambda: defaultdict(self.at.cell))

    def with_entries(self, names: Collection[str]) -> Graph:
        entries, routines = self.outline.entries, self.outline.routines
        return self.build({name: len(routines[entries[name]].parameters) for name in names})

    def enter(self, name: str, arity: int) -> Node:
        return self.compute(RETURNS, [super().enter(name, arity)], ONLY_READING)

    def evaluate(self, form: Form) -> Node:
        if id(form) in self._answers:
            return constant(self._answers[id(form)])
        node = super().evaluate(form)
        if form[0] in ("step", "workflow"):  # its interface is compared apart
            node.label = digest(form[:2])
        self.values[id(form)].append(node)
        return node

    def function(self, name: str, *, is_decorated: bool = True) -> Node:
        """Whoever is handed it can read its name."""
        node = super().function(name, is_decorated=is_decorated)
        if node.constant[0] == "routine":
            node.label = node.known[1].name.rstrip("'").rpartition(".")[2]
        return node

    def statement(self, form: Form) -> None:
        if form[0] == "note":
            self.compute("note", [self.evaluate(form[1])], ONLY_READING)
        else:
            super().statement(form)

    def begin(self, frame: Frame) -> None:
        routine, table = frame.routine, self.table
        self._begun[frame] = self.at.thread, sum("continue" in each.exits for each in self.at.regions)
        is_decoded = table.reads_annotations or routine.validation
        types = [each.type for each in routine.parameters if is_decoded]
        is_entry = frame.name in self.outline.entries.values()
        names = [(each.name, each.star) for each in routine.parameters if is_entry and table.starts_by_keyword]
        if routine.declared or any(each != ANY for each in types):
            self.compute(f"declared {digest(routine.declared, types, names, routine.is_async)}", [], ONLY_READING)

    def default_of(self, form: Form) -> Node:
        """It is worked out once, and so is not what the same expression gives in the body."""
        value = self.evaluate(form)
        is_steady = value.op is Op.CONSTANT or str(value.label).startswith("datetime.timedelta(")
        return value if is_steady else self.compute("default", [value], Effect(Gives.ANYTHING, is_total=True))

    def write(self, routine: str, name: str, value: Node) -> None:
        super().write(routine, name, value)
        self.at.known[self._bound_marks[self.frame.of(routine) or self.frame][name]] = True

    def read(self, routine: str, name: str) -> Node:
        """A variable that may be unbound, or that a closure reads, shows how often its function is started."""
        if (frame := self.frame.of(routine)) in self._begun:
            thread, loops = self._begun[frame]
            is_bound = self._bound_marks[frame][name] in self.at.known
            if not (is_bound if thread is self.at.thread else name in frame.settled):
                self.emit(Op.PEEK, f"variable of a call inside {loops} loops")
        return super().read(routine, name)

    def protect(self, region: Region, body: Callable[[], None]) -> None:
        """Nearly anything can raise, so each node notes its handler, and one edge at the start stands for them all."""
        if region.catches == "none" and not region.cleanup:
            return super().protect(region, body)
        at, region.catches = self.at, "none"
        first, known = len(at.graph.nodes), dict(at.known)
        with at.inside(region):
            region.guard = at.can_fail(at.emit(Op.PEEK, "guarded"))
            body()
        written = {each.operands[0] for each in at.graph.nodes[first:] if each.op is Op.STORE}
        if region.on_error and region.on_error.known is not None:
            region.on_error.known = {cell: value for cell, value in known.items() if cell not in written}
        return None

    def compute(self, label: str, operands: list[Node], effect: Effect) -> Node:
        """A call can raise one of the engine's errors, as a task's `result` does."""
        node = super().compute(label, operands, effect)
        handlers = [each for each in self.at.regions[1:] if each.on_error]
        return self.at.can_fail(node) if not effect.is_total and handlers and not handlers[-1].guard else node

    def call(self, function: Node, arguments: Arguments, *, is_awaited: bool = False) -> Node:
        if function.constant[0] in ("step", "workflow", "decorated") and self.table.steps_are_calls:
            self.unknown(SENDS, [], arguments, False, ONLY_READING)
        return super().call(function, arguments, is_awaited=is_awaited)

    def issue_by(self, form: CommandForm, verb: str, receiver: Node | None, arguments: Arguments) -> Node:
        named = pick(arguments, *form.named_by) if form.named_by else None
        left_out = [pick(arguments, *form.compares[0])] if form.kind == "wait" else []
        sent = [each for each in arguments if each[0] not in self.table.display_options]
        if named and self.name_of(named)[0] is not None:
            left_out.append(named)
            sent += named.constant[2] if named.constant[0] == "bound" and self.table.steps_are_calls else []
        sent = [each for each in sent if each[1] not in left_out]
        if form.kind != "patch":
            target = [constant(self.name_of(named)[0]), *filter(None, [receiver])]
            self.unknown(f"{SENDS}{verb}", target, sent, False, ONLY_READING)
        return super().issue_by(form, verb, receiver, arguments)

    def patch(self, issued: Issued, compared: list[Node], *, is_deprecated: bool) -> Node:
        if self._patches is None or issued.key is None or not self.table.remembers_patches:
            return super().patch(issued, compared, is_deprecated=is_deprecated)
        if (answer := self._patches.get(issued.key)) is None:
            self.emit(Op.COMMAND, issued, command=issued)
        return constant(self.table.deprecation_gives if is_deprecated else answer is not False)
