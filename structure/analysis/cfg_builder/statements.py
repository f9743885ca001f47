"""Builds a workflow's graph from its outline, statement by statement."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from typing import assert_never

from structure import effects, ir
from structure.analysis.cfg import (
    DELETED,
    EACH_ITEM,
    ERRORS,
    POSITION,
    RESULT,
    SHAPE,
    Argument,
    Arguments,
    Compute,
    Constant,
    ControlFlowGraph,
    Frame,
    Given,
    Load,
    New,
    Node,
    Pass,
    Peek,
    Procedure,
    Spread,
    Store,
    Truth,
    constant,
    of_literal,
)
from structure.analysis.cfg_builder.calls import Invocations
from structure.analysis.cfg_builder.cursor import Label, Region
from structure.analysis.cfg_builder.named_tests import with_tests_in_place
from structure.analysis.declared import narrowed
from structure.common.hashing import digest
from structure.effects.effect import DATA, Shares, Writes
from structure.effects.python import ALTERS, PARSES, READS_STATE, RUNS_CODE
from structure.outline import Routine

STOP = "builtins.StopIteration"
WIDEST_FIRST: tuple[ir.Catches, ...] = ("some", "any", "none")


class Builder(Invocations):
    _collecting: tuple[Node, Procedure | None, Frame] | None = None
    _tested: ir.Expr | None = None  # the expression whose truth an `if` is about to branch on
    _answering: tuple[str, int, Procedure | None] | None = None  # the routine that it calls, and where that is inlined

    tables: Mapping[str, Mapping[str, str]] = {}  # the rows that dicts of functions are sure to have

    @cached_property
    def rows_taken(self) -> dict[str, set[str]]:
        """The digests of their keys, by table."""
        return defaultdict(set)

    @cached_property
    def unlike_a_list(self) -> set[int]:
        """The ids of the bodies of the generator expressions that may act otherwise than a list's comprehension."""
        return set()

    @cached_property
    def _sources(self) -> dict[int, Node]:
        """A generator expression's first is worked out before it starts. By the id of its loop."""
        return {}

    def build(self, arities: dict[str, int]) -> ControlFlowGraph:
        """Each entry is given as many arguments as the baseline took."""
        graph = self.at.graph
        self.frame = Frame("", Routine(file="", line=0), None)
        for name in (each for each in self.outline.entries if each in arities and each != "constructor"):
            graph.entries[name] = procedure = self.at.new_procedure()
            if name == "root":  # however it ends, the run is closed
                procedure.raises = procedure.returns
            with self.at.building(procedure):
                self.enter(name, arities[name])
        return graph

    def enter(self, name: str, arity: int) -> Node:
        entries, routines = self.outline.entries, self.outline.routines
        routine = routines[entries[name]]
        self.at.file, self.at.line = routine.file, routine.line
        receiver: Arguments = [(None, self.instance)] * (routine.binds in ("self", "cls"))
        given: Arguments = []
        for index, each in enumerate(routine.parameters[len(receiver) : arity]):
            value = self.emit(Given("input", str(index)), *([self.evaluate(each.default)] if each.default else []))
            keyword = each.star if each.star in ("*", "**") else each.name if each.star == "=" else None
            given.append((keyword, self.recorded(value, each.type)))
        if constructor := routines.get(entries.get("constructor", "")):
            if name == "root":
                self.constructed, takes_input = set(), len(constructor.parameters) > 1
                self.call(self.function(entries["constructor"]), [*receiver, *(given if takes_input else [])])
                self.at.emit(Pass("constructed"))
            self.constructed = _set_first(constructor)
        return self.call(self.function(entries[name]), [*receiver, *given], is_awaited=routine.is_async)

    def evaluate(self, form: ir.Expr) -> Node:
        if self.tables and (row := self._row(form)):
            return row
        match form:
            case ir.Const():
                return of_literal(form)
            case ir.Local(routine, name):
                return self.read(routine, name)
            case ir.Temporary(depth):
                return self.read(self.frame.name, f"#{depth}")
            case ir.Library(name) if name.startswith(("os.environ", "sys.")):
                return self.compute(Compute("function", name, "value"), [], READS_STATE)
            case ir.Library(name) | ir.Declared(name):
                return Node(Constant(name), known=ir.Library(name))
            case ir.Function(name):
                return self.function(name)
            case ir.Class(name):
                info = self.outline.classes[name]
                return Node(Constant(digest(info.name, info.bases)), known=form, truth=True)
            case ir.Member(enum, name):
                info = self.outline.classes[enum]
                value = info.fields[name].default if name in info.fields else None
                return Node(Constant(digest(info.name, name, value, info.bases)), known=form)
            case ir.Global(name, is_as_imported):
                held = self.global_value(name)
                held.operands += [constant("as it was imported")] * (is_as_imported and held.part == name)
                return held
            case ir.Step(role, name):
                return Node(
                    Constant(digest((role, name) if self.table.steps_are_calls else form)), known=form, truth=True
                )
            case ir.Wrapped(step, options):
                return Node(Constant(digest(step.role, step.name, options)), known=form, truth=True)
            case ir.Unknown(what, ()):
                return self.from_outside(Given("outside", what), is_unseen=True)
            case ir.Unknown(what, operands):
                return self.own("unknown", list(map(self.evaluate, operands)), effects.UNKNOWN, what)
            case ir.Unbound(name):
                node = self.from_outside(Given("outside", name), is_unseen=True)
                if self.at.is_live:
                    self.at.graph.faults.setdefault(f"reads {name}, which nothing defines", node)
                return node
            case ir.Attribute(owner):
                held = self.evaluate(owner)
                return self.attribute(held, self._narrowed(form, held))
            case ir.Item(owner, key):
                return self.item(self.evaluate(owner), self.evaluate(key))
            case ir.Display():
                return self.display(form)
            case ir.Operation(operator, operands, detail):
                return self.operate(operator, list(map(self.evaluate, operands)), detail)
            case ir.Unpack():
                raise AssertionError("a target is never evaluated")
        return self._evaluate_with_control(form)

    def _row(self, form: ir.Expr) -> Node | None:
        """The function that a table has under a text which is known here, or under either of two."""
        if not (lookup := lookup_in(form)):
            return None
        name, key = lookup
        options = [key.yes, key.no] if isinstance(key, ir.Choice) else [key]
        if name not in self.tables or not all(isinstance(each, ir.Const | ir.Local) for each in options):
            return None
        known = (self.evaluate(each).constant for each in options)
        keys = [each.digest for each in known if isinstance(each, ir.Const) and each.digest in self.tables[name]]
        if len(keys) < len(options):
            return None
        self.rows_taken[name].update(keys)
        functions, cell = [self.function(self.tables[name][each]) for each in keys], self.at.cell()
        if not isinstance(key, ir.Choice):
            return functions[0]
        self._choose(key.test, *(partial(self._put, cell, each) for each in functions))
        return self._take(cell)

    def _narrowed(self, read: ir.Attribute, owner: Node) -> ir.Attribute:
        return narrowed(read, owner, self.outline, is_assigned=read.name in self._assigned)

    def _evaluate_with_control(self, form: ir.Control) -> Node:
        match form:
            case ir.Call():
                return self._call(form, is_awaited=False)
            case ir.Await(ir.Call() as call):
                return self._call(call, is_awaited=True)
            case ir.Await(inner):
                return self.wait("await", self.evaluate(inner))
            case ir.Not(inner):
                if (value := self.evaluate(inner)).truth is not None:
                    return constant(not value.truth)
                node = self.emit(Peek("not"), value)
                node.known = Truth(value, is_negated=True)
                return node
            case ir.Either(word, left, right):
                return self._either(self.evaluate(left), right, goes_on_if=word == "and")
            case ir.Choice(test, yes, no):
                cell = self.at.cell()
                self._choose(test, partial(self._put, cell, yes), partial(self._put, cell, no))
                return self._take(cell)
            case ir.Compound(body, inner):
                self.run(body)
                return self.evaluate(inner)
            case ir.Generator(body):
                self._sources.update(
                    (id(each), self.evaluate(each.source)) for each in body if isinstance(each, ir.For)
                )
                return self.started("generator", partial(self.evaluate, ir.Compound(body, ir.NONE)))
            case ir.Yield(inner):
                return self._yield(self.evaluate(inner))
        assert_never(form)

    def _yield(self, value: Node) -> Node:
        if self._collecting and self._collecting[1:] == (self.at.procedure, self.frame):
            return self.method(self._collecting[0], ir.Attribute(ir.NONE, "append"), [(None, value)], False)
        itself = self.closure("itself", self.at.procedure)
        self.emit(Store(RESULT), itself, value)
        self.at.can_fail(self.at.emit(Peek("yield"), itself))
        return self.at.emit(Argument(), itself)

    def _call(self, call: ir.Call, *, is_awaited: bool) -> Node:
        effect, callee = effects.UNKNOWN, call.callee
        if isinstance(callee, ir.Library):
            first, effect = Node(Constant(callee.name), known=callee), effects.of_function(callee.name)
        else:
            first = self.evaluate(callee.owner if isinstance(callee, ir.Attribute) else callee)
        if isinstance(callee, ir.Attribute) and (first.literal_type or callee.name == "extend"):
            effect = effects.of_method(DATA, callee.name)
        arguments: Arguments = []
        for each in call.arguments:
            is_used_up = each.keyword == "*" or (effect.writes >= Writes.ITERATORS and not effect.is_lazy)
            given = each.value
            value = (
                self._collect(given.body) if is_used_up and isinstance(given, ir.Generator) else self.evaluate(given)
            )
            spread = value.known if each.keyword in ("*", "**") else None
            arguments += spread.arguments if isinstance(spread, Spread) else [(each.keyword, value)]
        self.at.line = call.line
        outer, callee = self._answering, self._narrowed(callee, first) if isinstance(callee, ir.Attribute) else callee
        if call is self._tested:
            name = self._surely_called(callee, is_awaited)
            self._answering = (name, len(self._stack) + 1, self.at.procedure) if name else None
        if isinstance(callee, ir.Attribute):
            value = self.method(first, callee, arguments, is_awaited)
        else:
            value = self.call(first, arguments, is_awaited=is_awaited)
        self._answering = outer
        return value

    def _surely_called(self, callee: ir.Expr, is_awaited: bool) -> str | None:
        """The routine whose result is the call's."""
        is_sure = isinstance(callee, ir.Attribute) and callee.is_sure and len(callee.members) == 1
        called = callee.members[0] if isinstance(callee, ir.Attribute) and is_sure else callee
        if not isinstance(called, ir.Function):
            return None
        routine = self.outline.routines[called.name]
        is_direct = not (routine.decorators or routine.is_generator) and routine.binds != "property"
        return called.name if is_direct and routine.is_async == is_awaited else None

    def _collect(self, statements: ir.Block) -> Node:
        """A generator expression, as the list of what it yields."""
        outer, self._collecting = self._collecting, (self.emit(New("list")), self.at.procedure, self.frame)
        first = len(self.at.graph.nodes)
        self.run(statements)
        made, self._collecting = self._collecting[0], outer
        if _waits(statements) and self.at.is_live:
            self.at.graph.faults.setdefault("goes through an asynchronous generator as if it were a plain one", made)
        if _waits(statements) or any(map(_may_stop_iteration, self.at.graph.nodes[first:])):
            self.unlike_a_list.add(id(statements))
            self.own("generator", [], PARSES)
        return made

    def _put(self, cell: Node, form: ir.Expr | Node) -> None:
        if self.at.is_live:
            value = form if isinstance(form, Node) else self.evaluate(form)
            self.at.put(cell, self.as_operand(value))
            self.at.known[cell] = value

    def _take(self, cell: Node) -> Node:
        value = self.at.get(cell)
        self.at.known.pop(cell, None)
        return value

    def _branch_on(self, test: ir.Expr, yes: Label, no: Label) -> None:
        """Each part of a test leads straight to its arm, and so does a helper's answer, as nested code would."""
        if not self.at.is_live:
            return None
        if isinstance(test, ir.Not):
            return self._branch_on(test.value, no, yes)
        if isinstance(test, ir.Either) and _is_a_needless_test_for_none(test):
            return self._branch_on(test.right, yes, no)
        if isinstance(test, ir.Either):
            onward = Label()
            self._branch_on(test.left, *((onward, no) if test.word == "and" else (yes, onward)))
            self.at.go_on_at(onward)
            return self._branch_on(test.right, yes, no)
        with self.at.inside(Region(exits={"True": yes, "False": no})):
            outer, self._tested = self._tested, test.value if isinstance(test, ir.Await) else test
            value, self._tested = self.evaluate(test), outer
        return self.at.branch(value, yes, no)

    def _choose(self, test: Node | ir.Expr, yes: Callable[[], object], no: Callable[[], object]) -> None:
        labels, end = (Label(), Label()), Label()
        self.at.branch(test, *labels) if isinstance(test, Node) else self._branch_on(test, *labels)
        for label, arm in zip(labels, (yes, no), strict=True):
            self.at.go_on_at(label)
            arm()
            self.at.jump(end)
        self.at.go_on_at(end)

    def _either(self, left: Node, right: ir.Expr, *, goes_on_if: bool) -> Node:
        if left.truth is not None:
            return self.evaluate(right) if left.truth == goes_on_if else left
        cell, seen, tested_at = self.at.cell(), list[Node](), self.at.epoch

        def go_on() -> None:
            seen.append(self.evaluate(right))
            self._put(cell, seen[0])

        def stop() -> None:
            self._put(cell, left)
            if self.at.is_live:
                self.at.graph.nodes[-1].truth = not goes_on_if  # of what is stored

        arms = go_on, stop
        self._choose(left, *(arms if goes_on_if else arms[::-1]))
        value = self._take(cell)
        if seen[0].truth == goes_on_if and value is not left:
            value.known, value.epoch = Truth(left), tested_at
        elif seen[0].truth is not None and value is not left:
            value.truth = not goes_on_if
        return value

    def run(self, statements: ir.Block) -> None:
        for each in with_tests_in_place(statements, self.outline.routines):
            if self.at.is_live:
                self.at.line = each.line or self.at.line
                self.statement(each)

    def statement(self, form: ir.Stmt) -> None:
        match form:
            case ir.Eval(_, given):
                self.evaluate(given)
            case ir.Log(_, operands):
                for each in operands:
                    self.evaluate(each)
            case ir.Declare():
                pass
            case ir.Fault(_, reason):
                self.at.graph.faults.setdefault(reason, self.emit(Given("outside", reason)))
            case ir.Assign(_, targets) | ir.Delete(_, targets):
                value = self.evaluate(form.value) if isinstance(form, ir.Assign) else Node(DELETED)
                for each in targets:
                    self.assign(each, value)
            case ir.Update(_, target, operator, given):
                values, effect = [self.evaluate(target), self.evaluate(given)], effects.of_operator(operator)
                in_place = replace(effect, shares=Shares.NOTHING) if values[1].literal_type else effect.join(ALTERS)
                self.assign(target, self.compute(Compute("operator", operator), values, in_place))
            case ir.Return(_, given) if self._is_answering and not self.at.has_cleanup:
                self._choose(given, partial(self.at.leave, "True"), partial(self.at.leave, "False"))
            case ir.Return(_, given):
                value = self.evaluate(given)
                if value.truth is not None and self._is_answering:
                    self.at.leave(str(value.truth))
                else:
                    self.write(self.frame.name, "#result", value)
                    self.at.leave("return")
            case ir.Raise(_, error, cause):
                raised = self.evaluate(error) if error else None
                if cause:
                    self.chain_error(self.evaluate(cause))
                self.fail(raised)
            case ir.Jump(_, word):
                self.at.leave(word)
            case ir.If(_, branches, orelse):
                first, *others = branches
                rest: ir.Block = (ir.If(others[0].line, tuple(others), orelse),) if others else orelse
                self._choose(first.test, partial(self.run, first.body), partial(self.run, rest))
            case ir.While(_, test, body):
                self._loop(form, partial(self._branch_on, test), partial(self.run, body))
            case ir.For():
                self._for(form)
            case ir.Try():
                guarded = partial(self._catch, form)
                self._finally(guarded, partial(self._in_frame, self.frame, form.final)) if form.final else guarded()
            case ir.With():
                self._with(form)
            case _:
                assert_never(form)

    @property
    def _is_answering(self) -> bool:
        return self._answering == (self.frame.name, len(self._stack), self.at.procedure)

    def chain_error(self, cause: Node) -> None:
        """No replay rests on an error's cause."""

    def _in_frame(self, frame: Frame, statements: ir.Block) -> None:
        self.frame, inner = frame, self.frame
        with self.at.inside(Region(holds=(Node(Pass()),))):  # the error or the jump that is under way
            self.run(statements)
        self.frame = inner

    def _loop(self, loop: ir.While | ir.For, test: Callable[[Label, Label], None], body: Callable[[], None]) -> None:
        at, head, inside, done, end = self.at, Label(), Label(), Label(), Label()
        bound = (each for each in ir.targets_in([loop]) if isinstance(each, ir.Local | ir.Temporary))
        for name in (*(each.name if isinstance(each, ir.Local) else f"#{each.depth}" for each in bound), "#result"):
            if (cell := self.frame.cells.get(name)) in at.known:
                at.known[cell] = None
        at.epoch += 1  # the body may have run
        at.go_on_at(head)
        test(inside, done)
        at.go_on_at(inside)
        with at.inside(Region(exits={"break": end, "continue": head})):
            body()
        at.jump(head)
        at.go_on_at(done)
        self.run(loop.orelse)
        at.go_on_at(end)

    def _for(self, loop: ir.For) -> None:
        source = self._sources.pop(id(loop), None) or self.evaluate(loop.source)
        position = self.emit(POSITION)

        def has_more(yes: Label, no: Label) -> None:
            self.emit(Store(SHAPE), position, constant(None))
            more = self.wait("anext", source, position) if loop.is_async else self.emit(Peek("next"), source, position)
            self.at.branch(more, yes, no)

        def turn() -> None:
            self.assign(loop.target, self.emit(Load(EACH_ITEM), source, position))
            with self.at.inside(Region(holds=(source, position))):
                self.run(loop.body)

        self._loop(loop, has_more, turn)

    def protect(self, region: Region, body: Callable[[], None]) -> None:
        with self.at.inside(region):
            body()

    def _catch(self, attempt: ir.Try) -> None:
        at, failed, end = self.at, Label(), Label()
        width = next(each for each in WIDEST_FIRST if each in {"none", *(one.catches for one in attempt.handlers)})
        self.protect(Region(failed, width), partial(self.run, attempt.body))
        self.run(attempt.orelse)
        at.jump(end)
        at.go_on_at(failed)
        error = self.emit(Load("error"), self.shared(ERRORS.name))
        for handler in attempt.handlers:
            caught, onward, errors = Label(), Label(), list(map(self.evaluate, handler.errors))
            at.branch(at.emit(Peek("is caught"), error, *errors) if errors else constant(True), caught, onward)
            at.go_on_at(caught)
            if handler.target:
                self.assign(handler.target, error)
            with at.inside(Region(holds=(error,))):
                self.handle(handler, error)
            at.jump(end)
            at.go_on_at(onward)
        at.jump(at.error_label)
        at.go_on_at(end)

    def handle(self, handler: ir.Handler, error: Node) -> None:
        self.run(handler.body)

    def _finally(self, body: Callable[[], None], cleanup: Callable[[], object], *, may_suppress: bool = False) -> None:
        at, failed, end = self.at, Label(), Label()
        self.protect(Region(failed, "any" if may_suppress else "none", cleanup), body)
        cleanup()
        at.jump(end)
        at.go_on_at(failed)
        answer = cleanup()
        if may_suppress and isinstance(answer, Node):
            at.branch(answer, end, at.error_label)
        at.jump(at.error_label)
        at.go_on_at(end)

    def _with(self, block: ir.With) -> None:
        manager = self.evaluate(block.manager)

        def use(how: str) -> Node:
            return self.wait(how, manager) if block.is_async else self.own(how, [manager], RUNS_CODE.join(ALTERS))

        def inside() -> None:
            with self.at.inside(Region(holds=(manager,))):
                self.run(block.body)

        entered = use("enter")
        if block.target:
            self.assign(block.target, entered)
        self._finally(inside, partial(use, "exit"), may_suppress=block.may_suppress)


