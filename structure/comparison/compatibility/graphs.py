"""The graphs that compatibility compares: the baseline's, and the candidate's as old histories run it."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from operator import is_not
from typing import NamedTuple

from structure import ir
from structure.analysis.cfg import (
    Compute,
    ControlFlowGraph,
    Node,
    Store,
    TooLarge,
)
from structure.analysis.cfg_builder.commands import is_new_patch
from structure.analysis.cfg_builder.cursor import MOST_NODES
from structure.analysis.points_to import PointsTo
from structure.analysis.slicing import Slice
from structure.comparison.compatibility.builder import ReplayBuilder
from structure.effects.effect import FOREIGN
from structure.manifest import Workflow
from structure.outline import Outline, read_outline

WORTH_A_SUMMARY = MOST_NODES // 50  # nodes that went into inlining one function again
POSITIONS = re.compile(r'"(first_)?line":\d+|"end":\[\d+,\d+]')  # in the JSON of an outline
Side = tuple[Workflow, Outline]
Patches = set[str | None] | None


def _sure_rows(outline: Outline) -> dict[str, dict[str, str]]:
    """Another module registers its own only if something imports it."""
    tables = ((name, each) for name, each in outline.globals.items() if each.rows)
    return {
        name: {key: one for key, one in each.rows.items() if outline.routines[one].file == each.file}
        for name, each in tables
    }


class Attempt(NamedTuple):
    built: tuple[ControlFlowGraph, Node] | None  # with the workflow's instance. None if it grew too large.
    costly: set[str]
    are_new: dict[str | None, bool]  # each patch that it met
    assignments: set[int]
    outline: Outline  # which so keeps its id


class Built:
    """What has been made of one workflow's two builds. The way back mostly asks for the same again."""

    def __init__(self) -> None:
        self.summarised, self._outlines = set[str](), dict[str, Outline | None]()
        self._attempts, self._slices = defaultdict[object, list[Attempt]](list), dict[int, Slice]()

    def outline(self, text: str) -> Outline | None:
        """The first that was read stands for each that differs from it only in its lines."""
        if (key := POSITIONS.sub("", text)) not in self._outlines:
            self._outlines[key] = read_outline(text)
        return self._outlines[key]

    def attempt(
        self, side: Side, patches: Patches, fixed: dict[str, bool], summarised: set[str], arities: dict[str, int]
    ) -> Attempt:
        made = self._attempts[id(side[1]), *map(frozenset, (fixed.items(), summarised, arities.items()))]
        for each in made:
            if all(is_new_patch(key, patches) == was_new for key, was_new in each.are_new.items()):
                return each
        builder, built = ReplayBuilder(*side, patches, fixed), None
        builder.summarised, builder.tables = summarised, _sure_rows(side[1])
        with suppress(TooLarge):
            built = builder.build(arities), builder.instance
        costly = {name for name, cost in builder.repeated.items() if cost > WORTH_A_SUMMARY}
        are_new = {key: is_new_patch(key, patches) for key in builder.asked}
        made.append(Attempt(built, costly, are_new, builder.assignments, side[1]))
        return made[-1]

    def slice_of(self, graph: ControlFlowGraph) -> Slice:
        if id(graph) not in self._slices:
            self._slices[id(graph)] = Slice(graph, PointsTo(graph))
        return self._slices[id(graph)]


class Graphs:
    """Each call is inlined while that fits. Past that, both builds summarise the unchanged functions that cost most."""

    def __init__(self, old: Side, new: Side, changed: Collection[str], built: Built) -> None:
        self._built = built
        self._new, self._changed, self._summarised = new, changed, built.summarised
        kept = old[1].replayed.keys() & new[1].replayed.keys()
        self._arities = {name: len(old[1].routines[old[1].entries[name]].parameters) for name in kept}
        count = None
        while count != len(self._summarised):
            self.old = self._build(old, None, {})[0]
            count = len(self._summarised)
            self.new = self.old if old[1] is new[1] else self._as_old_histories_run_it()

    @property
    def is_inlined(self) -> bool:
        return not self._summarised

    def with_new_patches(self) -> ControlFlowGraph:
        return self._build(self._new, None, {})[0]

    def _build(self, side: Side, patches: Patches, fixed: dict[str, bool]) -> tuple[ControlFlowGraph, Node, set[int]]:
        """Gives the workflow's instance too, and the assignments that can run."""
        while True:
            attempt = self._built.attempt(side, patches, fixed, self._summarised, self._arities)
            if attempt.built:
                return *attempt.built, attempt.assignments
            if not (more := attempt.costly.difference(self._changed, self._summarised)):
                raise TooLarge
            self._summarised |= more

    def _as_old_histories_run_it(self) -> ControlFlowGraph:
        """Without its new patches, and with the flags that only those or new handlers set."""
        patches, known = {key for key, _ in self.old.patches}, {each.part for each in self.old.nodes}
        fixed: dict[str, bool] = {}
        while True:
            (graph, instance, assignments), truths = self._build(self._new, patches, fixed), defaultdict(set)
            for node in graph.nodes:
                if isinstance(node.op, Store) and node.part not in known:
                    truths[node.op.part].add(node.operands[1].truth if node.operands[0] is instance else None)
            calls = (each for each in graph.nodes if isinstance(each.op, Compute) and each.effect.gives == FOREIGN)
            is_handed_on = any(instance in each.operands for each in calls)
            found = {name: True in each for name, each in truths.items() if each in ({True}, {False})}
            if is_handed_on or found.keys() <= fixed.keys():
                break
            fixed = fixed | found
        has_new_patches = not patches.issuperset(key for key, _ in graph.patches)
        outline = _without(self._new[1], self._build(self._new, None, {})[2] - assignments) if has_new_patches else None
        return self._build((self._new[0], outline), patches, fixed)[0] if outline else graph


def _without(outline: Outline, assignments: set[int]) -> Outline | None:
    """A variable that only a new branch binds again then keeps its value, in a loop too. None if there is none."""

    def dropped(node: ir.Node) -> ir.Node | None:
        return ir.Declare(node.line) if isinstance(node, ir.Assign | ir.Update) and id(node) in assignments else None

    routines = dict(outline.routines)
    for name, routine in outline.routines.items():
        body = tuple(ir.rewritten(each, dropped) for each in routine.body) if routine.varying else routine.body
        routines[name] = routine.with_body(body) if any(map(is_not, body, routine.body)) else routine
    is_edited = any(map(is_not, routines.values(), outline.routines.values()))
    return outline.model_copy(update={"routines": routines}) if is_edited else None
