"""The frontier's walk, for code ahead that differs in its text and may still do the same.

Where a task's frames or the handlers differ, both builds' graphs are walked from there. That says which variables must
be equal, whatever they are called, and how the attributes were renamed.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cached_property, partial
from itertools import islice, zip_longest
from typing import Self

from structure.common.graphs import closure
from structure.comparison.compatibility.other_values import OtherValues
from structure.comparison.equivalence import Equivalence, Facts
from structure.comparison.equivalence.resumed import Hidden, Resumption
from structure.comparison.equivalence.side import Side
from structure.comparison.equivalence.stops import Stack, Variable, by_procedure
from structure.comparison.equivalence.variant import Variant
from structure.comparison.influence import top_name
from structure.comparison.pairing import Pair
from structure.manifest import Body
from structure.workflows.code_ahead import Excerpt, Excerpts, Needs, Unseen
from upgrade_check.model.observation import Frontier, HeapNode, Observation
from upgrade_check.rules.proofs.frontier import (
    FrontierProof,
    Obstacle,
    Trail,
    Walk,
    commands_in,
    excerpt_of,
    is_special,
    merged,
)
from upgrade_check.rules.wiring.facts import Difference


class EquivalentAhead(Walk):
    def __init__(
        self,
        proof: FrontierProof,
        old: Frontier,
        new: Frontier,
        equivalence: Equivalence,
        variant: Variant,
        differences: list[Difference],
        facts: Facts,
    ) -> None:
        super().__init__(proof, old, new)
        self._equivalence, self._variant, self._differences = equivalence, variant, differences
        self._may_read = partial(variant.may_read, holds=facts.holds)
        self._bodies: list[Body] = []  # of either build, those that differing code ahead can reach
        self._private: list[tuple[dict[str, int], dict[str, int], Trail]] = []  # which count attribute by attribute
        self._stacks: list[tuple[Stack, Stack]] = []
        self._taken_as_unread: list[OtherValues] = []
        self._walked, self._not_walked, self._relied_on = (set[object]() for _ in range(3))  # pairs of conditions

    def holds(self, baseline: Observation, candidate: Observation) -> bool:
        if self._variant.new_faults or self.run(baseline, candidate) or self._relied_on & self._not_walked:
            return False
        needs = merged(list(self._needs.values()))
        if not self._holds_the_same_module_objects(needs):
            return False
        if self._variant.may_read_unsure(self._known_stacks) or self._variant.class_seen_otherwise(self._known_stacks):
            return False
        if any(self._may_read((each, each), self._known_stacks) for each in self._taken_as_unread):
            return False
        commands = {*commands_in(needs), *candidate.waiting_for}
        if self._variant.may_use_a_changed_interface(commands, self._known_stacks):
            return False
        if {each.id for each in self._bodies} & {each.id for each in self._equivalence.unfollowed}:
            return False
        classes = {each.name for each in self._bodies if each.role == "type"}
        if not all(self._is_alike(each) or self._is_left_behind(each) for each in classes):
            return False
        children = {each.starts for each in self._bodies if each.starts}
        return not (children and (self._proof.comparison.new.name in children or self._equivalence.of_its_children))

    def _holds_the_same_module_objects(self, needs: Needs) -> bool:
        """The walk passes over a module's value that is left alone, and yet `is` tells that from a copy."""
        old, new = self._old, self._new
        read = old.module_values.keys() & new.module_values.keys() & needs.module_values
        if any(
            len(old.nodes[old.module_values[each]].edges) != len(new.nodes[new.module_values[each]].edges)
            for each in read
        ):
            return False
        pairs = ((id(old.nodes[first]), id(new.nodes[second])) for first, second in self._partners[0].items())
        return not read or all(self._holders[0][one] & read == self._holders[1][it] & read for one, it in pairs)

    def _is_alike(self, name: str) -> bool:
        """A class that only one build has makes the graphs part, wherever it is used."""
        is_alike = name in self._variant.classes.gained or not self._proof.comparison.type_differs(name)
        return is_alike and name not in self._variant.classes.changed

    def _is_left_behind(self, name: str) -> bool:
        return not self._may_issue_anything and name in self._variant.classes_left_behind(*self._stacks)

    def _add_each_builds(self, side: Excerpts, starts: Iterable[str]) -> None:
        self._bodies += (bodies := side.below(starts))
        excerpts = filter(None, (side.of_body(each.id) for each in bodies))
        self._add_code(None, list(map(side.needs, excerpts)))

    def _by_a_log(self, needs: Needs) -> Iterator[Obstacle]:
        """The graphs tell which classes a log formats, unless a change lies beside them."""
        return super()._by_a_log(needs) if self._equivalence.unfollowed or self._variant.classes.changed else iter(())

    def _add_handlers(self) -> None:
        """A new handler takes no part, as no signal waits for it."""
        shared = tuple(filter(all, self._proof.handlers))
        if self._proof.bodies(shared)[0] and not self._variant.handlers_act_alike:
            self._fail(Trail(0, "a handler"))
        self._add_bodies(shared)

    def _add_bodies(self, pairs: tuple[Pair, ...]) -> None:
        obstacle, needs = self._proof.bodies(pairs)
        self._add_code(None, needs)
        for index, side in enumerate((self._proof.old, self._proof.new) if obstacle else ()):
            self._add_each_builds(side, filter(None, (each[index] for each in pairs)))

    @property
    def _known_stacks(self) -> list[tuple[Stack, Stack]] | None:
        return None if self._holds_unfollowed_code else self._stacks

    def _wiring_differences(self) -> list[Difference]:
        stacks = self._known_stacks
        differences = (each for each in self._differences if not self._variant.are_unread_defaults(each.defaults))
        return [each for each in differences if not each.parts or self._may_read(each.parts, stacks)]

    def _is_read(self, module_value: str, needs: Needs) -> bool:
        """One that nothing alters is as start-up left it, and the wiring tells which of its parts differ."""
        is_read = super()._is_read(module_value, needs) and self._variant.may_have_moved(module_value)
        return is_read and (self._is_alike(module_value) or not self._is_left_behind(module_value))

    def _read_ahead(self, needs: Needs) -> Iterator[tuple[int | None, int | None, Trail]]:
        yield from (each for each in super()._read_ahead(needs) if not self._is_a_new_constant(*each))
        for before, after, trail in self._private:
            for first, second in self._by_their_names(before | after, needs):
                yield before.get(first), after.get(second), trail

    def _is_a_new_constant(self, old: int | None, new: int | None, trail: Trail) -> bool:
        """Or one that is gone. The graphs compare it wherever it is read."""
        is_one_builds = None in (old, new) and trail.name in self._old.module_values | self._new.module_values
        return is_one_builds and not self._holds_unfollowed_code and self._variant.is_a_constant(trail.name)

    def _attributes(self, names: Iterable[str], needs: Needs) -> list[tuple[str, str]]:
        return (self._by_their_names if self._variant.is_instance_private else super()._attributes)(names, needs)

    def _by_their_names(self, names: Iterable[str], needs: Needs) -> list[tuple[str, str]]:
        if self._holds_unfollowed_code:
            return [(each, each) for each in names]
        read, new_names = self._variant.attributes_read, self._variant.renames.chosen
        old_names = {second: first for first, second in new_names.items()}
        wanted = (each for each in names if is_special(each) or (each in read and each in needs.attributes))
        return [(old_names.get(each, each), new_names.get(each, each)) for each in wanted]

    def _class(self, old: HeapNode, new: HeapNode, trail: Trail) -> None:
        observed = self._proof.rewiring.observed
        is_unlisted = all(node.label not in side.classes for side, node in self._sides(old, new))
        if is_unlisted and old.label == new.label in observed.classes and not observed.keeping_state:
            self._add_registered_code()  # the wiring has compared its methods
            return super()._children(old, new, trail)
        if old.label[1] != (name := new.label[1]) or name not in self._variant.classes.gained:
            return super()._class(old, new, trail)
        for side, node in self._sides(old, new):
            self._add_each_builds(side, (each.body for each in side.reference(side.definition(*node.label)).calls))
        defaults = self._variant.classes.with_other_defaults.get(name, ())
        old, new = (_less(self._less_new_members(each, name), defaults) for each in (old, new))
        return super()._children(old, new, trail)

    def _children(self, old: HeapNode, new: HeapNode, trail: Trail) -> None:
        kind = self._new.nodes[new.edges[0][1]] if new.label == "object" else None
        if kind and kind.kind == "class" and kind.label in self._variant.private_classes:
            return self._private.append((dict(old.edges), dict(new.edges), trail))
        if kind and kind.kind == "class":
            unread = self._unread_fields(old, new)
            unread.update(self._variant.classes.with_other_defaults.get(kind.label[1], ()))
            old, new = _less(old, unread), _less(self._less_new_members(new, kind.label[1]), unread)
        return super()._children(old, new, trail)

    def _unread_fields(self, old: HeapNode, new: HeapNode) -> set[str]:
        """Those of a module's object that differ, and that no code ahead reads, by whatever way the run holds it."""
        differing = {name for each in self._differences for part in each.parts or () for name in part.fields}
        names = differing.intersection(name for name, _ in (*old.edges, *new.edges))
        if not names:
            return names
        before, after = (holders[id(node)] for holders, node in zip(self._holders, (old, new), strict=True))
        unwritten = self._variant.new.outline.globals.keys() - self._written
        if not (before and before == after <= unwritten):
            return set()
        parts = (OtherValues(frozenset([each]), frozenset(map(top_name, before))) for each in names)
        self._taken_as_unread += (unread := [each for each in parts if self._variant.is_left_alone(each.holders)])
        return {name for each in unread for name in each.fields}

    @cached_property
    def _holders(self) -> list[dict[int, set[str]]]:
        return [_holders_in(each) for each in (self._old, self._new)]

    def _less_new_members(self, node: HeapNode, owner: str) -> HeapNode:
        return _less(node, self._variant.classes.gained.get(owner, ()))

    def _function(self, old: HeapNode, new: HeapNode, trail: Trail) -> None:
        """A condition that a task waits for is walked with that task."""
        if self._is_only_under_its_name(old, new):  # so its code counts where it is called
            return super()._children(old, new, trail)
        if (condition := (old.label[:3], new.label[:3])) not in self._walked:
            return super()._function(old, new, trail)
        self._relied_on.add(condition)
        for side, node in self._sides(old, new):
            self._add_each_builds(side, (each.body for each in excerpt_of(side, node).calls))
        return None

    def _is_only_under_its_name(self, old: HeapNode, new: HeapNode) -> bool:
        """Whether the walk met a function only to see what it keeps, as in a cache or a default."""
        found = ((held[id(node)], node.label.name) for held, node in zip(self._holders, (old, new), strict=True))
        is_named = all([each.rpartition(".")[2] for each in holders] == [name] for holders, name in found)
        is_in_the_graphs = all(_is_inlined(*each) for each in ((self._variant.old, old), (self._variant.new, new)))
        return is_named and is_in_the_graphs and self._held_by_the_run.isdisjoint(map(id, (old, new)))

    @cached_property
    def _held_by_the_run(self) -> set[int]:
        return {one for each in (self._old, self._new) for one in _below(each, [*each.tasks, *each.engine.values()])}

    def _takes_as_registered(self, old: HeapNode, new: HeapNode, trail: Trail) -> bool:
        """The wiring has compared it and all that it reads."""
        observed = self._proof.rewiring.observed
        if new.kind != "function" or old.label.name != new.label.name:
            return False
        holder = self._variant.new.outline.globals.get(trail.name)
        is_in_its_holder = holder and (holder.file, trail.name) in observed.compared & observed.holding_unseen
        if not is_in_its_holder or trail.name in self._written:
            unseen = ((file, name.rpartition(".")[2]) for file, name in observed.unseen)
            is_unseen = (new.label.file, new.label.name) in unseen
            if not (is_unseen and (old.label[:2], new.label[:2]) in observed.functions):
                return False
            self._took_registered_code = True
        self._add_registered_code()
        return True

    def _add_registered_code(self) -> None:
        self._holds_registered_code = True
        for excerpts, side in ((self._proof.old, self._variant.old), (self._proof.new, self._variant.new)):
            self._add_each_builds(excerpts, side.code.ids_of(self._proof.rewiring.observed.used_by_unseen))

    def _stack(self, old: HeapNode, new: HeapNode, trail: Trail) -> None:
        whole = _Task.of(self._proof.old, self._old, old), _Task.of(self._proof.new, self._new, new)
        before, after = whole[0].parts(self._variant.old), whole[1].parts(self._variant.new)
        parts = list(zip(before, after, strict=True)) if len(before) == len(after) else [whole]
        others = [
            [at for _, at in each.edges if side.nodes[at].kind != "frame"]
            for side, each in ((self._old, old), (self._new, new))
        ]  # the engine's own
        if len(others[0]) != len(others[1]):
            return self._fail(trail)
        for pair in zip(*others, strict=True):
            self._pairs.add(pair, trail)
        for each in parts:
            self._resume(*each, trail)
        return None

    def _resume(self, before: "_Task", after: "_Task", trail: Trail) -> None:
        self._stacks += [(before.stack, after.stack)] * bool(before.frames or after.frames)
        found, conditions = None, self._variant.conditions(before.stack, after.stack)
        is_as_deep = len(before.frames) == len(after.frames)
        is_the_same = is_as_deep and not any(
            self._proof.code_ahead(*each)[0] for each in zip(before.ahead, after.ahead, strict=True)
        )
        if conditions or not is_the_same or self._variant.holds_an_idle_manager(after.stack):
            found = self._variant.resumption(before.stack, after.stack)
        if not (found or is_the_same):
            return self._fail(trail)
        (self._walked if found else self._not_walked).update(conditions)
        for task in (before, after) if found else ():
            self._add_code(None, list(map(task.side.needs, task.ahead)))
            self._add_each_builds(task.side, (call.body for each in task.ahead for call in each.calls))
        for pair in _values(found, before, after) if found else zip(before.indexes, after.indexes, strict=True):
            self._pairs.add(pair, trail)
        return None


