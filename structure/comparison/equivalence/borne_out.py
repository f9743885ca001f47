"""What the code around a read shows of the value that it reads from, which its type alone leaves open."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice

import networkx as nx

from structure import ir
from structure.analysis.cfg import (
    RESULT,
    Branch,
    Command,
    ControlFlowGraph,
    Load,
    Node,
    Peek,
    Procedure,
    Store,
    Wait,
    is_none,
)
from structure.analysis.points_to import PointsTo
from structure.common.graphs import reachable
from structure.comparison.equivalence.immutable_fields import ImmutableFields
from structure.comparison.equivalence.value_types import UNDECLARED, ValueTypes

GUARDED = Peek("guarded")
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
        self._dominators = cache(_dominators)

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

        for node, after in islice(self._before(use), FURTHEST):
            if _is_a_read(node) and after is node.next[0] and is_alike(node.operands[0]):
                return self._having(of, str(node.part))
            is_set = is_lasting and _are_of_one_attribute(node, owner) and self._stores_something(node)
            if UNDECLARED not in of and (is_set or is_alike(self._shown_by(node, after))):
                return tuple(each for each in of if each != ir.NONE_TYPE)
        # Where it is not of such a class, the run fails all the same, before anything shows.
        later = (each for each in _before_anything_shows(use) if use in self._logged and each not in self._logged)
        read = next((each for each in later if _is_a_read(each) and each.operands[0] is owner), None)
        return self._having(of, str(read.part)) if read else of

    def is_read_at_once(self, test: Node) -> bool:
        """Of `x is None` as a guard: whether its other arm reads an attribute of `x` before anything shows."""
        tested, branch = test.operands[0], test.next[0] if test.next else test
        node = branch.next[1] if branch.op == Branch() and branch.operands == [test] else None
        while node and not isinstance(node.op, Command | Wait) and (len(node.next) == 1 or node.op == GUARDED):
            owner = node.operands[0] if node.operands else node
            if _is_a_read(node) and (owner is tested or (tested.part and _are_of_one_attribute(owner, tested))):
                return True
            may_set_it = self._points_to.run_by(node) or (isinstance(node.op, Store) and node.part == tested.part)
            node = None if may_set_it or node.next[0] is branch else node.next[0]
        return False

    def _having(self, of: ir.Type, attribute: str) -> ir.Type:
        return tuple(each for each in of if self._types.may_have(each, attribute))

    def _is_lasting(self, value: Node) -> bool:
        """Whether it is an attribute of the workflow's that only its opening may set to None."""
        first = self._fields.first_store(value) if isinstance(value.op, Load) else None
        writers = self._fields.writers(str(value.part), self._points_to.of(value.operands[0])) if first else []
        return bool(first) and all(each is first or self._stores_something(each) for each in writers)

    def _stores_something(self, node: Node) -> bool:
        return isinstance(node.op, Store) and bool(self._types.classes_of(self._types.of(node.operands[1])))

    def _shown_by(self, node: Node, after: Node) -> Node | None:
        """The value that is not None, given that the one node led to the other."""
        if len(node.next) != 2 or self._ways_in[after] != [node]:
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

    def _before(self, node: Node) -> Iterator[tuple[Node, Node]]:
        """Each node on every way to it, nearest first, with the next of them."""
        dominators = self._dominators(node.owner) if node.owner else {}
        while (earlier := dominators.get(node, node)) is not node:
            yield earlier, node
            node = earlier


def _are_of_one_attribute(node: Node, read: Node) -> bool:
    return node.part == read.part and node.operands[0] is read.operands[0]


def _dominators(procedure: Procedure) -> dict[Node, Node]:
    nodes = reachable([procedure.entry], lambda each: each.next)
    return nx.immediate_dominators(nx.DiGraph({each: each.next for each in nodes}), procedure.entry)


def _is_a_read(node: Node) -> bool:
    return isinstance(node.op, Load) and node.op.access == "attribute" and not node.op.part.startswith("_")


def _before_anything_shows(start: Node) -> Iterator[Node]:
    node, met, showing = start, {start}, (Command, Wait, Store) if start.guard else (Command, Wait)
    while len(node.next) == 1 and (node := node.next[0]) not in met and not isinstance(node.op, showing):
        met.add(node)
        yield from [node] if node.guard is start.guard else []
