"""The candidate and its baselines: their manifests, their source if it is at hand, and which judges a run."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sized
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path

from structure.common.errors import InputError
from structure.common.files import load
from structure.comparison.diff import require_one_toolchain
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Comparison, ManifestPair
from structure.manifest import Manifest, Workflow
from structure.program import Program
from structure.source.folders import Folder
from structure.source.git_ref import GitRef
from structure.source.inventory import Inventory
from structure.workflows.code_ahead import Excerpts
from upgrade_check.model.app import Watched
from upgrade_check.options import Options


@dataclass(eq=False)
class Build:
    manifest: Manifest
    program: Program | None = None
    python: str = sys.executable
    inventory: Inventory | None = None  # None for a manifest from before they had one

    def __post_init__(self) -> None:
        self._excerpts = cache(lambda index: Excerpts(self.program.entries[index]) if self.program else None)

    def excerpts(self, workflow: Workflow) -> Excerpts | None:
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

    def comparisons(self, name: str) -> list[Comparison]:
        manifests = self.against_candidate
        return [
            manifests.compare(old, each) for each in manifests.new.named(name) if (old := manifests.counterpart(each))
        ]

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
    here = Folder(Path.cwd())
    for folder in folders:
        _keep_apart(here, folder)
    candidate = _build("candidate", here if folders else None, options.candidate_structure, None)
    candidate.inventory = Inventory(here, None if folders else candidate.manifest.files)
    baselines = []
    pythons = options.baseline_python * count if len(options.baseline_python) == 1 else options.baseline_python
    for index, (folder, file, python) in enumerate(zip_longest(folders, options.baseline_structure, pythons)):
        build = _build("baseline", folder, file, python)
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


def _build(role: str, folder: Folder | None, file: Path | None, python: str | None) -> Build:
    given = load(Manifest, file) if file else None
    if folder is None:
        assert given
        return Build(given, inventory=None if given.files is None else Inventory(None, given.files))
    python = python and (os.path.abspath(python) if os.sep in python else python)
    program = Program(folder, search_path=_search_path(python) if python else None)
    if given:
        actual = {program.tree.digest(path) for path in folder.paths if path.endswith(".py")}
        if stale := [name for name, each in given.sources.items() if each.digest not in actual]:
            raise InputError(
                f"The {role}'s manifest does not match its source, at {stale[0]}. Write it again, or leave it out."
            )
    return Build(program.manifest, program, python or sys.executable, program.inventory)


def _search_path(python: str) -> list[str]:
    script = "import json, sys; print(json.dumps([sys.version_info[:2], sys.path]))"
    try:
        version, path = json.loads(
            subprocess.run([python, "-I", "-c", script], capture_output=True, check=True, timeout=60).stdout
        )
    except (OSError, subprocess.SubprocessError, ValueError):
        raise InputError(
            "--baseline-python does not run. Give the path of the Python in the baseline's environment."
        ) from None
    if tuple(version) != sys.version_info[:2]:
        raise InputError(
            f"--baseline-python is Python {version[0]}.{version[1]}, and frontiers compare only on one minor version. "
            "Use the candidate's version, or give manifests and no source."
        )
    return list(path)
