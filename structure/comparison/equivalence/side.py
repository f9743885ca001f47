"""One build's graph with all that is known of it, and the walk of two side by side."""

from collections.abc import Collection, Mapping
from functools import cached_property

from structure.comparison.equivalence.builder import WholeBuilder
from structure.comparison.equivalence.harmless import Harmless
from structure.comparison.equivalence.steady import Steady
from structure.comparison.flow.aliases import Aliases
from structure.comparison.flow.graph import ITEMS, SHAPE, Node, Op
from structure.comparison.flow.lockstep import Lockstep, Pair
from structure.comparison.flow.relevance import Relevance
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
        self.aliases = Aliases(self.graph)
        is_open = workflow.boundaries or any(
            each.is_unseen or (each.op is Op.COMPUTE and ".instance(" in each.label) for each in self.graph.nodes
        )
        self.steady = Steady(
            self.graph, self.aliases, is_closed=not is_open, has_own_instance=self.table.has_own_instance
        )

    @cached_property
    def harmless(self) -> Harmless:
        return Harmless(self.graph, self.aliases, self.steady, self.outline, self.table)

    @cached_property
    def relevance(self) -> Relevance:
        """What a container holds matters as soon as anything that matters is given it, in whatever way."""
        aliases, needed = self.aliases, {*self.graph.nodes} - self.harmless.nodes
        stores = [each for each in self.harmless.nodes if each.op is Op.STORE and each.label.startswith((ITEMS, SHAPE))]
        while True:
            found = Relevance(self.graph, aliases, needed)
            given = (each for node in found.kept for each in node.operands if each.op not in (Op.SHARED, Op.CELL))
            in_use = aliases.within(aliases.of(*given))
            more = {each for each in stores if each not in found.kept and aliases.of(each.operands[0]) & in_use}
            if not more:
                return found
            needed = needed | more


class WholeLockstep(Lockstep):
    """Every node must have its partner, under the same handler, unless it can stand anywhere."""

    def __init__(self, old: Side, new: Side) -> None:
        super().__init__(old.relevance, new.relevance)
        self._movable = old.harmless.movable | new.harmless.movable
        self._harmless = old.harmless.nodes | new.harmless.nodes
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
        is_as_guarded = is_under_the_same or {old, new} <= self._harmless
        return is_as_guarded and old.type == new.type and super().are_alike(old, new)
