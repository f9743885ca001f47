"""Where both builds were started and compared, what start-up does is known, and source need not guess at it."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from structure.analysis.cfg import ANY_FIELD, ITEMS, LOOKUPS, SHAPE, ControlFlowGraph, Given, Node, Pass, Peek
from structure.analysis.points_to import Objects, PointsTo
from structure.analysis.slicing import Slice
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.doubts import RUN_THE_CHECK
from structure.comparison.influence import top_name


class OtherValues(NamedTuple):
    """What differs in the started applications, if that is no more than some fields of objects and rows of tables."""

    fields: frozenset[str] = frozenset()  # where `ITEMS` stands for any row
    holders: frozenset[str] = frozenset()  # the module values that lead to those objects
    beside: frozenset[str] = frozenset()  # the fields that lead to none of them, off any object on the way
    rows_beside: frozenset[str] = frozenset()  # likewise, by the fingerprints of their keys' digests
    rows: frozenset[str] | None = None  # by those too, all rows that differ or lead on, if each has a name
    fingerprint: Callable[[str], str] = str

    def may_lead_on(self, part: str) -> bool:
        is_a_row_beside = part[:1] == ITEMS and self.fingerprint(part[1:]) in self.rows_beside
        return part not in self.beside and not is_a_row_beside

    def may_differ(self, part: str) -> bool:
        is_of_rows = ITEMS in self.fields and (part == SHAPE or part[:1] == ITEMS)
        return part == ANY_FIELD or part in self.fields or (is_of_rows and self.may_lead_on(part))


class _Tracing(PointsTo):
    """With one more object, which stands for all that lead to a field that differs."""

    def __init__(self, graph: ControlFlowGraph, others: OtherValues, apart: Collection[Node] = ()) -> None:
        """The lookups `apart` are known to find no row that differs or leads on."""
        self._others, self._marker, self._apart = others, Node(Pass()), apart
        super().__init__(graph)

    @property
    def leading(self) -> Objects:
        return self._own(self._marker)

    def held(self, objects: Objects, name: str) -> Objects:
        is_an_atom = not objects & ~self.leading & ~self.with_atoms_in(name) and objects != self.leading
        others = self._others
        is_led_on = objects & self.leading and others.may_lead_on(name) and (others.may_differ(name) or not is_an_atom)
        return super().held(objects, name) | (self.leading if is_led_on else 0)

    def _visit(self, node: Node, *, waits: bool) -> None:
        if node in self._apart:
            self._values[node] |= self.of(*node.operands[2:])  # a default
            return
        if node.module_value:
            may_lead = top_name(node.module_value) in self._others.holders
        else:
            may_lead = isinstance(node.op, Given) and node.op.role == "outside" and node.op not in LOOKUPS
        self._values[node] |= self.leading * may_lead
        super()._visit(node, waits=waits)


def may_alter(others: OtherValues, graph: ControlFlowGraph) -> bool:
    """Whether the graph may write to an object that leads to what differs."""
    tracing = _Tracing(graph, others)
    written = ((name, objects) for node in graph.nodes for name, objects in tracing.written_by(node))
    return any((tracing.within(each) if name == ANY_FIELD else each) & tracing.leading for name, each in written)


def readers_of(
    others: OtherValues, graph: ControlFlowGraph, needed: Collection[Node], apart: Collection[Node] = ()
) -> set[Node]:
    """The nodes that may read what differs, among those that commands and the `needed` ones rest on."""
    tracing = _Tracing(graph, others, apart)
    relevant = Slice(graph, tracing, needed)

    reads = ((node, *each) for node in relevant.kept.difference(apart) for each in relevant.read_by(node))
    probes = {each for each in relevant.kept if each.op == Peek("builtins.hasattr")}  # one build may lack the field
    return {
        node
        for node, part, objects in reads
        if objects & tracing.leading and (others.may_differ(part) or node in probes)
    }


def resting_on(others: OtherValues, side: Slice, partial: list[Node]) -> Iterator[Answer]:
    """A field counts if a guard may read it, or an operation that raises on some values."""
    if others.fields and readers_of(others, side.graph, {*partial}):
        reason = f"may rest on field {min(others.fields)}, which differs in the started application"
        yield Answer("undecided", reason, None, None, RUN_THE_CHECK)
