"""The check: every run of the fleet, examined, in one report."""

from contextlib import ExitStack
from pathlib import Path

from structure.comparison.pairing import Comparison
from upgrade_check.bundles.store import Bundle
from upgrade_check.changes.acceptance import read_acceptances
from upgrade_check.changes.accepted import apply_acceptances
from upgrade_check.changes.causes import Causes
from upgrade_check.changes.conclusion import conclude
from upgrade_check.changes.diagram import stages_of
from upgrade_check.check.checker import Checker
from upgrade_check.check.judge import judge
from upgrade_check.check.relate import Parents, broken_schedules, hold_parents
from upgrade_check.check.replay import Replays
from upgrade_check.check.report import report_of
from upgrade_check.check.select import select
from upgrade_check.model.app import App
from upgrade_check.model.observation import Observation
from upgrade_check.model.report import Report, RunResult
from upgrade_check.options import FleetOptions, Options
from upgrade_check.reports import ACCEPTANCE_FILE

UNDECODABLE = (
    "No run's payloads could be decoded, so the check probably lacks the worker's converter, codec or serializer. "
    "Check with --worker, or give it to the UpgradeCheck that --app names."
)
NOT_GIVEN = f"{ACCEPTANCE_FILE} lies in this folder, and the check was not given it. Add --accept {ACCEPTANCE_FILE}."


def run_check(app: App, options: Options) -> Report:
    acceptances = read_acceptances(options.accept) if options.accept else None
    with ExitStack() as cleanup:
        checker = Checker(app, options, cleanup)
        bundle = Bundle(options.bundle) if options.bundle else None  # while the worker imports the application
        fleet = select(checker, options.part(FleetOptions), bundle.stores() if bundle else None)
        causes, results, parents = Causes(checker.builds.candidate), list[RunResult](), Parents()
        comparisons, notes = dict[str, Comparison](), list[str]()
        has_decoded = False  # under either build
        for each in Replays(checker).of_fleet(fleet):
            if each.observation.open_children:
                parents[len(results)] = each.baseline, each.judge.comparison
            if each.judge.comparison:
                comparisons.setdefault(each.run.workflow_name, each.judge.comparison)
            notes += {*filter(None, [each.observation.remark])}.difference(notes)
            has_decoded |= any(map(_decodes, filter(None, (each.observation, each.before))))
            results.append(judge(each, checker, causes))
        hold_parents(checker, results, parents, causes)
        schedules = broken_schedules(checker, fleet, causes, notes)
        report = report_of(checker, fleet, options, results, schedules)
        report.notes, report.changes = notes, causes.changes([*results, *schedules])
        report.stages = {name: stages_of(each, causes.source) for name, each in sorted(comparisons.items())}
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


def _decodes(observation: Observation) -> bool:
    return all(each.kind != "history-undecodable" for each in observation.problems)
