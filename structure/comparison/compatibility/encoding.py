"""A replay encodes each command's payload again, and fails on a value that the converter does not know."""

from collections import defaultdict
from collections.abc import Iterator

from structure import ir
from structure.analysis.cfg import (
    ANY_FIELD,
    ITEMS,
    SHAPE,
    Compute,
    Constant,
    ControlFlowGraph,
    Issued,
    Load,
    New,
    Node,
    Pass,
    Store,
)
from structure.analysis.classes_met import named_in
from structure.analysis.declared import ATOMS, declared_type
from structure.analysis.points_to import Objects, PointsTo
from structure.common.graphs import closure
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.payloads import PLAIN
from structure.effects.results import DURATION, MOMENT, PLAIN_KINDS, is_plain, kind_made_by
from structure.outline import ClassInfo, Outline

FIX = "Send a text or a number, or run upgrade-check against the runs in flight"


class _Kinds(PointsTo):
    """With one more object for each kind of value, which stands for all of that kind."""

    def __init__(self, graph: ControlFlowGraph, outline: Outline) -> None:
        self._outline, self._markers = outline, defaultdict[str, Node](lambda: Node(Pass()))
        super().__init__(graph)

    def _marker(self, kind: str | None) -> Objects:
        return self._own(self._markers[kind]) if kind else 0

    def among(self, values: list[Node]) -> list[str]:
        objects = self.within(self.of(*values))
        return [each for each in self._markers if objects & self._marker(each) and each not in PLAIN_KINDS]

    def _is_no_text(self, key: Node) -> bool:
        """The converter sorts a dict's keys, which then must be of one kind."""
        return any(
            isinstance(each, ir.LibraryType) and each.name != "str" for each in declared_type(key, self._outline)
        )

    def _first_met(self, value: Node) -> Objects:
        if isinstance(value.known, ir.Member):
            return self._marker(self._outline.classes[value.known.enum].kind)
        is_a_literal = isinstance(value.op, Constant) and value.literal_type not in (None, *PLAIN_KINDS)
        return self._marker(value.literal_type) if is_a_literal else super()._first_met(value)

    def _loaded(self, node: Node, op: Load) -> Objects:
        names = {getattr(each, "name", "") for each in declared_type(node, self._outline)}
        return 0 if names <= PLAIN else super()._loaded(node, op)

    def _computed(self, node: Node, op: Compute, *, waits: bool) -> Objects:
        value, given = super()._computed(node, op, waits=waits), self.within(self.of(*node.operands))
        if op.of == "operator" and op.name in ("Add", "Subtract") and given & self._marker(MOMENT):
            is_shifted = op.name == "Add" or self.within(self.of(node.operands[-1])) & self._marker(DURATION)
            return self._marker(MOMENT if is_shifted else DURATION)
        if node.is_own("make"):
            return value | self._marker(self._outline.classes[getattr(node.operands[0].known, "name", "")].kind)
        if is_plain(op.of, op.name):
            return value
        kept = sum(given & self._marker(each) for each in list(self._markers)) if op.of != "own" else 0
        return value | kept | self._marker(kind_made_by(op.of, op.name))

    def _visit(self, node: Node, *, waits: bool) -> None:
        if isinstance(node.op, New) and node.op.class_name:
            info = self._outline.classes[node.op.class_name]
            self._values[node] |= self._marker(info.kind)
            for name, kind in _kinds_of_defaults(info, self._outline):
                self._store(node, self._own(node), name, self._marker(kind))
        if (
            isinstance(node.op, Store)
            and node.part == ITEMS
            and node.operands[2:]
            and self._is_no_text(node.operands[2])
        ):
            self._store(node, self.of(node.operands[0]), SHAPE, self._marker("a key that is no text"))
        for each in self._outline.globals[node.module_value].kinds if node.module_value else ():
            self._store(node, self._own(node, ("global", node.module_value)), ANY_FIELD, self._marker(each))
        super()._visit(node, waits=waits)


def _kinds_of_defaults(info: ClassInfo, outline: Outline) -> Iterator[tuple[str, str | None]]:
    for name, field in info.fields.items():
        if field.default and not (field.is_plain and ir.NONE_TYPE in field.type):
            for each in field.type:
                if isinstance(each, ir.ClassType):
                    yield name, outline.classes[each.name].kind
                elif isinstance(each, ir.LibraryType) and each.name in ATOMS - PLAIN - {"UUID"}:
                    yield name, each.name


def _encoded(graph: ControlFlowGraph, outline: Outline) -> dict[tuple[Issued, str], Node]:
    kinds = _Kinds(graph, outline)
    return {(issued, kind): place for issued, place, values in graph.encoded for kind in kinds.among(values)}


def _decoded(graph: ControlFlowGraph, outline: Outline) -> set[str]:
    """The converter knows these, or no run would have got anywhere."""
    types = [each.payload for each in graph.nodes if each.payload]
    names = closure(named_in(sum(types, ())), lambda name: named_in(_types_in(outline.classes[name])))
    types += (_types_in(outline.classes[each]) for each in names)
    return {getattr(each, "name", "").rstrip("'") for each in ir.walk(sum(types, ()))}


def _types_in(info: ClassInfo) -> ir.Type:
    return tuple(each for field in info.fields.values() for each in field.type)


def newly_encoded(old: tuple[ControlFlowGraph, Outline], new: tuple[ControlFlowGraph, Outline]) -> Iterator[Answer]:
    """The converter is taken to know what the baseline decodes, and what it gives to the same command."""
    known = _decoded(*old)
    sent = {each: place for each, place in (_encoded(*new) if new[0].encoded else {}).items() if each[1] not in known}
    before = _encoded(*old) if sent else {}
    for (issued, kind), place in (each for each in sent.items() if each[0] not in before):
        reason = f"may give {issued} a value that the converter does not encode ({kind})"
        yield Answer("undecided", reason, place.file, place.line, FIX)
