"""Which edits each changed body comes from. Accepting them lets it through, so none may be left out."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from structure.common.hashing import digest
from structure.comparison.pairing import Change, Comparison, Pair, whole_digest
from structure.digests.boundaries import DATA_FILE, TOO_WIDE
from structure.manifest import Body, Read
from upgrade_check.builds import Baseline
from upgrade_check.changes.file_edits import MOST_FILES, Edit, FileEdits, words_in
from upgrade_check.changes.source_lines import Source
from upgrade_check.rules.findings.dependency_changed import upgrade_of


class Edits:
    def __init__(self, baseline: Baseline, candidate: Source) -> None:
        self._baseline, self._new, self._unplaced = baseline, candidate, dict[object, Edit]()
        self._files = FileEdits(baseline.files, Source(baseline.build.inventory), candidate)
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
        return self._files.in_files(paths)

    def sole(self, comparison: Comparison | None = None) -> list[Edit]:
        """The one edit near the workflow, or else in all the Python, if there is just one."""
        changed = self._files.paths
        near = self._near(comparison, changed) if comparison else []
        paths = near or [each for each in changed if each.endswith(".py")]
        found = [each for path in paths for each in self._files.in_file(path)] if len(paths) <= MOST_FILES else []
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
        comparisons = (each for name in sorted(baseline.changed_workflows()) for each in baseline.comparisons(name))
        for comparison in comparisons:
            for change in comparison.changes:
                found[comparison, change.pair] = self._behind(comparison, change, {comparison})
                bodies = list(filter(None, (change.old, change.new)))
                for edit in found[comparison, change.pair]:
                    edit.digests.add(bound_code(change, baseline, comparison))
                    edit.commands |= {step.key for each in bodies for step in each.steps}
                    if (edit.file, edit.name) == (change.body.file, change.body.name):
                        edit.own = comparison, change
                    edit.spans.add((change.body.file, change.body.line, change.body.last_line))
        return found

    def _behind(self, comparison: Comparison, change: Change, seen: set[Comparison]) -> list[Edit]:
        body = change.body
        if body.role == "child":
            found = self._of_child(str(body.starts), seen)
        elif body.role == "boundary" and change.old and change.new:
            found = self._behind_a_boundary(change)
        else:
            found = list(self._in_its_digest(change))
        return _once(found) or self.sole(comparison) or [self._as_told(change.summary, body.file, body.name, body.line)]

    def _behind_a_boundary(self, change: Change) -> list[Edit]:
        """Its digest is of whole files, and does not say which."""
        kind = change.body.name.rpartition("<")[2].removesuffix(">")
        of_code, of_data = kind != DATA_FILE, kind in (DATA_FILE, TOO_WIDE)
        paths = [path for path in sorted(self._files.paths) if (of_code if path.endswith(".py") else of_data)]
        return self._files.in_files(paths)

    def _in_its_digest(self, change: Change) -> Iterator[Edit]:
        files, body = self._files, change.body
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
                yield from self.sole() or [self._as_told(f"{read.name} changed", read.file, read.name, read.line)]

    def _imports_behind(self, change: Change) -> list[Edit]:
        """Those that bind a name which it spells, or that make a call lead to it in the place of another."""
        if not (imports := self._files.imports):
            return []
        places: list[Body | Read] = [change.new, *change.new.reads] if change.new else []
        words = words_in([line for each in places for line in self._new.lines_of(each)])
        is_another = change.pair[0] != change.pair[1]
        names = {each.name.partition(".")[0] for each in (change.old, change.new) if each and is_another}
        return [each for each in imports if each.name in words or names & words_in([*(each.old or ()), *each.new])]

    def _of_child(self, name: str, seen: set[Comparison]) -> list[Edit]:
        found = []
        for child in [each for each in self._baseline.comparisons(name) if each not in seen]:
            seen.add(child)
            found += [self.of_package(upgrade_of(package, *each)) for package, each in child.upgraded.items()]
            for change in child.changes:
                if change.body.role == "child":
                    found += self._of_child(str(change.body.starts), seen)
                else:
                    found += self._behind(child, change, seen)
        return found

    def _as_told(self, title: str, file: str, name: str, line: int) -> Edit:
        """Where no file shows the edit itself."""
        return self._unplaced.setdefault((file, title), Edit(title, file, name, fallback_line=line))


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