class _Task:
    """One stack of one build, or a part of it."""

    def __init__(self, side: Excerpts, nodes: list[HeapNode], indexes: list[int]) -> None:
        self.side, self._nodes, self.indexes = side, nodes, indexes
        self.frames = [nodes[each] for each in indexes]
        self.ahead: list[Excerpt] = [excerpt_of(side, each) for each in self.frames]
        labels = (each.label for each in self.frames)
        self.stack: Stack = tuple((each.file, each.first_line, (each.site or ("", 0, -1))[1:]) for each in labels)

    @classmethod
    def of(cls, side: Excerpts, frontier: Frontier, stack: HeapNode) -> Self:
        return cls(side, frontier.nodes, [at for _, at in stack.edges if frontier.nodes[at].kind == "frame"])

    def parts(self, graph: Side) -> list["_Task"]:
        rest = iter(self.indexes)
        cut = by_procedure(self.stack, graph.stops)
        return [_Task(self.side, self._nodes, list(islice(rest, len(each)))) for each in cut]

    def value_of(self, variable: Variable) -> int | None:
        return dict(self.frames[variable[0]].edges).get(variable[1])

    def held_in_any(self, variables: list[Variable]) -> int:
        if (found := next((each for each in map(self.value_of, variables) if each is not None), None)) is None:
            raise Unseen("a value that no frame holds")
        return found

    def hidden(self, parts: list[Hidden]) -> Iterator[int]:
        """In each frame, what its statements hold comes before the operands of a half-evaluated expression."""
        for frame, (idle, count) in zip(self.frames, parts, strict=True):
            hidden = self._nodes[dict(frame.edges)["#hidden"]].edges
            if len(hidden) < (count or 0) + len(idle):
                raise Unseen("a statement that the frame does not show")
            yield from [index for place, (_, index) in enumerate(hidden) if place not in idle][:count]


