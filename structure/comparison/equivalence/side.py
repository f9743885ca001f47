"""One build's graph with all that is known of it, and the walk of two side by side."""

from collections.abc import Collection, Mapping
from functools import cached_property

from structure.analysis.bisimulation import Bisimulation, Pair
from structure.analysis.cfg import ITEMS, SHAPE, Cell, Compute, Node, Shared, Store
from structure.analysis.points_to import PointsTo
from structure.analysis.slicing import Slice
from structure.comparison.equivalence.builder import WholeBuilder
from structure.comparison.equivalence.immutable_fields import ImmutableFields
from structure.comparison.equivalence.purity import Purity
from structure.engines import TABLES
from structure.manifest import Workflow
from structure.outline import Outline


class Side:
    def __init__(
        self,
        workflow: Workflow,
        outline: Outline,
        entries: Collection[str],
        answers: Mapping[int, bool],
        patches: Mapping[str, bool] | None,
    ) -> None:
        self.workflow, self.outline, self.table = workflow, outline, TABLES[workflow.engine]
        builder = WholeBuilder(workflow, outline, answers, patches)
        self.graph, self.values = builder.with_entries(entries), builder.values
        self.points_to = PointsTo(self.graph)
        is_open = workflow.boundaries or any(
            each.is_unseen or (isinstance(each.op, Compute) and each.op.name.endswith(".instance"))
            for each in self.graph.nodes
        )
        self.fields = ImmutableFields(
            self.graph, self.points_to, is_closed=not is_open, has_own_instance=self.table.has_own_instance
        )

    @cached_property
    def purity(self) -> Purity:
        return Purity(self.graph, self.points_to, self.fields, self.outline, self.table)

    @cached_property
    def slice(self) -> Slice:
        """What a container holds matters as soon as anything that matters is given it, in whatever way."""
        points_to, needed = self.points_to, {*self.graph.nodes} - self.purity.nodes
        stores = [
            each for each in self.purity.nodes if isinstance(each.op, Store) and each.op.part.startswith((ITEMS, SHAPE))
        ]
        while True:
            found = Slice(self.graph, points_to, needed)
            given = (each for node in found.kept for each in node.operands if not isinstance(each.op, Shared | Cell))
            in_use = points_to.within(points_to.of(*given))
            more = {each for each in stores if each not in found.kept and points_to.of(each.operands[0]) & in_use}
            if not more:
                return found
            needed = needed | more


class WholeBisimulation(Bisimulation):
    """Every node must have its partner, under the same handler, unless it can stand anywhere."""

    def __init__(self, old: Side, new: Side) -> None:
        super().__init__(old.slice, new.slice)
        self._movable = old.purity.movable | new.purity.movable
        self._pure = old.purity.nodes | new.purity.nodes
        self._lone: Pair | None = None

    def parting(self) -> Pair | None:
        return super().parting() or self._lone

    def is_past_caring(self, old: Node) -> bool:
        return False

    def match(self, before: list[Node], after: list[Node]) -> Pair | None:
        before, after = ([each for each in side if each not in self._movable] for side in (before, after))
        found = super().match(before, after)
        paired = [self.partners.get(each) for each in before]
        lone = [each for each in before if self.partners.get(each) not in after]
        lone += [each for each in after if each not in paired]
        self._lone = self._lone or found or ((lone[0], lone[-1]) if lone else None)
        return found

    def is_same(self, old: Node, new: Node) -> bool:
        if old in self._movable and new in self._movable:
            return self.are_alike(old, new)
        return super().is_same(old, new)

    def are_alike(self, old: Node, new: Node) -> bool:
        is_under_the_same = self.partners.get(old.guard, old.guard) is new.guard if old.guard else not new.guard
        is_as_guarded = is_under_the_same or {old, new} <= self._pure
        return is_as_guarded and old.payload == new.payload and super().are_alike(old, new)
