"""What differs for a workflow between two manifests. Bodies pair up by call site, not by name."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from operator import attrgetter
from typing import TypeAlias

import networkx as nx

from structure.common.graphs import reachable
from structure.common.hashing import digest
from structure.comparison.copies import Copy, copies
from structure.comparison.files import FileChanges
from structure.comparison.summaries import summary_of
from structure.manifest import Body, Call, Lock, Manifest, Read, Workflow

Pair = tuple[str | None, str | None]
Graph: TypeAlias = "nx.DiGraph[Pair]"
START: Pair = (None, None)


@dataclass(frozen=True)
class Change:
    """A body that differs, or is in only one build."""

    pair: Pair
    old: Body | None
    new: Body | None
    chain: list[str]
    behind_boundary: bool
    comparison: "Comparison" = field(repr=False)

    @property
    def body(self) -> Body:
        found = self.new or self.old
        assert found
        return found

    @property
    def reads(self) -> list[Read]:
        """The constants and types that it reads in both builds, and that differ."""
        before = {each.name: each.digest for each in self.old.reads} if self.old else {}
        return [
            each for each in (self.new.reads if self.new else []) if before.get(each.name, each.digest) != each.digest
        ]

    @cached_property
    def summary(self) -> str:
        return summary_of(self, self.comparison.files)


def pair_up(old: list[Body], new: list[Body]) -> Iterator[tuple[Body | None, Body | None]]:
    old, new = list({each.id: each for each in old}.values()), list({each.id: each for each in new}.values())
    for key in map(attrgetter, ("id", "name", "digest")):
        waiting = defaultdict(list)
        for each in new:
            waiting[key(each)].append(each)
        paired = [(each, waiting[key(each)].pop(0)) for each in old if waiting[key(each)]]
        yield from paired
        done = {id(each) for pair in paired for each in pair}
        old, new = [each for each in old if id(each) not in done], [each for each in new if id(each) not in done]
    if len(old) == len(new) == 1 and old[0].role == new[0].role:
        yield old[0], new[0]
    else:
        yield from ((each, None) for each in old)
        yield from ((None, each) for each in new)


def by_slot(calls: Iterable[Call]) -> dict[str, list[str]]:
    slots = defaultdict(list)
    for call in calls:
        slots[call.slot].append(call.body)
    return slots


def differing(old: dict[str, str], new: dict[str, str]) -> dict[str, tuple[str, str]]:
    return {name: (old[name], identity) for name, identity in new.items() if old.get(name, identity) != identity}


def _readability(lock: Lock | None) -> str:
    return "absent" if lock is None else f"unreadable ({lock.hash[:6]})" if lock.packages is None else "readable"


class Comparison:
    def __init__(self, manifests: "ManifestPair", old: Workflow, new: Workflow, excused: Container[str] = ()) -> None:
        """What differs in the `excused` files does not count."""
        self._manifests, self.old, self.new, self._excused = manifests, old, new, excused
        self.files = manifests.files
        self.graph: Graph = nx.DiGraph()
        self.graph.add_node(START)
        self.entries = {
            name: (old.entries.get(name), new.entries.get(name)) for name in sorted(old.entries | new.entries)
        }
        types = [[each for each in side.bodies if each.role == "type"] for side in (old, new)]
        self.arriving: list[Pair] = [
            (before.id, after.id)
            for before, after in pair_up(*types)
            if before
            and after
            and before.name == after.name
            and (before.id in old.arriving or after.id in new.arriving)
        ]
        self._add(START, [*self.entries.values(), *self.arriving])

    def bodies(self, pair: Pair) -> tuple[Body | None, Body | None]:
        return self.old.by_id.get(pair[0] or ""), self.new.by_id.get(pair[1] or "")

    def _add(self, parent: Pair | None, pairs: list[Pair]) -> None:
        pending = [(parent, each) for each in pairs]
        for caller, pair in pending:
            is_new = pair not in self.graph
            self.graph.add_edge(caller, pair) if caller else self.graph.add_node(pair)
            old, new = self.bodies(pair)
            if is_new and old and new:
                pending += [(pair, each) for each in self._callees(old, new)]

    def _callees(self, old: Body, new: Body) -> list[Pair]:
        """Call sites correspond only in equal bodies. Of others, only what both call is followed."""
        if old.digest == new.digest:
            return self.pair_calls(old.calls, new.calls)
        return list(filter(all, self.pair_ids([call.body for call in old.calls], [call.body for call in new.calls])))

    def pair_calls(self, old: list[Call], new: list[Call]) -> list[Pair]:
        before, after = by_slot(old), by_slot(new)
        return [pair for slot in before | after for pair in self.pair_ids(before.get(slot, []), after.get(slot, []))]

    def pair_ids(self, old: list[str], new: list[str]) -> list[Pair]:
        return [
            (before.id if before else None, after.id if after else None)
            for before, after in pair_up([self.old.by_id[each] for each in old], [self.new.by_id[each] for each in new])
        ]

    def _is_excused(self, pair: Pair) -> bool:
        return all(each.file in self._excused for each in self.bodies(pair) if each)

    def differs_itself(self, pair: Pair) -> bool:
        old, new = self.bodies(pair)
        return not (old and new and old.digest == new.digest) and not self._is_excused(pair)

    def differs(self, pair: Pair) -> bool:
        old, new = self.bodies(pair)
        return self.differs_itself(pair) or bool(
            old
            and new
            and new.role == "child"
            and not self._is_excused(pair)
            and self._manifests.child_differs(old, new)
        )

    def reached_from(self, pairs: list[Pair]) -> list[Pair]:
        """The pairs and all that they call, nearest first."""
        self._add(None, pairs)
        return reachable(pairs, self.graph.successors)

    def change(self, pair: Pair, chain: list[str] | None = None, *, behind_boundary: bool = False) -> Change:
        return Change(pair, *self.bodies(pair), chain or [], behind_boundary, self)

    @cached_property
    def changes(self) -> list[Change]:
        parents = dict(nx.bfs_predecessors(self.graph, START))
        without_boundaries = nx.subgraph_view(self.graph, filter_node=lambda pair: self._role(pair) != "boundary")
        in_sight = nx.descendants(without_boundaries, START)
        found = []
        for pair in filter(self.differs, parents):
            path = [pair]
            while parents[path[-1]] != START:
                path.append(parents[path[-1]])
            chain = [self.change(each).body.name for each in reversed(path)]
            change = self.change(pair, chain, behind_boundary=pair not in in_sight)
            if not self._is_told_by_its_readers(change):
                found.append(change)
        return found

    def _role(self, pair: Pair) -> str | None:
        return None if pair == START else self.change(pair).body.role

    def _is_told_by_its_readers(self, change: Change) -> bool:
        """A class that only the workflow's own code builds is in the digest of that code."""
        return (
            change.body.role == "type"
            and not self.graph.has_edge(START, change.pair)
            and bool(change.old and change.new and by_slot(change.old.calls).keys() == by_slot(change.new.calls).keys())
            and all(map(self.differs_itself, self.graph.predecessors(change.pair)))
        )

    @cached_property
    def upgraded(self) -> dict[str, tuple[str, str]]:
        """The packages that both builds call, in different versions."""
        return differing(self.old.dependencies, self.new.dependencies) | self._unreadable_locks()

    def _unreadable_locks(self) -> dict[str, tuple[str, str]]:
        """Those that changed, and that one build or the other cannot read."""
        old, new = self._manifests.old, self._manifests.new
        pairs = {path: (old.locks.get(path), new.locks.get(path)) for path in (*self.old.locks, *self.new.locks)}
        return {
            path: (_readability(before), _readability(after))
            for path, (before, after) in pairs.items()
            if before != after and any(each and each.packages is None for each in (before, after))
        }

    @cached_property
    def copies(self) -> list[Copy]:
        return list(copies(self.files, self.old, self.new)) if self.files and self.files.paths else []

    @property
    def is_changed(self) -> bool:
        return bool(self.changes or self.upgraded or self.copies)

    def children(self) -> list["Comparison | None"]:
        """Of each workflow that both builds can start from this one. None where a manifest lacks it."""
        old, new = ([each for each in side.bodies if each.starts] for side in (self.old, self.new))
        kept = {(each.starts, each.file) for each in old} & {(each.starts, each.file) for each in new}
        namesakes = ((before, after) for before in old for after in new if before.starts == after.starts)
        return [
            self._manifests.compare_started(before, after)
            for before, after in namesakes
            if before.file == after.file or not kept >= {(before.starts, before.file), (after.starts, after.file)}
        ]

    @cached_property
    def descendants(self) -> list["Comparison | None"]:
        return reachable(_started_by(self), _started_by)

    def type_differs(self, name: str) -> bool | None:
        """None if a manifest lacks the class."""
        old, new = (
            {each.digest for each in side.bodies if each.role == "type" and each.name == name}
            for side in (self.old, self.new)
        )
        return old != new if old and new else None


