"""Calls: a helper is inlined, a function that is handed on becomes a thread, and a library's call is one node."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial

from structure.comparison.flow import library
from structure.comparison.flow.commands import Commands
from structure.comparison.flow.cursor import Label, Region
from structure.comparison.flow.frames import Arguments, Callee, Frame, bind
from structure.comparison.flow.graph import (
    EACH_ITEM,
    FACTORY,
    HOOKS,
    ITEMS,
    RESULT,
    SHAPE,
    Gives,
    Node,
    Op,
    Thread,
    constant,
)
from structure.comparison.flow.library import Effect
from structure.outline import Form

DEEPEST, DEEPEST_GUESS, MOST_CANDIDATES = 40, 8, 2
CALLABLE = ("routine", "bound", "decorated")
UNKNOWN = Effect(Gives.ANYTHING, "first")


class Calls(Commands, ABC):
    @abstractmethod
    def run(self, statements: Form) -> None: ...

    @cached_property
    def _stack(self) -> list[str]:
        return []

    @cached_property
    def _threads(self) -> dict[object, Thread]:
        return {}

    def can_try_each(self, members: list[Form]) -> bool:
        is_code = all(each[0] == "routine" and each[1] not in self._stack for each in members)
        return is_code and 0 < len(members) <= MOST_CANDIDATES and len(self._stack) < DEEPEST_GUESS

    def function(self, name: str, *, is_decorated: bool = True) -> Node:
        routine = self.outline.routines[name]
        given = [each for each in routine.parameters if each.default and routine.is_nested]
        defaults = tuple((each.name, self.evaluate(each.default)) for each in given if each.default)
        value = Node(
            Op.CONSTANT,
            known=("routine", Callee(name, self.frame if routine.is_nested else None, defaults)),
            truth=True,
        )
        if is_decorated and routine.decorators and f"@{name}" not in self._stack:
            self._stack.append(f"@{name}")
            with self._at_import():
                for decorator in reversed(routine.decorators):
                    value = self.call(self.evaluate(decorator), [(None, value)])
            self._stack.pop()
        return value

    @contextmanager
    def _at_import(self) -> Iterator[None]:
        """What is made there outlives a run, as a cache does, so start-up code can fill it."""
        first, thread = len(self.at.graph.nodes), self.at.thread
        yield
        for node in self.at.graph.nodes[first:]:
            is_a_cache = node.op is Op.COMPUTE and library.CACHING.search(node.label)
            if node.owner is thread and (node.op is Op.NEW or is_a_cache):
                node.set_by = "start-up"

    def as_operand(self, value: Node) -> Node:
        known = value.constant
        if known[0] == "bound" and any(each is not self.instance for _, each in known[2]):
            return self.compute(
                "bound", [known[1], *(each for _, each in known[2])], Effect(Gives.ANYTHING, is_total=True)
            )
        is_command = (known[0] in ("step", "workflow") and self.table.steps_are_calls) or (
            known[0] == "library" and self.api_form(known[1])
        )
        is_made = known[0] == "class" and self.is_code(known[1])
        if known[0] not in CALLABLE and not is_command and not is_made:
            return value
        key = _identity(value)
        is_new = key not in self._threads and self.at.is_live
        thread = self._threads.setdefault(key, self.at.new_thread()) if is_new else self._threads.get(key)
        node = self.at.emit(Op.THREAD, value.label, thread=thread, truth=True, known=known if is_made else None)
        if is_new and thread:
            stack, self._stack[:] = list(self._stack), []
            with self.at.building(thread):
                itself = self.at.emit(Op.THREAD, value.label, thread=thread)
                result = self.call(
                    value, [("*", self.at.emit(Op.ARGUMENT, None, itself))], is_awaited=self._is_async(value)
                )
                self.emit(Op.STORE, RESULT, itself, result)
            self._stack[:] = stack
        return node

    def _is_async(self, function: Node) -> bool:
        kind, first, *rest = function.known
        if kind in ("bound", "decorated"):
            return bool(first.known) and self._is_async(first)
        return (
            self.outline.routines[first.name].is_async
            if kind == "routine"
            else kind in ("step", "workflow") and rest[1]
        )

    def call(self, function: Node, arguments: Arguments, *, is_awaited: bool = False) -> Node:
        known = function.constant
        match known[0]:
            case "routine":
                return self._routine(function, known[1], arguments, is_awaited)
            case "bound":
                return self.call(known[1], [*known[2], *arguments], is_awaited=is_awaited)
            case "step" | "workflow" if self.table.steps_are_calls:
                return self.step(function, [], is_awaited=is_awaited)
            case "decorated":
                if any(len(each) > 1 for each in known[3]):  # first-party code wraps it
                    wrappers = [self.evaluate(each[1]) for each in known[3] if len(each) > 1]
                    return self.unknown(f"wrapped {function.label}", [*wrappers, known[1]], arguments, is_awaited)
                return self.step(
                    known[1], [constant(function.label)] * bool(known[2] or known[3]), is_awaited=is_awaited
                )
            case "library":
                return self._library(known[1], arguments, is_awaited)
            case "class":
                return self._awaited(self._make(function, arguments), is_awaited)
        return self.unknown("call", [function], arguments, is_awaited)

    def _awaited(self, value: Node, is_awaited: bool) -> Node:
        return self.wait("await", value) if is_awaited else value

    def unknown(
        self, label: str, first: list[Node], arguments: Arguments, is_awaited: bool, effect: Effect = UNKNOWN
    ) -> Node:
        if label.startswith((*library.IN_ANY_ORDER, f"{self.table.package}.")):
            arguments = sorted(arguments, key=lambda each: (each[0] or "").strip("*"))
        keywords = ",".join(keyword or "" for keyword, _ in arguments)
        return self._awaited(
            self.compute(f"{label}({keywords})", [*first, *(value for _, value in arguments)], effect), is_awaited
        )

    def method(
        self, owner: Node, name: str, members: list[Form], is_sure: bool, arguments: Arguments, is_awaited: bool
    ) -> Node:
        if is_sure and len(members) == 1:
            return self.call(self.attribute(owner, name, members, is_sure), arguments, is_awaited=is_awaited)
        if self.can_try_each(members) and name not in self.table.methods:
            tries = [partial(self.method, owner, name, [each], True, arguments, is_awaited) for each in members]
            return self.by_class_of(
                owner, members, tries, partial(self.method, owner, name, [], False, arguments, is_awaited)
            )
        own = [self.evaluate(each) for each in members]
        if own:  # any of them may be the one
            self.unknown(f".{name}", [*own, owner], arguments, False, Effect(Gives.NOTHING, is_total=True))
        if form := self.table.methods.get(name):
            return self.command(form, name, owner, arguments, is_awaited=is_awaited)
        values = [value for keyword, value in arguments if keyword is None]
        if not own and not is_awaited and len(values) == len(arguments):
            if name in library.ADDERS and len(values) == 1:
                self.emit(Op.STORE, SHAPE, owner, constant(name))
                self.emit(Op.STORE, ITEMS, owner, values[0])
                return constant(None)
            if name in library.TAKERS and all(each.known == ("literal",) for each in values) and len(values) < 2:
                return self._take_item(owner, [constant(name), *values])
            if name == "extend" and len(values) == 1:
                self.emit(Op.STORE, SHAPE, owner, self.emit(Op.PEEK, name, values[0]))
                self.emit(Op.STORE, ITEMS, owner, self.emit(Op.LOAD, EACH_ITEM, values[0], constant(None)))
                return constant(None)
            if name == "get" and 1 <= len(values) <= 2 and values[0].known == ("text",):
                return self.item(owner, values[0], *values[1:] or [constant(None)])
        effect = library.of_method(name)
        held = [self.emit(Op.LOAD, name, owner)] if effect.changes else []  # it may be a function in an attribute
        if owner is self.instance and not own:
            return self.unknown("call", held or [self.emit(Op.LOAD, name, owner)], arguments, is_awaited)
        return self.unknown(f".{name}", [owner, *own, *held], arguments, is_awaited, effect)

    def _take_item(self, owner: Node, which: list[Node]) -> Node:
        taken = self.at.may_be_caught(self.emit(Op.LOAD, EACH_ITEM, owner, *which), is_partial=True)
        for part in (SHAPE, ITEMS):
            self.emit(Op.STORE, part, owner, constant(None), *which)
        return taken

    def _library(self, name: str, arguments: Arguments, is_awaited: bool) -> Node:
        last, values = name.rpartition(".")[2], [value for _, value in arguments]
        if form := self.api_form(name) or (
            None
            if self.table.api_name(name)
            else self.table.methods.get(last)
            if name.startswith(f"{self.table.package}.")
            else None
        ):
            return self.command(form, last, None, arguments, is_awaited=is_awaited)
        if self.table.api_name(name) in self.table.handler_setters:
            return self.at.emit(Op.WAIT, last, *map(self.as_operand, values))
        if name in library.PEEKS and not any(keyword for keyword, _ in arguments):
            if name == "builtins.bool" and len(values) == 1:
                return self.emit(Op.PEEK, name, *values, truth=values[0].truth, known=("as true as", values[0]))
            return self.at.emit(
                Op.PEEK, name, *(each if each.constant[0] == "class" else self.as_operand(each) for each in values)
            )
        if name == "collections.deque" and not arguments:
            return self.emit(Op.NEW, name)
        if name == "typing.cast" and len(values) == 2:
            return values[1]
        if library.is_exception(name) and not any(keyword in ("*", "**") for keyword, _ in arguments):
            return self._error(name, arguments)
        effect = library.of_function(name, self.table.package, self.table.api_name(name) in self.table.draws)
        node = self.unknown(name, [], arguments, False, effect)
        if (
            name == "datetime.timedelta"
            and any(each.truth for each in values)
            and all(each.truth is not None for each in values)
        ):
            node.truth = True
        return self._awaited(node, is_awaited)

    def _error(self, label: object, arguments: Arguments) -> Node:
        made = self.emit(Op.NEW, label, truth=True)
        for keyword, value in arguments:
            for name in [keyword] if keyword else ["args", "message", "details", "value"]:
                self.emit(Op.STORE, name, made, value)
        return made

    def _make(self, of: Node, arguments: Arguments) -> Node:
        kind, routines = self.outline.kinds[of.known[1]], self.outline.routines
        constructor = next((each for each in kind.makers if each.rstrip("'").endswith(".__init__")), None)
        is_spread = any(keyword in ("*", "**") for keyword, _ in arguments)
        label = Node(Op.CONSTANT, of.label, known=("made", of.known[1]))
        if any(map(library.is_exception, kind.bases)) and not constructor and not is_spread:
            return self._error(of.label, arguments)
        if constructor:
            made = self._error(of.label, []) if kind.bases else self.emit(Op.NEW, of.label)
        elif (
            kind.form != "record"
            or kind.has_validators
            or is_spread
            or any(each.endswith(("NamedTuple", "TypedDict")) for each in kind.bases)
        ):
            made = self.unknown("make", [label], arguments, False, Effect(Gives.ANYTHING))
        else:
            made = self.at.may_be_caught(self.emit(Op.NEW, of.label), is_partial=False)
            names = iter(kind.fields)
            given = {keyword or next(names, "?"): value for keyword, value in arguments}
            made_anew = {
                name: each.default for name, each in kind.fields.items() if each.default and not each.is_on_class
            }
            given |= {
                name: self.emit(Op.GIVEN, default, known=FACTORY)
                for name, default in made_anew.items()
                if name not in given
            }
            for name, value in sorted(given.items()):
                self.emit(Op.STORE, name, made, value)
            lacking = [name for name, each in kind.fields.items() if each.default is None and name not in given]
            if (lacking or (given.keys() - kind.fields.keys() and not kind.bases)) and self.at.is_live:
                self.at.graph.faults.setdefault(f"makes {kind.name} from arguments that do not fit it", made)
        for hook in kind.hooks:
            self.emit(Op.STORE, HOOKS, made, self.function(hook), constant(hook.rpartition(".")[2]))
        for maker in kind.makers:
            takes = (
                arguments if maker == constructor else [(None, constant(None))] * (len(routines[maker].parameters) - 1)
            )
            self.call(self.function(maker), [(None, made), *takes])
        return made

    def _routine(self, function: Node, callee: Callee, arguments: Arguments, is_awaited: bool) -> Node:
        routine = self.outline.routines[callee.name]
        if callee.name in self._stack or len(self._stack) > DEEPEST:
            return self.unknown("call", [function], arguments, is_awaited, Effect(Gives.ANYTHING))
        body = partial(self.inline, callee, arguments)
        if routine.is_generator or (routine.is_async and not is_awaited):
            return self._awaited(self.started("call", body), is_awaited)
        return self._awaited(body(), is_awaited and not routine.is_async)

    def inline(self, callee: Callee, arguments: Arguments) -> Node:
        at, routine = self.at, self.outline.routines[callee.name]
        caller, place, result, end = self.frame, (at.file, at.line), at.cell(), Label()
        self.frame = frame = Frame(callee.name, routine, callee.frame, {"#result": result})
        self._stack.append(callee.name)
        at.graph.inlined.add(callee.name)
        self.begin(frame)
        for name, value in self._bound(callee, arguments).items():
            self.write(callee.name, name, value)
        at.file, at.line = routine.file, routine.line
        with at.inside(Region(exits={"return": end})):
            self.run(routine.body)
            self.write(callee.name, "#result", constant(None))
        at.go_on_at(end)
        at.file, at.line = place
        value = at.get(result)
        for cell in frame.cells.values():
            at.known.pop(cell, None)
        self._stack.pop()
        self.frame = caller
        return value

    def begin(self, frame: Frame) -> None:
        """Called as each function is inlined."""

    def default_of(self, form: Form) -> Node:
        with self._at_import():
            return self.evaluate(form)

    def _bound(self, callee: Callee, arguments: Arguments) -> dict[str, Node]:
        routine, defaults = self.outline.routines[callee.name], dict(callee.defaults)
        plain = [each for each in arguments if each[0] not in ("*", "**")]
        bound = bind(routine.parameters, arguments) if len(plain) == len(arguments) else None
        if bound is None and len(plain) == len(arguments):
            self.at.graph.faults.setdefault(
                f"calls {callee.name} with arguments that do not fit it", self.at.emit(Op.PASS)
            )
        leading = next((index for index, each in enumerate(arguments) if each[0]), len(arguments))
        found = {}
        for index, each in enumerate(routine.parameters):
            given = bound.get(each.name) if bound is not None else None
            default = None if given or not each.default else defaults.get(each.name) or self.default_of(each.default)
            if bound is None and index < leading and each.star in ("", "/"):
                given = arguments[index][1]
            elif bound is None:
                given = [*arguments[leading:], *([(None, default)] if default else [])]
                if each.star == "*" and each.name in routine.passed_on:
                    given = arguments[index:]
                elif (
                    each.star == "**"
                    and each.name in routine.passed_on
                    and any(other.star == "*" and other.name in routine.passed_on for other in routine.parameters)
                ):
                    given = []
            if isinstance(given, list) and each.name in routine.passed_on:
                given = Node(Op.CONSTANT, known=("spread", given))
            elif isinstance(given, list):
                # Whoever is handed a function may call it by keyword.
                is_by_name = (
                    any(keyword for keyword, _ in plain) or "**" in dict(given) or "<lambda>" not in callee.name
                )
                label = f"argument {index} {each.star}{each.name * is_by_name}"
                given = self.unknown(label, [], given, False, Effect(Gives.ANYTHING, is_total=True))
            found[each.name] = given or default or constant(None)
        return found


def _identity(function: Node) -> object:
    kind, first, *rest = function.known or [None, function]
    if kind in ("bound", "decorated"):
        return (
            kind,
            function.label,
            _identity(first) if first.op is Op.CONSTANT else first,
            kind == "bound" and len(rest[0]),
        )
    return (first.name, first.frame) if kind == "routine" else (kind, first)
