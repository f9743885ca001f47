"""The candidate and its baselines: their manifests, their source if it is at hand, and which judges a run."""

import os
import sys
import tempfile
from collections.abc import Sized
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import zip_longest
from pathlib import Path

from structure.common.errors import InputError
from structure.common.files import load
from structure.comparison.compatibility import compatibility, removal
from structure.comparison.diff import require_one_toolchain
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Comparison, ManifestPair
from structure.manifest import Manifest, Workflow
from structure.program import Program
from structure.source.folders import Folder
from structure.source.git_ref import GitRef
from structure.source.inventory import Inventory
from structure.source.tree import is_gate
from structure.workflows.code_ahead import Excerpts
from upgrade_check.builds.interpreters import Interpreter, interpreter
from upgrade_check.changes.source_lines import Source
from upgrade_check.model.app import App, Watched
from upgrade_check.model.report import Break
from upgrade_check.options import Options


@dataclass(eq=False)
class Build:
    manifest: Manifest
    program: Program | None = None
    python: str = sys.executable
    search_path: list[str] = field(default_factory=lambda: sys.path)  # of that Python
    inventory: Inventory | None = None  # None for a manifest from before they had one
    python_version: str = ""

    def __post_init__(self) -> None:
        self._excerpts = cache(lambda index: Excerpts(self.program.entries[index]) if self.program else None)

    @cached_property
    def source(self) -> Source:
        return Source(self.inventory)

    def excerpts(self, workflow: Workflow) -> Excerpts | None:
        if workflow.is_a_librarys:
            return None
        return self._excerpts(next(index for index, each in enumerate(self.manifest.workflows) if each is workflow))

    def watched(self, names: set[str]) -> dict[str, list[Watched]]:
        found: dict[str, list[Watched]] = {}
        for workflow in self.manifest.workflows:
            if workflow.name in names and self.program and (excerpts := self.excerpts(workflow)):
                found.setdefault(workflow.name, []).extend(
                    dict.fromkeys(
                        Watched(self.program.names.modules.module_name(each.file), each.qualname)
                        for each in excerpts.stateful()
                    )
                )
        return found


@dataclass(eq=False)
class Baseline:
    build: Build
    ids: list[str]
    against_candidate: ManifestPair
    files: FileChanges | None

    def __post_init__(self) -> None:
        manifests = self.against_candidate
        self.compatibility = cache(lambda each: compatibility(each, (manifests.old, manifests.new), self.files))

    def breaking(self, engine: str) -> list[Break]:
        manifests = self.against_candidate
        changed = [each for name in sorted(self.changed_workflows()) for each in self.comparisons(name)]
        answers = [(each.new, self.compatibility(each)) for each in changed if each.is_changed]
        answers += [(each, removal(each)) for each in manifests.old.workflows if not manifests.new.named(each.name)]
        return [
            Break(workflow_name=workflow.name, reason=each.reason, file=each.file, line=each.line, fix=each.fix)
            for workflow, each in answers
            if each.compatibility == "breaking" and workflow.engine == engine
        ]

    def comparisons(self, name: str) -> list[Comparison]:
        manifests = self.against_candidate
        return [
            manifests.compare(old, each) for each in manifests.new.named(name) if (old := manifests.counterpart(each))
        ]

    def leave_out_a_new_gate(self, app: App) -> None:
        """The baseline borrows it, so both builds are checked with the same."""
        if not (self.files and app.attribute):
            return
        paths = self.files.files_of(app.module) if app.module else [os.path.relpath(app.script or ".")]
        for path in self.files.added_or_removed.intersection(paths):
            if path not in self.against_candidate.new.sources and is_gate(
                "\n".join(self.files.new.lines(path) or ()).encode()
            ):
                self.files.paths.discard(path)
                self.files.added_or_removed.discard(path)

    def has(self, name: str) -> bool:
        """Whether it or the candidate has the workflow."""
        return any(side.named(name) for side in (self.against_candidate.old, self.against_candidate.new))

    def has_upgrades(self, name: str) -> bool:
        old, new = self.against_candidate.old, self.against_candidate.new
        return any(
            (each.old.dependencies, old.locked(each.old)) != (each.new.dependencies, new.locked(each.new))
            for each in self.comparisons(name)
        )

    def changed_workflows(self) -> set[str]:
        names = {each.name for each in self.against_candidate.new.workflows}
        return {name for name in names if any(each.is_changed for each in self.comparisons(name))}


