"""The graphs that compatibility compares: the baseline's, and the candidate's as old histories run it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from structure import ir
from structure.analysis.cfg import (
    STARTS_WITH,
    TEXT,
    Arguments,
    Callee,
    Compute,
    Constant,
    ControlFlowGraph,
    Given,
    Issued,
    New,
    Node,
    Pass,
    Peek,
    Store,
    TooLarge,
)
from structure.analysis.cfg_builder.arguments import bind
from structure.analysis.cfg_builder.commands import is_new_patch
from structure.analysis.cfg_builder.cursor import MOST_NODES, Label
from structure.analysis.cfg_builder.summaries import Summarising
from structure.analysis.points_to import PointsTo
from structure.analysis.slicing import Slice
from structure.common.hashing import digest
from structure.effects.effect import DATA, FOREIGN
from structure.effects.python import COMPUTES
from structure.manifest import Workflow
from structure.outline import Outline, read_outline

WORTH_A_SUMMARY = MOST_NODES // 50  # nodes that went into inlining one function again
ANOTHER_TURN = Peek("another turn")  # of a `while` loop
POSITIONS = re.compile(r'"(first_)?line":\d+|"end":\[\d+,\d+]')  # in the JSON of an outline
Side = tuple[Workflow, Outline]
Patches = set[str | None] | None


class _Builder(Summarising):
    @cached_property
    def asked(self) -> set[str | None]:
        return set()

    def patch(self, issued: Issued, compared: list[Node], *, is_deprecated: bool) -> Node:
        self.asked.add(issued.key)
        return super().patch(issued, compared, is_deprecated=is_deprecated)

    def evaluate(self, form: ir.Expr) -> Node:
        """A text whose opening words settle each test of a prefix is an object, and such a test reads its label."""
        value = self._setting(form) or super().evaluate(form)
        start = (
            form.operands[0] if isinstance(form, ir.Operation) and form.operator == "Join" and form.operands else form
        )
        if not (isinstance(start, ir.Const) and start.digest in self.outline.prefixes):
            return value
        text = self.emit(New(digest(self.outline.prefixes[start.digest])))
        self.emit(Store(TEXT), text, value)
        return text

    def _loop(self, loop: ir.While | ir.For, test: Callable[[Label, Label], None], body: Callable[[], None]) -> None:
        def turn() -> None:
            self.emit(ANOTHER_TURN)
            body()

        super()._loop(loop, test, turn if isinstance(loop, ir.While) else body)

    def _setting(self, form: ir.Expr) -> Node | None:
        """A field of a module's record rests on its own source, and not on that of the others."""
        if not (isinstance(form, ir.Attribute) and isinstance(form.owner, ir.Global)):
            return None
        entry = self.outline.globals[name := form.owner.name]
        if form.name not in entry.fields or entry.set_by == "start-up" or entry.is_unseen:
            return None
        record = self.emit(Given("global", digest(entry.fields[""], entry.fields[form.name]), name))
        record.set_by = entry.set_by
        return self.attribute(record, self._narrowed(form, record))

    def method(self, owner: Node, named: ir.Attribute, arguments: Arguments, is_awaited: bool) -> Node:
        match named, arguments:
            case ir.Attribute(_, "startswith", ()), [(None, Node(known=ir.Const(prefix)))] if any(
                prefix in each for each in self.outline.prefixes.values()
            ):
                return self.opaque(STARTS_WITH, [owner], arguments, COMPUTES, is_awaited)
        if not named.is_sure:
            possible = (each for each in named.members if self._may_be_called(each, owner, arguments))
            named = replace(named, members=tuple(possible))
        return super().method(owner, named, arguments, is_awaited)

    def attribute(self, owner: Node, read: ir.Attribute) -> Node:
        match owner.constant, read.members:
            case ir.Class(), [ir.Global() as value] if read.is_sure and read.name not in self._assigned:
                return self.evaluate(value)
            case Callee(name, None), _ if read.name in ("__name__", "__qualname__") and read.name not in self._assigned:
                return Node(Constant(digest(read.name, name.rstrip("'"))), truth=True)  # which hands no code on
        return super().attribute(owner, read)

    def global_value(self, name: str) -> Node:
        """A library's object holds no code of the application's, unless source gives it some."""
        node, entry = super().global_value(name), self.outline.globals[name]
        given = node.operands[-1] if entry.is_rebound else node
        given.may_hold_code = entry.set_by == "start-up" and bool(entry.type == DATA or entry.is_rebound or entry.code)
        return node

    def _may_be_called(self, member: ir.Expr, owner: Node, arguments: Arguments) -> bool:
        """Of a method that was found by its name alone. One that the call does not fit can only raise."""
        if owner.literal_type or (isinstance(owner.op, Given) and owner.holds not in (DATA, FOREIGN)):
            return False
        if not isinstance(member, ir.Function):
            return True
        routine = self.outline.routines[member.name]
        if routine.decorators or routine.binds not in ("self", "cls") or owner.constant:
            return True
        if {"*", "**"} & dict(arguments).keys() or bind(routine.parameters, [(None, owner), *arguments]) is not None:
            return True
        self.at.graph.faults.setdefault(f"calls {member.name} with arguments that do not fit it", self.at.emit(Pass()))
        return False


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
        builder, built = _Builder(*side, patches, fixed), None
        builder.summarised, builder.tables = summarised, _sure_rows(side[1])
        with suppress(TooLarge):
            built = builder.build(arities), builder.instance
        costly = {name for name, cost in builder.repeated.items() if cost > WORTH_A_SUMMARY}
        made.append(Attempt(built, costly, {key: is_new_patch(key, patches) for key in builder.asked}))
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

    def _build(self, side: Side, patches: Patches, fixed: dict[str, bool]) -> tuple[ControlFlowGraph, Node]:
        """Gives the workflow's instance too."""
        while True:
            attempt = self._built.attempt(side, patches, fixed, self._summarised, self._arities)
            if attempt.built:
                return attempt.built
            if not (more := attempt.costly.difference(self._changed, self._summarised)):
                raise TooLarge
            self._summarised |= more

    def _as_old_histories_run_it(self) -> ControlFlowGraph:
        """Without its new patches, and with the flags that only those or new handlers set."""
        patches, known = {key for key, _ in self.old.patches}, {each.part for each in self.old.nodes}
        fixed: dict[str, bool] = {}
        while True:
            (graph, instance), truths = self._build(self._new, patches, fixed), defaultdict(set)
            for node in graph.nodes:
                if isinstance(node.op, Store) and node.part not in known:
                    truths[node.op.part].add(node.operands[1].truth if node.operands[0] is instance else None)
            calls = (each for each in graph.nodes if isinstance(each.op, Compute) and each.effect.gives == FOREIGN)
            is_handed_on = any(instance in each.operands for each in calls)
            found = {name: True in each for name, each in truths.items() if each in ({True}, {False})}
            if is_handed_on or found.keys() <= fixed.keys():
                return graph
            fixed = fixed | found
