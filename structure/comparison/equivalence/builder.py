"""The graph of all that a workflow does: with each argument, each result, and each place where an error is caught."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace

from structure import effects, ir
from structure.analysis.cfg import (
    GUARDED,
    SENDS,
    Arguments,
    Bound,
    Callee,
    Command,
    Compute,
    Constant,
    ControlFlowGraph,
    Frame,
    Given,
    Issued,
    Load,
    Node,
    Pass,
    Peek,
    Procedure,
    Store,
    constant,
)
from structure.analysis.cfg_builder.arguments import pick
from structure.analysis.cfg_builder.cursor import Region
from structure.common.hashing import digest
from structure.comparison.equivalence.dispatch import DispatchBuilder
from structure.comparison.equivalence.observed import Code
from structure.comparison.equivalence.plain_arguments import by_keyword
from structure.comparison.equivalence.purity import ErrorFields
from structure.comparison.equivalence.stops import IDLE
from structure.effects.effect import Calls, Effect, Raises
from structure.effects.python import COMPUTES
from structure.engines.table import CommandForm

READS = replace(COMPUTES, calls=Calls.FUNCTIONS)
HANDS_OVER = replace(
    READS, inspects=False
)  # to code that is compared apart, or not at all, so a new field may go along


class WholeBuilder(DispatchBuilder):
    def __init__(self, code: Code, answers: Mapping[Hashable, bool], patches: Mapping[str, bool] | None) -> None:
        """`answers` are those of the tests that a run's input settles, by the id of their expression and any row.

        `patches` are those that its history settles. None stands for any run, which may get either answer.
        """
        super().__init__(code.workflow, code.outline, None, {})
        self.answers, self._patches, self._overridden = answers, patches, code.overridden
        self.values: dict[int, list[Node]] = defaultdict(list)  # of each expression, by its id
        self.statements: dict[int, list[Node]] = defaultdict(list)  # of each log line, and of a generator's assignments
        self.declared: dict[Node, ir.Type] = {}  # for the results that no annotation decodes
        self.tables = code.tables
        self.logged: set[Node] = set()
        self.formatted: dict[Node, list[tuple[Node, str]]] = {}  # by the place of a log: its `shown`, as values
        self.result_types: list[ir.Type] = []  # that a call asks for, whatever its step gives
        self.encoded_for_children: list[Node] = []  # with each field, which another worker may have to decode
        self.errors = ErrorFields(set(), set())
        self._begun: dict[Frame, tuple[Procedure | None, int]] = {}  # with the number of loops around it
        self._bound_marks: dict[Frame, dict[str, Node]] = defaultdict(lambda: defaultdict(self.at.cell))

    def with_entries(self, names: Collection[str]) -> ControlFlowGraph:
        entries, routines = self.outline.entries, self.outline.routines
        return self.build({name: len(routines[entries[name]].parameters) for name in names})

    def enter(self, name: str, arity: int) -> Node:
        return self.own("returns", [super().enter(name, arity)], READS)

    def recorded(self, node: Node, of: ir.Type) -> Node:
        if isinstance(node.op, Given) and node.owner is self.at.graph.entries.get("root"):
            seen = tuple(ir.ClassType(name) for name in self.outline.arriving if self.answers.get((node.op, name)))
            self.declared |= {node: seen} if seen else {}
        return super().recorded(node, of)

    def evaluate(self, form: ir.Expr) -> Node:
        if id(form) in self.answers:
            return constant(self.answers[id(form)])
        node = super().evaluate(form)
        if isinstance(form, ir.Step) and form.role:  # its interface is compared apart
            node.op = Constant(digest(form.role, form.name))
        self.values[id(form)].append(node)
        return node

    def statement(self, form: ir.Stmt) -> None:
        first = len(self.at.graph.nodes)
        super().statement(form)
        if isinstance(form, ir.Log) and form.shown:
            shown = ((one, attribute) for name, attribute in form.shown for one in self._held_in(name, self.frame))
            self.formatted[self.at.emit(Pass())] = list(shown)
        is_beside_a_yield = isinstance(form, ir.Assign) and self.frame.routine.is_generator
        if isinstance(form, ir.Log) or is_beside_a_yield:
            self.statements[id(form)] += self.at.graph.nodes[first:]
            self.logged.update(() if is_beside_a_yield else self.at.graph.nodes[first:])

    def _held_in(self, variable: str, frame: Frame | None) -> list[Node]:
        own = (frame.settled.get(variable), frame.cells.get(variable)) if frame else ()
        return [*filter(None, own), *self._held_in(variable, frame.outer)] if frame else []

    def handle(self, handler: ir.Handler, error: Node) -> None:
        first, classes = len(self.at.graph.nodes), self.outline.classes
        super().handle(handler, error)
        named = {classes[each.name].name for each in handler.errors if isinstance(each, ir.Class)}
        family = [{*each.set_at_first} for each in classes.values() if named & {each.name, *each.bases}]
        if family and len(named) == len(handler.errors):
            reads = (
                each for each in self.at.graph.nodes[first:] if isinstance(each.op, Load) and each.operands == [error]
            )
            self.errors.reads.update(each for each in reads if each.part in set.intersection(*family))

    def _make(self, of: Node, name: str, arguments: Arguments) -> Node:
        first = len(self.at.graph.nodes)
        made = super()._make(of, name, arguments)
        self.errors.first_stores.update(each for each in self.at.graph.nodes[first:] if each.operands[:1] == [made])
        return made

    def may_narrow(self, member: str) -> bool:
        """Whether an object has that member only from its class, as the manifest has that."""
        return member not in self._overridden and member not in self._assigned

    def _with(self, block: ir.With) -> None:
        if block.manager != ir.NONE:
            return super()._with(block)
        with self.at.inside(Region(holds=IDLE)):  # its manager only logs
            return self.run(block.body)

    def _narrowed(self, read: ir.Attribute, owner: Node) -> ir.Attribute:
        may_be_another = read.name in self._overridden and owner is not self.instance
        return replace(read, is_sure=False) if may_be_another else super()._narrowed(read, owner)

    def function(self, name: str) -> Node:
        """Whoever is handed it can read its name."""
        node = super().function(name)
        if isinstance(callee := node.constant, Callee):
            node.op = Constant(callee.name.rstrip("'").rpartition(".")[2].partition(" ")[0])
        return node

    def chain_error(self, cause: Node) -> None:
        self.own("cause", [cause], READS)

    def begin(self, frame: Frame) -> None:
        super().begin(frame)
        routine, table = frame.routine, self.table
        self._begun[frame] = self.at.procedure, sum("continue" in each.exits for each in self.at.regions)
        is_decoded = table.reads_annotations or routine.validation
        types = [each.type for each in routine.parameters if is_decoded]
        is_entry = frame.name in self.outline.entries.values()
        names = [(each.name, each.star) for each in routine.parameters if is_entry and table.starts_by_keyword]
        if routine.declared or any(each != ir.ANY for each in types):
            self.own("declared", [], READS, digest(routine.declared, types, names, routine.is_async))

    def default_of(self, form: ir.Expr) -> Node:
        """It is worked out once, and so is not what the same expression gives in the body."""
        value = self.evaluate(form)
        return value if isinstance(value.op, Constant) else self.own("default", [value])

    def write(self, routine: str, name: str, value: Node) -> None:
        super().write(routine, name, value)
        self.note_bound(self.frame.of(routine) or self.frame, name)

    def note_bound(self, frame: Frame, name: str) -> None:
        super().note_bound(frame, name)
        self.at.known[self._bound_marks[frame][name]] = True

    def read(self, routine: str, name: str) -> Node:
        """A variable that may be unbound, or that a closure reads, shows how often its function is started."""
        if (frame := self.frame.of(routine)) in self._begun:
            procedure, loops = self._begun[frame]
            is_bound = self._bound_marks[frame][name] in self.at.known
            if not (is_bound if procedure is self.at.procedure else name in frame.settled):
                self.emit(Peek("variable", f"of a call inside {loops} loops"))
        return super().read(routine, name)

    def protect(self, region: Region, body: Callable[[], None]) -> None:
        """Nearly anything can raise, so each node notes its handler, and one edge at the start stands for them all."""
        if region.catches == "none" and not region.cleanup:
            return super().protect(region, body)
        at, region.catches = self.at, "none"
        first, known = len(at.graph.nodes), dict(at.known)
        with at.inside(region):
            region.guard = at.can_fail(at.emit(GUARDED))
            body()
        written = {each.operands[0] for each in at.graph.nodes[first:] if isinstance(each.op, Store)}
        if region.on_error and region.on_error.known is not None:
            region.on_error.known = {cell: value for cell, value in known.items() if cell not in written}
        return None

    def compute(self, op: Compute, operands: list[Node], effect: Effect) -> Node:
        """A call can raise one of the engine's errors, as a task's `result` does."""
        node = super().compute(op, operands, effect)
        handlers = [each for each in self.at.regions[1:] if each.on_error]
        may_raise = (
            effect.raises is Raises.ON_VALUE or node.is_own("call") or op.name in effects.METHODS["asyncio.Future"]
        )
        return self.at.can_fail(node) if may_raise and handlers and not handlers[-1].guard else node

    def call(self, function: Node, arguments: Arguments, *, is_awaited: bool = False) -> Node:
        if isinstance(function.constant, ir.Step | ir.Wrapped) and self.table.steps_are_calls:
            self.opaque(Compute("own", SENDS), [], self.by_position(function, arguments), HANDS_OVER)
        return super().call(function, arguments, is_awaited=is_awaited)

    def step(self, step: ir.Step, options: list[Node], *, is_awaited: bool) -> Node:
        result = super().step(step, options, is_awaited=is_awaited)
        if result.command and (declared := self.outline.results.get(step.name or "", ir.ANY)) != ir.ANY:
            self.declared[result] = declared
        return result

    def issue_by(self, form: CommandForm, verb: str, receiver: Node | None, arguments: Arguments) -> Node:
        named = pick(arguments, *form.named_by) if form.named_by else None
        left_out = [pick(arguments, *form.compares[0])] if form.kind == "wait" else []
        sent = [each for each in by_keyword(form, arguments) if each[0] not in self.table.display_options]
        if named and self.name_of(named)[0] is not None:
            left_out.append(named)
            sent += named.known.arguments if isinstance(named.known, Bound) and self.table.steps_are_calls else []
        sent = [each for each in sent if each[1] not in left_out]
        sent = sent if form.kind == "continue_as_new" else [one for each in sent for one in self.one_by_one(*each)]
        if declared := pick(arguments, None, "result_type"):
            self.result_types.append(self.name_of(declared)[1])
        if form.kind != "patch":
            target = [constant(self.name_of(named)[0]), *filter(None, [receiver])]
            is_an_input = form.payload_only or form.kind == "continue_as_new"
            sends = self.opaque(Compute("own", SENDS, verb), target, sent, HANDS_OVER if is_an_input else READS)
            self.encoded_for_children += [sends] * (form.kind == "child" and not self.table.objects_travel)
        return super().issue_by(form, verb, receiver, arguments)

    def patch(self, issued: Issued, compared: list[Node], *, is_deprecated: bool) -> Node:
        if self._patches is None or issued.key is None or not self.table.remembers_patches:
            return super().patch(issued, compared, is_deprecated=is_deprecated)
        if (answer := self._patches.get(issued.key)) is None:
            self.emit(Command(issued))
        return constant(self.table.deprecation_gives if is_deprecated else answer is not False)


def continues_as_new(node: Node) -> bool:
    return isinstance(node.op, Compute) and (node.op.name, node.op.detail) == (SENDS, "continue_as_new")
