"""The ways by which a walk of two wirings came to a difference, which tell who can feel it."""

from collections.abc import Collection, Container, Hashable, Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from structure.common.graphs import closure
from structure.comparison.equivalence.observed import Name, Names
from upgrade_check.model.observation import HeapNode
from upgrade_check.model.wiring import ANY_METHOD, HANDED, KEYS
from upgrade_check.rules.wiring.other_values import field_of, is_of_rows
from upgrade_check.rules.wiring.side import Side


class Use(Enum):
    """How code has a value, which decides what of it counts."""

    CALLED = auto()  # by its global name
    MEMBER = auto()  # as the engine or an attribute finds it, which the manifests follow for their own bodies
    INSIDE = auto()  # as part of a class that is only called
    HANDED = auto()  # as data
    LOOKED_UP = auto()  # as a function, or a table of them, that is only tested


class Pair(NamedTuple):
    old: int | None
    new: int | None
    use: Use


class Ways:
    def __init__(self, old: Side, new: Side, parents: Mapping[Hashable, set[Hashable]]) -> None:
        self._old, self._new, self._parents = old, new, parents

    def _up_to(self, kind: str, places: Iterable[Hashable]) -> dict[int, HeapNode]:
        """The candidate's nodes from the places up to the nearest of that kind, if each way meets one."""

        def index(place: Hashable) -> int | None:
            return place.new if isinstance(place, Pair) else None

        def onward(place: Hashable) -> Iterable[Hashable]:
            return () if (at := index(place)) is None or self._new.nodes[at].kind == kind else self._parents[place]

        above = {*map(index, closure(places, onward))}
        return {} if None in above else {at: self._new.nodes[at] for at in above if at is not None}

    def reached_by(self, places: Iterable[Hashable], stops: Collection[Hashable] = ()) -> frozenset[Hashable]:
        above = closure(places, lambda each: () if each in stops else self._parents[each])
        return frozenset(each for each in above if type(each) is tuple)

    def by_any_method(self, places: Iterable[Hashable], granted: set[str]) -> tuple[Names, set[Hashable]]:
        """The classes with a member on some way that counts only if a library gets hold of it, and those members."""

        def is_for_a_library(gate: HeapNode) -> bool:
            opening = granted.intersection(gate.label) if gate.kind == "gate" else ()
            return bool(opening) and all(each == ANY_METHOD or each.startswith(HANDED) for each in opening)

        classes, members = set[Name](), set[Hashable]()
        for place in (each for each in closure(places, self._parents.__getitem__) if isinstance(each, Pair)):
            gates = [side.nodes[at] for side, at in ((self._old, place.old), (self._new, place.new)) if at is not None]
            if all(map(is_for_a_library, gates)):
                owners = [self._new.nodes[each.new or 0] for each in self._parents[place] if isinstance(each, Pair)]
                if owners and all(each.kind == "class" for each in owners):
                    classes.update(each.label for each in owners)
                    members.add(place)
        return frozenset(classes), members

    def holders_of(self, places: Iterable[Hashable]) -> frozenset[Names]:
        above = self._up_to("global", places).values()
        return frozenset(frozenset(each.label.holders) for each in above if each.kind == "global")

    def defaults_at(self, places: Collection[Hashable]) -> frozenset[tuple[str, str]]:
        above = self._up_to("class", places)
        classes = {at: each for at, each in above.items() if each.kind == "class"}
        if any(isinstance(each, Pair) and each.new in classes for each in places):
            return frozenset()
        edges = ((each.label[1], *edge) for each in classes.values() for edge in each.edges)
        return frozenset((owner, name.removeprefix(":")) for owner, name, to in edges if to in above)

    def class_attributes_among(self, places: Iterable[Hashable]) -> set[Hashable]:
        """Of their owners. A default is often the very object that an instance holds."""

        def is_a_class(place: Hashable) -> bool:
            return isinstance(place, Pair) and self._new.nodes[place.new or 0].kind == "class"

        owners = (each for place in places for each in self._parents[place] if isinstance(each, Pair))
        return {each for each in owners if self._parents[each] and all(map(is_a_class, self._parents[each]))}

    def parts_at(self, places: Iterable[Hashable], less: Container[Hashable] = ()) -> list[tuple[Pair, str]] | None:
        """The nearest rows and fields on each way to them, with their owners. None unless only data lies between."""
        found, pending = [], list(places)
        for place in pending:
            if not isinstance(place, Pair) or not all(isinstance(each, Pair) for each in self._parents[place]):
                return None
            side, at = (self._new, place.new) if (is_new := place.new is not None) else (self._old, place.old)
            owners = {
                each: each.new if is_new else each.old
                for each in self._parents[place]
                if type(each) is Pair and each not in less
            }
            edges = [(each, name) for each in owners for name, to in side.nodes[owners[each] or 0].edges if to == at]
            if is_new and place.old is not None:  # equal texts and numbers are often one object
                edges = [each for each in edges if not each[1] or self._led_to(place.old, *each)]
            if not edges:
                return None
            for owner, name in edges:
                if side.nodes[owners[owner] or 0].label == "content":  # whose keys are no texts
                    found.append((owner, KEYS))
                elif is_of_rows(name) or field_of(side.nodes[owners[owner] or 0], name):
                    found.append((owner, name.removeprefix(".")))
                elif side.nodes[at or 0].kind == "code":
                    return None
                elif owner not in pending:
                    pending.append(owner)
        return found

    def _led_to(self, old: int, owner: Pair, edge: str) -> bool:
        return dict(self._old.nodes[owner.old or 0].edges).get(edge, old) == old
