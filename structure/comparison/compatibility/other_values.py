"""Where both builds were started and compared, what start-up does is known, and source need not guess at it."""

from collections.abc import Iterator
from typing import NamedTuple

from structure.analysis.cfg import ANY_FIELD, ControlFlowGraph, Given, Node, Pass
from structure.analysis.points_to import Objects, PointsTo
from structure.analysis.slicing import Slice
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.doubts import RUN_THE_CHECK
from structure.comparison.compatibility.new_faults import partial_in
from structure.comparison.influence import top_name


class OtherValues(NamedTuple):
    """All that differs in the started applications, if that is no more than plain values in the fields of objects."""

    fields: frozenset[str] = frozenset()
    holders: frozenset[str] = frozenset()  # the module values that lead to those objects
    beside: frozenset[str] = frozenset()  # the fields that each object on the way has, and that lead to none


class _Tracing(PointsTo):
    """With one more object, which stands for all that lead to a field that differs."""

    def __init__(self, graph: ControlFlowGraph, others: OtherValues) -> None:
        self._others, self._marker = others, Node(Pass())
        super().__init__(graph)

    @property
    def leading(self) -> Objects:
        return self._own(self._marker)

    def held(self, objects: Objects, name: str) -> Objects:
        leads_on = name not in self._others.beside
        return super().held(objects, name) | objects & self.leading * leads_on

    def _visit(self, node: Node, *, waits: bool) -> None:
        is_apart = isinstance(node.op, Given) and node.op.role == "global"
        is_apart &= top_name(getattr(node.op, "name", "")) not in self._others.holders
        self._values[node] |= self.leading * (node.set_by == "start-up" and not is_apart)
        super()._visit(node, waits=waits)


def resting_on(others: OtherValues, side: Slice) -> Iterator[Answer]:
    """A field counts if a guard may read it, or an operation that raises on some values."""
    if others.fields:
        tracing = _Tracing(side.graph, others)
        relevant = Slice(side.graph, tracing, set(partial_in(side)))
        if any(relevant.reads(each) & tracing.leading for each in (*others.fields, ANY_FIELD)):
            reason = f"may rest on field {min(others.fields)}, which differs in the started application"
            yield Answer("undecided", reason, None, None, RUN_THE_CHECK)
