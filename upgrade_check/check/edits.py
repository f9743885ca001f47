"""The edits between a baseline and the candidate, and which of them each changed body comes from.

An edit's code is a digest of every body that it changes, in every workflow, whether or not that has runs. So its id
does not depend on the fleet, and an acceptance needs nothing else to lapse when that code changes again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import PurePosixPath

from structure.common.hashing import digest
from structure.comparison.pairing import Change, Comparison, Pair, whole_digest
from structure.comparison.statements import Statements, mark_edited
from upgrade_check.check.builds import Baseline
from upgrade_check.check.source_lines import CONTEXT, Line, Source, diff_of, edited_line
from upgrade_check.rules.dependency_changed import upgrade_of

MOST_SUSPECTS, MOST_FILES = 3, 20


@dataclass(eq=False)
class Edit:
    title: str
    file: str | None = None
    name: str | None = None  # None for a whole file
    old: list[Line] | None = None
    new: list[Line] = field(default_factory=list)
    fallback_line: int | None = None
    digests: set[str] = field(default_factory=set)
    commands: set[str | None] = field(default_factory=set)  # of the bodies that it changes
    spans: set[tuple[str, int, int]] = field(default_factory=set)  # of those
    own: tuple[Comparison, Change] | None = None  # if it is of a body's own statements

    @property
    def code(self) -> str:
        return digest(self.file, self.name, sorted(self.digests))

    @cached_property
    def line(self) -> int | None:
        """With no source of the baseline, its outline still shows which statement differs."""
        if self.old is None and self.own:
            comparison, change = self.own
            statements = Statements(comparison.new).of(change.new)
            mark_edited(Statements(comparison.old).of(change.old), statements)
            if edited := next((each.line for each in statements if each.is_edited), None):
                return edited
        return edited_line(self.old, self.new) or self.fallback_line

    @property
    def diff(self) -> list[str]:
        """Of Python only, since a data file may hold secrets."""
        new = [each for each in self.new if self.old is not None or each.number >= (self.line or 0) - CONTEXT]
        return diff_of(self.old, new) if str(self.file).endswith(".py") else []

    def covers(self, file: str | None, line: int | None) -> bool:
        spans = {*self.spans, *((self.file, each.number, each.number) for each in self.new if self.name)}
        return any(file == path and first <= (line or 0) <= last for path, first, last in spans)


def _verb(was: object, is_now: object) -> str:
    return "changed" if bool(was) == bool(is_now) else "was added" if is_now else "was removed"


class Edits:
    def __init__(self, baseline: Baseline, candidate: Source) -> None:
        self._baseline, self._files = baseline, baseline.files
        self._old, self._new = baseline.build.source, candidate
        self._in_file, self._unplaced = cache(self._edits_in), dict[object, Edit]()
        self._by_change = self._trace_every_change()

    def of_change(self, comparison: Comparison, change: Change) -> list[Edit]:
        return self._by_change[comparison, change.pair]

    def of_workflow(self, comparison: Comparison) -> list[Edit]:
        return _once(each for change in comparison.changes for each in self.of_change(comparison, change))

    def of_child(self, name: str) -> list[Edit]:
        return _once(self._of_child(name, set()))

    def of_package(self, upgrade: str) -> Edit:
        return self._unplaced.setdefault(upgrade, Edit(upgrade, digests={upgrade}))

    def of_files(self, paths: Sequence[str]) -> list[Edit]:
        """Each edit that may be to blame, or where there are many, one that stands for them all."""
        assert self._files
        found = [each for path in paths[: MOST_SUSPECTS + 1] for each in self._in_file(path)]
        if 0 < len(found) <= MOST_SUSPECTS and len(paths) <= MOST_SUSPECTS:
            return found
        others = f" and {len(paths) - 1} more" * (len(paths) > 1)
        together = self._whole(paths[0], f"start-up code or data changed in {paths[0]}{others}")
        together.digests = set(map(self._hashes, paths))
        return [self._unplaced.setdefault(frozenset(paths), together)]

    def sole(self, comparison: Comparison | None = None) -> list[Edit]:
        """The one edit near the workflow, or else in all the Python, if there is just one."""
        changed = self._files.paths if self._files else set()
        near = self._near(comparison, changed) if comparison else []
        paths = near or [each for each in changed if each.endswith(".py")]
        found = [each for path in paths for each in self._in_file(path)] if len(paths) <= MOST_FILES else []
        return found if len(found) == 1 else []

    def _near(self, comparison: Comparison, changed: set[str]) -> list[str]:
        """Its own files, and the data files that those name."""
        sources = {*comparison.old.sources, *comparison.new.sources}
        data = [PurePosixPath(each) for each in changed if not each.endswith(".py")]
        text = "\n".join(line.text for path in sources for line in self._new.lines(path)) if data else ""
        named = (each for each in data if each.name in text or (each.parent.name and f'"{each.parent.name}' in text))
        return [*(sources & changed), *map(str, named)]

    def _trace_every_change(self) -> dict[tuple[Comparison, Pair], list[Edit]]:
        baseline, found = self._baseline, {}
        for comparison in (
            each for name in sorted(baseline.changed_workflows()) for each in baseline.comparisons(name)
        ):
            for change in comparison.changes:
                found[comparison, change.pair] = self._behind(comparison, change, {comparison})
                bodies = list(filter(None, (change.old, change.new)))
                for edit in found[comparison, change.pair]:
                    edit.digests.add(code_of(change, baseline, comparison))
                    edit.commands |= {step.key for each in bodies for step in each.steps}
                    if (edit.file, edit.name) == (change.body.file, change.body.name):
                        edit.own = comparison, change
                    edit.spans.add((change.body.file, change.body.line, change.body.last_line))
        return found

    def _behind(self, comparison: Comparison, change: Change, seen: set[Comparison]) -> list[Edit]:
        body = change.body
        if body.role == "child":
            found = self._of_child(str(body.starts), seen)
        else:
            places = [(each.file, each.name, each.last_line) for each in change.reads]
            places += [(body.file, body.name, 0)] * (body.role != "boundary")
            found = [edit for each in places for edit in self._at(*each)]
        return _once(found) or self.sole(comparison) or [self._as_told(change)]

    def _of_child(self, name: str, seen: set[Comparison]) -> list[Edit]:
        found = []
        for child in [each for each in self._baseline.comparisons(name) if each not in seen]:
            seen.add(child)
            found += [self.of_package(upgrade_of(package, *each)) for package, each in child.upgraded.items()]
            for change in child.changes:
                is_a_child = change.body.role == "child"
                found += (
                    self._of_child(str(change.body.starts), seen) if is_a_child else self._behind(child, change, seen)
                )
        return found

    def _at(self, path: str, qualname: str, last_line: int) -> list[Edit]:
        """The edited definition that is or holds it."""
        holders = [each for each in self._in_file(path) if f"{qualname}.".startswith(f"{each.name}.")]
        # A method is no part of its class's lines.
        is_apart = qualname in self._new.definitions(path)
        holders = [each for each in holders if each.name == qualname or not is_apart]
        found = sorted(holders, key=lambda each: len(each.name or ""))[-1:]
        for edit in (each for each in found if last_line and each.name == qualname):
            _cut_to_the_signature(edit, last_line)
        return found

    def _as_told(self, change: Change) -> Edit:
        """Where no file shows the edit itself."""
        body = change.body
        edit = Edit(change.summary, body.file, body.name, fallback_line=body.line)
        return self._unplaced.setdefault((body.file, change.summary), edit)

    def _edits_in(self, path: str) -> list[Edit]:
        files = self._files
        if not files or path not in files.paths:
            return []
        if not path.endswith(".py") or files.parts(path).is_unread:
            return [self._whole(path, f"{path} {_verb(path in files.old.hashes, path in files.new.hashes)}")]
        parts, (old, new) = files.parts(path), (self._old.definitions(path), self._new.definitions(path))
        changed = parts.functions | parts.bindings | parts.faces
        # A class differs as soon as one of its methods has another signature.
        by_methods = {
            name
            for name in changed
            if any(each.startswith(f"{name}.") for each in parts.functions)
            and parts.members.get(name, {""}) <= {each.removeprefix(f"{name}.") for each in parts.functions}
        }
        same = {name for name in changed if name in old and name in new and not diff_of(old[name], new[name])}
        names = sorted(changed.intersection({*old, *new}) - by_methods - same)
        rest = self._digest(path, changed.difference(names), with_the_top_level=True)
        found = [self._definition(path, name, rest) for name in names]
        if not found or (parts.effects and not parts.bindings):
            found.append(self._whole(path, f"{path} {_verb(path in files.old.hashes, path in files.new.hashes)}"))
            found[-1].digests = {rest}
        return found

    def _definition(self, path: str, name: str, rest: str) -> Edit:
        assert self._files
        old, new = (each.definitions(path).get(name, []) for each in (self._old, self._new))
        sides = self._files.old.get(path), self._files.new.get(path)
        was, is_now = (name in {*(each.functions or ()), *each.bindings, *each.faces} for each in sides)
        is_function = any(name in (each.functions or ()) for each in sides)
        is_class = not is_function and any(name in each.faces for each in sides)
        title = f"{'class ' * is_class}{name}{'()' * is_function} {_verb(was, is_now)}"
        before = old if self._old.is_at_hand else None
        return Edit(title, path, name, before, new, old[0].number if old else 1, {self._digest(path, {name}), rest})

    def _whole(self, path: str, title: str) -> Edit:
        old = self._old.lines(path) if self._old.is_at_hand else None
        return Edit(title, path, None, old, [] if old is None else self._new.lines(path), 1, {self._hashes(path)})

    def _hashes(self, path: str) -> str:
        assert self._files
        return digest(path, self._files.old.hashes.get(path), self._files.new.hashes.get(path))

    def _digest(self, path: str, names: set[str], *, with_the_top_level: bool = False) -> str:
        assert self._files
        parts: list[object] = []
        for file in (self._files.old.get(path), self._files.new.get(path)):
            parts += [
                each.get(name) for each in (file.functions or {}, file.bindings, file.faces) for name in sorted(names)
            ]
            parts += [file.effects, file.imports, file.wrapped] * with_the_top_level
        return digest(parts)


def _cut_to_the_signature(edit: Edit, last_line: int) -> None:
    """A step's body is no part of what a workflow reads."""
    kept = [each for each in edit.new if each.number <= last_line]
    if len(kept) < len(edit.new):
        ends = (
            index for index, each in enumerate(edit.old or ()) if each.text.partition("#")[0].rstrip().endswith(":")
        )
        edit.old, edit.new = edit.old and edit.old[: next(ends, 0) + 1], kept


def _once(edits: Iterable[Edit]) -> list[Edit]:
    return list(dict.fromkeys(edits))


def code_of(change: Change | None, baseline: Baseline, comparison: Comparison) -> str:
    """What an acceptance is bound to, on both sides: the changed body and what is new below it, or the workflow."""
    builds = baseline.against_candidate
    sides = ((builds.old, comparison.old), (builds.new, comparison.new))
    if change is None:
        return digest([(whole_digest(manifest, workflow), workflow.dependencies) for manifest, workflow in sides])
    parts = []
    for side, ((manifest, workflow), body) in enumerate(zip(sides, (change.old, change.new), strict=True)):
        paired = {pair[side] for pair in comparison.graph.successors(change.pair)}
        below = [call.body for call in body.calls if call.body not in paired] if body else []
        if body and body.role == "child":
            below = [body.id]
        parts.append((body and body.digest, below and whole_digest(manifest, workflow, below)))
    return digest(parts)