class ManifestPair:
    """A baseline's manifest and a candidate's."""

    def __init__(self, old: Manifest, new: Manifest, files: FileChanges | None = None) -> None:
        self.old, self.new, self.files = old, new, files
        self._comparisons: dict[tuple[int, int], Comparison] = {}
        self._family_differs = cache(self._differs_with_its_children)

    def compare(self, old: Workflow, new: Workflow) -> Comparison:
        key = id(old), id(new)
        if key not in self._comparisons:
            self._comparisons[key] = Comparison(self, old, new)
        return self._comparisons[key]

    def counterpart(self, new: Workflow) -> Workflow | None:
        """The baseline's workflow of that name. Among several, the one in the same file."""
        named = self.old.named(new.name)
        if len(named) > 1 or len(self.new.named(new.name)) > 1:
            module = self.new.sources[new.file].module
            named = [each for each in named if each.file == new.file] or [
                each for each in named if self.old.sources[each.file].module == module
            ]
            named = [each for each in named if each.root == new.root] or named
        return named[0] if len(named) == 1 else None

    def compare_started(self, old: Body, new: Body) -> Comparison | None:
        """Compares the workflows that two child bodies stand for. None if a manifest lacks one."""
        before, after = _started(self.old, old), _started(self.new, new)
        return self.compare(before, after) if before and after else None

    def child_differs(self, old: Body, new: Body) -> bool:
        return self._family_differs(self.compare_started(old, new))

    def _differs_with_its_children(self, first: Comparison | None) -> bool:
        family = [first]
        for comparison in family:
            if comparison is None:
                return True
            pairs = nx.descendants(comparison.graph, START)
            if comparison.upgraded or comparison.copies or any(map(comparison.differs_itself, pairs)):
                return True
            bodies = map(comparison.bodies, pairs)
            children = {self.compare_started(old, new) for old, new in bodies if old and new and old.starts}
            family += children.difference(family)
        return False


def _started(manifest: Manifest, child: Body) -> Workflow | None:
    return next((each for each in manifest.named(child.starts or "") if each.file == child.file), None)


def whole_digest(manifest: Manifest, workflow: Workflow, starts: list[str] | None = None) -> str:
    """Of all the code below `starts`, or of the whole workflow. Names and positions are not in it."""
    pending = [(workflow, each) for each in starts or [*workflow.entries.values(), *workflow.arriving]]
    seen, digests = set(), []
    for owner, name in pending:
        if (id(owner), name) not in seen:
            seen.add((id(owner), name))
            body = owner.by_id[name]
            digests.append(body.digest)
            pending += [(owner, call.body) for call in body.calls]
            if child := body.starts and _started(manifest, body):
                pending += [(child, each) for each in (*child.entries.values(), *child.arriving)]
    return digest(digests)


def _started_by(parent: Comparison | None) -> list[Comparison | None]:
    """A workflow is among its own children if it starts itself, but not if it only continues as new."""
    if parent is None:
        return []
    steps = parent.new.commands
    starts_itself = any(each.kind == "child" and each.key in (parent.new.name, None) for each in steps)
    return [each for each in parent.children() if each is not parent or starts_itself]
