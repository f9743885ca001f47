"""Both builds' graphs, for the runs whose input and patches settle the same tests."""

from collections.abc import Container, Sequence
from functools import cache, cached_property

from structure.analysis.cfg import ANY_FIELD, Load, Node
from structure.comparison.compatibility.other_values import OtherValues, readers_of
from structure.comparison.equivalence.builder import continues_as_new
from structure.comparison.equivalence.declarations import Classes, beside_the_graph, changed_interfaces
from structure.comparison.equivalence.resumed import ahead_of, resumption
from structure.comparison.equivalence.side import Renames, Side, WholeBisimulation
from structure.comparison.equivalence.stops import Stack
from structure.comparison.influence import top_name


class Variant:
    def __init__(self, old: Side, new: Side, extended_tables: Container[tuple[str, str]]) -> None:
        self.old, self.new, self._extended_tables = old, new, extended_tables
        self.continues = any(map(continues_as_new, new.graph.nodes))
        self.resumption = cache(lambda *stacks: resumption(old, new, stacks, self.renames))
        self._readers = cache(_readers)

    @cached_property
    def difference(self) -> str | None:
        """None if a run does the same under both builds from its very start."""
        if parting := WholeBisimulation(self.old, self.new, Renames(self.old, self.new)).parting():
            return f"it acts otherwise at {parting[1].file}:{parting[1].line}"
        interfaces = (f"the interface of {name} changed" for name in self.changed_interfaces)
        classes = (f"class {name} changed" for name in self.classes.changed)
        return next(iter([*self.new_faults, *interfaces, *classes]), None)

    @cached_property
    def new_faults(self) -> list[str]:
        return [each for each in self.new.graph.faults if each not in self.old.graph.faults]

    @cached_property
    def changed_interfaces(self) -> list[str]:
        return list(changed_interfaces(self.old, self.new))

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.old, self.new, self._extended_tables)

    @cached_property
    def renames(self) -> Renames:
        """One for all the tasks and handlers of the runs that are under way."""
        return Renames(self.old, self.new)

    @cached_property
    def handlers_act_alike(self) -> bool:
        return not WholeBisimulation(self.old, self.new, self.renames, from_the_start=False).parting()

    @cached_property
    def attributes_read(self) -> set[str]:
        """The names by which code that matters reads a private object."""
        return {each.op.part for side in (self.old, self.new) for each in side.slice.kept if isinstance(each.op, Load)}

    @cached_property
    def private_classes(self) -> set[tuple[str, str]]:
        """By file and name."""
        old, new = (map(each.outline.classes.__getitem__, each.private.classes) for each in (self.old, self.new))
        return {(each.file, each.name) for each in old} & {(each.file, each.name) for each in new}

    @property
    def is_instance_private(self) -> bool:
        return self.old.private.has_the_instance and self.new.private.has_the_instance

    def conditions(self, old: Stack, new: Stack) -> list[object]:
        """Where the lambdas are written that a task waits for in each build, as one pair, or none."""
        before, after = self.old.stops.get(old, []), self.new.stops.get(new, [])
        return [(one.condition, it.condition) for one in before for it in after if one.condition and it.condition]

    def has_only_new_rows(self, name: str) -> bool:
        """Whether the module value is a table that gained rows for an enum's new members, which no run can find."""
        value, others = self.new.outline.globals.get(name), OtherValues(holders=frozenset([name]))
        is_extended = value and (value.file, name) in self._extended_tables
        enums = (
            each for each in self.classes.changed if getattr(self.new.outline.classes.get(each), "form", "") == "enum"
        )
        return bool(is_extended) and not any(enums) and self.leaves_alone((others, others))

    def leaves_alone(self, parts: tuple[OtherValues, OtherValues]) -> bool:
        """Whether the graphs have every use of the module values that lead there, and none that alters them."""
        return all(self._readers(*each) is not None for each in zip((self.old, self.new), parts, strict=True))

    def may_read(self, parts: tuple[OtherValues, OtherValues], stacks: Sequence[tuple[Stack, Stack]] | None) -> bool:
        """Whether a run can come upon what differs there: from where its tasks stand, or else from its start."""
        for index, side in enumerate((self.old, self.new)):
            if (readers := self._readers(side, parts[index])) is None:
                return True
            ahead = ahead_of(side, [each[index] for each in stacks]) if readers and stacks is not None else None
            if readers if ahead is None else readers & ahead:
                return True
        return False


def _readers(side: Side, others: OtherValues) -> set[Node] | None:
    """None if the graph cannot tell."""
    holders = [each for each in side.graph.nodes if each.module_value and top_name(each.module_value) in others.holders]
    unfollowed = {top_name(read.name) for body in beside_the_graph(side) for read in body.reads}
    is_whole = side.private.is_closed and holders and unfollowed.isdisjoint(others.holders)
    if not is_whole or side.fields.writers(ANY_FIELD, side.points_to.within(side.points_to.of(*holders))):
        return None
    return readers_of(others, side.graph, side.slice.kept)