def lookup_in(form: ir.Expr) -> tuple[str, ir.Expr] | None:
    """The module's value and the key, for `TABLE[key]` or `TABLE.get(key)`."""
    match form:
        case ir.Item(ir.Global(name), key) | ir.Call(_, ir.Attribute(ir.Global(name), "get"), [ir.Argument(None, key)]):
            return name, key
    return None


def _waits(generator: ir.Block) -> bool:
    """Its first source is worked out before it starts."""
    inside = (one for loop in generator if isinstance(loop, ir.For) for one in (loop, *ir.walk(loop.body)))
    return any(isinstance(each, ir.Await) or (isinstance(each, ir.For) and each.is_async) for each in inside)


def _may_stop_iteration(node: Node) -> bool:
    """A generator turns that error into a RuntimeError."""
    if isinstance(node.op, Compute) and node.op.of == "function":
        return node.effect is effects.UNKNOWN or (node.op.name == "builtins.next" and not node.operands[1:])
    named = (each.known for each in node.operands)
    return node.op == New(STOP) or node.is_own("call") or ir.Library(STOP) in named


def _set_first(constructor: Routine) -> set[str]:
    """The attributes of `self` that its opening assignments set."""
    opening = takewhile(lambda each: isinstance(each, ir.Assign | ir.Declare | ir.Log), constructor.body)
    targets = (each for statement in opening for each in ir.targets(statement) if isinstance(each, ir.Attribute))
    return {each.name for each in targets if getattr(each.owner, "name", "") == constructor.parameters[0].name}


def _is_a_needless_test_for_none(test: ir.Either) -> bool:
    """As in `x is not None and x == "a"`, and in `x is None or x != "a"`."""
    first, second = test.left, test.right
    match (first, second) if test.word == "and" else (second, first):
        case ir.Not(negated), plain:
            pair = (negated, plain) if test.word == "and" else (plain, negated)
        case _:
            return False
    match pair:
        case ir.Operation("Is", [ir.Local() as one, none]), ir.Operation("Equal", [it, ir.Const() | ir.Member() as to]):
            return one == it and none == ir.NONE != to
    return False
