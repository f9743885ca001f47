"""One build's graph with all that is known of it, and the walk of two side by side."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping
from functools import cached_property, partial

from structure.analysis.bisimulation import Bisimulation, Pair, Stretch
from structure.analysis.cfg import ITEMS, SHAPE, Branch, Cell, Compute, Given, Load, New, Node, Shared, Store
from structure.analysis.classes_met import ClassesMet, classes_named_by
from structure.analysis.declared import PayloadsPointsTo, RecordsPointsTo
from structure.analysis.rereads import Rereads
from structure.analysis.slicing import Slice
from structure.common.graphs import reachable
from structure.comparison.equivalence.beside import may_use_anything
from structure.comparison.equivalence.builder import WholeBuilder
from structure.comparison.equivalence.immutable_fields import ImmutableFields, is_a_default, is_field_read
from structure.comparison.equivalence.observed import Code
from structure.comparison.equivalence.private_objects import PrivateObjects
from structure.comparison.equivalence.purity import Purity
from structure.comparison.equivalence.value_types import NUMBERS, ValueTypes
from structure.effects.effect import FOREIGN
from structure.engines import TABLES

# They copy an instance into its own class, and read each field to do so. A decoded payload has them all.
COPYING = ("dataclasses.replace", "model_copy")
OPPOSITES = {"GreaterThanEqual": "LessThan", "LessThanEqual": "GreaterThan"}
MIRRORED = {"GreaterThan": "LessThan", "GreaterThanEqual": "LessThanEqual"}


class Side:
    def __init__(
        self,
        code: Code,
        entries: Collection[str],
        answers: Mapping[Hashable, bool],
        patches: Mapping[str, bool] | None,
        *,
        is_one_function: bool = False,
    ) -> None:
        """With `is_one_function`, the root is a function that any code may call, with any values."""
        self.code, self.workflow, self.outline = code, (workflow := code.workflow), code.outline
        self.table, builder = TABLES[workflow.engine], WholeBuilder(code, answers, patches)
        self.graph, self.values, self.stops = builder.with_entries(entries), builder.values, builder.stops
        self.result_types, self.statements, self._logged = builder.result_types, builder.statements, builder.logged
        for each in self.graph.nodes if is_one_function else ():
            each.holds = FOREIGN if isinstance(each.op, Given) and each.op.role == "input" else each.holds
        self.may_narrow, self.formatted, self.rows_taken = builder.may_narrow, builder.formatted, builder.rows_taken
        self.lookups, self.unlike_a_list, self._errors = builder.lookups, builder.unlike_a_list, builder.errors
        self.encoded_for_children = builder.encoded_for_children
        self.points_to = PayloadsPointsTo(self.graph, self.outline)
        is_open = is_one_function or may_use_anything(code, self.graph)
        self.private = PrivateObjects(
            self.graph, self.points_to, code, is_closed=not is_open, has_own_instance=self.table.has_own_instance
        )
        self.beside = self.private.beside
        self.fields = ImmutableFields(self.graph, self.points_to, self.private)
        self.types = ValueTypes(code, self.points_to, self.fields, self.private, builder.declared)

    @cached_property
    def on_sight(self) -> set[str]:
        """The methods that count as a part of their classes."""
        return {name for each in self.outline.classes.values() for name in (*each.showing, *each.on_sight)}

    @cached_property
    def records(self) -> RecordsPointsTo:
        return RecordsPointsTo(self.graph, self.outline)

    @cached_property
    def classes_met(self) -> ClassesMet:
        return ClassesMet(self.workflow, self.outline, self.records)

    @cached_property
    def classes_made(self) -> set[str]:
        """With those that it hands to something that may make one."""
        made = {each.op.class_name for each in self.graph.nodes if isinstance(each.op, New) and each.op.class_name}
        return made.union(*map(classes_named_by, self.graph.nodes))

    @cached_property
    def named_from_outside(self) -> set[str]:
        named = {each.name for each in self.beside.below(self.beside.run_from_outside)}
        return self.classes_met.with_their_fields(named & self.outline.classes.keys())

    def classes_shown_by(self, nodes: Collection[Node]) -> set[str]:
        """Those that are seen whole other than by the engine, which only encodes them."""
        met, is_pickled = self.classes_met, self.table.objects_travel
        copied = [each for each in nodes if is_pickled and isinstance(each.op, Compute) and each.op.name in COPYING]
        found = met.inspected_by(each for each in nodes if not each.leaves_the_run)
        found |= met.within(each for node in copied for each in node.operands)
        in_values = (each for each in self.graph.nodes if each.module_value and self.code.observed.unseen)
        return found | self.named_from_outside | met.within(in_values)

    @cached_property
    def purity(self) -> Purity:
        known = self.graph, self.points_to, self.fields, self.private, self.types
        return Purity(*known, self._logged, self._errors, may_read_clocks=not self.table.has_sandbox)

    @cached_property
    def _users(self) -> dict[Node, list[Node]]:
        found = defaultdict(list)
        for node in self.graph.nodes:
            for each in node.operands:
                found[each].append(node)
        return dict(found)

    @cached_property
    def movable(self) -> set[Node]:
        """The nodes that would give the same if they stood just before each use."""
        kept, rereads = self.slice.kept, Rereads(self.slice, ())
        found = self.purity.movable | set(filter(self.purity.only_computes, self.purity.nodes & kept))
        reads = {each for each in self.purity.nodes & kept if is_field_read(each)} - found
        lasting = {one for each in kept for one in self.private.first_stores(each)}  # which stand for later reads

        def users(node: Node) -> list[Node]:
            return (
                [each for each in self._users.get(node, ()) if each in kept] if node in found or node in reads else []
            )

        def is_unchanged_at_each_use(read: Node) -> bool:
            holds_until = partial(rereads.holds_until, read, is_alone=self.fields.is_only_the_main_tasks(read))
            return all(each not in lasting and holds_until(each) for each in reachable([read], users)[1:])

        return found | set(filter(is_unchanged_at_each_use, reads))

    def _ask_one_way(self) -> None:
        """A branch on `a >= b` becomes one on `a < b`, so that a guard can be turned round. `b > a` does too."""
        for test, branches in self._users.items():
            opposite = isinstance(test.op, Compute) and test.op.of == "operator" and OPPOSITES.get(test.op.name)
            if opposite and all(each.op == Branch() for each in branches) and self.purity.is_totally_ordered(test):
                test.op = Compute("operator", opposite)
                for each in branches:
                    each.next.reverse()
            mirrored = isinstance(test.op, Compute) and test.op.of == "operator" and MIRRORED.get(test.op.name)
            if mirrored and any(map(self.types.is_atomic, test.operands)):
                test.op, test.operands = Compute("operator", mirrored), test.operands[::-1]

    @cached_property
    def slice(self) -> Slice:
        """What a container holds matters as soon as anything that matters is given it, in whatever way."""
        self._ask_one_way()
        points_to, needed = self.points_to, {*self.graph.nodes} - self.purity.nodes
        stores = [
            each
            for each in self.purity.nodes
            if str(each.part).startswith((ITEMS, SHAPE)) or points_to.changes(each)
            if not isinstance(each.op, Load)
        ]
        # Defaults are compared class by class.
        defaults = {each for each in self.purity.nodes if isinstance(each.op, Store) and is_a_default(each.operands[1])}
        while True:
            found = Slice(self.graph, points_to, needed, defaults)
            given = (each for node in found.kept for each in node.operands if not isinstance(each.op, Shared | Cell))
            in_use = points_to.within(points_to.of(*given))
            more = {each for each in stores if each not in found.kept and points_to.of(each.operands[0]) & in_use}
            if not more:
                return found
            needed = needed | more


class Renames:
    """Attributes of private objects that only one build has. They pair up as the walk meets them."""

    def __init__(self, old: Side, new: Side) -> None:
        before, after = old.private.attributes, new.private.attributes
        self._old, self._new, self._gone, self._added = old.private, new.private, before - after, after - before
        self.chosen: dict[str, str] = {}
        for name in sorted(old.private.classes & new.private.classes):  # a record's fields pair up by their places
            places = zip(old.outline.classes[name].fields, new.outline.classes[name].fields, strict=False)
            for first, second in places:
                self._choose(first, second)

    def _choose(self, old: str, new: str) -> None:
        if old in self._gone and new in self._added and new not in self.chosen.values():
            self.chosen.setdefault(old, new)

    def pairs(self, old: Node, new: Node) -> bool:
        if not (old.part and new.part and type(old.op) is type(new.op)):
            return False
        if not (old.part.isidentifier() and self._old.has(old.operands[0]) and self._new.has(new.operands[0])):
            return False
        self._choose(old.part, new.part)
        return self.chosen.get(old.part) == new.part


class WholeBisimulation(Bisimulation):
    """Every node must have its partner, under the same handler, unless it can stand anywhere."""

    def __init__(self, old: Side, new: Side, renames: Renames, *, from_the_start: bool = True) -> None:
        """Unless `from_the_start`, only the handlers are compared."""
        super().__init__(old.slice, new.slice)
        self._renames, self._from_the_start, self._fields = renames, from_the_start, (old.fields, new.fields)
        self._movable = old.movable | new.movable
        self._pure = old.purity.nodes | new.purity.nodes
        self._lone: Pair | None = None
        self._types = old.types, new.types

    def starts(self) -> list[Pair]:
        root = self._old.graph.entries["root"].entry
        return [each for each in super().starts() if self._from_the_start or each[0] is not root]

    def do_the_same(self, old: Node, new: Node) -> bool:
        if old.op != new.op:
            return self._renames.pairs(old, new)
        sides = zip(self._types, (old, new), strict=True)
        return super().do_the_same(old, new) or all(types.is_atomic(each.operands[0]) for types, each in sides)

    def parting(self) -> Pair | None:
        return super().parting() or self._lone

    def is_past_caring(self, old: Node) -> bool:
        return False

    def match(self, before: list[Node], after: list[Node]) -> Pair | None:
        """One graph may know too little of a node to move it. The other's then pairs up with it where it stands."""
        old, new = (Counter(each.op for each in side if each not in self._movable) for side in (before, after))
        before, after = (
            [each for each in side if each not in self._movable or each.op in lacking]
            for side, lacking in ((before, new - old), (after, old - new))
        )
        found = super().match(before, after)
        paired = [self.partners.get(each) for each in before]
        lone = [each for each in before if self.partners.get(each) not in after]
        lone += [each for each in after if each not in paired]
        self.alone -= self._movable.intersection((*before, *after))
        lone = [each for each in lone if each not in self._movable and each not in self._repeated]
        self._lone = self._lone or ((lone[0], lone[-1]) if lone else None)
        return found if lone else None

    def aligned(self, old: Stretch, new: Stretch) -> tuple[Stretch, Stretch]:
        """Likewise it may not know that a node has no effect. The other's stretch then ends there too."""
        if old.stop and new.stop and not self.do_the_same(old.stop, new.stop):
            if shorter := new.up_to(old.stop.op, after=old):
                return old, shorter
            return old.up_to(new.stop.op, after=new) or old, new
        return old, new

    def have_the_same_operands(self, old: Node, new: Node) -> bool:
        def are_numbers() -> bool:
            return all(
                types.is_among(each, NUMBERS)
                for types, node in zip(self._types, (old, new), strict=True)
                for each in node.operands
            )

        may_commute = old.op in (Compute("operator", "Add"), Compute("operator", "Multiply"))
        return super().have_the_same_operands(old, new) or (
            may_commute and all(map(self.is_same, old.operands, new.operands[::-1])) and are_numbers()
        )

    def is_same(self, old: Node, new: Node) -> bool:
        if self.are_partners(old, new) or ({old, new} <= self._movable and self.are_alike(old, new)):
            return True
        first, second = (fields.stored_for(each) for fields, each in zip(self._fields, (old, new), strict=True))
        return bool(first or second) and self.is_same(first or old, second or new)

    def are_partners(self, old: Node, new: Node) -> bool:
        return super().is_same(old, new)

    def are_alike(self, old: Node, new: Node) -> bool:
        is_under_the_same = self.partners.get(old.guard, old.guard) is new.guard if old.guard else not new.guard
        is_as_guarded = is_under_the_same or {old, new} <= self._pure
        return is_as_guarded and old.payload == new.payload and super().are_alike(old, new)
