"""Proof 1: a changed helper is behind the run for good. It needs only the manifests and the history."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

import networkx as nx

from structure.comparison.pairing import START, Change, Comparison, Pair, by_slot
from structure.manifest import Body, Call, Command, Workflow
from upgrade_check.model.observation import Recorded

CommandName = tuple[str, str | None]
RULES = (
    "only the workflow's body reaches it",
    "it starts at most once",
    "what it calls is its own",
    "it emits named commands, outside loops",
    "no other body emits them",
    "the history has completed them",
    "the run went on afterwards",
    "what it hands on is unchanged",
)


@dataclass(frozen=True)
class Failure:
    rule: int
    reason: str


def _name(step: Command) -> str:
    return step.key or f"a {step.kind}"


class _Side:
    """One manifest's call graph."""

    def __init__(self, workflow: Workflow, changed: set[str]) -> None:
        self.workflow, self._changed = workflow, changed
        self._callers: dict[str, list[tuple[Body, Call]]] = defaultdict(list)
        self._graph: nx.DiGraph[str] = nx.DiGraph()
        for body in workflow.bodies:
            self._graph.add_node(body.id)
            for call in body.calls:
                self._graph.add_edge(body.id, call.body)
                self._callers[call.body].append((body, call))
        others = [*(each for name, each in workflow.entries.items() if name != "root"), *workflow.arriving]
        self._from_other_roots = (
            {each for layer in nx.bfs_layers(self._graph, list(set(others))) for each in layer} if others else set()
        )
        self.commands = cache(self._commands)

    def links(self, name: str) -> list[Call] | None:
        """The calls from the workflow's body down to it, if it starts at most once."""
        links: list[Call] = []
        while name != self.workflow.root:
            callers = self._callers[name]
            if (
                len(callers) != 1
                or callers[0][1].in_loop
                or len(links) > len(self._graph)
                or name in self._from_other_roots
            ):
                return None
            links.append(callers[0][1])
            name = callers[0][0].id
        return None if self._callers[name] or name in self._from_other_roots else links

    def _commands(self, name: str) -> Failure | Counter[CommandName]:
        """Rules 1 to 5. If they hold, the helper's commands, each as often as it has sites."""
        bodies = self.workflow.by_id
        if name == self.workflow.root or name in self._from_other_roots:
            return Failure(1, "a handler, constructor, interceptor or payload type can reach it")
        if self.links(name) is None:
            return Failure(2, "it can start more than once")
        own = [name]
        for caller in own:
            once = (call.body for call in bodies[caller].calls if not call.in_loop)
            own += [each for each in once if len(self._callers[each]) == 1 and each not in self._from_other_roots]
        for shared in (bodies[each] for each in sorted(nx.descendants(self._graph, name) - set(own))):
            if shared.steps or (
                shared.id in self._changed and shared.role != "child" and (shared.role != "type" or shared.calls)
            ):
                return Failure(3, f"it calls {shared.name}, which also runs from elsewhere or in a loop")
        steps = [step for each in own for step in bodies[each].steps]
        if not steps:
            return Failure(4, "the changed code emits no command, so no history can show that it ran")
        if unfit := next((step for step in steps if step.in_loop or not step.key), None):
            how = "in a loop or callback" if unfit.key else "that leaves no named record"
            return Failure(4, f"it emits {_name(unfit)} {how}")
        commands = Counter[CommandName]((step.kind, step.key) for step in steps)
        kinds = {"unknown", *(step.kind for step in steps)}
        for body in (bodies[each] for each in sorted(bodies.keys() - set(own))):
            for step in body.steps:
                if (step.kind, step.key) in commands or (step.key is None and step.kind in kinds):
                    what = f"{step.key} too" if step.key else f"a {step.kind} of unknown name"
                    return Failure(5, f"{body.name} emits {what}")
        return commands

    def starts_of(self, child: str | None) -> int | None:
        """How often the run can start a child of that name, if that is bounded."""
        sites = [
            (body, step)
            for body, step in self.workflow.sites
            if step.kind == "unknown" or (step.kind in ("child", "continue_as_new") and step.key in (child, None))
        ]
        is_bounded = all(
            step.kind == "child" and step.key and not step.in_loop and self.links(body.id) is not None
            for body, step in sites
        )
        return len(sites) if sites and is_bounded else None


