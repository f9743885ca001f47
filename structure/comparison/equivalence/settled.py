"""The tests in a workflow's code that a run's own input settles, for as long as the run and its continuations live."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from structure.common.facts import FALSE, SCALAR, SOMETHING, TRUE
from structure.comparison.equivalence.builder import SENDS
from structure.comparison.equivalence.side import Side
from structure.comparison.equivalence.steady import Origin, Path
from structure.comparison.flow.graph import ITEMS, Node, Op, constant, is_literal, is_none
from structure.outline import Form

Holds = Callable[[Path, object], bool]
CONTINUES = f"{SENDS}continue_as_new("


class Question(NamedTuple):
    path: Path
    yes: tuple[object, ...]  # the test is true if one of these holds
    settles: object  # and otherwise false, if this does
    is_lasting: bool  # each run that this one continues as has the same value there


def _tests_in(form: Any) -> Iterator[Form]:
    """The forms of which only the truth is used."""
    match form:
        case ["if", int(), test, *_] | ["while", int(), _, test, *_] | ["choose", test, _, _] | ["not", test]:
            yield from _atoms(test)
    for each in form if isinstance(form, list) else ():
        yield from _tests_in(each)


def _atoms(test: Form) -> Iterator[Form]:
    if test[0] in ("and", "or"):
        yield from (atom for each in test[1:] for atom in _atoms(each))
    elif test[0] != "not":
        yield test


class Settled:
    def __init__(self, side: Side) -> None:
        """`side` has every entry, and every branch."""
        self._side, self._steady = side, side.steady
        self._continuations = [
            each for each in side.graph.nodes if each.op is Op.COMPUTE and each.label.startswith(CONTINUES)
        ]
        tests = [test for routine in side.outline.routines.values() for test in _tests_in(routine.body)]
        asked = {id(test): {self._question(each) for each in side.values.get(id(test), ())} for test in tests}
        self._questions = {test: one for test, found in asked.items() if len(found) == 1 for one in found if one}

    def answers(self, holds: Holds, *, only_lasting: bool) -> dict[int, bool]:
        found = {}
        for test, (path, yes, settles, is_lasting) in self._questions.items():
            is_true = any(holds(path, each) for each in yes)
            if (is_lasting or not only_lasting) and (is_true or holds(path, settles)):
                found[test] = is_true
        return found

    def _question(self, test: Node) -> Question | None:
        subject, others = test, []
        if test.op is Op.PEEK and test.label in ("Is", "Equal"):
            subject, *others = sorted(test.operands, key=lambda each: each.op is Op.CONSTANT)
        elif test.op is Op.COMPUTE and test.label == "In" and (test.operands[1].known or [""])[0] == "parts":
            subject, others = test.operands[0], test.operands[1].known[1] or [test]
        path = self._steady.origin(subject)
        if isinstance(path, Node):
            return None
        is_lasting = all(self._passed_on(each, path) == path for each in self._continuations)
        if not others:
            return Question(path, (TRUE,), FALSE, is_lasting)
        if all(map(is_none, others)):
            return Question(path, (others[0].label,), SOMETHING, is_lasting)
        if all(map(is_literal, others)) and test.label != "Is":
            return Question(path, tuple(each.label for each in others), SCALAR, is_lasting)
        owners = {each.label[0] if each.op is Op.CONSTANT and not each.known else None for each in others}
        enums = [each for each in self._side.outline.kinds.values() if each.form == "enum" and {each.name} == owners]
        if len(enums) == 1 and not enums[0].hooks:
            members = tuple(("member", enums[0].name, each.label[1]) for each in others)
            return Question(path, members, ("of", enums[0].name), is_lasting)
        return None

    def _passed_on(self, continuation: Node, path: Path) -> Origin | None:
        """What the next run has at that path."""
        name, *values = continuation.operands
        keywords = continuation.label.removeprefix(CONTINUES).removesuffix(")").split(",")
        given = list(zip(keywords, values, strict=False))
        inputs = [value for keyword, value in given if keyword in ("", "arg")]
        for listed in (value for keyword, value in given if keyword == "args" and value.op is Op.NEW):
            stores = [
                each for each in self._steady.writers(ITEMS, self._side.aliases.of(listed)) if each.label[0] == ITEMS
            ]
            inputs = [each.operands[1] for each in stores] if all(map(self._steady.is_filling, stores)) else []
        position, *names = path
        is_the_same_workflow = name.label == constant(None).label and not {"workflow", "*", "**"} & {*keywords}
        if not (is_the_same_workflow and isinstance(position, int) and position < len(inputs)):
            return None
        found: Origin | None = self._steady.origin(inputs[position])
        for each in names:
            found = found and self._steady.field_of(found, str(each))
        return found
