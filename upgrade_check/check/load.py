"""The first stage: reads or writes the manifest of each build."""

import tempfile
from collections.abc import Callable, Sized
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path

from structure.common import files
from structure.common.errors import InputError
from structure.common.progress import stage
from structure.comparison.diff import require_one_toolchain
from structure.comparison.files import FileChanges
from structure.comparison.pairing import ManifestPair
from structure.manifest import WRITE_AGAIN, Manifest
from structure.program import Program
from structure.source.folders import Folder
from structure.source.git_ref import GitRef
from structure.source.inventory import Inventory
from structure.source.readings import FOR_A_COMPARISON
from upgrade_check.builds import Baseline, Build, Builds
from upgrade_check.builds.interpreters import Interpreter
from upgrade_check.options import BuildOptions

NO_MANIFESTS = "no manifests were given. Add --baseline-ref, or --baseline-structure and --candidate-structure"
Meanwhile = Callable[[Build, frozenset[str]], None]  # given a guess at the candidate, and the changed files


def load(options: BuildOptions, own: Interpreter, cleanup: ExitStack, meanwhile: Meanwhile) -> Builds:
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
    has_source = bool(folders or options.candidate_ref)
    if not has_source and bool(count) != bool(options.candidate_structure):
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
    if not (count or has_source):
        return Builds(None, [], NO_MANIFESTS)
    here = _export(options.candidate_ref, cleanup) if options.candidate_ref else Folder(Path.cwd())
    for folder in folders:
        _keep_apart(here, folder)
    pythons = options.baseline_python * count if len(options.baseline_python) == 1 else options.baseline_python
    olds = [
        _build("baseline", folder, file, own.for_a_baseline(python))
        for folder, file, python in zip_longest(folders, options.baseline_structure, pythons)
    ]
    inventory = Inventory(here)
    if len(folders) == 1 and not options.candidate_ref:
        changed = frozenset(FileChanges(olds[0].inventory, inventory).paths)
        if changed.isdisjoint(olds[0].manifest.sources):
            meanwhile(Build(olds[0].manifest, None, inventory, own), changed)
    candidate = _build("candidate", here if has_source else None, options.candidate_structure, own)
    candidate.inventory = inventory if has_source else Inventory(here, candidate.manifest.files)
    committed = candidate if options.candidate_ref else None
    if not count:
        return Builds(None, [], NO_MANIFESTS, committed)
    baselines = []
    for index, build in enumerate(olds):
        if why := build.manifest.outdated("the baseline's") or candidate.manifest.outdated("the candidate's"):
            return Builds(None, [], f"{why}. {WRITE_AGAIN}", committed)
        require_one_toolchain(build.manifest, candidate.manifest)
        ids = options.baseline_build if count == 1 else [options.baseline_build[index]]
        changes = FileChanges(build.inventory, candidate.inventory)
        baselines.append(Baseline(build, ids, ManifestPair(build.manifest, candidate.manifest, changes), changes))
    return Builds(candidate, baselines, None, committed)


def _keep_apart(first: Folder, second: Folder) -> None:
    """Two builds in one repository, or one inside the other, are no part of each other."""
    for folder, other in ((first, second), (second, first)):
        if other.base.is_relative_to(folder.top) and not folder.base.is_relative_to(other.base):
            inside = folder.from_base(f"{other.base.relative_to(folder.top).as_posix()}/")
            folder.paths = [path for path in folder.paths if not path.startswith(inside)]


def _export(ref: str, cleanup: ExitStack) -> Folder:
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="upgrade-check-"))).resolve()
    with stage("Reading a commit"):
        return GitRef(Path.cwd(), ref).export(folder)


def _build(role: str, folder: Folder | None, file: Path | None, python: Interpreter) -> Build:
    given = files.load(Manifest, file) if file else None
    if folder is None:
        assert given
        return Build(given, None, Inventory(None, given.files), python)
    program = Program(folder, search_path=python.search_path)
    program.read_ahead(FOR_A_COMPARISON)
    if given:
        actual = {program.tree.digest(path) for path in folder.paths if path.endswith(".py")}
        if stale := [name for name, each in given.sources.items() if each.digest not in actual]:
            raise InputError(
                f"The {role}'s manifest does not match its source, at {stale[0]}. Write it again, or leave it out."
            )
    with stage(f"Analysing the {role}"):
        return Build(program.manifest, program, program.inventory, python)
