"""The objects whose attributes only the workflow's own code uses, and only by the names that the graph shows."""

from collections import Counter
from collections.abc import Iterator

from structure import ir
from structure.analysis.cfg import (
    INSTANCE,
    SENDS,
    Compute,
    ControlFlowGraph,
    Given,
    Load,
    New,
    Node,
    Peek,
    Shared,
    Store,
)
from structure.analysis.classes_met import asks_for_a_class, classes_named_by, named_in
from structure.analysis.points_to import PointsTo
from structure.comparison.equivalence.beside import Beside
from structure.comparison.equivalence.observed import Code
from structure.outline import ClassInfo, Outline


def _has_plain_attributes(info: ClassInfo) -> bool:
    return not info.hooks and "__slots__" not in info.declared


def _read_by_field(graph: ControlFlowGraph, outline: Outline) -> set[str]:
    """The classes of the modules' plain records, if the graph only reads fields off those, and meets no other."""
    whole = {each.module_value for node in graph.nodes if not isinstance(node.op, Load) for each in node.operands}
    plain = {name: each for name, each in outline.globals.items() if each.is_a_plain_record and name not in whole}
    others = (each for name, each in outline.globals.items() if name not in plain)
    met = {one.name for each in others for one in each.code if isinstance(one, ir.Class)}
    met.update(outline.arriving, *(named_in(each.payload or ()) for each in graph.nodes))
    met.update(*(named_in(one.type) for each in outline.classes.values() for one in each.fields.values()))
    return {name for each in plain.values() for name in named_in(each.declared)} - met


class PrivateObjects:
    """These are the workflow's instance, and the instances of plain classes that a run makes and keeps to itself."""

    def __init__(
        self, graph: ControlFlowGraph, points_to: PointsTo, code: Code, *, is_closed: bool, has_own_instance: bool
    ) -> None:
        """Unless `is_closed`, code that the graph lacks may use anything."""
        self._points_to, self._outline = points_to, (outline := code.outline)
        self.is_closed, self.has_own_instance = is_closed, has_own_instance
        given = (each for node in graph.nodes for each in (node, *node.operands) if isinstance(each.op, Given | Shared))
        self.shared = points_to.within(points_to.of(*(each for each in given if not self._is_the_runs_own(each))))
        calls = (each for each in graph.nodes if isinstance(each.op, Compute))
        seeing = [each for each in calls if each.is_own(SENDS) or points_to.effect(each).inspects]
        seen = points_to.within(points_to.of(*(one for each in seeing for one in each.operands)))
        is_by_name = is_closed and not any(each.op == Peek("builtins.hasattr") for each in graph.nodes)
        owner = outline.entries["root"].rpartition(".")[0]
        with_entries = (each for each in outline.classes.values() if owner in (each.name, *each.bases))
        self.is_instance_plain = is_by_name and has_own_instance and all(map(_has_plain_attributes, with_entries))
        self.has_the_instance = self.is_instance_plain and all(each.op != INSTANCE for each in points_to.nodes(seen))
        made = {each: each.op.class_name for each in graph.nodes if isinstance(each.op, New) and each.op.class_name}
        exposed = {name for each, name in made.items() if points_to.of(each) & (seen | self.shared)}
        exposed |= {one.name for each in outline.globals.values() for one in each.code if isinstance(one, ir.Class)}
        exposed |= {each.name for each in code.workflow.run_at_import().values()}
        brought = {code.workflow.by_id[one].name for each in code.workflow.commands for one in each.brings or ()}
        exposed |= brought - {name for name, each in outline.classes.items() if each.is_own}
        self.classes = set(filter(self._is_plain, {*made.values()} - exposed)) if is_by_name else set()
        handed = {name for each in seeing for name in classes_named_by(each)}
        unseen = (self.classes | _read_by_field(graph, outline) - {*made.values()}) - handed
        self.beside = Beside(code, graph, () if any(map(asks_for_a_class, graph.nodes)) else unseen)
        self.classes &= self.beside.out_of_reach if self.beside.lookups else self.classes
        own = [each for each, name in made.items() if name in self.classes]
        self._objects, self._ways_in = points_to.of(*own), Counter(one for each in graph.nodes for one in each.next)
        reached = self._objects | points_to.of(
            *(one for each in graph.nodes for one in each.operands if one.op == INSTANCE)
        )
        uses = (
            each for each in graph.nodes if each.part and points_to.meant_by(points_to.of(each.operands[0])) & reached
        )
        declared = (
            name
            for key, each in outline.classes.items()
            if each.form == "plain" or key in self.classes
            for name in (*each.declared, *each.methods)
        )
        self.attributes = {*(each.part for each in uses), *declared}  # that any of them may have
        self._first_stores = {(each, part): store for each in own for part, store in self._constructing(each)}

    def _is_the_runs_own(self, node: Node) -> bool:
        return node.payload is not None or (node.op == INSTANCE and self.has_own_instance)

    def _is_plain(self, name: str) -> bool:
        info = self._outline.classes[name]
        is_apart = not info.outside_bases and (info.is_own or name not in self._outline.arriving)
        return is_apart and info.form != "enum" and not info.has_validators and _has_plain_attributes(info)

    def _constructing(self, made: Node) -> Iterator[tuple[str, Node]]:
        """The first store of each attribute that is sure to follow, before that attribute is read."""
        node, met = made, set[str | None]()
        while len(node.next) == 1 and self._ways_in[node := node.next[0]] == 1:
            if node.operands[:1] == [made] and node.part not in met:
                met.add(node.part)
                yield from [(node.op.part, node)] if isinstance(node.op, Store) else []

    def has(self, owner: Node) -> bool:
        """Whether the value is one of them, whatever the run."""
        if owner.op == INSTANCE:
            return self.has_the_instance
        objects = self._points_to.meant_by(self._points_to.of(owner))
        return bool(objects) and not objects & ~self._objects

    def takes(self, owner: Node, attribute: str) -> bool:
        """Whether setting it can do no more than that."""
        if owner.op == INSTANCE or not self.has(owner):
            return owner.op == INSTANCE and self.is_instance_plain
        made = (each.op for each in self._points_to.nodes(self._points_to.meant_by(self._points_to.of(owner))))
        classes = (self._outline.classes[each.class_name] for each in made if isinstance(each, New) and each.class_name)
        return all(each.form == "plain" or (attribute in each.fields and not each.is_frozen) for each in classes)

    def first_stores(self, load: Node) -> list[Node]:
        """For each object that it may read, the store by which its constructor sets the attribute. All or none."""
        if not (isinstance(load.op, Load) and len(load.operands) == 1 and self.has(load.operands[0])):
            return []
        owners = self._points_to.nodes(self._points_to.of(load.operands[0]))
        found = [store for each in owners if (store := self._first_stores.get((each, load.op.part)))]
        return found if len(found) == len(owners) else []