def load_builds(options: Options, cleanup: ExitStack) -> tuple[Build | None, list[Baseline]]:
    if options.baseline_source and options.baseline_ref:
        raise InputError("Give --baseline-source or --baseline-ref, not both.")
    for each in options.baseline_source:
        if not each.is_dir():
            raise InputError(f"The baseline's source, {each}, is not a folder. Check --baseline-source.")
    folders = [Folder(each) for each in options.baseline_source] + [
        _export(ref, cleanup) for ref in options.baseline_ref
    ]
    count = max(len(folders), len(options.baseline_structure))
    if options.baseline_python and not folders:
        raise InputError("--baseline-python needs the baseline's source. Add --baseline-ref or --baseline-source.")
    if not folders and bool(count) != bool(options.candidate_structure):
        raise InputError("Give both --baseline-structure and --candidate-structure, or neither, or use --baseline-ref.")
    given: list[Sized] = [
        options.baseline_structure,
        folders,
        options.baseline_build if count > 1 else [],
        options.baseline_python[1:] and options.baseline_python,
    ]
    if any(len(each) not in (0, count) for each in given) or (count > 1 and not options.baseline_build):
        raise InputError(
            "With several baselines, repeat each baseline flag that you use, and --baseline-build, "
            "once for each, in order."
        )
    if not count:
        return None, []
    here, own = Folder(Path.cwd()), interpreter(options.python, "--python")
    for folder in folders:
        _keep_apart(here, folder)
    candidate = _build("candidate", here if folders else None, options.candidate_structure, own)
    candidate.inventory = Inventory(here, None if folders else candidate.manifest.files)
    baselines = []
    pythons = options.baseline_python * count if len(options.baseline_python) == 1 else options.baseline_python
    for index, (folder, file, python) in enumerate(zip_longest(folders, options.baseline_structure, pythons)):
        build = _build("baseline", folder, file, own.for_a_baseline(python))
        require_one_toolchain(build.manifest, candidate.manifest)
        ids = options.baseline_build if count == 1 else [options.baseline_build[index]]
        files = FileChanges(build.inventory, candidate.inventory) if build.inventory else None
        baselines.append(Baseline(build, ids, ManifestPair(build.manifest, candidate.manifest), files))
    return candidate, baselines


def _keep_apart(first: Folder, second: Folder) -> None:
    """Two builds in one repository, or one inside the other, are no part of each other."""
    for folder, other in ((first, second), (second, first)):
        if other.base.is_relative_to(folder.top) and not folder.base.is_relative_to(other.base):
            inside = folder.from_base(f"{other.base.relative_to(folder.top).as_posix()}/")
            folder.paths = [path for path in folder.paths if not path.startswith(inside)]


def _export(ref: str, cleanup: ExitStack) -> Folder:
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="upgrade-check-"))).resolve()
    return GitRef(Path.cwd(), ref).export(folder)


def _build(role: str, folder: Folder | None, file: Path | None, python: Interpreter) -> Build:
    given = load(Manifest, file) if file else None
    if folder is None:
        assert given
        inventory = None if given.files is None else Inventory(None, given.files)
        return Build(given, None, python.path, python.search_path, inventory, python.minor_version)
    program = Program(folder, search_path=python.search_path)
    if given:
        actual = {program.tree.digest(path) for path in folder.paths if path.endswith(".py")}
        if stale := [name for name, each in given.sources.items() if each.digest not in actual]:
            raise InputError(
                f"The {role}'s manifest does not match its source, at {stale[0]}. Write it again, or leave it out."
            )
    return Build(program.manifest, program, python.path, python.search_path, program.inventory, python.minor_version)
