"""What a report rests on, in two sentences."""

from upgrade_check.check.builds import Baseline
from upgrade_check.check.examination import Examination
from upgrade_check.options import Options


def _wiring(examination: Examination, baseline: Baseline) -> str:
    wirings = examination.wirings
    if not (baseline.files and wirings):
        return "wiring not compared"
    if baseline in wirings.imported:
        return "wiring compared in both builds"
    return "wiring seen in the candidate only" if baseline in wirings.touched else "nothing that start-up loads differs"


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
        "Start-up: the application was imported, and its start_up= was run."
        if examination.pool.loaded().ran_start_up
        else "Start-up: the application was only imported. If its worker sets up more, give that code as start_up=.",
    ]
