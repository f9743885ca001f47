"""Both builds' graphs, for the runs whose input and patches settle the same tests."""

from collections.abc import Container
from functools import cache, cached_property

from structure.analysis.cfg import Load
from structure.comparison.equivalence.builder import continues_as_new
from structure.comparison.equivalence.declarations import Classes, changed_interfaces
from structure.comparison.equivalence.resumed import resumption
from structure.comparison.equivalence.side import Renames, Side, WholeBisimulation


class Variant:
    def __init__(self, old: Side, new: Side, extended_tables: Container[tuple[str, str]]) -> None:
        self.old, self.new, self._extended_tables = old, new, extended_tables
        self.continues = any(map(continues_as_new, new.graph.nodes))
        self.resumption = cache(lambda *stacks: resumption(old, new, stacks, self.renames))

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
    def attributes_read(self) -> set[str] | None:
        """The names by which code that matters reads the workflow's instance. None if it may read any."""
        if not (self.old.hides_its_attributes and self.new.hides_its_attributes):
            return None
        return {each.op.part for side in (self.old, self.new) for each in side.slice.kept if isinstance(each.op, Load)}
