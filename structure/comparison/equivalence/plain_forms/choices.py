"""The plain forms of a test, and of a choice between two values."""

from dataclasses import replace
from functools import cached_property
from itertools import product

from structure import ir
from structure.analysis.cfg import SCALARS, Node
from structure.common.hashing import digest
from structure.comparison.equivalence.plain_forms.loops import ONE, ZERO
from structure.comparison.equivalence.plain_forms.typed import Typed, is_a_path
from structure.comparison.equivalence.purity import SIZED
from structure.comparison.equivalence.value_types import MAY_BE_NONE

CATCHING_BUGS = {f"builtins.{each}" for each in ("BaseException", "Exception", "AttributeError", "AssertionError")}
# Of a length, each with what it says of the container's truth.
LENGTH_TESTS = {
    ("GreaterThan", ZERO): True,
    ("GreaterThanEqual", ONE): True,
    ("Equal", ZERO): False,
    ("LessThan", ONE): False,
}
ORDERS = ("LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual")
CHAINS = {digest(first, [second]): (first, second) for first, second in product(ORDERS, repeat=2)}


class Choices(Typed):
    def of(self, node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Operation(operator, [ir.Call(line, ir.Library("builtins.len"), [given]), ir.Const() as limit]) if (
                (operator, limit) in LENGTH_TESTS and not given.keyword and self._is(given.value, *SIZED)
            ):
                truth = ir.Call(line, ir.Library("builtins.bool"), (given,))
                return truth if LENGTH_TESTS[operator, limit] else ir.Not(given.value)
            case ir.Operation("Equal", [_, ir.Member(enum)]) if self._is_equal_only_to_itself(enum):
                return replace(node, operator="Is")
            case ir.Operation("In", [subject, ir.Display(of, [first, *others])]) if (
                is_a_path(subject) and all(map(_is_a_constant, [first, *others])) and of != "dict"
            ):
                is_alike = of != "set" or self._is(subject, *SCALARS, "None")  # a set hashes it
                return _any_of(subject, [first, *others]) if is_alike else None
            case ir.Operation("Chain", [low, middle, high], detail) if detail in CHAINS and is_a_path(middle):
                tests = map(ir.Operation, CHAINS[detail], ((low, middle), (middle, high)))
                return ir.Either("and", *tests)
            case ir.Choice(test, yes, no) if test == yes and is_a_path(test):
                return ir.Either("or", test, no)
            case ir.If(
                line, [ir.Branch(_, test, [ir.Assign(_, [ir.Local()] as first, yes)])], [ir.Assign(_, second, no)]
            ) if first == second:
                return ir.Assign(line, second, ir.Choice(test, yes, no))
            case ir.If(line, [ir.Branch(_, test, [ir.Raise(_, ir.Call(_, error, given), None)])], ()) if (
                error == ir.Library("builtins.AssertionError") and (tested := self._only_narrows(test, given))
            ):
                return ir.Log(line, tested)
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

    def _is_equal_only_to_itself(self, enum: str) -> bool:
        """A member that is a text also equals a plain one, and its twin in Temporal's sandbox."""
        has_own_test = any("__eq__" in each.methods for each in self._classes.values())
        return self._classes[enum].outside_bases == ["enum.Enum"] and not has_own_test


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


def _is_another_error(caught: ir.Expr) -> bool:
    return isinstance(caught, ir.Class) or (isinstance(caught, ir.Library) and caught.name not in CATCHING_BUGS)


def _is_a_constant(element: ir.Element) -> bool:
    return isinstance(element.value, ir.Const | ir.Member) and not element.is_spread


def _any_of(subject: ir.Expr, elements: list[ir.Element]) -> ir.Expr:
    test = ir.Operation("Equal", (subject, elements[-1].value))
    return ir.Either("or", _any_of(subject, elements[:-1]), test) if elements[1:] else test