class PassedHelpers:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        same = [pair for pair in nx.descendants(comparison.graph, START) if not comparison.differs_itself(pair)]
        self._sides = []
        for side, workflow in enumerate((comparison.old, comparison.new)):
            changed = workflow.by_id.keys() - {pair[side] for pair in same}
            self._sides.append(_Side(workflow, changed | {str(each.pair[side]) for each in comparison.changes}))
        self._hands_on_the_same = cache(self._compare_handoffs)

    def check(self, change: Change, history: list[Recorded]) -> Failure | set[CommandName]:
        """The commands of the helper that was passed, which may be one that calls the changed body."""
        if change.body.role == "child":
            return self._child(change, history)
        pair, failures = change.pair, list[Failure]()
        while True:
            outcome = self._passed(pair, history)
            if not isinstance(outcome, Failure):
                return outcome
            failures.append(outcome)
            callers = list(self._comparison.graph.predecessors(pair))
            if outcome.rule <= 2 or len(callers) != 1 or callers[0] in (START, self._comparison.entries["root"]):
                return next((each for each in failures if each.rule == 8), failures[0])
            pair = callers[0]

    def _passed(self, pair: Pair, history: list[Recorded]) -> Failure | set[CommandName]:
        wanted = [side.commands(name) for side, name in zip(self._sides, pair, strict=True) if name]
        if failures := [each for each in wanted if isinstance(each, Failure)]:
            return min(failures, key=lambda each: each.rule)
        counts = [each for each in wanted if not isinstance(each, Failure)]
        names = {name for each in counts for name in each}
        recorded = [each for each in history if (each.kind, each.key) in names]
        completed = Counter((each.kind, each.key) for each in recorded if each.completed)
        for name, sites in (item for each in counts for item in each.items()):
            if completed[name] != sites or not all(each.completed for each in recorded):
                is_short = completed[name] < sites
                return Failure(
                    6, f"the run has not completed {name[1]}" if is_short else "the history does not fit its commands"
                )
        if not all(each.followed for each in recorded):
            return Failure(7, f"the history does not show that the run went on after {recorded[-1].key}")
        can_be_caught = any(
            call.caught for side, name in zip(self._sides, pair, strict=True) if name for call in side.links(name) or ()
        )
        is_same = self._hands_on_the_same(pair, can_be_caught)
        return names if is_same else Failure(8, "what it returns, writes or draws may differ")

    def _compare_handoffs(self, start: Pair, start_can_be_caught: bool) -> bool:
        pending = [(start, start_can_be_caught)]
        for pair, can_be_caught in pending:
            old, new = self._comparison.bodies(pair)
            field = "hands_on_if_caught" if can_be_caught else "hands_on"
            if not (old and new) or getattr(old, field) != getattr(new, field):
                return False
            before, after = (self._feeding(body, side) for body, side in zip((old, new), self._sides, strict=True))
            if len(before) != len(after):
                return False
            for first, second in zip(before, after, strict=True):
                is_caught = can_be_caught or any(call.caught for call in first + second)
                callees = self._comparison.pair_ids([call.body for call in first], [call.body for call in second])
                pending += [each for callee in callees if (each := (callee, is_caught)) not in pending]
        return True

    @staticmethod
    def _feeding(body: Body, side: _Side) -> list[list[Call]]:
        """By site, in order. A class with no code of its own is already in the digest."""
        callees = ((call, side.workflow.by_id[call.body]) for call in body.calls if call.feeds)
        calls = [call for call, callee in callees if callee.role != "type" or callee.calls]
        return [[call for call in calls if call.slot == slot] for slot in by_slot(calls)]

    def _child(self, change: Change, history: list[Recorded]) -> Failure | set[CommandName]:
        """A child that has been started answers for itself."""
        name = change.body.starts
        bounds = {side.starts_of(name) for side in self._sides}
        if None in bounds:
            return Failure(2, "the run can start it any number of times")
        started = sum((each.kind, each.key) == ("child", name) for each in history)
        return set() if bounds == {started} else Failure(6, "the run has yet to start it")
