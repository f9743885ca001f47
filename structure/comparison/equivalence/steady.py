"""The fields that never change while a run lives, and the values that they hold."""

from collections import defaultdict
from itertools import takewhile

from structure.comparison.flow.aliases import Aliases, Objects, overlap
from structure.comparison.flow.graph import ANY_FIELD, CONSTRUCTED, ITEMS, SHAPE, Graph, Node, Op

Path = tuple[int | str, ...]  # the position of one of the run's inputs, and the attributes or keys below it
Origin = Path | Node


def is_instance(node: Origin | None) -> bool:
    return isinstance(node, Node) and node.op is Op.SHARED and node.label == "instance"


def is_field_read(node: Node) -> bool:
    kind = node.known[0] if node.op is Op.LOAD and node.known else None
    return kind == "attribute" or (kind == "item" and node.label != ITEMS)


class Steady:
    def __init__(self, graph: Graph, aliases: Aliases, *, is_closed: bool, has_own_instance: bool) -> None:
        """Unless `is_closed`, code that the graph lacks may write anything."""
        self._aliases, self._root = aliases, graph.entries["root"]
        self.is_closed, self._has_own_instance = is_closed, has_own_instance
        self._writes: dict[str, list[tuple[Objects, Node]]] = defaultdict(list)
        for node in graph.nodes:
            for name, objects in aliases.written_by(node):
                self._writes[name].append((aliases.within(objects) if name == ANY_FIELD else objects, node))
        self._order = {node: index for index, node in enumerate(graph.nodes)}
        line = [self._root.entry]
        while len(line[-1].next) == 1 and line[-1].next[0] not in line:
            line.append(line[-1].next[0])
        self._opening = set(line)  # what the run does before its first branch or wait
        is_made = any(each.label == CONSTRUCTED for each in line)
        self._constructor = set(takewhile(lambda each: each.label != CONSTRUCTED, line)) if is_made else set()
        self._filling = set[Node]()  # the stores by which a record is made
        for before, node in zip(graph.nodes, graph.nodes[1:], strict=False):
            if node.op is Op.STORE and node.operands[0].op is Op.NEW:
                is_next = before is node.operands[0] or (
                    before in self._filling and before.operands[0] is node.operands[0]
                )
                self._filling |= {node} if is_next else set()
        self._inputs = aliases.within(aliases.of(*(each for each in graph.nodes if self._is_input(each))))

    def _is_input(self, node: Node) -> bool:
        return node.op is Op.GIVEN and node.is_payload and node.owner is self._root

    def is_filling(self, store: Node) -> bool:
        return store in self._filling

    def writers(self, name: str, objects: Objects) -> list[Node]:
        names = (each for each in self._writes if overlap(name, each) or (name[:1] == ITEMS and each == SHAPE))
        return [node for each in names for written, node in self._writes[each] if written & objects]

    def first_store(self, load: Node) -> Node | None:
        """For an attribute of the workflow's instance: the last store of its opening, if that precedes the read."""
        owner = load.operands[0]
        if not (is_instance(owner) and self._has_own_instance and self.is_closed):
            return None
        stores = [
            each
            for each in self.writers(load.label, self._aliases.of(owner))
            if each in self._opening and each.op is Op.STORE and each.operands[0] is owner
        ]
        last = max(stores, key=self._order.__getitem__, default=None)
        is_before = last and (
            self._order[last] < self._order[load] if load.owner is self._root else last in self._constructor
        )
        return last if is_before else None

    def is_steady(self, load: Node) -> bool:
        """Whether it gives the same value whenever it is read."""
        if not (self.is_closed and is_field_read(load)):
            return False
        owners = self._aliases.meant_by(self._aliases.of(load.operands[0]))
        writers = self.writers(load.label, owners)
        if is_instance(load.operands[0]):
            return bool(self.first_store(load)) and all(
                each in self._opening and each.op is Op.STORE for each in writers
            )
        is_the_runs = all(each.is_payload or each.op is Op.NEW for each in self._aliases.nodes(owners))
        return bool(owners) and is_the_runs and self._filling.issuperset(writers)

    def origin(self, node: Node) -> Origin:
        """Where in the run's input the value comes from, or else the node that makes it."""
        if self._is_input(node):
            return (node.label,)
        if not is_field_read(node):
            return node
        if is_instance(node.operands[0]):
            store = self.first_store(node) if self.is_steady(node) else None
            return self.origin(store.operands[1]) if store else node
        return self.field_of(self.origin(node.operands[0]), node.label) or node

    def field_of(self, owner: Origin, name: str) -> Origin | None:
        if not self.is_closed:
            return None
        if not isinstance(owner, Node):
            return None if self.writers(name, self._inputs) else (*owner, name)
        writers = self.writers(name, self._aliases.of(owner)) if owner.op is Op.NEW else []
        if name[:1] == ITEMS:
            is_untouched = self._filling.issuperset(writers)
            writers = [each for each in writers if each.label == name] if is_untouched else []
        is_filled_in = len(writers) == 1 and writers[0] in self._filling
        return self.origin(writers[0].operands[1]) if is_filled_in else None
