"""Both builds' graphs, for the runs whose input and patches settle the same tests."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property

from structure.analysis.cfg import ANY_FIELD, GLOBALS, ITEMS, Load, Node, Store
from structure.common.facts import Holds
from structure.comparison.compatibility.other_values import OtherValues, may_alter, readers_of
from structure.comparison.equivalence.ahead import Ahead
from structure.comparison.equivalence.builder import continues_as_new
from structure.comparison.equivalence.classes import Classes
from structure.comparison.equivalence.declarations import changed_interfaces, may_be_a_handler
from structure.comparison.equivalence.lookups import lookups_by_a_text, lookups_by_input, misses
from structure.comparison.equivalence.messages import classes_in_messages
from structure.comparison.equivalence.on_sight import Sightings
from structure.comparison.equivalence.resumed import resumption
from structure.comparison.equivalence.side import Renames, Side, WholeBisimulation
from structure.comparison.equivalence.stops import Stack
from structure.comparison.influence import top_name

Stacks = Sequence[tuple[Stack, Stack]]


class Variant:
    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new = old, new
        self.continues = any(map(continues_as_new, new.graph.nodes))
        self._ahead = Ahead(old), Ahead(new)
        self.resumption = cache(lambda *stacks: resumption(*self._ahead, stacks, self.renames))
        self.classes_left_behind = cache(self._classes_left_behind)
        self._readers, self.may_have_moved = cache(_readers), cache(self._may_have_moved)
        self._by_input = cache(lambda side: list(lookups_by_input(side)))
        self._by_a_text = cache(lambda side: list(lookups_by_a_text(side)))
        self.is_a_constant, self.is_left_alone = cache(self._is_a_constant), cache(self._is_left_alone)
        self._sightings = Sightings(old), Sightings(new)

    @cached_property
    def difference(self) -> str | None:
        """None if a run does the same under both builds from its very start."""
        if parting := WholeBisimulation(self.old, self.new, Renames(self.old, self.new)).parting():
            return f"it acts otherwise at {parting[1].file}:{parting[1].line}"
        interfaces = (f"the interface of {name} changed" for name in self.changed_interfaces)
        classes = (f"class {name} changed" for name in (*self.classes.changed, self.class_seen_otherwise(None)) if name)
        settings = ["it may read a setting that was edited"] * self.may_read_unsure(None)
        return next(iter([*self.new_faults, *interfaces, *classes, *settings]), None)

    @cached_property
    def new_faults(self) -> list[str]:
        return [each for each in self.new.graph.faults if each not in self.old.graph.faults]

    @cached_property
    def changed_interfaces(self) -> list[str]:
        return list(changed_interfaces(self.old, self.new))

    def _nodes_ahead(self, index: int, stacks: Stacks | None) -> set[Node] | None:
        """In one build. None stands for all."""
        return None if stacks is None else self._ahead[index].nodes(each[index] for each in stacks)

    def may_use_a_changed_interface(self, commands: set[str | None], stacks: Stacks | None) -> bool:
        """The call graph allows the `commands`. A helper that is given a step's name makes that all of them."""

        def is_among(interface: str, names: set[str | None]) -> bool:
            return bool(names & {interface.rstrip("'"), None})

        return any(
            may_be_a_handler(each, self.old, self.new)
            or (is_among(each, commands) and is_among(each, self._commands_ahead(stacks)))
            for each in self.changed_interfaces
        )

    def _commands_ahead(self, stacks: Stacks | None) -> set[str | None]:
        if stacks is None:
            return {None}
        return {name for index, of in enumerate(self._ahead) for name in of.commands([each[index] for each in stacks])}

    def _classes_left_behind(self, *stacks: tuple[Stack, Stack]) -> set[str]:
        """By both builds, or by the one that has them."""
        found = [of.classes_left_behind([each[index] for each in stacks]) for index, of in enumerate(self._ahead)]
        known = [{each.name for each in side.outline.classes.values()} for side in (self.old, self.new)]
        return (found[0] | found[1]) - (known[0] - found[0]) - (known[1] - found[1])

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.old, self.new)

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

    def class_seen_otherwise(self, stacks: Stacks | None) -> str | None:
        """One whose edit a run may feel: from where its tasks stand, or else from its start."""
        own = None if stacks is None else [each[1] for each in stacks]
        if sent := self._with_new_members and self._with_new_members & classes_in_messages(self._ahead[1], own):
            return min(sent).rstrip("'")
        if sent := self._sent_to_a_child(stacks):
            return min(sent).rstrip("'")
        for index, (side, other) in enumerate(((self.old, self.new), (self.new, self.old))):
            for name in self._with_edited_methods:
                if self._sightings[index].may_run_a_method_of(name, other.outline, self._nodes_ahead(index, stacks)):
                    return name.rstrip("'")
            for name, fields in self.classes.with_other_defaults.items():
                reads = {each for each in side.slice.kept if isinstance(each.op, Load) and each.part in fields}
                if reads if (ahead := self._nodes_ahead(index, stacks)) is None else reads & ahead:
                    return name.rstrip("'")
        return None

    def _sent_to_a_child(self, stacks: Stacks | None) -> set[str]:
        """The records with a new field that the input of a child may hold, if the run can still start that."""
        old, new = self.old.outline.classes, self.new.outline.classes
        records = (name for name in self.classes.gained if new[name].form == "record")
        if not (grown := {name for name in records if new[name].fields.keys() - old[name].fields.keys()}):
            return set()
        ahead = self._nodes_ahead(1, stacks)
        sends = (each for each in self.new.encoded_for_children if ahead is None or each in ahead)
        return grown & self.new.classes_met.within(one for each in sends for one in each.operands)

    @cached_property
    def _with_new_members(self) -> set[str]:
        old, new = self.old.outline.classes, self.new.outline.classes
        enums = (name for name in self.classes.gained if new[name].form == "enum")
        return {name for name in enums if new[name].fields.keys() - old[name].fields.keys()}

    @cached_property
    def _with_edited_methods(self) -> list[str]:
        old, new = self.old.outline.classes, self.new.outline.classes
        shared = ((name, each, new[name]) for name, each in old.items() if name in new)
        return [name for name, was, now in shared if (was.showing, was.on_sight) != (now.showing, now.on_sight)]

    def conditions(self, old: Stack, new: Stack) -> list[object]:
        """Where the conditions are written that a task waits for in each build, as one pair, or none."""
        before, after = self.old.stops.get(old, []), self.new.stops.get(new, [])
        return [(one.condition, it.condition) for one in before for it in after if one.condition and it.condition]

    def are_unread_defaults(self, attributes: Collection[tuple[str, str]]) -> bool:
        """Whether each is a field whose reads count by themselves, or those of the instances that start-up made."""
        classes, values = self.new.outline.classes, {*self.old.outline.globals, *self.new.outline.globals}
        return bool(attributes) and all(
            owner in self.classes.gained
            and name in classes[owner].fields
            and f"{owner}.{name}" not in values
            and (name in self.classes.with_other_defaults.get(owner, ()) or self.classes.is_only_of_start_up(owner))
            for owner, name in attributes
        )

    def holds_an_idle_manager(self, stack: Stack) -> bool:
        return any(level.idle for each in self.new.stops.get(stack, ()) for level in each.levels)

    def _is_a_constant(self, name: str) -> bool:
        """Whether the graphs have a literal wherever code reads that module value."""
        sides = (self.old, self.new)
        is_named = any(top_name(each) == top_name(name) for side in sides for each in side.outline.globals)
        return not is_named and all(_is_all_in_the_graph(side, frozenset([top_name(name)])) for side in sides)

    def _is_left_alone(self, holders: frozenset[str]) -> bool:
        """Whether the graphs show all that is done with those module values, and nothing alters them."""
        is_named = any(name in holders for _, name in self.new.code.observed.read_by_unseen)
        return not is_named and all(_leaves_alone(side, holders) for side in (self.old, self.new))

    def _may_have_moved(self, name: str) -> bool:
        """Whether a module value may be otherwise, for a run, than the comparison of the started applications found."""
        sides, holders = (self.old, self.new), frozenset([top_name(name)])
        entries = [each for side in sides if (each := side.outline.globals.get(name))]
        if name in self.classes.gained and self.classes.is_only_of_start_up(name):
            return any(_uses_of(side, holders) or name in _read_beside(side) for side in sides)
        if not entries:  # then at most the start-up reads it, unless it is a class or a function with some state
            if all(name in side.outline.getters.keys() - _read_beside(side) for side in sides):
                return False  # a getter that only start-up calls
            is_code = any(top_name(each.name) in holders for side in sides for each in side.workflow.bodies)
            return is_code or not self.is_a_constant(name)
        if any(
            each.op == Store(name) and each.operands[0].op == GLOBALS for side in sides for each in side.graph.nodes
        ):
            return True
        enums = (getattr(self.new.outline.classes.get(each), "form", "") == "enum" for each in self.classes.changed)
        has_new_rows = (entries[-1].file, name) in self.new.code.observed.extended and any(enums)
        return has_new_rows or not self.is_left_alone(holders)

    @cached_property
    def _unsure_in_use(self) -> list[OtherValues]:
        sides, unsure = (self.old, self.new), self.new.code.unsure
        return [each for each in unsure if any(_uses_of(side, each.holders) or side.beside.bodies for side in sides)]

    def may_read_unsure(self, stacks: Stacks | None) -> bool:
        return any(self.may_read((each, each), stacks, None) for each in self._unsure_in_use)

    def may_read(self, parts: tuple[OtherValues, OtherValues], stacks: Stacks | None, holds: Holds | None) -> bool:
        """Whether a run can come upon what differs there: from where its tasks stand, or else from its start."""
        for index, side in enumerate((self.old, self.new)):
            apart = frozenset(self._lookups_beside(side, parts, holds) if holds else ())
            if (readers := self._readers(side, parts[index], apart)) is None:
                return True
            ahead = self._nodes_ahead(index, stacks) if readers else None
            if readers if ahead is None else readers & ahead:
                return True
        return False

    def _lookups_beside(self, side: Side, parts: tuple[OtherValues, OtherValues], holds: Holds) -> list[Node]:
        """Those whose key finds no row that differs. The next run may have other input."""
        before, after = (each.rows for each in parts)
        if before is None or after is None:
            return []
        by_input = [
            node for node, path in self._by_input(side) if not self.continues and misses(before | after, path, holds)
        ]
        return by_input + [
            node for node, key in self._by_a_text(side) if parts[0].fingerprint(key) not in before | after
        ]


