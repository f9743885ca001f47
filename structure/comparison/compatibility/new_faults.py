"""Code that feeds no guard still fails the replay if it raises."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from structure import ir
from structure.analysis.bisimulation import Bisimulation
from structure.analysis.cfg import (
    ERRORS,
    INSTANCE,
    ITEMS,
    Branch,
    Compute,
    ControlFlowGraph,
    Load,
    New,
    Node,
    Peek,
    Store,
    is_none,
)
from structure.analysis.classes_met import ClassesMet
from structure.analysis.points_to import Objects
from structure.analysis.rereads import Rereads
from structure.analysis.slicing import Slice
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.builder import ANOTHER_TURN
from structure.comparison.compatibility.doubts import RUN_THE_CHECK
from structure.effects.effect import Raises
from structure.lowering.logs import REFUSED_LOG
from structure.outline import Outline

REFUSING_NONE = ("Add", "Subtract", "Multiply", "Divide", "FormatAs", "LessThan", "GreaterThan")


def _is_a_demand(node: Node) -> bool:
    """It reads an attribute, or an item under a constant key, that must be there."""
    return isinstance(node.op, Load) and node.op.access in ("item", "attribute") and node.part != ITEMS


def _members(outline: Outline, of: list[str] | None = None) -> set[str]:
    classes = (outline.classes[name] for name in (outline.classes if of is None else of))
    return {name for each in classes for name in (*each.fields, *each.attributes)}


def _attributes_set_in(side: Slice) -> set[str]:
    return {each.op.part for each in side.graph.nodes if isinstance(each.op, Store) and each.op.part.isidentifier()}


def partial_in(side: Slice, classes: ClassesMet) -> list[Node]:
    """The operations that raise on some values, or that may not end."""

    def is_partial(node: Node) -> bool:
        if node.op == ANOTHER_TURN or any(each.procedure is node.owner for each in side.runs.get(node, ())):
            return True
        match node.op:
            case Compute():
                is_listed = side.points_to.effect(node).raises is Raises.ON_VALUE or "strict" in node.op.keywords
                return is_listed or classes.may_fail_to_show(node)
            case Load(part, "item"):
                return part == ITEMS
        return isinstance(node.op, Peek) and node.op.name == "unpack"

    return list(filter(is_partial, side.running()))


def sure_faults(old: ControlFlowGraph, new: ControlFlowGraph) -> Iterator[Answer]:
    """One that logs counts although it is old, since a new level can bring it to life."""
    faults = (each for each in new.faults.items() if each[0] not in old.faults or each[0].startswith(REFUSED_LOG))
    return (Answer("undecided", what, node.file, node.line) for what, node in faults)


def with_operations_like(side: Slice, own: list[Node], wanted: list[Node]) -> Slice:
    """The slice that also has those of its `own` operations that are most like each of the `wanted` ones."""
    left, found = wanted, set[Node]()
    for depth in (2, 0):
        shapes = {_shape(each, depth) for each in left}
        alike = {each for each in own if _shape(each, depth) in shapes}
        met = {_shape(each, depth) for each in alike}
        left, found = [each for each in left if _shape(each, depth) not in met], found | alike
    return Slice(side.graph, side.points_to, found)


def _shape(node: Node, depth: int) -> object:
    return node.op, *(_shape(each, depth - 1) for each in node.operands if depth)


def partial_operations(wanted: list[Node], walk: Bisimulation) -> Iterator[Answer]:
    """Each that the candidate has must be one that the baseline ran, at the same place and on the same values."""
    parting = walk.parting()
    if node := next((each for each in wanted if each in walk.alone), parting and parting[1]):
        what = node.op.name.rpartition(".")[2] if isinstance(node.op, Compute) and node.op.of != "own" else ""
        what = {"Divide": "a division", "FloorDivide": "a division", "Modulo": "a division"}.get(
            what, what and f"{what}()"
        )
        reason = f"changes {what if node in wanted and what else 'an operation'} that may raise on an open run's values"
        yield Answer("undecided", reason, node.file, node.line, RUN_THE_CHECK)


class MissingParts:
    def __init__(self, old: Slice, new: Slice, before: Outline, after: Outline, *, objects_travel: bool) -> None:
        self._old, self._new, self._before, self._after = old, new, before, after
        self._objects_travel = objects_travel

    def objections(self) -> Iterator[Answer]:
        known = {each.part for each in self._old.graph.nodes if _is_a_demand(each) or isinstance(each.op, Store)}
        known |= _members(self._after, self._after.arriving if self._objects_travel else None)  # see `Payloads`
        known |= _members(self._after) & _members(self._before)
        gone = _members(self._before) - _members(self._after)
        unset = _attributes_set_in(self._old) - _attributes_set_in(self._new) - _members(self._after)
        for node in filter(_is_a_demand, self._new.running()):
            is_a_key = isinstance(node.op, Load) and node.op.is_of_items
            if node.part in gone or (
                node.part not in known and self._is_of_recorded_data(node) and not self._is_set(node)
            ):
                reason = f"reads {'a key' if is_a_key else f'attribute {node.part}'} that recorded data may lack"
                yield Answer("undecided", reason, node.file, node.line, "Read it with a default")
            elif node.part in unset and self._is_of_its_own_object(node):
                yield Answer(
                    "undecided", f"reads attribute {node.part}, which nothing sets any more", node.file, node.line
                )
        were = Counter(name for name, _ in _uses_of_optionals(self._old, self._before))
        for name, node in _uses_of_optionals(self._new, self._after):
            were[name] -= 1
            if were[name] < 0:
                reason = f"uses {'an item' if name[:1] == ITEMS else name}, which may be None in an open run"
                yield Answer("undecided", reason, node.file, node.line, "Test the value first")

    def _is_set(self, load: Node) -> bool:
        """Whether the code puts that part into the same object, and not only into one that it sends on."""
        points_to = self._new.points_to
        stores = (each for each in self._new.graph.nodes if isinstance(each.op, Store) and each.part == load.part)
        return any(points_to.of(each.operands[0]) & points_to.of(load.operands[0]) for each in stores)

    def _is_of_its_own_object(self, load: Node) -> bool:
        points_to = self._new.points_to
        owners = points_to.nodes(points_to.meant_by(points_to.of(load.operands[0])))
        are_made = (each.is_own("make") or (isinstance(each.op, New) and each.op.class_name) for each in owners)
        return any(are_made) or bool(points_to.of(*owners) & points_to.payloads) or load.operands[0].op == INSTANCE

    def _is_of_recorded_data(self, load: Node) -> bool:
        points_to = self._new.points_to
        owners = points_to.meant_by(points_to.of(load.operands[0]))
        is_of_an_error = any(each.op == ERRORS for each in points_to.nodes(owners))
        is_pickled = self._objects_travel and is_of_an_error and load.part not in dir(BaseException)
        is_parsed = str(load.part)[:1] == ITEMS and any(
            isinstance(each.op, Compute) for each in points_to.nodes(owners)
        )
        return is_pickled or is_parsed or bool(owners & points_to.payloads)


def _uses_of_optionals(side: Slice, outline: Outline) -> Iterator[tuple[str, Node]]:
    """Of the fields, results and parameters that may be None, and that nothing tests."""
    nodes = side.running()
    fields = [(name, field) for each in outline.classes.values() for name, field in each.fields.items()]
    optional = {name for name, field in fields if ir.NONE_TYPE in field.type}
    optional -= {name for name, field in fields if ir.NONE_TYPE not in field.type}
    items = (each for each in nodes if isinstance(each.op, Load) and each.op.is_of_items)
    optional |= {str(each.part) for each in items if side.points_to.of(each) & side.points_to.payloads}
    tested = {each for node in nodes if isinstance(node.op, Branch | Peek) for each in node.operands}
    optional -= {each.part for each in tested}
    yield from _uses_of_cleared(side, nodes, tested)
    for node in nodes:
        if _is_a_demand(node) or (isinstance(node.op, Compute) and node.op.of == "method"):
            used = node.operands[0]
            if isinstance(used.op, Load) and used.part in optional:
                yield str(used.part), node
            elif ir.NONE_TYPE in (used.payload or ()) and used not in tested:
                yield f"the result of {used.command}" if used.command else "an argument", node


def _uses_of_cleared(side: Slice, nodes: list[Node], tested: set[Node]) -> Iterator[tuple[str, Node]]:
    """Of an attribute that the code sets to None. A test or a use speaks for it only until other code can run."""
    stores = (each for each in nodes if isinstance(each.op, Store) and is_none(each.operands[1]))
    cleared = defaultdict[str | None, Objects](int)
    for each in (one for one in stores if str(one.part).isidentifier()):
        cleared[each.part] |= side.points_to.of(each.operands[0])
    rereads = Rereads(side, {*nodes})
    known = {rereads.first(each) for each in tested if each.part in cleared}
    for node in nodes:
        is_of_a_value = isinstance(node.op, Compute) and node.op.of == "operator" and node.op.name in REFUSING_NONE
        is_of_a_part = _is_a_demand(node) or (isinstance(node.op, Compute) and node.op.of == "method")
        for used in node.operands[: 2 if is_of_a_value else int(is_of_a_part)]:
            is_cleared = isinstance(used.op, Load) and cleared[used.part] & side.points_to.of(used.operands[0])
            if is_cleared and (first := rereads.first(used)) not in known:
                known.add(first)
                yield str(used.part), node
