"""What the code around a read shows of the value that it reads from, which its type alone leaves open."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache

from structure import ir
from structure.analysis.cfg import (
    ANY_FIELD,
    GUARDED,
    RESULT,
    Branch,
    Command,
    Compute,
    Constant,
    ControlFlowGraph,
    Load,
    Node,
    Peek,
    Store,
    Wait,
    is_none,
)
from structure.analysis.points_to import PointsTo
from structure.comparison.equivalence.immutable_fields import ImmutableFields
from structure.comparison.equivalence.value_types import MAY_BE_NONE, UNDECLARED, ValueTypes
from structure.effects.effect import Calls

FURTHEST = 1000  # nodes back from a read


class BorneOut:
    def __init__(
        self,
        graph: ControlFlowGraph,
        points_to: PointsTo,
        fields: ImmutableFields,
        types: ValueTypes,
        logged: set[Node],
    ) -> None:
        """The `logged` nodes work out the operands of log lines."""
        self._points_to, self._fields, self._types, self._logged = points_to, fields, types, logged
        self._ways_in = defaultdict[Node, list[Node]](list)
        for node in graph.nodes:
            for each in node.next:
                self._ways_in[each].append(node)
        self._only_reads = cache(self._find_only_reads)

    def owners_type(self, use: Node) -> ir.Type:
        """That of its first operand, less None and whatever else cannot get there."""
        of = self._types.of(owner := use.operands[0])
        if ir.NONE_TYPE not in of and UNDECLARED not in of:
            return of
        is_lasting = self._is_lasting(owner)

        def is_alike(other: Node | None) -> bool:
            if other is None or other is owner or not (other.part and other.part == owner.part):
                return other is owner
            return (
                _are_of_one_attribute(other, owner)
                if is_lasting
                else self._fields.origin(other) == self._fields.origin(owner)
            )

        def shown_by(node: Node, after: Node) -> ir.Type | None:
            if _is_a_read(node) and after is node.next[0] and is_alike(node.operands[0]):
                return self._having(of, str(node.part))
            is_set = is_lasting and _are_of_one_attribute(node, owner) and self._stores_something(node)
            is_there = UNDECLARED not in of and (is_set or is_alike(self._shown_by(node, after)))
            return tuple(each for each in of if each != ir.NONE_TYPE) if is_there else None

        if (found := self._on_every_way_to(use, shown_by)) is not None:
            return found
        # Where it is not of such a class, the run fails all the same, before anything shows.
        later = (each for each in _before_anything_shows(use) if use in self._logged and each not in self._logged)
        read = next((each for each in later if _is_a_read(each) and each.operands[0] is owner), None)
        return self._having(of, str(read.part)) if read else of

    def is_read_at_once(self, test: Node, alike: Collection[Node]) -> bool:
        """Of `x is None` as a guard: whether its other arm reads an attribute of `x` before anything shows.

        The tests that are `alike` fail in the same way.
        """
        tested, node, passed = test.operands[0], test, set[Node]()
        while node not in passed and not isinstance(node.op, Command | Wait):
            owner = node.operands[0] if node.operands else node
            if _is_a_read(node) and (owner is tested or (tested.part and _are_of_one_attribute(owner, tested))):
                return True
            is_asserted = node.op == Branch() and owner in alike
            may_set_it = self._points_to.run_by(node) or (isinstance(node.op, Store) and node.part == tested.part)
            if may_set_it or not (len(node.next) == 1 or node.op == GUARDED or is_asserted):
                return False
            passed.add(node)
            node = node.next[is_asserted]
        return False

    def is_done_anyway(self, node: Node) -> bool:
        """Whether only a log works it out, and the code does the same before it, or next. It then adds no error."""
        if node not in self._logged or not self._only_reads(node):
            return False

        def is_its_twin(other: Node) -> bool:
            return other not in self._logged and self._give_the_same(node, other)

        def shown_by(earlier: Node, after: Node) -> ir.Type | None:
            return () if after is earlier.next[0] and is_its_twin(earlier) else None

        return any(map(is_its_twin, _before_anything_shows(node))) or self._on_every_way_to(node, shown_by) is not None

    def _give_the_same(self, one: Node, other: Node) -> bool:
        if one is other or one.op != other.op or len(one.operands) != len(other.operands):
            return one is other
        is_steady = isinstance(one.op, Constant) or (one.module_value and not one.operands) or self._only_reads(one)
        return bool(is_steady) and all(map(self._give_the_same, one.operands, other.operands))

    def _find_only_reads(self, node: Node) -> bool:
        """Whether it does no more than that, and nothing ever writes what it reads."""
        points_to, fields = self._points_to, self._fields
        if isinstance(node.op, Compute):
            effect = points_to.effect(node)
            is_a_read = node.op.of != "own" and not effect.uses_module_state and effect.calls is Calls.SPECIAL_METHODS
        else:
            is_a_read = node.op == Peek("builtins.len") or (isinstance(node.op, Load) and node.op.access != "other")
        if not (is_a_read and node.operands and fields.is_closed) or points_to.run_by(node):
            return False
        if fields.is_immutable(node):
            return True
        objects = points_to.within(points_to.of(*node.operands))
        is_unwritten = all(map(fields.is_filling, fields.writers(ANY_FIELD, objects)))
        return is_unwritten and points_to.is_plain_data(objects)

    def _having(self, of: ir.Type, attribute: str) -> ir.Type:
        return tuple(each for each in of if self._types.may_have(each, attribute))

    def _is_lasting(self, value: Node) -> bool:
        """Whether it is an attribute of the workflow's that only its opening may set to None."""
        first = self._fields.first_store(value) if isinstance(value.op, Load) else None
        writers = self._fields.writers(str(value.part), self._points_to.of(value.operands[0])) if first else []
        return bool(first) and all(each is first or self._stores_something(each) for each in writers)

    def _stores_something(self, node: Node) -> bool:
        of = self._types.of(node.operands[1]) if isinstance(node.op, Store) else ()
        return bool(of) and MAY_BE_NONE.isdisjoint(of)

    def _shown_by(self, node: Node, after: Node) -> Node | None:
        """The value that is not None, given that the one node led to the other."""
        if len({*node.next}) != 2:
            return None
        test, is_true = node.operands[0] if node.operands else node, after is node.next[0]
        if node.op == Wait("condition") and is_true:
            stores = self._fields.writers(RESULT, self._points_to.of(test))
            test = stores[0].operands[1] if len(stores) == 1 and isinstance(stores[0].op, Store) else node
        elif node.op != Branch():
            return None
        while test.op in (Peek("not"), Peek("builtins.bool")):
            test, is_true = test.operands[0], is_true != (test.op == Peek("not"))
        if test.op == Peek("Is") and is_none(test.operands[1]):
            return None if is_true else test.operands[0]
        return test if is_true else None

    def _on_every_way_to(self, use: Node, shown_by: Callable[[Node, Node], ir.Type | None]) -> ir.Type | None:
        """All that the last edge to show anything shows, on each way. None if one has no such edge."""
        found, passed = dict[ir.TypeOption, None](), {use: None}
        pending = [use]
        for after in pending:
            if len(passed) > FURTHEST or not self._ways_in[after]:
                return None
            for node in self._ways_in[after]:
                if (shown := shown_by(node, after)) is not None:
                    found |= dict.fromkeys(shown)
                elif node not in passed:
                    passed[node] = None
                    pending.append(node)
        return tuple(found)


def _are_of_one_attribute(node: Node, read: Node) -> bool:
    return node.part == read.part and node.operands[0] is read.operands[0]


def _is_a_read(node: Node) -> bool:
    return isinstance(node.op, Load) and node.op.access == "attribute" and not node.op.part.startswith("_")


def _before_anything_shows(start: Node) -> Iterator[Node]:
    node, met, showing = start, {start}, (Command, Wait, Store) if start.guard else (Command, Wait)
    while len(node.next) == 1 and (node := node.next[0]) not in met and not isinstance(node.op, showing):
        met.add(node)
        yield from [node] if node.guard is start.guard else []
