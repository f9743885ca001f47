"""Which edits each changed body comes from. Accepting them lets it through, so none may be left out."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import PurePosixPath

from structure.common.graphs import closure
from structure.common.hashing import digest
from structure.common.papers import is_paper
from structure.comparison.pairing import Change, Comparison, Pair, whole_digest
from structure.digests.boundaries import DATA_FILE, TOO_WIDE
from structure.manifest import Body, Read
from upgrade_check.builds import Baseline
from upgrade_check.changes.file_edits import Edit, FileEdits
from upgrade_check.changes.groups import Groups
from upgrade_check.changes.source_lines import Line, Source
from upgrade_check.rules.findings.dependency_changed import upgrade_of


class Edits:
    def __init__(self, baseline: Baseline, old: Source, new: Source) -> None:
        self._baseline, self._new, self._unplaced = baseline, new, dict[object, Edit]()
        self.files = FileEdits(baseline.files, old, new)
        self.groups = Groups(self.files)
        self._loaded = cache(lambda each: closure({*each.old.sources, *each.new.sources}, baseline.files.imports))
        self._by_change = self._trace_every_change()

    def of_change(self, comparison: Comparison, change: Change) -> list[Edit]:
        return self._by_change[id(comparison.new), change.pair]

    def of_workflow(self, comparison: Comparison) -> list[Edit]:
        return _once(each for change in comparison.changes for each in self.of_change(comparison, change))

    def of_child(self, name: str) -> list[Edit]:
        return _once(self._of_child(name, set()))

    def of_package(self, upgrade: str) -> Edit:
        return self._unplaced.setdefault(upgrade, Edit(upgrade, "", digests={upgrade}))

    def sole(self, comparison: Comparison | None = None) -> list[Edit]:
        """The edits near the workflow, or else in all the Python, if they are just one group."""
        found = self.files.in_files(sorted(self._near(comparison)) if comparison else []) or self.files.in_python
        if len(self.groups.of(found)) != 1:
            return []
        for each in found:
            each.is_a_guess = True
        return found

    @cached_property
    def all_that_may_count(self) -> set[str]:
        return {each for each in self.files.paths if not is_paper(each)}

    def _near(self, comparison: Comparison) -> set[str]:
        """Its own files, and the data files that those name."""
        sources, changed = {*comparison.old.sources, *comparison.new.sources}, self.files.paths
        data = [PurePosixPath(each) for each in changed if not each.endswith(".py")]
        text = "\n".join(line.text for path in sources for line in self._new.lines(path)) if data else ""
        named = (each for each in data if each.name in text or (each.parent.name and f'"{each.parent.name}' in text))
        return {*(sources & changed), *map(str, named)}

    def _trace_every_change(self) -> dict[tuple[int, Pair], list[Edit]]:
        baseline, found = self._baseline, {}
        comparisons = (each for name in sorted(baseline.changed_workflows()) for each in baseline.comparisons(name))
        for comparison in comparisons:
            for change in comparison.changes:
                edits = found[id(comparison.new), change.pair] = self._behind(change)
                # These two only stand for edits that have digests of their own.
                is_a_stand_in = _is_a_boundary(change) or change.body.starts == comparison.new.name
                for edit in (each for each in edits if not is_a_stand_in or each.form == "unplaced"):
                    edit.digests.add(bound_code(change, baseline, comparison))
                    edit.changes.append(change)
        return found

    def _behind(self, change: Change) -> list[Edit]:
        body = change.body
        if body.role == "child":
            found = self._of_child(str(body.starts), set())
        elif _is_a_boundary(change):
            found = self._behind_a_boundary(change)
        else:
            found = list(self._in_its_digest(change))
        return _once(found) or self.sole(change.comparison) or [self._as_told(change.summary, body)]

    def _behind_a_boundary(self, change: Change) -> list[Edit]:
        """Its digest is of whole files, and does not say which."""
        kind = change.body.name.rpartition("<")[2].removesuffix(">")
        of_code, of_data = kind != DATA_FILE, kind in (DATA_FILE, TOO_WIDE)
        paths = (path for path in sorted(self.files.paths) if (of_code if path.endswith(".py") else of_data))
        return self.files.in_files(paths)

    def _in_its_digest(self, change: Change) -> Iterator[Edit]:
        files, body = self.files, change.body
        sides = [each for each in (change.old, change.new) if each]
        yield from files.of_definition(body.file, body.name)
        yield from files.in_files(sorted(files.paths.intersection(path for each in sides for path in each.files)))
        indirect = [
            edit
            for each in sides
            for path, line in each.set_at
            for edit in files.of_statement(path, line, is_old=each is change.old)
        ]
        yield from (indirect := [*indirect, *self._imports_behind(change)])
        for read in change.reads:
            direct = files.of_definition(read.file, read.name, read.last_line)
            yield from direct
            if not (direct or indirect or read.name == body.name):
                yield from self.sole() or [self._as_told(f"{read.name} has another value", read)]

    def _imports_behind(self, change: Change) -> list[Edit]:
        """Those that bind a name which it spells, or that make a call lead to it in the place of another."""
        if not (imports := [each for each in self.files.in_python if each.form == "import"]):
            return []
        places: list[Body | Read] = [change.new, *change.new.reads] if change.new else []
        words = _words_in(line for each in places for line in self._new.lines_of(each))
        is_another = change.pair[0] != change.pair[1]
        names = {each.name.partition(".")[0] for each in (change.old, change.new) if each and is_another}
        return [
            each
            for each in imports
            if each.name in words or names & _words_in([*(each.old.lines if each.old else ()), *each.new.lines])
            if each.file in self._loaded(change.comparison)
        ]

    def _of_child(self, name: str, seen: set[Comparison]) -> list[Edit]:
        found = []
        for child in [each for each in self._baseline.comparisons(name) if each not in seen]:
            seen.add(child)
            found += [self.of_package(upgrade_of(package, *each)) for package, each in child.upgraded.items()]
            for change in child.changes:
                is_a_child = change.body.role == "child"
                found += self._of_child(str(change.body.starts), seen) if is_a_child else self._behind(change)
        return found

    def _as_told(self, title: str, place: Body | Read) -> Edit:
        """Where no file shows the edit itself."""
        told = Edit(title, "", file=place.file, name=place.name, fallback_line=place.line)
        return self._unplaced.setdefault((place.file, title), told)


def _is_a_boundary(change: Change) -> bool:
    return change.body.role == "boundary" and bool(change.old and change.new)


def _words_in(lines: Iterable[Line]) -> set[str]:
    return {word for each in lines for word in re.findall(r"\w+", each.text)}


def _once(edits: Iterable[Edit]) -> list[Edit]:
    return list(dict.fromkeys(edits))


def bound_code(change: Change | None, baseline: Baseline, comparison: Comparison) -> str:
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