def _is_inlined(side: Side, function: HeapNode) -> bool:
    routines = map(side.outline.routines.__getitem__, side.graph.inlined)
    return any((each.file, each.first_line) == function.label[:2] and not each.is_nested for each in routines)


def _holders_in(frontier: Frontier) -> dict[int, set[str]]:
    """The module values that hold each node, by its id."""
    found = defaultdict[int, set[str]](set)
    for name, start in frontier.module_values.items():
        for each in _below(frontier, [start]):
            found[each].add(name)
    return found


def _below(frontier: Frontier, starts: list[int]) -> Iterator[int]:
    """The ids of those nodes, and of all that they hold."""
    nodes = frontier.nodes
    return (id(nodes[at]) for at in closure(starts, lambda at: (part for _, part in nodes[at].edges)))


def _less(node: HeapNode, edges: Container[str]) -> HeapNode:
    return node._replace(edges=tuple(each for each in node.edges if each[0] not in edges))


def _values(found: Resumption, old: _Task, new: _Task) -> Iterator[tuple[int | None, int | None]]:
    yield from ((old.held_in_any(first), new.held_in_any(second)) for first, second in found.values)
    yield from ((old.value_of(first), new.value_of(second)) for first, second in found.variables)
    before, after = found.hidden
    yield from zip_longest(old.hidden(before), new.hidden(after))
