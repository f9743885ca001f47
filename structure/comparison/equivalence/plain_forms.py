"""Writes edited code in one way, where the types that its graph shows make several ways do the same."""

from dataclasses import replace
from functools import cached_property, reduce

from structure import ir
from structure.analysis.cfg import Node
from structure.analysis.declared import ATOMS
from structure.comparison.equivalence.purity import SIZED
from structure.comparison.equivalence.side import Side
from structure.comparison.equivalence.value_types import MAY_BE_NONE

ZERO, ONE = ir.literal(0), ir.literal(1)
EXACT = {*map(ir.LibraryType, ("int", "bool", "Decimal"))}
CATCHING_BUGS = {f"builtins.{each}" for each in ("BaseException", "Exception", "AttributeError", "AssertionError")}
# Of a length, each with what it says of the container's truth.
LENGTH_TESTS = {
    ("GreaterThan", ZERO): True,
    ("GreaterThanEqual", ONE): True,
    ("Equal", ZERO): False,
    ("LessThan", ONE): False,
}


class PlainForms:
    def __init__(self, side: Side) -> None:
        """The side has every entry and branch."""
        self._side, self._classes = side, side.outline.classes
        self._has_own_format = any("__format__" in each.methods for each in self._classes.values())

    def _type(self, form: ir.Expr) -> ir.Type:
        return tuple(one for each in self._side.values.get(id(form), ()) for one in self._side.types.of(each) or ir.ANY)

    def _is(self, form: ir.Expr, *names: str) -> bool:
        return bool(found := self._type(form)) and all(
            getattr(each, "name", "") in names and isinstance(each, ir.LibraryType) for each in found
        )

    def of(self, node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Attribute(owner, _, [_, *_], False):
                return self._of_a_known_class(node, self._type(owner))
            case ir.Operation(operator, [ir.Call(line, ir.Library("builtins.len"), [given]), ir.Const() as limit]) if (
                (operator, limit) in LENGTH_TESTS and not given.keyword and self._is(given.value, *SIZED)
            ):
                truth = ir.Call(line, ir.Library("builtins.bool"), (given,))
                return truth if LENGTH_TESTS[operator, limit] else ir.Not(given.value)
            case ir.Operation("Equal", [_, ir.Member(enum)]) if self._is_equal_only_to_itself(enum):
                return replace(node, operator="Is")
            case ir.Operation("In", [subject, ir.Display("tuple" | "list", [first, *others])]) if _is_a_path(subject):
                return _any_of(subject, [first, *others]) if all(map(_is_a_constant, [first, *others])) else None
            case ir.Operation("Join" | "Add") if self._is(node, "str") and (parts := self._pieces(node)) != [node]:
                return ir.Operation("Join", tuple(parts))
            case ir.Operation("Filled", parts) if all(self._is(each, "str") for each in _before_the_last_call(parts)):
                shown = (ir.Operation("Format", (each,)) for each in parts)
                return ir.Operation("Join", tuple(one for each in shown for one in self._pieces(each)))
            case ir.Call(_, ir.Library("builtins.str"), [ir.Argument(None)]) if not self._has_own_format:
                return ir.Operation("Join", tuple(self._pieces(node)))
            case ir.Call(_, ir.Library("builtins.dict"), given) if all(
                (each.keyword or "").isidentifier() for each in given
            ):
                return ir.Display("dict", tuple(ir.Element(each.value, ir.literal(each.keyword)) for each in given))
            case ir.Call(_, ir.Library("builtins.list" | "builtins.set" as name), []):
                return ir.Display("list" if name == "builtins.list" else "set")
            case ir.For(
                line, ir.Unpack([ir.Local() as count, item], None), ir.Call(_, ir.Library("builtins.enumerate"), given)
            ):
                return self._without_a_count(node, count, item, given)
            case ir.Call(_, ir.Library("builtins.sum"), [ir.Argument(None, given), *start]):
                return self._as_a_loop(terms, node, *start) if (terms := _as_a_generator(given)) else None
            case ir.Operation("FormatOne", [value]) if self._is_no_tuple(value):
                return replace(node, operator="Format")
            case ir.Display("list", [first, second, *others]) if self._spreads_only_lists(node):
                return reduce(_joined, others, _joined(_joined(None, first), second))
            case ir.If(
                line, [ir.Branch(_, test, [ir.Assign(_, [ir.Local()] as first, yes)])], [ir.Assign(_, second, no)]
            ) if first == second:
                return ir.Assign(line, second, ir.Choice(test, yes, no))
            case ir.If(line, [ir.Branch(_, test, [ir.Raise(_, ir.Call(_, error, given), None)])], ()) if (
                error == ir.Library("builtins.AssertionError") and (tested := self._only_narrows(test, given))
            ):
                return ir.Log(line, tested)
            case ir.Update(line, target, "Add", value) if self._is(value, "list") and self._is_a_list(target):
                return ir.Eval(line, ir.Call(line, ir.Attribute(target, "extend"), (ir.Argument(None, value),)))
        return None

    def with_defaults_in_an_arm(self, block: ir.Block) -> ir.Block:
        """`x = 0` and then `if c: x = y`, as one choice. Never under a `try` or a `with`, which may see the first."""
        found: list[ir.Stmt] = []
        for each in block:
            match found[-1:], each:
                case [ir.Assign(_, [ir.Local() as name], ir.Const() as default)], ir.If(
                    line, [ir.Branch(_, test, [ir.Assign(_, [target], value)])], ()
                ) if name == target and name not in (*ir.walk([test, value]), *self._captured):
                    found[-1] = ir.Assign(line, (name,), ir.Choice(test, value, default))
                case _, ir.For() | ir.While() if (body := self.with_defaults_in_an_arm(each.body)) != each.body:
                    found.append(replace(each, body=body))
                case _:
                    found.append(each)
        return tuple(found)

    @cached_property
    def _captured(self) -> set[ir.Node]:
        routines = self._side.outline.routines.items()
        nodes = ((name, each) for name, routine in routines if routine.is_nested for each in ir.walk(routine.body))
        return {each for name, each in nodes if isinstance(each, ir.Local) and each.routine != name}

    def _without_a_count(
        self, loop: ir.For, count: ir.Local, item: ir.Expr, given: tuple[ir.Argument, ...]
    ) -> ir.For | None:
        """Where only logs use what `enumerate` counts."""
        side, is_a_literal = self._side, [getattr(each.value, "type", "") for each in given[1:]] in ([], ["int"])
        code = [one for each in side.outline.routines.values() for one in each.body]
        reads = (each for each in ir.walk(code) if each == count)
        values = {one for each in reads for one in side.values.get(id(each), ())}
        is_plain = given and not given[0].keyword and is_a_literal and given[-1].keyword in (None, "start")
        if not (is_plain and values.isdisjoint(side.slice.kept)) or loop.is_async:
            return None
        return replace(loop, target=item, source=given[0].value, body=(ir.Assign(loop.line, (count,), ONE), *loop.body))

    def _only_narrows(self, failing: ir.Expr, message: tuple[ir.Argument, ...]) -> tuple[ir.Expr, ...]:
        """Each `x` of `assert x is not None`, if a test has shown that, or the code would else fail as much at once."""
        forms, borne_out = _tests_for_none(failing, is_negated=False), self._side.purity.borne_out
        tests = [one for each in forms for one in self._side.values.get(id(each), ())]

        def is_needless(test: Node) -> bool:
            is_optional = not MAY_BE_NONE.isdisjoint(self._side.types.of(test.operands[0]))
            was_tested = is_optional and MAY_BE_NONE.isdisjoint(borne_out.owners_type(test) or ir.ANY)
            is_plain = all(isinstance(each.value, ir.Const) for each in message) and self._bugs_go_unseen
            return was_tested or (is_plain and borne_out.is_read_at_once(test, tests))

        are_needless = tests and None not in forms and all(map(is_needless, tests))
        return tuple(each.operands[0] for each in forms if each and are_needless)

    @cached_property
    def _bugs_go_unseen(self) -> bool:
        """Whether nothing tells one such error from another."""
        nodes = ir.walk(one for each in self._side.outline.routines.values() for one in each.body)
        caught = (each.errors for each in nodes if isinstance(each, ir.Handler))
        return self._side.table.bugs_hold_the_run and all(each and all(map(_is_another_error, each)) for each in caught)

    def _of_a_known_class(self, read: ir.Attribute, of: ir.Type) -> ir.Attribute | None:
        """A record's method or property, where the first graph had to ask which class has it."""
        own = self._side.types.classes_of(of)
        family = [each for each in self._classes.values() if any(one.name in (each.name, *each.bases) for one in own)]
        names = {f"{each.name}.{read.name}" for each in family}
        kept = tuple(each for each in read.members if isinstance(each, ir.Function) and each.name in names)
        is_plain = all(each.form != "plain" and read.name not in (*each.declared, *each.fields) for each in family)
        is_the_one = len(kept) == len(names) == 1 and is_plain and self._side.may_narrow(read.name)
        return replace(read, members=kept, is_sure=True) if is_the_one else None

    def _as_a_loop(
        self, terms: ir.Generator, call: ir.Call, start: ir.Argument | None = None, *more: ir.Argument
    ) -> ir.Expr | None:
        """Since Python 3.12, `sum` adds floats otherwise than a loop does."""
        total, yields = ir.Temporary(-id(call)), [each for each in ir.walk(terms.body) if isinstance(each, ir.Yield)]
        kinds = [one for each in yields for one in self._type(each.value)]
        is_exact = bool(kinds) and all(isinstance(each, ir.ClassType) or each in EXACT for each in kinds)
        is_exact = is_exact or bool(start and self._is(start.value, "Decimal"))
        if len(yields) != 1 or more or not is_exact or (start and start.keyword not in (None, "start")):
            return None
        if id(terms.body) in self._side.unlike_a_list:
            return None

        def added(node: ir.Node) -> ir.Node | None:
            is_the_term = isinstance(node, ir.Eval) and node.value is yields[0]
            return (
                ir.Assign(call.line, (total,), ir.Operation("Add", (total, yields[0].value))) if is_the_term else None
            )

        first = ir.Assign(call.line, (total,), start.value if start else ZERO)
        return ir.Compound((first, *(ir.rewritten(each, added) for each in terms.body)), total)

    def _is_equal_only_to_itself(self, enum: str) -> bool:
        """A member that is a text also equals a plain one, and its twin in Temporal's sandbox."""
        has_own_test = any("__eq__" in each.methods for each in self._classes.values())
        return self._classes[enum].outside_bases == ["enum.Enum"] and not has_own_test

    def _pieces(self, form: ir.Expr) -> list[ir.Expr]:
        match form:
            case ir.Operation("Add", operands) if all(self._is(each, "str") for each in operands):
                return [one for each in operands for one in self._pieces(each)]
            case ir.Operation("Join", operands):
                return [one for each in operands for one in self._pieces(each)]
            case ir.Call(_, ir.Library("builtins.str"), [ir.Argument(None, value)]) if not self._has_own_format:
                return self._pieces(ir.Operation("Format", (value,)))
            case ir.Operation("Format" | "FormatOne", [value], "") if self._is(value, "str"):
                return self._pieces(value)
        return [form]

    def _is_no_tuple(self, value: ir.Expr) -> bool:
        of = self._type(value)
        classes = self._side.types.classes_of(tuple(each for each in of if isinstance(each, ir.ClassType)))
        others = [getattr(each, "name", "") for each in of if not isinstance(each, ir.ClassType)]
        return (
            bool(of)
            and ATOMS.issuperset(others)
            and not any("tuple" in base.lower() for each in classes for base in each.bases)
        )

    def _spreads_only_lists(self, display: ir.Display) -> bool:
        """A sum reads its first list later than a display does, so nothing after that may be a call."""
        spread = [each.value for each in display.elements if each.is_spread]
        has_a_call = any(isinstance(each, ir.Call) for each in ir.walk(display.elements[1:]))
        return (
            bool(spread)
            and all(self._is(each, "list") for each in spread)
            and not (has_a_call and display.elements[0].is_spread)
        )

    def _is_a_list(self, target: ir.Expr) -> bool:
        """`+=` stores it again, which a frozen record refuses."""
        if isinstance(target, ir.Attribute):
            owners = self._side.values.get(id(target.owner), ())
            if not all(self._side.private.takes(each, target.name) for each in owners):
                return False
        return _is_a_path(target) and self._is(target, "list")


def _tests_for_none(form: ir.Expr, *, is_negated: bool) -> list[ir.Operation | None]:
    """Those of which it is true if any is, and None for each other part."""
    match form:
        case ir.Not(inner):
            return _tests_for_none(inner, is_negated=not is_negated)
        case ir.Either(word, left, right) if (word == "and") == is_negated:
            return [one for each in (left, right) for one in _tests_for_none(each, is_negated=is_negated)]
        case ir.Operation("Is", [_, ir.NONE]) if not is_negated:
            return [form]
    return [None]


def _before_the_last_call(parts: tuple[ir.Expr, ...]) -> tuple[ir.Expr, ...]:
    return parts[: max((at for at, each in enumerate(parts) if ir.Call in map(type, ir.walk([each]))), default=None)]


def _is_another_error(caught: ir.Expr) -> bool:
    return isinstance(caught, ir.Class) or (isinstance(caught, ir.Library) and caught.name not in CATCHING_BUGS)


def _is_a_path(form: ir.Expr) -> bool:
    return isinstance(form, ir.Local) or (
        isinstance(form, ir.Attribute) and not form.members and _is_a_path(form.owner)
    )


def _is_a_constant(element: ir.Element) -> bool:
    return isinstance(element.value, ir.Const | ir.Member) and not element.is_spread


def _any_of(subject: ir.Expr, elements: list[ir.Element]) -> ir.Expr:
    test = ir.Operation("Equal", (subject, elements[-1].value))
    return ir.Either("or", _any_of(subject, elements[:-1]), test) if elements[1:] else test


def _joined(front: ir.Expr | None, last: ir.Element) -> ir.Expr:
    """The list, with one more element of a display."""
    if isinstance(front, ir.Display) and not last.is_spread:
        return ir.Display("list", (*front.elements, last))
    part = last.value if last.is_spread else ir.Display("list", (last,))
    return ir.Operation("Add", (front, part)) if front else part


def _as_a_generator(form: ir.Expr) -> ir.Generator | None:
    """It is one, or it is a list's comprehension."""

    def yielded(node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Call(_, ir.Attribute(owner, "append"), [ir.Argument(None, term)]) if owner == made:
                return ir.Yield(term)
        return None

    match form:
        case ir.Compound([ir.Assign(_, _, ir.Display("list", ())), ir.For() as loop], ir.Temporary() as made):
            return None if ir.Await in map(type, ir.walk([loop])) else ir.Generator((ir.rewritten(loop, yielded),))
    return form if isinstance(form, ir.Generator) else None
