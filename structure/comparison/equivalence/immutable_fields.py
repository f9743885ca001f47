"""The fields that never change while a run lives, and the values that they hold."""

from collections import defaultdict
from itertools import pairwise

import networkx as nx

from structure.analysis.cfg import (
    ANY_FIELD,
    EACH_ITEM,
    INSTANCE,
    ITEMS,
    SHAPE,
    ControlFlowGraph,
    Given,
    Load,
    New,
    Node,
    Pass,
    Store,
)
from structure.analysis.points_to import Objects, PointsTo, overlap
from structure.common.facts import Path
from structure.common.graphs import closure, reachable
from structure.comparison.equivalence.private_objects import PrivateObjects

Origin = Path | Node


def is_field_read(node: Node) -> bool:
    return isinstance(node.op, Load) and node.op.access != "other" and node.part not in (ITEMS, EACH_ITEM)


def is_a_default(node: Node) -> bool:
    return isinstance(node.op, Given) and node.op.role == "default"


def _once_on_every_way(entry: Node, end: Node) -> set[Node]:
    nodes = reachable([entry], lambda each: each.next if each is not end else ())
    edges = {each: each.next for each in nodes if each is not end}
    dominators = nx.immediate_dominators(nx.DiGraph(edges), entry)
    cycles: list[set[Node]] = [*nx.strongly_connected_components(nx.DiGraph(edges))]
    in_loops = {one for each in cycles if len(each) > 1 for one in each}
    return closure([end], lambda each: [dominators.get(each, entry)]) - in_loops


class ImmutableFields:
    def __init__(self, graph: ControlFlowGraph, points_to: PointsTo, private: PrivateObjects) -> None:
        self._points_to, self._root, self._private = points_to, graph.entries["root"], private
        self.is_closed = private.is_closed
        self._writes: dict[str, list[tuple[Objects, Node]]] = defaultdict(list)
        for node in graph.nodes:
            for name, objects in points_to.written_by(node):
                self._writes[name].append((points_to.within(objects) if name == ANY_FIELD else objects, node))
        if private.beside.lookups:  # a method that one of those finds can alter what a run has put in a module value
            made = points_to.of(*(each for each in graph.nodes if isinstance(each.op, New))) | points_to.payloads
            self._writes[ANY_FIELD].append((private.shared & made, Node(Pass())))
        self._order = {node: index for index, node in enumerate(graph.nodes)}
        end = next((each for each in graph.nodes if each.op == Pass("constructed")), None)
        self._constructor = _once_on_every_way(self._root.entry, end) if end else set()
        line = reachable([end or self._root.entry], lambda each: each.next if len(each.next) == 1 else ())
        self._opening = {*self._constructor, *line}  # what the run is sure to do, and once, before its first wait
        self._filling = set[Node]()  # the stores by which a record is made
        for before, node in pairwise(each for each in graph.nodes if not is_a_default(each)):
            if isinstance(node.op, Store) and isinstance(node.operands[0].op, New):
                record = node.operands[0]
                if before is record or (before in self._filling and before.operands[0] is record):
                    self._filling.add(node)
        self._inputs = points_to.within(points_to.of(*(each for each in graph.nodes if self._is_input(each))))

    def _is_input(self, node: Node) -> bool:
        return isinstance(node.op, Given) and node.op.role == "input" and node.owner is self._root

    def is_filling(self, store: Node) -> bool:
        return store in self._filling

    def writers(self, name: str, objects: Objects) -> list[Node]:
        names = (each for each in self._writes if overlap(name, each) or (name[:1] == ITEMS and each == SHAPE))
        return [node for each in names for written, node in self._writes[each] if written & objects]

    def first_store(self, load: Node) -> Node | None:
        """For an attribute of the workflow's instance: the last store of its opening, if that precedes the read."""
        owner = load.operands[0]
        if not (owner.op == INSTANCE and self._private.has_own_instance and self.is_closed):
            return None
        stores = [
            each
            for each in self.writers(str(load.part), self._points_to.of(owner))
            if each in self._opening and isinstance(each.op, Store) and each.operands[0] is owner
        ]
        last = max(stores, key=self._order.__getitem__, default=None)
        is_before = last and (
            self._order[last] < self._order[load] if load.owner is self._root else last in self._constructor
        )
        return last if is_before else None

    def is_immutable(self, load: Node) -> bool:
        """Whether it gives the same value whenever it is read."""
        if not (self.is_closed and is_field_read(load)):
            return False
        owners = self._points_to.meant_by(self._points_to.of(load.operands[0]))
        writers = self.writers(str(load.part), owners)
        if load.operands[0].op == INSTANCE:
            is_set_at_opening = all(each in self._opening and isinstance(each.op, Store) for each in writers)
            return bool(self.first_store(load)) and is_set_at_opening
        if first := self._private.first_stores(load):
            return {*writers} <= {*first}
        makers = self._points_to.nodes(owners)
        is_the_runs = all(each.payload is not None or isinstance(each.op, New) for each in makers)
        return bool(owners) and is_the_runs and self._filling.issuperset(writers)

    def is_only_the_main_tasks(self, load: Node) -> bool:
        """Whether that task reads it, and no handler, other task or other run can write it."""
        owners = self._points_to.meant_by(self._points_to.of(load.operands[0]))
        tasks = {each.owner for each in (load, *self.writers(str(load.part), owners))}
        return self.is_closed and tasks == {self._root} and not owners & self._private.shared

    def stored_for(self, load: Node) -> Node | None:
        """The value that a read must give, since the constructor of that very object stored it for good."""
        if is_field_read(load) and load.operands[0].op == INSTANCE:
            store = self.first_store(load) if self.is_immutable(load) else None
            return store.operands[1] if store and self._is_input(store.operands[1]) else None
        stores = self._private.first_stores(load)
        owner = stores and (self.stored_for(load.operands[0]) or load.operands[0])
        return stores[0].operands[1] if stores and owner is stores[0].operands[0] and self.is_immutable(load) else None

    def origin(self, node: Node) -> Origin:
        """Where in the run's input the value comes from, or else the node that makes it."""
        if isinstance(node.op, Given) and self._is_input(node):
            return (int(node.op.identity),)
        if not is_field_read(node):
            return node
        if stored := self.stored_for(node):
            return self.origin(stored)
        if node.operands[0].op == INSTANCE:
            store = self.first_store(node) if self.is_immutable(node) else None
            return self.origin(store.operands[1]) if store else node
        return self.field_of(self.origin(node.operands[0]), str(node.part)) or node

    def field_of(self, owner: Origin, name: str) -> Origin | None:
        if not self.is_closed:
            return None
        if not isinstance(owner, Node):
            return None if self.writers(name, self._inputs) else (*owner, name)
        writers = self.writers(name, self._points_to.of(owner)) if isinstance(owner.op, New) else []
        if name[:1] == ITEMS:
            is_untouched = self._filling.issuperset(writers)
            writers = [each for each in writers if each.part == name] if is_untouched else []
        is_filled_in = len(writers) == 1 and writers[0] in self._filling
        return self.origin(writers[0].operands[1]) if is_filled_in else None