def _uses_of(side: Side, module_values: frozenset[str]) -> list[Node]:
    return [each for each in side.graph.nodes if each.module_value and top_name(each.module_value) in module_values]


def _read_beside(side: Side) -> set[str]:
    """A cached getter counts too, wherever it is still called."""
    called = side.outline.getters.keys() & {*side.graph.inlined, *(each.name for each in side.beside.bodies)}
    return {top_name(read.name) for body in side.beside.bodies for read in body.reads} | called


def _leaves_alone(side: Side, module_values: frozenset[str]) -> bool:
    """Whether the graph has every use of them, and none that alters them."""
    records = side.records
    objects = records.within(records.of(*_uses_of(side, module_values))) & ~records.procedures
    written = (
        records.within(targets) if name == ANY_FIELD else targets
        for node in side.graph.nodes
        for name, targets in records.written_by(node)
    )
    return _is_all_in_the_graph(side, module_values) and not any(map(objects.__and__, written))


def _is_all_in_the_graph(side: Side, module_values: frozenset[str]) -> bool:
    return side.private.is_closed and _read_beside(side).isdisjoint(module_values)


def _readers(side: Side, others: OtherValues, apart: frozenset[Node]) -> set[Node] | None:
    """None if the graph cannot tell."""
    named = {(each.file, name) for name, each in side.outline.globals.items() if top_name(name) in others.holders}
    if named and named <= side.beside.tables_in_sight and _read_beside(side).isdisjoint(others.holders):
        if any(others.may_lead_on(ITEMS + key) for _, name in named for key in side.rows_taken[name]):
            return None
        return {node for node, each in side.lookups.items() if top_name(each.table) in others.holders} - apart
    if not (_uses_of(side, others.holders) and _is_all_in_the_graph(side, others.holders)):
        return None
    is_altered = not _leaves_alone(side, others.holders) and may_alter(others, side.graph)
    return None if is_altered else readers_of(others, side.graph, side.slice.kept, apart)
