"""A changed `__str__` or `__lt__` counts only where something may show an instance, or put it in order."""

from collections.abc import Collection
from functools import cached_property

from structure import ir
from structure.analysis.cfg import BOUND, ERRORS, INSTANCE, Compute, New, Node, Store
from structure.analysis.classes_met import ONLY_COMPARE, asks_for_a_class, classes_named_by, named_in
from structure.comparison.equivalence.beside import class_of
from structure.comparison.equivalence.observed import Names
from structure.comparison.equivalence.side import Side
from structure.effects.effect import Calls, Writes
from structure.outline import Outline


def unhook_the_edited(old: Outline, new: Outline) -> None:
    """So that making an instance is the same in both graphs. This alters both outlines."""
    for name in old.classes.keys() & new.classes.keys():
        both = old.classes[name], new.classes[name]
        edited = {method for method, _ in both[0].on_sight.items() ^ both[1].on_sight.items()}
        for info in both:
            info.hooks = [each for each in info.hooks if each.rstrip("'") not in edited]


class Sightings:
    def __init__(self, side: Side) -> None:
        self._side, self._met = side, side.classes_met

    def may_run_a_method_of(self, name: str, other: Outline, ahead: Collection[Node] | None) -> bool:
        """One that the other build has otherwise. With no nodes `ahead`, all of the graph is."""
        side = self._side
        own, others = side.outline.classes[name], other.classes[name]
        may_raise = own.on_sight != others.on_sight  # so it counts where nothing uses its result, too
        nodes = [each for each in side.graph.nodes if may_raise or each in side.slice.kept]
        nodes = [each for each in nodes if ahead is None or each in ahead or self._may_act_later(each)]
        nodes = [each for each in nodes if each.op not in ONLY_COMPARE]
        seen = side.classes_shown_by(nodes) | self._met.within(one for each in nodes for one in self._given_up(each))
        return name in seen or name in self._anywhere or not side.private.is_closed

    def kept_from_libraries(self) -> Names:
        """The classes of which no call that may run any method is given an instance, a method, or the class itself."""
        return self.kept_from(self.calls_of_libraries, self._anywhere)

    @cached_property
    def calls_of_libraries(self) -> list[Node]:
        calls = (each for each in self._side.graph.nodes if isinstance(each.op, Compute))
        return [each for each in calls if self._side.points_to.effect(each).calls is Calls.ANY_METHOD]

    def kept_from(self, calls: list[Node], anywhere: set[str]) -> Names:
        side, points_to, classes = self._side, self._side.points_to, self._side.outline.classes
        if not side.private.is_closed or any(map(asks_for_a_class, side.graph.nodes)):
            return frozenset()
        given = [one for each in calls for one in each.operands]
        given += (one for each in side.graph.nodes if each.leaves_the_run for one in self._given_up(each))
        as_values = (name for each in side.graph.nodes if not each.is_own("make") for name in classes_named_by(each))
        handed = self._met.within(given) | self._met.with_their_fields(as_values)
        handed |= anywhere | side.named_from_outside
        if any(each.op == BOUND for each in points_to.nodes(points_to.within(points_to.of(*given)))):
            return frozenset()
        if not side.private.has_the_instance:
            handed |= classes.keys() & {side.outline.entries["root"].rpartition(".")[0]}
        names = {name for each in handed for name in (classes[each].name, *classes[each].bases)}
        names.update(each.name for each in classes.values() if not names.isdisjoint(each.bases))
        return frozenset((each.file, each.name) for each in classes.values() if each.name not in names)

    def _may_act_later(self, node: Node) -> bool:
        """A `map` or the like does, unless the very next call goes through it."""
        effect, user = self._side.points_to.effect, node.next[0] if node.next else node
        is_used_up = node in user.operands and effect(user).writes is Writes.ITERATORS and not effect(user).is_lazy
        return isinstance(node.op, Compute) and effect(node).is_lazy and not is_used_up

    def _given_up(self, node: Node) -> list[Node]:
        """What a log formats, what the engine shows of an error, and what the worker's own code may encode."""
        if isinstance(node.op, Store) and node.operands[0].op == ERRORS:
            return node.operands[1:]
        if node.leaves_the_run:
            return node.operands if self._side.beside.run_from_outside else []
        return [one for value, name in self._side.formatted.get(node, ()) for one in self._part_of(value, name)]

    def _part_of(self, value: Node, attribute: str) -> list[Node]:
        stores = (each for each in self._side.graph.nodes if each.op == Store(attribute))
        is_told = attribute and value.op == INSTANCE and self._side.private.has_the_instance
        is_plain = is_told and not any(attribute in each.methods for each in self._side.outline.classes.values())
        return [each.operands[1] for each in stores] if is_plain else [value]

    @cached_property
    def in_modules(self) -> set[str]:
        """The classes that module values may hold, or hold instances of."""
        side, outline = self._side, self._side.outline
        owners = {*map(class_of, side.workflow.run_at_import().values())}
        owners |= {name for _, (_, name) in side.code.observed.held}
        named = {one.name for each in outline.globals.values() for one in each.code if isinstance(one, ir.Class)}
        named.update(one for each in outline.getters.values() for one in named_in(each.declared))
        return named | {each for each in outline.classes if each.rstrip("'") in owners}

    @cached_property
    def _anywhere(self) -> set[str]:
        """Those that module values or code beside the graph may hold. The graph does not tell the classes in either."""
        side, outline = self._side, self._side.outline
        beside = (each for each in side.beside.bodies if each.name not in side.on_sight and each.role != "type")
        owners = {*map(class_of, beside), *(each.name for each in side.beside.bodies if each.role == "type")}
        names = [*self.in_modules, *(each for each in outline.classes if each.rstrip("'") in owners)]
        made = (each for each in side.graph.nodes if isinstance(each.op, New) and each.op.class_name in names)
        return self._met.with_their_fields(names) | self._met.within(made)
