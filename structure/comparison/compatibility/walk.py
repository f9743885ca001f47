"""Walks two slices side by side, and allows for the edits that no old history can feel."""

from collections import defaultdict
from functools import cached_property

from structure.analysis.bisimulation import Bisimulation
from structure.analysis.cfg import INSTANCE, Compute, ControlFlowGraph, Given, Load, New, Node, Peek, Store
from structure.analysis.points_to import Objects
from structure.analysis.slicing import Slice
from structure.outline import ClassInfo, Outline


def stops_the_run(node: Node, graph: ControlFlowGraph) -> bool:
    """If it raises, so that no history goes on from there."""
    return len(node.next) == 1 and node.owner in graph.entries.values()


class _Uses:
    """What one slice does with its tables, and with the objects that a run keeps to itself."""

    def __init__(self, side: Slice, outline: Outline, *, has_own_instance: bool) -> None:
        self._side, self.outline, self._has_own_instance = side, outline, has_own_instance

    @cached_property
    def users(self) -> defaultdict[Node, list[Node]]:
        found = defaultdict(list)
        for node in self._side.kept:
            for each in node.operands:
                found[each].append(node)
        return found

    def only_looks_up(self, table: Node) -> bool:
        return all(
            getattr(each.op, "access", "") == "item"
            and table not in each.operands[1:]
            and stops_the_run(each, self._side.graph)
            for each in self.users[table]
        )

    def _objects_of(self, value: Node) -> Objects:
        return self._side.points_to.meant_by(self._side.points_to.of(value))

    @cached_property
    def _private(self) -> Objects:
        """Those of plain classes, whose attributes go only by the names that the graph shows."""
        side, points_to, classes = self._side, self._side.points_to, self.outline.classes
        nodes, owner = side.graph.nodes, self.outline.entries["root"].rpartition(".")[0]
        if any(each.op == Peek("builtins.hasattr") or each.is_unseen for each in nodes):
            return 0
        made = [each for each in nodes if isinstance(each.op, New) and _is_plain(classes.get(each.op.class_name or ""))]
        if self._has_own_instance and all(
            _is_plain(each) for each in classes.values() if owner in (each.name, *each.bases)
        ):
            made += (one for each in nodes for one in each.operands if one.op == INSTANCE)
        seeing = (each for each in nodes if isinstance(each.op, Compute) and points_to.effect(each).inspects)
        shared = (each for each in nodes if isinstance(each.op, Given) and each.payload is None)
        return points_to.of(*made) & ~points_to.within(
            points_to.of(*shared, *(one for each in seeing for one in each.operands))
        )

    def is_of_a_private_object(self, access: Node) -> bool:
        return bool(objects := self._objects_of(access.operands[0])) and not objects & ~self._private

    @cached_property
    def private_attributes(self) -> set[str | None]:
        uses = (
            each for each in self._side.graph.nodes if each.part and self._objects_of(each.operands[0]) & self._private
        )
        plain = (each for each in self.outline.classes.values() if _is_plain(each))
        return {*(each.part for each in uses), *(name for each in plain for name in (*each.declared, *each.methods))}


def _is_plain(info: ClassInfo | None) -> bool:
    has_code = info and (info.outside_bases or info.hooks or info.has_validators or info.showing or info.on_sight)
    return bool(info and info.form == "plain" and not has_code and "__slots__" not in info.declared)


class ReplayWalk(Bisimulation):
    def __init__(self, old: Slice, new: Slice, outlines: tuple[Outline, Outline], *, has_own_instance: bool) -> None:
        super().__init__(old, new)
        self._before, self._after = (
            _Uses(*each, has_own_instance=has_own_instance) for each in zip((old, new), outlines, strict=True)
        )
        self._new_names: dict[str, str] = {}

    def do_the_same(self, old: Node, new: Node) -> bool:
        return super().do_the_same(old, new) or self._has_the_rows(old, new) or self._is_renamed(old, new)

    def _has_the_rows(self, old: Node, new: Node) -> bool:
        """Each that an old history can have used, with the same value if anything rests on that."""
        if not (name := old.module_value) or name != new.module_value:
            return False
        sides = (self._before, old), (self._after, new)
        before, after = (each.outline.globals[name].keys for each, _ in sides)
        if not (before and before.keys() <= after.keys() and all(each.only_looks_up(table) for each, table in sides)):
            return False
        return before.items() <= after.items() or not any(
            each.users[one] for each, table in sides for one in each.users[table]
        )

    def _is_renamed(self, old: Node, new: Node) -> bool:
        first, second = old.part or "", new.part or ""
        if not (isinstance(old.op, Load | Store) and type(old.op) is type(new.op) and first.isidentifier()):
            return False
        if not (self._before.is_of_a_private_object(old) and self._after.is_of_a_private_object(new)):
            return False
        is_free = second not in (*self._before.private_attributes, *self._new_names.values())
        if is_free and first not in self._after.private_attributes and not first.startswith("__"):
            self._new_names.setdefault(first, second)
        return self._new_names.get(first) == second
