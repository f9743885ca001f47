"""Proof 2: under both builds the run stands at the same place, with the same code ahead and the same state.

The two replays' heaps are walked side by side from the tasks. Each frame met adds its code ahead, and that code
says which variables, attributes and module values must be walked next.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from structure.common.graphs import closure
from structure.comparison.pairing import Change, Comparison, Pair
from structure.effects import package_of
from structure.effects.libraries import KEPT_IN_CONTEXT
from structure.engines import TABLES
from structure.workflows.code_ahead import Excerpt, Excerpts, Needs, Unseen
from upgrade_check.model.observation import CodeLabel, Frontier, HeapNode, Observation
from upgrade_check.rules.findings.changed_code import RUNS_AGAIN
from upgrade_check.rules.heap_diff import Indexes, Pairs
from upgrade_check.rules.wiring.changed import Rewiring
from upgrade_check.rules.wiring.facts import ALWAYS, BY_THE_ENGINE, Difference
from upgrade_check.rules.wiring.side import prefixes

PLACE, CODE, STATE, HIDDEN = CONDITIONS = 1, 2, 3, 4
TITLES = {PLACE: "same place", CODE: "same code ahead", STATE: "same state", HIDDEN: "same hidden state"}
AMBIENT = ("decimal", "locale", "os")  # whose state any code or step may feel
SHOWING = (".__str__", ".__repr__", ".__format__")
STILL_AHEAD, IN_REACH = "still ahead of the run: ", "the run can still reach it"
PLACE_IN_THE_ENGINE = ("the command that the run waits for", "a command beyond the history", "the outcome")


@dataclass(frozen=True)
class Obstacle:
    condition: int
    reason: str
    file: str | None = None
    line: int | None = None


class Trail(NamedTuple):
    """How a value was reached, in words that come from the source."""

    condition: int
    name: str
    file: str | None = None
    line: int | None = None


class FrontierProof:
    """For one workflow. What depends only on the code is worked out once."""

    def __init__(self, comparison: Comparison, old: Excerpts, new: Excerpts, rewiring: Rewiring) -> None:
        self.comparison, self.old, self.new, self.rewiring = comparison, old, new, rewiring
        self.code_ahead = cache(self._code_ahead)
        self.bodies, self.is_untouched = cache(self._bodies), cache(self._is_untouched)
        self.steps_may_use = cache(self._steps_may_use)
        self.handlers = tuple(pair for name, pair in comparison.entries.items() if name not in ("root", "constructor"))
        self.libraries_set = old.libraries_set() | new.libraries_set()
        self.may_be_written = old.librarys_objects_set() | new.librarys_objects_set()
        self.unreadable: list[Obstacle] = []
        if old.entry.reach.is_wide or new.entry.reach.is_wide:
            self.unreadable.append(Obstacle(CODE, "the workflow reaches too much for the code ahead to be known"))
        before, after = (
            {step.key: step.parameters for step in side.commands if step.parameters}
            for side in (comparison.old, comparison.new)
        )
        self.reordered = {name for name, each in before.items() if after.get(name, each)[: len(each)] != each}

    def obstacles(self, baseline: Observation, candidate: Observation) -> list[Obstacle]:
        """The first for each condition that fails. None: the run is cleared."""
        if not (baseline.frontier and candidate.frontier):
            is_new = not (baseline.is_cut_short or candidate.is_cut_short or candidate.recorded)
            return [Obstacle(PLACE, "the run has yet to start" if is_new else "a replay did not come to rest")]
        found: dict[int, Obstacle] = {}
        for each in Walk(self, baseline.frontier, candidate.frontier).run(baseline, candidate):
            if each.condition in CONDITIONS:
                found.setdefault(each.condition, each)
        return [found[each] for each in (CODE, STATE, HIDDEN, PLACE) if each in found]

    @cached_property
    def changes_in_showing(self) -> list[Change]:
        old, new = (
            side.below(each.id for each in side.bodies if each.name.endswith(SHOWING))
            for side in (self.comparison.old, self.comparison.new)
        )
        changes = (each for each in self.comparison.changes if each.body.role != "type")
        return [each for each in changes if each.pair[0] in old or each.pair[1] in new]

    def _steps_may_use(self, library: str) -> bool:
        """By what their files import."""
        files, workflow = self.comparison.files, self.comparison.new
        if library in KEPT_IN_CONTEXT or not files:
            return library not in KEPT_IN_CONTEXT
        own = closure(filter(None, (each.defined_in for each in workflow.commands)), files.imports)
        return any(library in map(package_of, files.new.imports(each)) for each in own)

    def _is_untouched(self, code: CodeLabel) -> bool:
        """Whether the manifest lacks the function, and yet neither its file nor any that this imports has changed."""
        if not (files := self.comparison.files) or files.paths & closure([code.file], files.imports):
            return False
        return not any((each.file, each.line) == code[:2] for each in self.comparison.new.bodies)

    def _code_ahead(self, old: Excerpt, new: Excerpt) -> tuple[Obstacle | None, list[Needs]]:
        if old.digest != new.digest:
            return self._changed(old, new, "the code ahead"), []
        obstacle, needs = self.bodies(tuple(self.comparison.pair_calls(old.calls, new.calls)))
        return obstacle, [merged([self.old.needs(old), self.new.needs(new), *needs])]

    def _bodies(self, pairs: tuple[Pair, ...]) -> tuple[Obstacle | None, list[Needs]]:
        needs, obstacle = [], None
        for pair in self.comparison.reached_from(list(pairs)):
            old, new = self.old.of_body(pair[0] or ""), self.new.of_body(pair[1] or "")
            if not obstacle and self.comparison.differs(pair):
                change = self.comparison.change(pair)
                body, reason = change.body, f"{change.summary}, and {IN_REACH}"
                obstacle = (
                    self._changed(old, new, body.name) if old and new else Obstacle(CODE, reason, body.file, body.line)
                )
            needs += [side.needs(each) for side, each in ((self.old, old), (self.new, new)) if each]
        return obstacle, [merged(needs)]

    def _changed(self, old: Excerpt, new: Excerpt, what: str) -> Obstacle:
        line, name = self.new.first_difference(old, self.old, new)
        return Obstacle(
            CODE, f"the run can still reach {new.file}:{line}, where {name or what} differs", new.file, line
        )


def merged(needs: list[Needs]) -> Needs:
    return Needs(
        {name for each in needs for name in each.attributes},
        {name for each in needs for name in each.module_values},
        {name for each in needs for name in each.patches},
        any(each.draws for each in needs),
        {name for each in needs for name in each.libraries},
        {name for each in needs for name in each.references},
        any(each.formats_for_a_log for each in needs),
    )


class Walk:
    def __init__(self, proof: FrontierProof, old: Frontier, new: Frontier) -> None:
        self._proof, self._old, self._new = proof, old, new
        self._pairs, self._written = Pairs[Indexes, Trail](), old.written | new.written | proof.may_be_written
        self._partners: tuple[dict[int, int], dict[int, int]] = ({}, {})
        self._obstacles = list(proof.unreadable)
        self._needs: dict[int, Needs] = {}
        self._classes: set[Hashable] = set()
        self._libraries: set[str] = set()  # whose classes or functions the state holds
        self._instance: tuple[dict[str, int], dict[str, int]] = ({}, {})
        self._holds_unfollowed_code = False  # which may use any value, and call any method of what it is given
        self._holds_registered_code = False  # which no manifest has, and which the started applications hold alike
        self._took_registered_code = False  # so it can run although no code ahead names the value that held it
        self._escapes = proof.old.instance_escapes or proof.new.instance_escapes

    def run(self, baseline: Observation, candidate: Observation) -> list[Obstacle]:
        old, new = self._old, self._new
        self._add_handlers()
        if len(old.tasks) != len(new.tasks):
            self._obstacles.append(Obstacle(PLACE, "the run has other tasks under the candidate"))
        for tasks in zip(old.tasks, new.tasks, strict=False):
            self._pairs.add(tasks, Trail(HIDDEN, "what a task waits for"))
        self._walk()
        for name, index in new.engine.items():
            condition = PLACE if name in PLACE_IN_THE_ENGINE else STATE if name == "self" else HIDDEN
            self._pairs.add((old.engine.get(name), index), Trail(condition, name))
        while True:  # each frame or function that is met has more code ahead, which reads more values
            self._walk()
            needs = merged(list(self._needs.values()))
            for first, second, trail in list(self._read_ahead(needs)):
                self._pairs.add((first, second), trail)
            known = len(self._needs)
            self._add_arriving([*commands_in(needs), *candidate.waiting_for, *[None] * self._may_issue_anything])
            if not self._pairs.pending and known == len(self._needs):
                break
        may_ask_any = self._may_issue_anything and TABLES[self._proof.comparison.new.engine].remembers_patches
        for name in sorted(baseline.patches | candidate.patches):
            is_asked = may_ask_any or needs.patches & {name, None}
            if is_asked and baseline.patches.get(name) != candidate.patches.get(name):
                self._obstacles.append(Obstacle(HIDDEN, "the answer to a patch id that is still ahead differs"))
        for library, each in self._proof.libraries_set.items():
            if (
                library in (*needs.libraries, *AMBIENT)
                or self._may_issue_anything
                or self._proof.steps_may_use(library)
            ):
                reason = f"{each.name} sets the state of {library}, which cannot be compared"
                self._obstacles.append(Obstacle(HIDDEN, reason, each.file, each.line))
        if candidate.runs_again:
            self._obstacles.append(Obstacle(CODE, RUNS_AGAIN))
        for step in self._proof.reordered.intersection(candidate.waiting_for):
            self._obstacles.append(Obstacle(PLACE, f"{step} is open, and takes its arguments as other parameters now"))
        if any(baseline.open_members.get(place, each) != each for place, each in candidate.open_members.items()):
            self._obstacles.append(Obstacle(PLACE, "the input of an open activity now means another member of an enum"))
        for change in self._proof.comparison.changes if self._holds_unfollowed_code else ():
            if change.body.role not in ("root", "constructor") and "." in change.body.name:
                reason = f"{change.summary}, and code that cannot be followed may call it"
                self._obstacles.append(Obstacle(CODE, reason, change.body.file, change.body.line))
        self._obstacles += [*self._by_a_member(needs), *self._by_a_log(needs), *self._wiring_ahead(needs, candidate)]
        return self._obstacles

    @property
    def _may_issue_anything(self) -> bool:
        return self._holds_unfollowed_code or self._holds_registered_code

    def _by_a_member(self, needs: Needs) -> Iterator[Obstacle]:
        """`Enum.MEMBER` stands without its class, unless the code can ask a value for that."""
        names = [str(each[2]).split(".") for each in needs.references if each[0] == "name"]
        owners = {name for each in names for name in each[:-1]}
        asks = any("__class__" in each or each == ["type"] for each in names) or "__class__" in needs.attributes
        for change in self._proof.comparison.changes if asks else ():
            if change.body.role == "type" and change.body.name in owners:
                reason = f"{change.summary}, and the code ahead may ask one of its members for it"
                yield Obstacle(CODE, reason, change.body.file, change.body.line)

    def _by_a_log(self, needs: Needs) -> Iterator[Obstacle]:
        """What only a log reads is not walked, and yet formatting it runs its class's code."""
        for change in self._proof.changes_in_showing if needs.formats_for_a_log else ():
            reason = f"{change.summary}, and a log ahead may run it"
            yield Obstacle(CODE, reason, change.body.file, change.body.line)

    def _add_handlers(self) -> None:
        self._add_bodies(self._proof.handlers)

    def _add_arriving(self, commands: list[str | None]) -> None:
        """A class counts only while an instance is held, can be made, or can come with a command's result."""
        old, new = (side.entry.workflow.brought_by(commands) for side in (self._proof.old, self._proof.new))
        self._add_bodies(tuple(each for each in self._proof.comparison.arriving if each[0] in old or each[1] in new))

    def _add_bodies(self, pairs: tuple[Pair, ...]) -> None:
        self._add_code(*self._proof.bodies(pairs))

    def _wiring_differences(self) -> list[Difference]:
        return self._proof.rewiring.differences

    def _wiring_ahead(self, needs: Needs, candidate: Observation) -> list[Obstacle]:
        if not (differences := self._wiring_differences()):
            return []
        ahead: set[Hashable] = {ALWAYS, BY_THE_ENGINE, *needs.references, *self._classes}
        ahead.update(("library", name) for name in (*needs.libraries, *self._libraries))
        ahead.update(("command", name) for name in candidate.waiting_for)
        names = ((each[1], each[2]) for each in needs.references if each[0] == "name" and each[2])
        ahead.update(("name", file, each) for file, name in names for each in prefixes(name))
        may_reach_any = self._holds_unfollowed_code or self._took_registered_code
        reached = (each for each in differences if may_reach_any or ahead & each.reached_by)
        return [Obstacle(CODE, f"{STILL_AHEAD}{each.summary}") for each in reached]

    def _read_ahead(self, needs: Needs) -> Iterator[tuple[int | None, int | None, Trail]]:
        old, new = self._old, self._new
        before, after = self._instance
        for first, second in self._attributes(before | after, needs):
            yield (
                before.get(first),
                after.get(second),
                Trail(STATE, f"self.{second}" if second in needs.attributes else "self"),
            )
        for name in old.module_values | new.module_values:
            if self._holds_unfollowed_code or self._is_read(name, needs) or name in self._written:
                yield old.module_values.get(name), new.module_values.get(name), Trail(STATE, name)
        if needs.draws or self._may_issue_anything:
            yield old.random, new.random, Trail(HIDDEN, "the random generator")

    def _is_read(self, module_value: str, needs: Needs) -> bool:
        return module_value in needs.module_values

    def _attributes(self, names: Iterable[str], needs: Needs) -> list[tuple[str, str]]:
        """Those of the workflow's instance that count, each by its name in both builds."""
        return [(each, each) for each in names if self._escapes or each in needs.attributes or is_special(each)]

    def _add_code(self, obstacle: Obstacle | None, needs: list[Needs]) -> None:
        self._obstacles += [obstacle] if obstacle else []
        self._needs |= {id(each): each for each in needs}

    def _fail(self, trail: Trail, how: str = "differs") -> None:
        self._obstacles.append(Obstacle(trail.condition, f"{trail.name} {how}", trail.file, trail.line))

    def _walk(self) -> None:
        for (first, second), trail in self._pairs:
            try:
                if first is not None and second is not None:
                    self._compare(first, second, trail)
                elif first is not second:
                    self._fail(trail, "is set under only one build")
            except Unseen as error:
                self._fail(trail, f"cannot be compared: {error}")

    def _compare(self, first: int, second: int, trail: Trail) -> None:
        old, new = self._old.nodes[first], self._new.nodes[second]
        if "opaque" in (old.kind, new.kind):
            raise Unseen(new.label if new.kind == "opaque" else old.label)
        if old.kind != new.kind:
            return self._fail(Trail(PLACE, "the stack of a task") if "frame" in (old.kind, new.kind) else trail)
        if old.kind in ("object", "instance") and (
            self._partners[0].setdefault(first, second) != second
            or self._partners[1].setdefault(second, first) != first
        ):
            return self._fail(trail, "is shared with other values under one build than under the other")
        if old.kind in ("frame", "function"):
            self._code(old, new, trail)
        elif old.kind == "instance":
            self._instance = dict(old.edges), dict(new.edges)
        elif old.kind == "class" and old.label != new.label and old.label in self._proof.new.classes:
            self._fail(trail)  # it was not moved, since the candidate holds both
        elif old.kind == "class":
            self._classes.add(("class", *new.label))
            self._class(old, new, trail)
        elif old.label != new.label:
            self._fail(trail)
        elif old.kind == "path" and (files := sorted(self._proof.rewiring.readable.intersection(new.label.files))):
            self._fail(trail, f"names {files[0]}, which changed")
        elif old.label in ("stack", "suspended"):
            self._stack(old, new, trail)
        else:
            self._libraries.add(package_of(new.label).lstrip("_"))
            self._children(old, new, trail)

    def _code(self, old: HeapNode, new: HeapNode, trail: Trail) -> None:
        """Code that cannot be followed still does the same, if it is the same and is given the same values."""
        try:
            self._frame(old, new) if old.kind == "frame" else self._function(old, new, trail)
        except Unseen:
            if self._proof.rewiring.observed.keeping_state:  # which a change behind the run may have fed
                raise
            if not self._takes_as_registered(old, new, trail):
                if old.label != new.label or not self._proof.is_untouched(new.label):
                    raise
                self._escapes = self._holds_unfollowed_code = True
            self._children(old, new, trail)

    def _takes_as_registered(self, old: HeapNode, new: HeapNode, trail: Trail) -> bool:
        """Only the graphs tell what such a function is given."""
        return False

    def _class(self, old: HeapNode, new: HeapNode, trail: Trail) -> None:
        references = [side.reference(side.definition(*node.label)) for side, node in self._sides(old, new)]
        self._add_code(*self._proof.code_ahead(*references))
        self._children(old, new, trail)

    def _stack(self, old: HeapNode, new: HeapNode, trail: Trail) -> None:
        self._children(old, new, trail if len(old.edges) == len(new.edges) else Trail(PLACE, "the stack of a task"))

    def _sides(self, old: HeapNode, new: HeapNode) -> list[tuple[Excerpts, HeapNode]]:
        return [(self._proof.old, old), (self._proof.new, new)]

    def _children(self, old: HeapNode, new: HeapNode, trail: Trail) -> None:
        if not self._pairs.add_children(old, new, trail):
            self._fail(trail)

    def _variables(
        self,
        old: HeapNode,
        new: HeapNode,
        excerpts: list[Excerpt],
        trail: Trail | None,
        extra: str,
        extra_trail: Trail,
    ) -> None:
        before, after = dict(old.edges), dict(new.edges)
        self._add_code(*self._proof.code_ahead(*excerpts))
        if excerpts[0].digest == excerpts[1].digest:
            label: CodeLabel = new.label
            line = label.site[1] if label.site else label.first_line
            for first, second in zip(excerpts[0].live, excerpts[1].live, strict=False):
                own = Trail(STATE, f"variable {second} of {label.name}", label.file, line)
                self._pairs.add((before.get(first), after.get(second)), trail or own)
        self._pairs.add((before[extra], after[extra]), extra_trail)

    def _frame(self, old: HeapNode, new: HeapNode) -> None:
        excerpts = [excerpt_of(side, node) for side, node in self._sides(old, new)]
        label: CodeLabel = new.label
        what = f"an iterator, context manager, operand or exception in {label.name}"
        hidden = Trail(HIDDEN, what, label.file, label.site and label.site[1])
        self._variables(old, new, excerpts, None, "#hidden", hidden)

    def _function(self, old: HeapNode, new: HeapNode, trail: Trail) -> None:
        excerpts = [excerpt_of(side, node) for side, node in self._sides(old, new)]
        self._variables(old, new, excerpts, trail, "#defaults", trail)


def is_special(attribute: str) -> bool:
    """Whether code can use it by no name that the source shows."""
    return attribute.startswith("#") or "__" in attribute


def commands_in(needs: Needs) -> list[str | None]:
    return [each[1] for each in needs.references if each[0] == "command"]


def excerpt_of(side: Excerpts, node: HeapNode) -> Excerpt:
    """The code ahead of a frame, or all of a function."""
    label: CodeLabel = node.label
    function = side.function(label.file, label.first_line, label.name, label.last)
    return side.ahead(function, label.site) if node.kind == "frame" else side.reference(function)


def code_ahead(side: Excerpts, frontier: Frontier, kinds: tuple[str, ...] = ("frame",)) -> list[Excerpt] | None:
    """None if a position is unclear."""
    try:
        return [excerpt_of(side, each) for each in frontier.nodes if each.kind in kinds]
    except Unseen:
        return None


def commands_ahead(side: Excerpts, frontier: Frontier) -> list[str] | None:
    excerpts = code_ahead(side, frontier, ("frame", "function"))
    return (
        None
        if excerpts is None or any(each.kind == "opaque" for each in frontier.nodes)
        else side.commands_in(excerpts)
    )
