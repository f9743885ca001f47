"""The tests in a workflow's code that a run's own input settles, for as long as the run and its continuations live."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from structure import ir
from structure.analysis.cfg import ITEMS, SCALARS, SHAPE, Compute, Constant, New, Node, Parts, Peek, is_none
from structure.common.facts import AN_INSTANCE, FALSE, SCALAR, SOMETHING, TRUE, Holds, Path
from structure.comparison.equivalence.builder import continues_as_new
from structure.comparison.equivalence.immutable_fields import Origin
from structure.comparison.equivalence.side import Side


class Question(NamedTuple):
    path: Path
    yes: tuple[object, ...]  # the test is true if one of these holds
    settles: object  # and otherwise false, if this does
    is_lasting: bool  # each run that this one continues as has the same value there


def _tests_in(body: ir.Block) -> Iterator[ir.Expr]:
    """The expressions of which only the truth is used."""
    for node in ir.walk(body):
        if isinstance(node, ir.Branch | ir.While | ir.Choice | ir.Not):
            yield from _atoms(node.value if isinstance(node, ir.Not) else node.test)


def _atoms(test: ir.Expr) -> Iterator[ir.Expr]:
    if isinstance(test, ir.Either):
        yield from (*_atoms(test.left), *_atoms(test.right))
    elif not isinstance(test, ir.Not):
        yield test


def _as_a_value(row: str) -> Node:
    enum, _, member = row.rpartition(".")
    return Node(Constant(row), known=ir.Member(enum, member) if enum else replace(ir.literal("a text"), digest=row))


class Settled:
    def __init__(self, side: Side) -> None:
        """`side` has every entry, and every branch."""
        self._side, self._fields = side, side.fields
        self._continuations = list(filter(continues_as_new, side.graph.nodes))
        tests = [test for routine in side.outline.routines.values() for test in _tests_in(routine.body)]
        asked = defaultdict[Hashable, set[Question | None]](set)
        asked |= {id(test): {self._question(each) for each in side.values.get(id(test), ())} for test in tests}
        for table, form, key in side.lookups.values():
            for row in side.code.tables[table]:
                asked[form, row].add(self._question(Node(Peek("Equal"), [key, _as_a_value(row)])) if key else None)
        self._questions = {test: one for test, found in asked.items() if len(found) == 1 for one in found if one}
        root, classes = side.graph.entries["root"], side.outline.classes
        for each in (one for one in side.graph.nodes if one.owner is root and one.payload == ir.ANY):
            if isinstance(path := self._fields.origin(each), tuple):
                for name in side.outline.arriving:  # the class of an input that has no annotation
                    fact = AN_INSTANCE, classes[name].module, classes[name].name
                    self._questions[each.op, name] = Question(path, (fact,), None, is_lasting=False)

    def answers(self, holds: Holds, *, only_lasting: bool) -> dict[Hashable, bool]:
        found = {}
        for test, (path, yes, settles, is_lasting) in self._questions.items():
            is_true = any(holds(path, each) for each in yes)
            if (is_lasting or not only_lasting) and (is_true or holds(path, settles)):
                found[test] = is_true
        return found

    def _question(self, test: Node) -> Question | None:
        subject, others = test, list[Node]()
        match test.op:
            case Peek("Is" | "Equal"):
                subject, *others = sorted(test.operands, key=lambda each: isinstance(each.op, Constant))
            case Compute("operator", "In") if isinstance(listed := test.operands[1].known, Parts):
                subject, others = test.operands[0], listed.values or [test]
        path = self._fields.origin(subject)
        if isinstance(path, Node):
            return None
        is_lasting = all(self._passed_on(each, path) == path for each in self._continuations)
        known = [each.constant for each in others]
        literals = tuple(each.digest for each in known if isinstance(each, ir.Const) and each.type in SCALARS)
        members = [each for each in known if isinstance(each, ir.Member)]
        if not others:
            return Question(path, (TRUE,), FALSE, is_lasting)
        if all(map(is_none, others)):
            return Question(path, literals, SOMETHING, is_lasting)
        if len(literals) == len(others) and test.op != Peek("Is"):
            return Question(path, literals, SCALAR, is_lasting)
        if len(members) == len(others) and len({each.enum for each in members}) == 1:
            enum = self._side.outline.classes[members[0].enum]
            yes = tuple(("member", enum.name, each.name) for each in members)
            return None if enum.hooks else Question(path, yes, ("of", enum.name), is_lasting)
        return None

    def _passed_on(self, continuation: Node, path: Path) -> Origin | None:
        """What the next run has at that path."""
        assert isinstance(continuation.op, Compute)
        (name, *values), keywords = continuation.operands, continuation.op.keywords
        given = list(zip(keywords, values, strict=False))
        inputs = [value for keyword, value in given if keyword in ("", "arg")]
        for listed in (value for keyword, value in given if keyword == "args" and isinstance(value.op, New)):
            stores = [
                each for each in self._fields.writers(ITEMS, self._side.points_to.of(listed)) if each.part != SHAPE
            ]
            inputs = [each.operands[1] for each in stores] if all(map(self._fields.is_filling, stores)) else []
        position, *names = path
        is_the_same_workflow = is_none(name) and not {"workflow", "*", "**"} & {*keywords}
        if not (is_the_same_workflow and isinstance(position, int) and position < len(inputs)):
            return None
        found: Origin | None = self._fields.origin(inputs[position])
        for each in names:
            found = found and self._fields.field_of(found, str(each))
        return found
