"""Looks for an order of commands that the baseline can record, and the candidate cannot issue under any guard."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from structure.analysis.cfg import Command, Exit, Issued, Load, Node, Pass, Procedure, Wait
from structure.analysis.slicing import Slice
from structure.common.graphs import reachable
from structure.comparison.compatibility.answer import Answer
from structure.engines.table import EngineTable
from structure.manifest import BarredPatch, Workflow
from structure.outline import read_outline

MOST_STATES = 20_000
PAUSE, UNSEEN = Issued("a wait", None), Issued("a library's call", None)


class Orders:
    """A graph as an automaton of commands. A node that runs procedures may run each of them any number of times."""

    def __init__(self, side: Slice) -> None:
        self._side = side
        self._runners: dict[Procedure, list[Node]] = defaultdict(list)
        self.symbols: dict[Node, Issued] = {}
        for node in (each for each in side.graph.nodes if each in side.kept):
            run = side.runs.get(node, ())
            for procedure in filter(None, (each.procedure for each in run)):
                self._runners[procedure].append(node)
            if node.command and node.command.kind not in ("patch", "cancel"):
                self.symbols[node] = node.command
            elif node.op == Wait("condition"):
                self.symbols[node] = PAUSE
            elif any(each.is_unseen for each in run) and (isinstance(node.op, Wait) or side.points_to.changes(node)):
                self.symbols[node] = UNSEEN
        self.first_from, self.after = cache(self._first_from), cache(self._after)
        self.in_the_body = self.reached([side.graph.entries["root"].entry])
        reached = set(self.reached(each.entry for each in side.graph.entries.values()))
        self.sites = [each for each in self.symbols if each in reached]
        self.order = [self.symbols[each] for each in self.sites]
        self.counts = Counter(self.order)

    def _after(self, node: Node) -> list[Node]:
        run = self._side.runs.get(node, ()) if node in self._side.kept else ()
        procedures = sorted((each.procedure.entry for each in run if each.procedure), key=_by_place)
        runners = self._runners[node.owner] if isinstance(node.op, Exit) and node.owner else []
        return [*node.next, *procedures, *runners]

    def reached(self, starts: Iterable[Node], stops: Callable[[Node], bool] = lambda _: False) -> list[Node]:
        found, pending = dict[Node, None](), list(starts)[::-1]
        while pending:
            if (node := pending.pop()) not in found:
                found[node] = None
                pending += [] if stops(node) else self.after(node)[::-1]
        return list(found)

    def _first_from(self, starts: frozenset[Node], passing: tuple[Issued, ...]) -> dict[Node, Issued]:
        """What can come next, where those may go by unrecorded."""
        found = self.reached(
            sorted(starts, key=_by_place),
            lambda node: self.symbols.get(node, PAUSE) not in passing and node in self.symbols,
        )
        return {each: self.symbols[each] for each in found if each in self.symbols}

    def leading_to(self, node: Node) -> frozenset[tuple[str, int]]:
        before = defaultdict(list)
        for each in self._side.graph.nodes:
            for later in self.after(each):
                before[later].append(each)
        return frozenset(map(_by_place, reachable([node], before.__getitem__)))


def _by_place(node: Node) -> tuple[str, int]:
    return node.file, node.line


def _subject(node: Node) -> object:
    return node.part or node.op


def misplaced_patches(old: Workflow, new: Workflow, after: Slice) -> Iterator[Answer]:
    """Those that the candidate brings."""

    def applies(bar: BarredPatch) -> bool:
        if not bar.only_before:
            return True
        asks = (each for each in after.graph.nodes if each.op == Pass("new patch"))
        starts = frozenset(each for each in asks if _by_place(each) == (bar.file, bar.line))
        return any(each.kind in bar.only_before for each in Orders(after).first_from(starts, ()).values())

    known = {each.reason for each in old.barred_patches}
    for each in (each for each in new.barred_patches if each.reason not in known and applies(each)):
        yield Answer("breaking" if each.is_sure else "undecided", each.reason, each.file, each.line, each.fix)


class Breaks:
    def __init__(self, old: Slice, new: Slice, candidate: Workflow, table: EngineTable) -> None:
        self._old, self._new, self._table, self._candidate = old, new, table, candidate
        self._before, self._after = Orders(old), Orders(new)
        # Runs have passed a patch that is deployed, so an edit inside it needs another.
        self._lacking = "new patch" if old.graph.patches else "patch"

    @cached_property
    def _patch(self) -> str:
        return self._call("a-new-id" if self._old.graph.patches else "...")

    def _call(self, name: str, *, deprecates: bool = False) -> str:
        outline = read_outline(self._candidate.outline)
        is_async = bool(outline and outline.routines[outline.entries["root"]].is_async)
        return f'{self._table.patch_spelling(deprecates=deprecates, is_async=is_async)}("{name}")'

    def found(self) -> Iterator[Answer]:
        yield from self._patches()
        if self._before.order != self._after.order:  # else only guards differ
            for name in self._old.graph.entries:
                yield from self._search(name)
            yield from self._under_an_old_guard()

    def _patches(self) -> Iterator[Answer]:
        table, now = self._table, self._new.graph.patches
        root = self._candidate.root_body
        for (key, was_deprecated), node in self._old.graph.patches.items():
            name = (key or "").removeprefix(table.patch_prefix)
            if key is None or (None, False) in now or (key, False) in now or (key, was_deprecated) in now:
                continue
            ask = "`upgrade-check patches` says when that is safe"
            if deprecation := now.get((key, True)):
                reason = f"deprecates patch {name}, which fails any run that passed the place without its marker"
                yield Answer("breaking", reason, deprecation.file, deprecation.line, f"Wait until none is open: {ask}")
            else:
                keep = f"Keep {self._call(name, deprecates=True)} in its place"
                fix = f"Wait until none is open: {ask}" if was_deprecated else keep
                place = (node.file, node.line) if node.file in self._candidate.sources else (root.file, root.line)
                yield Answer(
                    "breaking", f"removes patch {name}, which fails any run that carries its marker", *place, fix
                )

    def _search(self, entry: str) -> Iterator[Answer]:
        before, after, first = self._before, self._after, self._new.graph.entries[entry].entry
        start = frozenset([self._old.graph.entries[entry].entry]), frozenset([first])
        pending, seen = deque([(*start, first)]), {start}
        may_hide_any = after.counts[UNSEEN] > before.counts[UNSEEN]  # a command may have moved into a library
        while pending and len(seen) < MOST_STATES:
            old, new, last = pending.popleft()
            were, are = before.first_from(old, ()), after.first_from(new, ())
            if PAUSE in were.values() and are and not {PAUSE, UNSEEN, *were.values()} & {*are.values()}:
                yield self._told(PAUSE, are, last)
            options = after.first_from(new, (PAUSE,))
            for node, symbol in before.first_from(old, (PAUSE,)).items():
                matches = [each for each, other in options.items() if self._may_stand_for(symbol, other)]
                if symbol == PAUSE or (
                    not matches
                    and (may_hide_any or (symbol == UNSEEN and after.counts[UNSEEN] < before.counts[UNSEEN]))
                ):
                    continue
                state = frozenset(before.after(node)), frozenset(each for one in matches for each in after.after(one))
                if not matches:
                    yield self._told(symbol, options, last)
                elif state not in seen:
                    seen.add(state)
                    pending.append((*state, matches[0]))

    def _may_stand_for(self, was: Issued, now: Issued) -> bool:
        """A computed name is taken to give what it gave, unless a command has moved into or out of one."""
        if was == now or not was.may_be(now):
            return was == now
        before, after = self._before.counts, self._after.counts
        return after[was] < before[was] or (now.key is None and after[now] > before[now])

    def _told(self, was: Issued, options: dict[Node, Issued], last: Node) -> Answer:
        before, after, patch = self._before.counts, self._after.counts, self._patch
        offered = {node: each for node, each in options.items() if each != PAUSE}
        added = next((node for node, each in offered.items() if after[each] > before[each]), None)
        is_gone, place = after[was] < before[was], added or next(iter(offered), last)
        gate = next((node for node in self._new.graph.patches.values() if isinstance(node.op, Pass)), None)
        spelled = {Issued(each.kind, each.key) for each in self._candidate.commands}
        fix = f"Keep the old code for runs where {patch} is false"
        if added and is_gone:
            reason = f"replaces {was} with {offered[added]}, with no {self._lacking}"
        elif added:
            reason, fix = f"adds {offered[added]} before {was}, with no {self._lacking}", f"Put it behind {patch}"
        elif is_gone and gate and was in spelled:
            reason, place = f"puts {was} behind a new patch, which old runs do not have", gate
        elif is_gone or not offered:
            reason = f"removes {was}, with no {self._lacking}"
        else:
            reason = f"moves {offered[place]} before {was}, with no {self._lacking}"
        return self._wedge(reason, place, fix)

    def _wedge(self, reason: str, place: Node, fix: str) -> Answer:
        body = self._after.in_the_body
        lines = frozenset(_by_place(each) for each in body if isinstance(each.op, Command | Wait) and place in body)
        return Answer("breaking", reason, place.file, place.line, fix, self._after.leading_to(place), lines)

    def _under_an_old_guard(self) -> Iterator[Answer]:
        """A new command that only some runs come to, by a guard on values that old runs have."""
        before, after = self._before, self._after
        known = {_subject(each) for node in self._old.graph.nodes for each in (node, *node.operands)}
        used = (each for node in self._new.kept for each in (node, *node.operands))
        read = {_subject(each) for each in used if isinstance(each.op, Load) or each.literal_type == "str"}
        for node in after.sites if read <= known else ():
            later = (after.symbols[each] for each in after.reached(node.next[:1]) if each in after.symbols)
            following = next((each for each in later if before.counts[each]), None)
            if (
                node.command
                and following
                and not any(self._may_stand_for(each, node.command) for each in before.counts)
            ):
                reason = f"adds {node.command} before {following} for some runs, with no {self._lacking}"
                yield self._wedge(reason, node, f"Put it behind {self._patch}")
