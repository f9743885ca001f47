"""Builds a workflow's graph from its outline, statement by statement."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

from structure.common.hashing import digest
from structure.comparison.flow.calls import Calls
from structure.comparison.flow.cursor import Label, Region
from structure.comparison.flow.frames import Arguments, Frame
from structure.comparison.flow.graph import (
    CONSTRUCTED,
    EACH_ITEM,
    RESULT,
    SHAPE,
    Gives,
    Graph,
    Node,
    Op,
    Thread,
    constant,
)
from structure.comparison.flow.library import EXHAUSTING, Effect
from structure.outline import Form, Routine

WIDEST_FIRST = ("some", "any", "none")


class Builder(Calls):
    _collecting: tuple[Node, Thread | None, Frame] | None = None

    def build(self, arities: dict[str, int]) -> Graph:
        """Each entry is given as many arguments as the baseline took."""
        graph = self.at.graph
        self.frame = Frame("", Routine(file="", line=0), None)
        for name in (each for each in self.outline.entries if each in arities and each != "constructor"):
            graph.entries[name] = thread = self.at.new_thread()
            if name == "root":  # however it ends, the run is closed
                thread.raises = thread.returns
            with self.at.building(thread):
                self.enter(name, arities[name])
        return graph

    def enter(self, name: str, arity: int) -> Node:
        entries, routines = self.outline.entries, self.outline.routines
        routine = routines[entries[name]]
        self.at.file, self.at.line = routine.file, routine.line
        receiver: Arguments = [(None, self.instance)] * (routine.binds in ("self", "cls"))
        given: Arguments = [
            (
                each.star if each.star in ("*", "**") else each.name if each.star == "=" else None,
                self.emit(
                    Op.GIVEN,
                    index,
                    *([self.evaluate(each.default)] if each.default else []),
                    is_payload=True,
                    type=each.type,
                ),
            )
            for index, each in enumerate(routine.parameters[len(receiver) : arity])
        ]
        if constructor := routines.get(entries.get("constructor", "")):
            if name == "root":
                self.constructed, takes_input = set(), len(constructor.parameters) > 1
                self.call(self.function(entries["constructor"]), [*receiver, *(given if takes_input else [])])
                self.at.emit(Op.PASS, CONSTRUCTED)
            self.constructed = _set_first(constructor)
        return self.call(self.function(entries[name]), [*receiver, *given], is_awaited=routine.is_async)

    def evaluate(self, form: Form) -> Node:
        match form:
            case ["const", label, truth, is_text]:
                return Node(Op.CONSTANT, label, truth=truth, known=("text",) if is_text else ("literal",))
            case ["local", routine, name]:
                return self.read(routine, name)
            case ["library", name]:
                is_value = not name.rpartition(".")[2][:1].isupper() and name.startswith(("os.environ", "sys."))
                return (
                    self.compute(name, [self.shared(name.partition(".")[0])], Effect(Gives.ANYTHING, is_total=True))
                    if is_value
                    else Node(Op.CONSTANT, name, known=("library", name))
                )
            case ["routine", name]:
                return self.function(name)
            case ["class", name]:
                self.at.graph.kinds.add(name)
                kind = self.outline.kinds[name]
                return Node(Op.CONSTANT, (kind.name, *kind.bases), known=("class", name), truth=True)
            case ["member", name, member]:
                self.at.graph.kinds.add(name)
                kind = self.outline.kinds[name]
                value = kind.fields[member].default if member in kind.fields else None
                return Node(Op.CONSTANT, (kind.name, member, value, *kind.bases))
            case ["global", name]:
                return self.global_value(name)
            case ["step" | "workflow" | "named", *_]:
                return Node(
                    Op.CONSTANT, digest(form[:2] if self.table.steps_are_calls else form), known=tuple(form), truth=True
                )
            case ["decorated", inner, options, wrappers]:
                label = digest(options, [each[0] for each in wrappers])
                return Node(
                    Op.CONSTANT, label, known=("decorated", self.evaluate(inner), options, wrappers), truth=True
                )
            case ["unseen" | "unbound" as kind, name]:
                node = self.emit(Op.GIVEN, name, is_unseen=True, set_by="start-up")
                if kind == "unbound" and self.at.is_live:
                    self.at.graph.faults.setdefault(f"reads {name}, which nothing defines", node)
                return node
            case ["attribute", base, name, members, is_sure]:
                return self.attribute(self.evaluate(base), name, members, is_sure)
            case ["probe", inner]:
                node = self.evaluate(inner)
                node.known = None if node.op is Op.LOAD else node.known
                return node
            case ["tagged", tags, text]:  # a test of its prefix reads the label, and all else what it holds
                made = self.emit(Op.NEW, tags, truth=True)
                self.emit(Op.STORE, SHAPE, made, self.evaluate(text))
                return made
            case ["starts", text, prefix]:
                return self.at.may_be_caught(
                    self.emit(Op.LOAD, f"#starts {prefix}", self.evaluate(text)), is_partial=False
                )
            case ["item", base, key]:
                return self.item(self.evaluate(base), self.evaluate(key))
            case ["display", kind, elements]:
                made = self.display(kind, elements)
                if kind == "Dict" and all(key != "*" and key[0] == "const" for key, _ in elements):
                    made.known = "keys", {key[1] for key, _ in elements}
                return made
            case ["operate", name, operands]:
                return self.operate(name, list(map(self.evaluate, operands)))
        return self._evaluate_with_control(form)

    def _evaluate_with_control(self, form: Form) -> Node:
        match form:
            case ["call", *_]:
                return self._call(form, is_awaited=False)
            case ["await", inner]:
                return (
                    self._call(inner, is_awaited=True)
                    if inner[0] == "call"
                    else self.wait("await", self.evaluate(inner))
                )
            case ["not", inner]:
                value = self.evaluate(inner)
                return (
                    self.emit(Op.PEEK, "not", value, known=("not", value))
                    if value.truth is None
                    else constant(not value.truth)
                )
            case ["and" | "or" as word, left, right]:
                return self._either(self.evaluate(left), right, goes_on_if=word == "and")
            case ["choose", test, yes, no]:
                cell = self.at.cell()
                self._choose(self.evaluate(test), *(partial(self._put, cell, each) for each in (yes, no)))
                return self._take(cell)
            case ["block", statements, value]:
                self.run(statements)
                return self.evaluate(value)
            case ["later", statements]:
                return self.started("generator", lambda: self.evaluate(["block", statements, ["deleted"]]))
            case ["yield", inner] if self._collecting and self._collecting[1:] == (self.at.thread, self.frame):
                return self.method(self._collecting[0], "append", [], False, [(None, self.evaluate(inner))], False)
            case ["yield", inner]:
                value, itself = self.evaluate(inner), self.at.emit(Op.THREAD, "itself", thread=self.at.thread)
                self.emit(Op.STORE, RESULT, itself, value)
                self.at.can_fail(self.at.emit(Op.PEEK, "yield", itself))
                return self.at.emit(Op.ARGUMENT, None, itself)
        return Node(Op.CONSTANT, "deleted")

    def _call(self, form: Form, *, is_awaited: bool) -> Node:
        _, line, function, given = form
        is_method = function[0] == "attribute"
        first = (
            Node(Op.CONSTANT, known=tuple(function))
            if function[0] == "library"
            else self.evaluate(function[1] if is_method else function)
        )
        arguments: Arguments = []
        for keyword, each in given:
            is_used_up = each[0] == "later" and (
                keyword == "*" or function[1 + is_method] in EXHAUSTING
                if function[0] in ("library", "attribute")
                else keyword == "*"
            )
            value = self._collect(each[1]) if is_used_up else self.evaluate(each)
            is_known = keyword in ("*", "**") and value.known and value.known[0] == "spread"
            arguments += value.known[1] if is_known else [(keyword, value)]
        self.at.line = line
        if is_method:
            return self.method(first, function[2], function[3], function[4], arguments, is_awaited)
        return self.call(first, arguments, is_awaited=is_awaited)

    def _collect(self, statements: Form) -> Node:
        """A generator expression, as the list of what it yields."""
        outer, self._collecting = self._collecting, (self.emit(Op.NEW, "List"), self.at.thread, self.frame)
        self.run(statements)
        made, self._collecting = self._collecting[0], outer
        return made

    def _put(self, cell: Node, form: Form | Node) -> None:
        if self.at.is_live:
            value = form if isinstance(form, Node) else self.evaluate(form)
            self.at.put(cell, self.as_operand(value))
            self.at.known[cell] = value

    def _take(self, cell: Node) -> Node:
        value = self.at.get(cell)
        self.at.known.pop(cell, None)
        return value

    def _choose(self, test: Node, yes: Callable[[], object], no: Callable[[], object]) -> None:
        labels, end = (Label(), Label()), Label()
        self.at.branch(test, *labels)
        for label, arm in zip(labels, (yes, no), strict=True):
            self.at.go_on_at(label)
            arm()
            self.at.jump(end)
        self.at.go_on_at(end)

    def _either(self, left: Node, right: Form, *, goes_on_if: bool) -> Node:
        if left.truth is not None:
            return self.evaluate(right) if left.truth == goes_on_if else left
        cell, seen, tested_at = self.at.cell(), list[Node](), self.at.epoch

        def go_on() -> None:
            seen.append(self.evaluate(right))
            self._put(cell, seen[0])

        arms = go_on, partial(self._put, cell, left)
        self._choose(left, *(arms if goes_on_if else arms[::-1]))
        value = self._take(cell)
        if seen[0].truth == goes_on_if and value is not left:
            value.known, value.epoch = ("as true as", left), tested_at
        elif seen[0].truth is not None and value is not left:
            value.truth = not goes_on_if
        return value

    def run(self, statements: Form) -> None:
        for kind, line, *parts in statements:
            if self.at.is_live:
                self.at.line = line or self.at.line
                self.statement([kind, *parts])

    def statement(self, form: Form) -> None:
        match form:
            case ["do" | "note", value]:
                self.evaluate(value)
            case ["may fail", reason]:
                self.at.graph.faults.setdefault(reason, self.emit(Op.GIVEN, reason))
            case ["set", targets, given]:
                value = self.evaluate(given)
                for each in targets:
                    self.assign(each, value)
            case ["update", target, name, given]:
                operands = [self.evaluate(target), self.evaluate(given)]
                is_number = operands[1].known == ("literal",) or operands[1].known == ("text",)
                effect = Effect(
                    Gives.NOTHING if is_number else Gives.ANYTHING, "" if is_number else "first", is_total=True
                )
                self.assign(target, self.compute(name, operands, effect))
            case ["return", value]:
                self.write(self.frame.name, "#result", self.evaluate(value))
                self.at.leave("return")
            case ["raise", error]:
                self.fail(error and self.evaluate(error))
            case ["break" | "continue" as word]:
                self.at.leave(word)
            case ["if", test, yes, no]:
                self._choose(self.evaluate(test), partial(self.run, yes), partial(self.run, no))
            case ["while", bound, test, body, orelse]:
                self._loop(bound, partial(self.evaluate, test), partial(self.run, body), orelse)
            case ["for", *parts]:
                self._for(*parts)
            case ["try", body, handlers, orelse, final]:
                guarded = partial(self._catch, body, handlers, orelse)
                self._finally(guarded, partial(self._in_frame, self.frame, final)) if final else guarded()
            case ["with", *parts]:
                self._with(*parts)

    def _in_frame(self, frame: Frame, statements: Form) -> None:
        self.frame, inner = frame, self.frame
        self.run(statements)
        self.frame = inner

    def _loop(self, bound: list[str], test: Callable[[], Node], body: Callable[[], None], orelse: Form) -> None:
        at, head, inside, done, end = self.at, Label(), Label(), Label(), Label()
        for name in (*bound, *(each for each in self.frame.cells if each.startswith("#result"))):
            at.known.pop(self.frame.cells.get(name) or head.node, None)
        at.epoch += 1  # the body may have run
        at.go_on_at(head)
        at.branch(test(), inside, done)
        at.go_on_at(inside)
        with at.inside(Region(exits={"break": end, "continue": head})):
            body()
        at.jump(head)
        at.go_on_at(done)
        self.run(orelse)
        at.go_on_at(end)

    def _for(self, bound: list[str], target: Form, given: Form, body: Form, orelse: Form, is_async: bool) -> None:
        source = self.evaluate(given)
        position = self.emit(Op.NEW, "position")

        def has_more() -> Node:
            self.emit(Op.STORE, SHAPE, position, constant(None))
            return self.wait("anext", source, position) if is_async else self.emit(Op.PEEK, "next", source, position)

        def turn() -> None:
            self.assign(target, self.emit(Op.LOAD, EACH_ITEM, source, position))
            self.run(body)

        self._loop(bound, has_more, turn, orelse)

    def protect(self, region: Region, body: Callable[[], None]) -> None:
        with self.at.inside(region):
            body()

    def _catch(self, body: Form, handlers: Form, orelse: Form) -> None:
        at, failed, end = self.at, Label(), Label()
        width = next(each for each in WIDEST_FIRST if each in {"none", *(handler[3] for handler in handlers)})
        self.protect(Region(failed, width), partial(self.run, body))
        self.run(orelse)
        at.jump(end)
        at.go_on_at(failed)
        error = self.emit(Op.LOAD, "error", self.shared("errors"))
        for kinds, target, statements, _ in handlers:
            caught, onward = Label(), Label()
            at.branch(
                at.emit(Op.PEEK, "is caught", error, *map(self.evaluate, kinds)) if kinds else constant(True),
                caught,
                onward,
            )
            at.go_on_at(caught)
            if target:
                self.assign(target, error)
            self.run(statements)
            at.jump(end)
            at.go_on_at(onward)
        at.jump(at.error_label)
        at.go_on_at(end)

    def _finally(self, body: Callable[[], None], cleanup: Callable[[], object], *, may_suppress: bool = False) -> None:
        at, failed, end = self.at, Label(), Label()

        def clean_up() -> None:
            cleanup()

        self.protect(Region(failed, "any" if may_suppress else "none", clean_up), body)
        clean_up()
        at.jump(end)
        at.go_on_at(failed)
        answer = cleanup()
        if may_suppress and isinstance(answer, Node):
            at.branch(answer, end, at.error_label)
        at.jump(at.error_label)
        at.go_on_at(end)

    def _with(self, given: Form, target: Form | None, body: Form, is_async: bool, may_suppress: bool) -> None:
        manager = self.evaluate(given)

        def use(how: str) -> Node:
            return (
                self.wait(how, manager)
                if is_async
                else self.compute(how, [manager], Effect(Gives.ANYTHING, "first", is_total=True))
            )

        entered = use("enter")
        if target:
            self.assign(target, entered)
        self._finally(partial(self.run, body), partial(use, "exit"), may_suppress=may_suppress)


def _set_first(constructor: Routine) -> set[str]:
    """The attributes of `self` that its opening assignments set."""
    opening = takewhile(lambda each: each[0] == "set", constructor.body)
    targets = [target for each in opening for target in each[2] if target[0] == "attribute"]
    return {each[2] for each in targets if each[1][0] == "local" and each[1][2] == constructor.parameters[0].name}
