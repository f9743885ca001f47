"""Which objects each value of a graph can be, whatever the order of its nodes.

An object goes by the node that makes it, and a set of them is an integer with a bit for each. What a library gives
back is a view: it stands for anything within that call's operands.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_

import networkx as nx

from structure.comparison.flow.graph import (
    ANY_FIELD,
    ARGUMENTS,
    EACH_ITEM,
    FACTORY,
    HOOKS,
    ITEMS,
    RESULT,
    SHAPE,
    Gives,
    Graph,
    Node,
    Op,
)
from structure.comparison.flow.library import (
    CHANGE_ITEMS,
    CHANGING_METHODS,
    DISPLAYS,
    GROWING,
    NEVER_CALLING,
    SETS_ATTRIBUTES,
)

Objects = int
DEEPEST_PART = 3
# What these make holds objects that no node made, so it stands for its own parts too.
WITH_PARTS = (Op.GIVEN, Op.COMMAND, Op.COMPUTE, Op.WAIT, Op.SHARED)
READING_ALL = (Op.COMPUTE, Op.WAIT, Op.COMMAND)


def overlap(read: str, written: str) -> bool:
    if ANY_FIELD in (read, written) or read == written:
        return True
    return read[:1] == written[:1] == ITEMS and (ITEMS in (read, written) or read == EACH_ITEM)


def _bits(objects: Objects) -> Iterator[int]:
    while objects:
        yield (top := objects.bit_length() - 1)
        objects ^= 1 << top


class Aliases:
    def __init__(self, graph: Graph) -> None:
        self._objects: list[Node] = []
        self._depths: list[int] = []
        self._numbers: dict[object, int] = {}
        self._values: dict[Node, Objects] = defaultdict(int)
        self._fields: dict[int, dict[str, Objects]] = defaultdict(lambda: defaultdict(int))
        self._set_through_views: dict[tuple[Node, str], tuple[Objects, Objects]] = {}
        self._within: dict[int, Objects] = {}
        self._containers = 0
        self._growing = 0  # the mappings that may gain a key by being read
        self._reached_by: dict[int, str] = {}  # for a part of a payload, the last attribute on the way to it
        self.threads = self.started = self.unseen = self.payloads = self._views = self._with_parts = self._hooked = (
            self._trees
        ) = 0
        nodes = [each for each in graph.nodes if each.op not in (Op.PASS, Op.BRANCH, Op.EXIT)]
        self._is_reflective = any(each.op is Op.COMPUTE and each.label.startswith(SETS_ATTRIBUTES) for each in nodes)
        for waits in (False, True):  # what a wait gives depends on where the coroutines are
            state = None
            while state != (state := self._state()):
                for node in nodes:
                    self._visit(node, waits=waits)
                self._close()

    def _state(self) -> object:
        return dict(self._values), [dict(each) for each in self._fields.values() if each], dict(self._set_through_views)

    def _own(self, node: Node, key: object = None) -> Objects:
        number = self._numbers.get(key or node)
        return self._new(node, key or node, 0) if number is None else 1 << number

    def _new(self, node: Node, key: object, depth: int) -> Objects:
        self._numbers[key] = len(self._objects)
        bit, thread, is_view = 1 << len(self._objects), node.thread, key == (node, "view")
        self._objects.append(node)
        self._depths.append(depth)
        is_tree = node.is_payload and depth < DEEPEST_PART and not is_view
        self.threads |= bit * bool(thread)
        self.started |= bit * bool(thread and thread.is_started)
        self.unseen |= bit * node.is_unseen
        self.payloads |= bit * (node.is_payload or node.label == "instance")
        self._trees |= bit * is_tree
        self._containers |= bit * (node.op is Op.NEW and node.label in DISPLAYS)
        self._with_parts |= bit * (node.op in WITH_PARTS and node.label != "instance" and not is_tree)
        self._views |= bit * is_view
        self._growing |= bit * (
            isinstance(node.label, str) and (node.label.startswith(GROWING) or node.known == FACTORY)
        )
        return bit

    def _part(self, whole: int, name: str) -> None:
        """A payload is a tree, so its parts are objects of their own, down to some depth."""
        if (whole, name) not in self._numbers:
            if attribute := self._reached_by.get(whole) if name == ITEMS else name:
                self._reached_by[len(self._objects)] = attribute
            self._fields[whole][name] |= self._new(self._objects[whole], (whole, name), self._depths[whole] + 1)

    def described(self, objects: Objects) -> list[tuple[Node, str | None]]:
        return [(self._objects[each], self._reached_by.get(each)) for each in _bits(objects)]

    def nodes(self, objects: Objects) -> list[Node]:
        return [self._objects[each] for each in _bits(objects)]

    def of(self, *values: Node) -> Objects:
        return reduce(
            or_,
            (self._own(each) if each.op in (Op.SHARED, Op.CELL) else self._values.get(each, 0) for each in values),
            0,
        )

    def within(self, objects: Objects) -> Objects:
        """They, and all that they hold."""
        return reduce(or_, (self._within.get(each, 0) for each in _bits(objects)), objects)

    def meant_by(self, objects: Objects) -> Objects:
        return objects | self.within(objects & self._views)

    def written_by(self, node: Node) -> Iterator[tuple[str, Objects]]:
        if node.op is Op.STORE:
            yield node.label, self.meant_by(self.of(node.operands[0]))
        elif node.known == ("item", False) and node.op is Op.LOAD:
            yield SHAPE, self.meant_by(self.of(node.operands[0])) & self._growing
        elif changed := self.meant_by(self.of(*node.changes)) & ~self.threads:
            is_of_items = node.label.startswith(CHANGE_ITEMS) and not self._is_reflective
            yield ANY_FIELD, changed & self._with_parts & ~self.payloads if is_of_items else changed
            yield from ((name, changed) for name in (ITEMS, SHAPE))

    def has_views(self, objects: Objects) -> bool:
        return bool(objects & self._views)

    def held(self, objects: Objects, name: str) -> Objects:
        found = 0 if name == HOOKS else objects & self._with_parts
        for each in _bits(objects & self._trees) if not name.startswith("#") else ():
            self._part(each, ITEMS if name[:1] in (ITEMS, ANY_FIELD) else name)
        for each in _bits(objects & ~self._views):
            for written, values in self._fields.get(each, {}).items():
                found |= values if overlap(name, written) and (name == HOOKS) == (written == HOOKS) else 0
        meant = self.meant_by(objects) if self._set_through_views and name != HOOKS else 0
        for (_, written), (targets, values) in self._set_through_views.items() if meant else ():
            found |= values if targets & meant and overlap(name, written) else 0
        return found

    def hooks(self, objects: Objects) -> Objects:
        return self.held(self.meant_by(objects) & self._hooked, HOOKS)

    def run_by(self, node: Node) -> Objects:
        """The threads that it may run, and the unseen code."""
        objects = self.of(*node.operands)
        if node.op is Op.COMPUTE and node.label.startswith(NEVER_CALLING):
            reached = self.hooks(self.within(objects))
        elif node.op in READING_ALL or (node.op is Op.STORE and self.has_views(self.of(node.operands[0]))):
            reached = self.within(objects if node.op in READING_ALL else self.of(node.operands[1]))
        elif node.op in (Op.PEEK, Op.BRANCH) or (node.op in (Op.LOAD, Op.STORE) and node.label[:1] == ITEMS):
            objects = self.of(node.operands[0]) if node.op is Op.STORE else objects
            reached = self.hooks(objects) | (self.meant_by(objects) if node.label in ("next", EACH_ITEM) else 0)
        else:
            return 0
        return reached & (self.threads | self.unseen)

    def _close(self) -> None:
        holding: nx.DiGraph[int] = nx.DiGraph()
        for owner, fields in self._fields.items():
            held = reduce(or_, (values for name, values in fields.items() if name != ARGUMENTS), 0)
            holding.add_edges_from((owner, each) for each in _bits(held))
        groups = nx.condensation(holding)
        below: dict[int, Objects] = {}
        for group in reversed(list(nx.topological_sort(groups))):
            members = groups.nodes[group]["members"]
            below[group] = reduce(or_, (below[each] for each in groups[group]), sum(1 << each for each in members))
            self._within |= dict.fromkeys(members, below[group])

    def _store(self, node: Node, targets: Objects, name: str, values: Objects) -> None:
        for each in _bits(targets & ~self._views) if values else ():
            self._fields[each][name] |= values
        if values and targets & self._views:
            self._set_through_views[node, name] = self.meant_by(targets & self._views), values
        self._hooked |= targets * (name == HOOKS)

    def _view(self, node: Node, over: Objects) -> Objects:
        view = self._own(node, (node, "view"))
        self._fields[view.bit_length() - 1][ANY_FIELD] |= over
        return view

    def _visit(self, node: Node, *, waits: bool) -> None:
        operands, value = node.operands, 0
        match node.op:
            case Op.NEW | Op.COMMAND | Op.THREAD:
                value = self._own(node, node.thread)
            case Op.GIVEN:
                value = self._own(node, node.known) | self.of(*operands)
            case Op.ARGUMENT:
                value = self.held(self.of(operands[0]), ARGUMENTS)
            case Op.LOAD:
                value = self._loaded(node)
            case Op.STORE:
                self._store(node, self.of(operands[0]), node.label, self.of(operands[1]))
            case Op.COMPUTE:
                value = self._computed(node, waits=waits)
            case Op.WAIT:
                value = self._view(node, self._awaited(self.of(*operands)) if waits else 0)
        self._values[node] |= value
        if functions := self.run_by(node) & self.threads & ~self.started:
            self._store(
                node,
                functions,
                ARGUMENTS,
                self._view(node, self.of(*operands) & ~self.threads) if node.op is not Op.WAIT else 0,
            )

    def _loaded(self, node: Node) -> Objects:
        objects, is_item = self.of(node.operands[0]), node.label[:1] == ITEMS
        found = self.held(objects, node.label) | self.of(*node.operands[1 + is_item :])
        if node.known == ("attribute", False):  # it may be a container's method, which holds the container
            owners = objects if node.label in CHANGING_METHODS else objects & self._containers
            found |= self._view(node, owners) if owners else 0
        if is_item:
            found |= self.held((objects | self.hooks(objects)) & self.threads, RESULT)
        return found | (self.held(objects, SHAPE) if node.label == EACH_ITEM else 0)  # a dict's keys

    def _computed(self, node: Node, *, waits: bool) -> Objects:
        direct = self.of(*node.operands)
        if node.label.startswith("call(") and (called := self.of(node.operands[0]) & self.threads):
            direct = self.of(*node.operands[1:]) | (direct & ~called) | self.held(called, RESULT)
        if len(node.changes) == 1 and (
            others := self.of(*(each for each in node.operands if each not in node.changes))
        ):
            self._store(
                node, self.of(*node.changes), ANY_FIELD if self._is_reflective else ITEMS, self._view(node, others)
            )
        if node.gives is Gives.OWN:
            return self._own(node)
        if node.gives is Gives.ITS_ARGUMENTS:
            return self._view(node, self.of(*node.operands[1:]))
        if node.gives is Gives.ITEMS:
            self._store(node, self._own(node), ANY_FIELD, self.held(direct, ANY_FIELD))
            return self._own(node)
        if node.label.startswith("builtins.next"):
            direct = self._awaited(direct) if waits else 0
        return self._view(node, direct) if node.gives is Gives.ANYTHING else 0

    def _awaited(self, objects: Objects) -> Objects:
        """All but the coroutines, which have run by then, and what holds them."""
        found, seen = 0, 0
        while objects := objects & ~seen:
            seen, holders = seen | objects, [each for each in _bits(objects) if self.within(1 << each) & self.started]
            found |= objects & ~sum(1 << each for each in holders)
            objects = reduce(or_, (values for each in holders for values in self._fields.get(each, {}).values()), 0)
        return found
