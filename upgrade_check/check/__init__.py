"""The check: every run of the fleet, examined, in one report."""

from contextlib import ExitStack
from pathlib import Path

from structure.common.hashing import digest
from structure.comparison.pairing import Comparison
from structure.source.folders import content_hash
from structure.source.git import tracked
from upgrade_check.bundles.store import Bundle
from upgrade_check.changes.acceptance import apply_acceptances, read_acceptances
from upgrade_check.check.report import basis_of
from upgrade_check.builds import Baseline, Build
from upgrade_check.changes.causes import Causes
from upgrade_check.changes.conclusion import conclude
from upgrade_check.changes.diagram import stages_of
from upgrade_check.check.replay import Examination, Examined
from upgrade_check.check.explain_flags import explain_flags
from upgrade_check.check.judge import add_findings, in_order, result_of
from upgrade_check.check.relate import broken_schedules
from upgrade_check.model.app import App
from upgrade_check.model.observation import Observation
from upgrade_check.model.report import Break, Report, RunResult, Worker
from upgrade_check.options import Options
from upgrade_check.progress import with_progress
from upgrade_check.reports import ACCEPTANCE_FILE
from upgrade_check.rules.findings.child_not_cleared import child_not_cleared

UNDECODABLE = (
    "No run's payloads could be decoded, so the check probably lacks the worker's converter, codec or serializer. "
    "Check with --worker, or give it to the UpgradeCheck that --app names."
)
NOT_GIVEN = f"{ACCEPTANCE_FILE} lies in this folder, and the check was not given it. Add --accept {ACCEPTANCE_FILE}."


def run_check(app: App, options: Options) -> Report:
    acceptances = read_acceptances(options.accept) if options.accept else None
    with ExitStack() as cleanup:
        examination = Examination(app, options, cleanup)
        bundle = Bundle(options.bundle) if options.bundle else None  # while the worker imports the application
        fleet = examination.fleet(options.selection(), bundle.stores() if bundle else None)
        causes, results = Causes(examination.candidate), list[RunResult]()
        parents: dict[int, tuple[Baseline | None, Comparison | None]] = {}
        comparisons: dict[str, Comparison] = {}
        notes: list[str] = []
        has_decoded = False  # under either build
        for each in with_progress(examination.examine(fleet.runs()), len(fleet), "Replaying"):
            name, comparison = each.run.workflow_name, each.judge.comparison
            if each.observation.open_children:
                parents[len(results)] = each.baseline, comparison
            if comparison:
                comparisons.setdefault(name, comparison)
            notes += (
                [each.observation.remark] if each.observation.remark and each.observation.remark not in notes else []
            )
            has_decoded |= any(map(_decodes, filter(None, (each.observation, each.before))))
            results.append(result_of(each))
            _note_who_moves_it(results[-1], each, examination)
            results[-1].cleared_by, results[-1].compatibility = each.judgement.cleared_by, each.judgement.compatibility
            add_findings(
                results[-1],
                [causes.finding(raw, name, each.baseline, comparison) for raw in each.judgement.findings],
            )
        children = {index: results[index].open_children or {} for index in parents}
        for parent, raw in child_not_cleared(
            children,
            [each.execution_id for each in results],
            [not each.findings for each in results],
            lambda parent, name: examination.has_changed(parents[parent][0], name),
        ):
            add_findings(results[parent], [causes.finding(raw, results[parent].workflow_name, *parents[parent])])
        schedules = broken_schedules(examination, fleet, causes, notes)
        builds = [each for each in (examination.candidate, *(each.build for each in examination.baselines)) if each]
        source = examination.candidate and examination.candidate.source
        report = Report(
            engine=examination.pool.loaded().engine,
            workers=[Worker(**vars(each)) for each in examination.pool.loaded().workers or ()],
            runs=in_order(results),
            schedules=schedules,
            breaking=_breaking(examination, options),
            changes=causes.changes([*results, *schedules]),
            acceptance_file=options.accept.as_posix() if options.accept else None,
            explain_flags=explain_flags(app, options),
            fail_on=options.fail_on,
            notes=notes,
            current_builds=fleet.current_builds(),
            incomplete=fleet.incomplete,
            basis=basis_of(examination, options),
            shards=[each.label for each in fleet.stores],
            out_of_scope=sum(each.out_of_scope for each in fleet.stores),
            baseline_builds=options.baseline_build,
            candidate_build=options.build_id,
            narrowed=any(
                (options.workflow_name, options.task_queue, options.query, options.states, options.application)
            ),
            whole_for=[]
            if options.workflow_name or options.query or options.states or bundle
            else [*options.task_queue, *filter(None, [options.application])],
            unchanged_workflows=examination.unchanged_workflows(),
            partition=options.partition,
            builds=digest([_content_of(each, options) for each in builds]) if builds else None,
            scope=digest(options.selection(), [(each.label, each.place) for each in fleet.stores]),
            schema_name=next(filter(None, (getattr(each, "schema", None) for each in fleet.stores)), None),
            stages={name: stages_of(each, source) for name, each in sorted(comparisons.items()) if source},
        )
    if bundle:
        bundle.qualify(report)
    if results and not has_decoded and not app.commands:
        report.notes.append(UNDECODABLE)
    report.causes = causes.of(report.judged)
    if acceptances:
        apply_acceptances(report, acceptances)
    elif Path(ACCEPTANCE_FILE).is_file():
        report.notes.append(NOT_GIVEN)
    return conclude(report.settle())


def _content_of(build: Build, options: Options) -> object:
    """For a part, its data files too, less what a job leaves behind: files that git does not track, and empty ones."""
    sources = sorted(each.digest for each in build.manifest.sources.values())
    if not (options.partition and build.inventory):
        return sources
    folder, empty = build.inventory.folder, content_hash("", b"")
    known = folder and tracked(folder.top)
    kept = {folder.from_base(path) for path in known} if folder and known else build.inventory.hashes
    return sources, sorted(each for each in build.inventory.hashes.items() if each[0] in kept and each[1] != empty)


def _decodes(observation: Observation) -> bool:
    return all(each.kind != "history-undecodable" for each in observation.problems)


def _breaking(examination: Examination, options: Options) -> list[Break]:
    found = (each for baseline in examination.baselines for each in baseline.breaking(examination.pool.loaded().engine))
    return list(
        {
            (each.workflow_name, each.reason): each
            for each in found
            if options.workflow_name in (None, each.workflow_name)
        }.values()
    )


def _note_who_moves_it(result: RunResult, examined: Examined, examination: Examination) -> None:
    result.is_foreign = not examination.is_known(result.workflow_name) if examination.baselines else None
    by_default = examination.candidate and examination.candidate.manifest.upgrades_runs
    if examined.observation.upgrades_itself or (by_default and examined.observation.upgrades_itself is None):
        result.is_pinned = False
