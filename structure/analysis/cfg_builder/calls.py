"""Calls: a helper is inlined, a function that is handed on becomes a procedure, and a library's call is one node."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

from structure import effects, ir
from structure.analysis.cfg import (
    DELETED,
    EACH_ITEM,
    HOOKS,
    ITEMS,
    RESULT,
    SHAPE,
    Argument,
    Arguments,
    Bound,
    Callee,
    Compute,
    Constant,
    Frame,
    Given,
    Load,
    Made,
    New,
    Node,
    OnData,
    Pass,
    Peek,
    Procedure,
    Spread,
    Store,
    Truth,
    Unless,
    Wait,
    constant,
    is_none,
)
from structure.analysis.cfg_builder.arguments import bind
from structure.analysis.cfg_builder.commands import Commands
from structure.analysis.cfg_builder.cursor import Label, Region
from structure.analysis.declared import declared_type
from structure.common.hashing import digest
from structure.effects.effect import DATA, FOREIGN, Effect, Raises
from structure.effects.libraries import PASSIVE_BASES
from structure.effects.python import CACHE, CONSUMES, PEEKS, RUNS_CODE, SELECTS, on_value
from structure.outline import ClassInfo

DEEPEST, DEEPEST_GUESS, MOST_CANDIDATES = 40, 8, 2
VALIDATES = replace(RUNS_CODE, raises=Raises.ON_VALUE, inspects=True)


class Invocations(Commands, ABC):
    @abstractmethod
    def run(self, statements: ir.Block) -> None: ...

    @cached_property
    def _stack(self) -> list[str]:
        return []

    @cached_property
    def _procedures(self) -> dict[object, Procedure]:
        return {}

    def can_try_each(self, members: Sequence[ir.Expr]) -> bool:
        is_code = all(isinstance(each, ir.Function) and each.name not in self._stack for each in members)
        return is_code and 0 < len(members) <= MOST_CANDIDATES and len(self._stack) < DEEPEST_GUESS

    def function(self, name: str) -> Node:
        routine = self.outline.routines[name]
        given = routine.parameters if routine.is_nested else []
        defaults = tuple((each.name, self.evaluate(each.default)) for each in given if each.default)
        value = Node(Constant(""), known=Callee(name, self.frame if routine.is_nested else None, defaults), truth=True)
        if routine.decorators and f"@{name}" not in self._stack:
            self._stack.append(f"@{name}")
            with self._at_import():
                for decorator in reversed(routine.decorators):
                    value = self.call(self.evaluate(decorator), [(None, value)])
            self._stack.pop()
        return value

    @contextmanager
    def _at_import(self) -> Iterator[None]:
        """What is made there outlives a run, as a cache does, so start-up code can fill it."""
        first, procedure = len(self.at.graph.nodes), self.at.procedure
        yield
        for node in self.at.graph.nodes[first:]:
            may_keep_state = isinstance(node.op, Compute) and node.effect.uses_module_state
            if node.owner is procedure and (isinstance(node.op, New) or may_keep_state):
                node.set_by = "start-up"

    def as_operand(self, value: Node) -> Node:
        match known := value.constant:
            case Bound(function, given) if any(each is not self.instance for _, each in given):
                return self.own("bound", [function, *(each for _, each in given)])
            case ir.Step(role) if role and self.table.steps_are_calls:
                pass
            case ir.Library(name) if self.api_form(name):
                pass
            case _ if not (isinstance(known, Callee | Bound | ir.Wrapped) or (known and self.is_code(value))):
                return value
        key, name = _identity(value), value.op.identity if isinstance(value.op, Constant) else ""
        is_new = key not in self._procedures and self.at.is_live
        procedure = self._procedures.setdefault(key, self.at.new_procedure()) if is_new else self._procedures.get(key)
        node = self.closure(name, procedure)
        node.known = known if isinstance(known, ir.Class) else None
        if is_new and procedure:
            stack = list(self._stack)
            self._stack[:] = [each for each in stack if each.startswith("@")]  # a function is not decorated again
            with self.at.building(procedure):
                itself = self.closure(name, procedure)
                result = self.call(value, [("*", self.at.emit(Argument(), itself))], is_awaited=self._is_async(value))
                self.emit(Store(RESULT), itself, result)
            self._stack[:] = stack
        return node

    def _is_async(self, function: Node) -> bool:
        match function.constant:
            case Bound(inner):
                return self._is_async(inner)
            case Callee(name):
                return self.outline.routines[name].is_async
            case (ir.Step() as step) | ir.Wrapped(step):
                return step.is_async
        return False

    def call(self, function: Node, arguments: Arguments, *, is_awaited: bool = False) -> Node:
        match function.constant:
            case Callee() as callee:
                return self._routine(function, callee, arguments, is_awaited)
            case Bound(inner, given):
                return self.call(inner, [*given, *arguments], is_awaited=is_awaited)
            case ir.Step(role) as step if role and self.table.steps_are_calls:
                return self.step(step, [], is_awaited=is_awaited)
            case ir.Wrapped(step, options, ()):
                return self.step(step, [constant(options)], is_awaited=is_awaited)
            case ir.Wrapped(step, options, wrappers):
                first = [*map(self.evaluate, wrappers), self.evaluate(step)]
                return self.opaque(Compute("own", "wrapped", options), first, arguments, RUNS_CODE, is_awaited)
            case ir.Library(name):
                return self._library(name, arguments, is_awaited)
            case ir.Class(name):
                return self._awaited(self._make(function, name, arguments), is_awaited)
        return self._of_a_value(function, arguments, is_awaited)

    def _of_a_value(self, function: Node, arguments: Arguments, is_awaited: bool) -> Node:
        return self.opaque(Compute("own", "call"), [function], arguments, RUNS_CODE, is_awaited)

    def _awaited(self, value: Node, is_awaited: bool) -> Node:
        return self.wait("await", value) if is_awaited else value

    def opaque(
        self, op: Compute, first: list[Node], arguments: Arguments, effect: Effect, is_awaited: bool = False
    ) -> Node:
        """A call that is not inlined."""
        if op.name in ("make", "sends") or effects.package_of(op.name) in ("datetime", self.table.package):
            arguments = sorted(arguments, key=lambda each: (each[0] or "").strip("*"))  # they cannot tell the order
        op = replace(op, keywords=tuple(keyword or "" for keyword, _ in arguments))
        return self._awaited(self.compute(op, [*first, *(value for _, value in arguments)], effect), is_awaited)

    def method(self, owner: Node, named: ir.Attribute, arguments: Arguments, is_awaited: bool) -> Node:
        name, members = named.name, named.members
        if named.is_sure and len(members) == 1:
            return self.call(self.attribute(owner, named), arguments, is_awaited=is_awaited)
        if self.can_try_each(members) and name not in self.table.methods:
            choices = [replace(named, members=(each,), is_sure=True) for each in members]
            tries = [partial(self.method, owner, each, arguments, is_awaited) for each in choices]
            return self.by_class_of(
                owner, members, tries, partial(self._of_others, owner, named, arguments, is_awaited)
            )
        if name == "__init__" and not members and not is_awaited and self._only_keeps(owner, arguments):
            self._keep_in_error(owner, arguments)
            return constant(None)
        own = [self.evaluate(each) for each in members]
        if own:  # any of them may be the one
            self.opaque(Compute("own", "members", name), [*own, owner], arguments, RUNS_CODE)
        if form := self.table.methods.get(name):
            return self.command(form, name, owner, arguments, is_awaited=is_awaited)
        values = [value for keyword, value in arguments if keyword is None]
        if (
            not own
            and not is_awaited
            and len(values) == len(arguments)
            and (found := self._of_items(owner, name, values))
        ):
            return found
        effect = effects.of_method(DATA, name)
        if named.declared and not own and not is_awaited:
            call = self.opaque(Compute("method", name), [owner], arguments, effect)
            call.known = OnData()
            return call
        # It may be a function in an attribute.
        held = [self.emit(Load(name), owner)] if effect is effects.UNKNOWN else []
        if owner is self.instance and not own:
            return self._of_a_value(held[0] if held else self.emit(Load(name), owner), arguments, is_awaited)
        is_typed = any(name in each for each in effects.METHODS.values())
        effect = replace(RUNS_CODE, raises=Raises.ON_VALUE) if own else effect if not held or not is_typed else SELECTS
        return self.opaque(
            Compute("method", name, "or a member" * bool(own)), [owner, *own, *held], arguments, effect, is_awaited
        )

    def _of_others(self, owner: Node, named: ir.Attribute, arguments: Arguments, is_awaited: bool) -> Node:
        """The call where the receiver has none of the members that were tried."""
        value = self.method(owner, replace(named, members=()), arguments, is_awaited)
        call = value.operands[0] if isinstance(value.op, Wait) else value
        if isinstance(call.op, Compute) and (call.op.of, call.op.name) == ("method", named.name):
            tried = {each.name.rpartition(".")[0] for each in named.members if isinstance(each, ir.Function)}
            having = {name for name, each in self.outline.classes.items() if named.name in each.methods}
            call.known = None if named.name in self._assigned else Unless(tried & having)  # an attribute hides a method
        return value

    def _of_items(self, owner: Node, name: str, values: list[Node]) -> Node | None:
        """A container's commonest methods, field by field. On any other object, `PointsTo` widens what they write."""
        match name, values:
            case "append" | "appendleft", [item]:
                self.emit(Store(SHAPE), owner, constant(name))
                self.emit(Store(ITEMS), owner, item)
            case "extend", [items]:
                self.emit(Store(SHAPE), owner, self.emit(Peek("next", name), items))
                self.emit(Store(ITEMS), owner, self.emit(Load(EACH_ITEM), items, constant(None)))
            case "pop" | "popleft", [] | [Node(known=ir.Const(type="int"))]:
                which = constant(name), *values
                self.at.may_be_caught(self.emit(Peek("unpack", name), owner, *values), is_partial=True)
                taken = self.emit(Load(EACH_ITEM), owner, *which)
                for part in (SHAPE, ITEMS):
                    self.emit(Store(part), owner, Node(DELETED), *which)
                return taken
            case "get", [Node(known=ir.Const(type="str")) as key, *fallback] if len(fallback) < 2:
                return self.item(owner, key, fallback=next(iter(fallback), None) or constant(None))
            case _:
                return None
        return constant(None)

    def _library(self, name: str, arguments: Arguments, is_awaited: bool) -> Node:
        table, last, values = self.table, name.rpartition(".")[2], [value for _, value in arguments]
        is_of_a_handle = effects.package_of(name) == table.package and not table.api_name(name)
        if form := self.api_form(name) or (table.methods.get(last) if is_of_a_handle else None):
            return self.command(form, last, None, arguments, is_awaited=is_awaited)
        if table.api_name(name) in table.handler_setters:
            return self.emit(Wait(last), *values)
        effect = effects.of_function(name)
        if effect is PEEKS and not any(keyword for keyword, _ in arguments):
            node = self.at.emit(
                Peek(name), *(each if isinstance(each.constant, ir.Class) else self.as_operand(each) for each in values)
            )
            if name == "builtins.bool" and len(values) == 1:
                node.truth, node.known = values[0].truth, Truth(values[0])
            return node
        if name == "collections.deque" and not arguments:
            return self.emit(New("deque"))
        is_sized = (
            not values[1:] and "typed" not in dict(arguments) and all(is_none(one) or one.truth for one in values)
        )
        if name == "functools.lru_cache" and is_sized:
            # No run can rely on its size, since others share it.
            unbounded = self.evaluate(ir.Library(CACHE))
            return unbounded if all(each.literal_type for each in values) else self.call(unbounded, arguments)
        if name == "typing.cast" and len(values) == 2:
            return values[1]
        if effects.is_exception(name) and not any(keyword in ("*", "**") for keyword, _ in arguments):
            return self._error(New(name), arguments)
        node = self.opaque(Compute("function", name), [], arguments, effect)
        if name == "datetime.timedelta" and {each.truth for each in values} in ({True}, {True, False}):
            node.truth = True
        return self._awaited(node, is_awaited)

    def _error(self, op: New, arguments: Arguments) -> Node:
        made = self.emit(op)
        made.truth = True
        self._keep_in_error(made, arguments)
        return made

    def _keep_in_error(self, error: Node, arguments: Arguments) -> None:
        for keyword, value in arguments:
            for name in [keyword] if keyword else ["args", "message", "details", "value"]:
                self.emit(Store(name), error, value)

    def _only_keeps(self, made: Node, arguments: Arguments) -> bool:
        """Whether the constructor that it inherits from a library does no more than keep those arguments."""
        name = made.op.class_name if isinstance(made.op, New) else None
        bases = self.outline.classes[name].outside_bases if name else []
        return bool(bases) and all(map(effects.is_exception, bases)) and not {"*", "**"} & dict(arguments).keys()

    def _make(self, of: Node, name: str, arguments: Arguments) -> Node:
        info, routines = self.outline.classes[name], self.outline.routines
        constructor = next((each for each in info.makers if each.rstrip("'").endswith(".__init__")), None)
        is_spread = any(keyword in ("*", "**") for keyword, _ in arguments)
        new = New(digest(info.name, info.bases), name)
        is_an_error = any(map(effects.is_exception, info.bases))
        is_plain = is_an_error or all(effects.package_of(each) in PASSIVE_BASES for each in info.outside_bases)
        is_a_container = any(each.endswith(("NamedTuple", "TypedDict")) for each in info.bases)
        if is_an_error and not constructor and not is_spread:
            return self._error(new, arguments)
        if constructor:
            made = self._error(new, []) if info.bases else self.emit(new)
        elif info.form != "record" or info.has_validators or is_spread or is_a_container:
            is_total = (info.form == "plain" and not arguments) or (is_a_container and not is_spread)
            effect = (SELECTS if is_total else VALIDATES) if is_plain else effects.UNKNOWN
            made = self.opaque(Compute("own", "make"), [Node(of.op, known=Made(name))], arguments, effect)
        else:
            made = self._record_of(new, info, arguments)
        made.holds = DATA if is_plain else FOREIGN
        for hook in info.hooks:
            self.emit(Store(HOOKS), made, self.function(hook), constant(hook.rpartition(".")[2]))
        for maker in info.makers:
            unset: Arguments = [(None, constant(None))] * (len(routines[maker].parameters) - 1)
            self.call(self.function(maker), [(None, made), *(arguments if maker == constructor else unset)])
        return made

    def _record_of(self, new: New, info: ClassInfo, arguments: Arguments) -> Node:
        made, names = self.at.may_be_caught(self.emit(new), is_partial=False), iter(info.fields)
        given = {keyword or next(names, "?"): value for keyword, value in arguments}
        passed = {*given}
        for name, each in info.fields.items():
            if each.default and not each.is_on_class and name not in given:
                given[name] = self.emit(Given("default", each.default, each.default))
                given[name].holds = DATA if each.is_plain else FOREIGN
        for name in sorted(given, key=lambda each: ([*info.fields, each].index(each), each)):
            value = given[name]
            is_a_plain_default = name in info.fields and info.fields[name].is_plain and name not in passed
            if name in info.fields and not is_a_plain_default and (check := _validation(info, name)):
                self.opaque(
                    Compute("own", "validate", digest(repr(info.fields[name].type))), [], [(None, value)], check
                )
            self.emit(Store(name), made, value)
        lacking = [name for name, each in info.fields.items() if each.default is None and name not in given]
        takes_no_positions = info.outside_bases == ["pydantic.BaseModel"] and None in dict(arguments)
        if (
            lacking or takes_no_positions or (given.keys() - info.fields.keys() and not info.bases)
        ) and self.at.is_live:
            self.at.graph.faults.setdefault(f"makes {info.name} from arguments that do not fit it", made)
        return made

    def _routine(self, function: Node, callee: Callee, arguments: Arguments, is_awaited: bool) -> Node:
        routine = self.outline.routines[callee.name]
        if callee.name in self._stack or len(self._stack) > DEEPEST:
            return self._of_a_value(function, arguments, is_awaited)
        body = partial(self._dispatch if routine.dispatch and arguments else self.inline, callee, arguments)
        if routine.is_generator or (routine.is_async and not is_awaited):
            return self._awaited(self.started("call", body), is_awaited)
        return self._awaited(body(), is_awaited and not routine.is_async)

    def _dispatch(self, generic: Callee, arguments: Arguments) -> Node:
        """Which implementation it is rests only on the first argument's class, and on the types that are registered."""
        registered, (keyword, subject) = self.outline.routines[generic.name].dispatch, arguments[0]
        of = declared_type(subject, self.outline) if keyword is None else ir.ANY
        names = [name for kinds, name in registered if kinds == of and self._is_a_final_class(of)][-1:]

        def implementation(name: str) -> Node:
            self._stack.append(generic.name)
            value = self.call(self.function(name), arguments)
            self._stack.pop()
            return value

        if names:
            return implementation(names[0])
        types = [kinds for kinds, _ in registered]
        tests = [ir.literal((types, index)) for index in range(len(types))]
        tries = [partial(implementation, name) for _, name in registered]
        return self.by_class_of(self.as_operand(subject), tests, tries, partial(self.inline, generic, arguments))

    def _is_a_final_class(self, of: ir.Type) -> bool:
        """On an engine that decodes by annotations, or else nothing holds a payload to its own."""
        if len(of) != 1 or not isinstance(of[0], ir.ClassType) or self.table.objects_travel:
            return False
        return not any(self.outline.classes[of[0].name].name in each.bases for each in self.outline.classes.values())

    def inline(self, callee: Callee, arguments: Arguments) -> Node:
        return self._run_body(callee, partial(self._bound, callee, arguments))

    def _run_body(self, callee: Callee, parameters: Callable[[], dict[str, Node]]) -> Node:
        at, routine = self.at, self.outline.routines[callee.name]
        caller, place, result, end = self.frame, (at.file, at.line), self.result_cell(), Label()
        self.frame = frame = Frame(callee.name, routine, callee.frame, {"#result": result})
        self._stack.append(callee.name)
        at.graph.inlined.add(callee.name)
        self.begin(frame)
        for name, value in parameters().items():
            self.write(callee.name, name, value)
        at.file, at.line = routine.file, routine.line
        with at.inside(Region(exits={"return": end})):
            self.run(routine.body)
            self.write(callee.name, "#result", constant(None))
        at.go_on_at(end)
        at.file, at.line = place
        value = at.get(result)
        for cell in {*frame.cells.values()} - {caller.cells.get("#result")}:
            at.known.pop(cell, None)
        self._stack.pop()
        self.frame = caller
        return value

    def result_cell(self) -> Node:
        """For the function that is about to be inlined."""
        return self.at.cell()

    def begin(self, frame: Frame) -> None:
        """Called as each function is inlined."""

    def default_of(self, form: ir.Expr) -> Node:
        with self._at_import():
            return self.evaluate(form)

    def _bound(self, callee: Callee, arguments: Arguments) -> dict[str, Node]:
        routine, defaults = self.outline.routines[callee.name], dict(callee.defaults)
        plain = [each for each in arguments if each[0] not in ("*", "**")]
        bound = bind(routine.parameters, arguments) if len(plain) == len(arguments) else None
        if bound is None and len(plain) == len(arguments):
            self.at.graph.faults.setdefault(
                f"calls {callee.name} with arguments that do not fit it", self.at.emit(Pass())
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
                given = Node(Constant(""), known=Spread(given))
            elif isinstance(given, list) and bound is not None and each.star == "*":
                given = self.container("tuple", [(None, value) for _, value in given])
            elif isinstance(given, list) and bound is not None:
                given = self.container("dict", [(constant(keyword), value) for keyword, value in given])
            elif isinstance(given, list):
                # Whoever is handed a function may call it by keyword.
                is_by_name = (
                    any(keyword for keyword, _ in plain) or "**" in dict(given) or "<lambda>" not in callee.name
                )
                op = Compute(
                    "own", "argument", f"{index} {each.star.strip('' if is_by_name else '/')}{each.name * is_by_name}"
                )
                given = self.opaque(op, [], given, SELECTS)
            found[each.name] = given or default or constant(None)
        return found


def _identity(function: Node) -> object:
    match function.constant:
        case Bound(inner, given):
            return _identity(inner), len(given)
        case Callee(name, frame):
            return name, frame
        case ir.Node():
            return function.op, function.known
    return function


def _validation(info: ClassInfo, name: str) -> Effect | None:
    """A model goes through what it is given for a collection, and refuses a value that is outside a field's limits."""
    kinds = {each.name for each in ir.walk(info.fields[name].type) if isinstance(each, ir.LibraryType)}
    if not any(each.startswith("pydantic") for each in info.outside_bases):
        return None
    has_limits = any(ir.LIMITED in each for each in kinds)
    return on_value(CONSUMES) if has_limits else CONSUMES if kinds & {"list", "set", "tuple", "Sequence"} else None
