"""What a report rests on, in a few sentences."""

from upgrade_check.builds import Baseline
from upgrade_check.check.replay import Examination
from upgrade_check.model.app import Loaded
from upgrade_check.options import Options
from upgrade_check.pool import kernel


def _wiring(examination: Examination, baseline: Baseline) -> str:
    wirings = examination.wirings
    if not (baseline.files and wirings):
        return "wiring not compared"
    if baseline in wirings.imported:
        return "wiring compared in both builds"
    return (
        "wiring seen in the candidate only" if baseline in wirings.touched else "nothing that the check loaded differs"
    )


def _dependencies(examination: Examination, baseline: Baseline) -> str:
    manifests = baseline.against_candidate
    if locks := [path for path, each in manifests.old.locks.items() if each.packages and path in manifests.new.locks]:
        return f"dependencies compared by {', '.join(locks[:2])}"
    if baseline.build.program is None:
        return "dependencies compared only as installed where each manifest was written"
    if baseline.build.python != examination.pool.candidate.python:
        return "dependencies compared as installed"
    return "dependencies not compared (no lock file, and no --baseline-python)"


def basis_of(examination: Examination, options: Options) -> list[str]:
    names = (
        [f"the source at {each}" for each in options.baseline_ref]
        or [f"the source in {each}" for each in options.baseline_source]
        or [f"the manifest {each}" for each in options.baseline_structure]
    )
    parts = [
        f"{name}; {_wiring(examination, each)}; {_dependencies(examination, each)}"
        for name, each in zip(names, examination.baselines, strict=True)
    ]
    return [
        f"Baseline: {'. Baseline: '.join(parts) or 'none, so wiring and dependencies were not compared'}.",
        f"Start-up: {_start_up(examination.pool.loaded())}.",
        *_confinement(),
    ]


def _start_up(loaded: Loaded) -> str:
    if loaded.workers is not None:
        return "the real worker was started"
    if loaded.ran_start_up:
        return "the application was imported, and its start_up= was run"
    return "the application was only imported. To see all that its worker sets up, check with --worker"


def _confinement() -> list[str]:
    gaps = [
        what
        for what, is_kept in (("files", kernel.guards_files()), ("connections", kernel.guards_network()))
        if not is_kept
    ]
    return [f"Confinement: only Python guarded {' and '.join(gaps)}, since this system's kernel could not."] * bool(
        gaps
    )
