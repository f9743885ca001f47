"""The last stage: the report, with what it rests on."""

from pathlib import Path

from structure.common.hashing import digest
from structure.source.folders import content_hash
from structure.source.git import is_earlier, tracked
from upgrade_check.builds import Baseline, Build
from upgrade_check.check.checker import Checker
from upgrade_check.check.explain_flags import explain_flags
from upgrade_check.fleet import Fleet
from upgrade_check.model.app import Loaded
from upgrade_check.model.report import Report, RunResult, Worker
from upgrade_check.model.rollout import Rollout
from upgrade_check.model.run import Selection
from upgrade_check.options import BuildOptions, Options
from upgrade_check.pool import kernel
from upgrade_check.reports.wording import first_few


def report_of(
    checker: Checker, fleet: Fleet, options: Options, runs: list[RunResult], schedules: list[RunResult]
) -> Report:
    """`options` are as they were given, and the checker's own name each baseline."""
    loaded, baselines = checker.pool.loaded(), checker.builds.baselines
    builds = [each for each in (checker.builds.candidate, *(each.build for each in baselines)) if each]
    rollout = _rollout(checker, fleet.selection)  # first, since it answers both ways from the same graphs
    breaks = {(each.workflow_name, each.reason): each for one in baselines for each in one.breaking(loaded.engine)}
    is_cut = bool(options.workflow_name or options.query or options.states)
    wholes = [*options.task_queue, *filter(None, [options.application])]
    return Report(
        engine=loaded.engine,
        workers=[Worker(**vars(each)) for each in loaded.workers or ()],
        runs=runs,
        schedules=schedules,
        breaking=[each for each in breaks.values() if fleet.selection.takes(each.workflow_name)],
        rollout=rollout,
        is_a_rollback=_is_a_rollback(checker.options),
        drains=bool(checker.pattern),
        notes=_builds_not_found(checker),
        acceptance_file=options.accept.as_posix() if options.accept else None,
        explain_flags=explain_flags(checker.app, options.model_dump(by_alias=True, exclude_defaults=True)),
        fail_on=options.fail_on,
        current_builds=fleet.current_builds(),
        incomplete=fleet.incomplete,
        basis=_basis(checker, checker.options),
        shards=[each.label for each in fleet.stores],
        out_of_scope=sum(each.out_of_scope for each in fleet.stores),
        baseline_builds=checker.options.baseline_build,
        candidate_build=options.build_id,
        narrowed=is_cut or bool(wholes),
        whole_for=[] if is_cut or options.bundle else wholes,
        unchanged_workflows=checker.compared.unchanged_workflows(),
        partition=options.partition,
        builds=digest([_content_of(each, bool(options.partition)) for each in builds]) if builds else None,
        scope=digest(options.selection(), [(each.label, each.place) for each in fleet.stores]),
        schema_name=next(filter(None, (getattr(each, "schema", None) for each in fleet.stores)), None),
    )


def _rollout(checker: Checker, selection: Selection) -> list[Rollout] | None:
    """The way back leads to the first baseline, which is the deployed one if a pattern found them."""
    if not ((baseline := next(iter(checker.builds.baselines), None)) and (wirings := checker.compared.wirings)):
        return None
    found = {each.workflow_name: each for each in baseline.rollout(checker.pool.loaded().engine)}
    for name in (each.name for each in baseline.build.manifest.workflows if wirings.is_surveyed(each.name)):
        is_cleared = name not in found or found[name].rollback == "compatible"
        if is_cleared and wirings.has_changed(baseline, name):
            why = "meets other settings, objects or files, which may change what it records"
            found[name] = Rollout(workflow_name=name, rollback="undecided", side_by_side="undecided", reason=why)
    return [found[name] for name in sorted(found) if selection.takes(name)]


def _is_a_rollback(options: BuildOptions) -> bool:
    later = options.baseline_ref or ["HEAD"]
    return bool((ref := options.candidate_ref) and any(is_earlier(Path.cwd(), ref, each) for each in later))


def _builds_not_found(checker: Checker) -> list[str]:
    missing = sorted({*checker.builds_in_use.all} - {*checker.options.baseline_build})
    note = f"{checker.pattern} names no commit for some builds ({first_few(missing)}). Fetch or add their tags."
    return [note] * bool(missing)


def _content_of(build: Build, is_a_part: bool) -> object:
    """For a part, its data files too, less what a job leaves behind: files that git does not track, and empty ones."""
    sources = sorted(each.digest for each in build.manifest.sources.values())
    if not is_a_part:
        return sources
    folder, empty = build.inventory.folder, content_hash("", b"")
    known = folder and tracked(folder.top)
    kept = {folder.from_base(path) for path in known} if folder and known else build.inventory.hashes
    return sources, sorted(each for each in build.inventory.hashes.items() if each[0] in kept and each[1] != empty)


def _wiring(checker: Checker, baseline: Baseline) -> str:
    wirings = checker.compared.wirings
    assert wirings
    if not any(wirings.is_surveyed(each.name) for each in baseline.against_candidate.new.workflows):
        return "wiring not compared, since no run was read"
    if baseline in wirings.imported:
        return "wiring compared in both builds"
    return (
        "wiring seen in the candidate only" if baseline in wirings.touched else "nothing that the check loaded differs"
    )


def _dependencies(checker: Checker, baseline: Baseline) -> str:
    manifests = baseline.against_candidate
    old, new = ([path for path, each in side.locks.items() if each.packages] for side in (manifests.old, manifests.new))
    gone, came = [each for each in old if each not in new], [each for each in new if each not in old]
    if gone and came:
        return f"dependencies compared by the baseline's {gone[0]} and the candidate's {came[0]}"
    if kept := [each for each in old if each in new]:
        return f"dependencies compared by {', '.join(kept[:2])}"
    if old or new:
        whose, other = ("baseline", "candidate") if old else ("candidate", "baseline")
        return f"dependencies compared by the {whose}'s {(old or new)[0]}, and what is installed for the {other}"
    if baseline.build.program is None:
        return "dependencies compared only as installed where each manifest was written"
    if baseline.build.python.path != checker.pool.candidate.python:
        return "dependencies compared as installed"
    return "dependencies not compared (no lock file, and no --baseline-python)"


def _basis(checker: Checker, options: BuildOptions) -> list[str]:
    names = (
        [f"the source at {each}" for each in options.baseline_ref]
        or [f"the source in {each}" for each in options.baseline_source]
        or [f"the manifest {each}" for each in options.baseline_structure]
    )
    parts = [
        f"{name}; {_wiring(checker, each)}; {_dependencies(checker, each)}"
        for name, each in zip(names, checker.builds.baselines, strict=False)
    ]
    return [
        f"Baseline: {'. Baseline: '.join(parts) or 'none, so wiring and dependencies were not compared'}.",
        f"Start-up: {_start_up(checker.pool.loaded())}.",
        *_confinement(),
    ]


def _start_up(loaded: Loaded) -> str:
    if loaded.workers is not None:
        return "the real worker was started"
    if loaded.ran_start_up:
        return "the application was imported, and its start_up= was run"
    return "the application was only imported. To see all that its worker sets up, check with --worker"


def _confinement() -> list[str]:
    guarded = {"files": kernel.guards_files(), "connections": kernel.guards_network()}
    gaps = [what for what, is_kept in guarded.items() if not is_kept]
    return [f"Confinement: only Python guarded {' and '.join(gaps)}, since this system's kernel could not."] * bool(
        gaps
    )
