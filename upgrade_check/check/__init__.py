"""The check: every run of the fleet, examined, in one report."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

from structure.common.progress import stage
from upgrade_check.bundles.store import Bundle
from upgrade_check.changes.acceptance import Acceptances, read_acceptances
from upgrade_check.changes.accepted import apply_acceptances
from upgrade_check.changes.causes import Causes
from upgrade_check.changes.conclusion import conclude
from upgrade_check.changes.diagram import stages_of
from upgrade_check.check.checker import Checker
from upgrade_check.check.judge import Judged, judge
from upgrade_check.check.ledger import Ledger
from upgrade_check.check.rehearse import Rehearsal
from upgrade_check.check.relate import broken_schedules, hold_parents, mark_the_stranded
from upgrade_check.check.replay import Replays
from upgrade_check.check.report import report_of
from upgrade_check.check.select import select
from upgrade_check.fleet import Fleet
from upgrade_check.model.app import App
from upgrade_check.model.report import Report
from upgrade_check.model.run import Run
from upgrade_check.options import FleetOptions, Options
from upgrade_check.reports import ACCEPTANCE_FILE

UNDECODABLE = (
    "No run's payloads could be decoded, so the check probably lacks the worker's converter, codec or serializer. "
    "Check with --worker, or give it to the UpgradeCheck that --app names."
)
NOT_GIVEN = f"{ACCEPTANCE_FILE} lies in this folder, and the check was not given it. Add --accept {ACCEPTANCE_FILE}."


class Check:
    """It keeps its workers, so `watch` can ask it for one report after another."""

    def __init__(self, app: App, options: Options, cleanup: ExitStack) -> None:
        self._options, self._checker = options, Checker(app, options, cleanup)
        self._bundle = Bundle(options.bundle) if options.bundle else None  # while the worker imports the application
        self._stores = self._bundle.stores() if self._bundle else None
        self._causes, self._replays = Causes(self._checker.builds.candidate), Replays(self._checker)
        self._rehearsal = Rehearsal(self._checker, self._replays, self._causes, options.rehearse)
        self._stages_of = cache(partial(stages_of, source=self._causes.source))

    def select(self) -> Fleet:
        fleet = select(self._checker, self._options.part(FleetOptions), self._stores)
        self._stores = fleet.stores
        return fleet

    def lacks_a_baseline_for(self, fleet: Fleet) -> bool:
        """Whether its pattern would now find another build, or another for the runs that are on none."""
        if not self._checker.pattern:
            return False
        then, now = self._checker.builds_in_use, fleet.builds()
        is_new = not {*then.all}.issuperset(now.all) or (now.has_unassigned and now.following[:1] != then.following[:1])
        return is_new and not fleet.unavailable

    def judge(self, fleet: Fleet) -> Iterator[tuple[Run, Judged]]:
        return ((each.run, judge(each, self._checker, self._causes)) for each in self._replays.of_fleet(fleet))

    def report(self, fleet: Fleet, judged: Iterable[Judged], acceptances: Acceptances | None) -> Report:
        named = acceptances.named_runs if acceptances else ()
        return self._concluded(fleet, Ledger(judged, named), acceptances)

    @stage("Drawing conclusions")
    def _concluded(self, fleet: Fleet, ledger: Ledger, acceptances: Acceptances | None) -> Report:
        judged, results = ledger.distinct, ledger.results
        checker, causes, bundle, rehearsal = self._checker, self._causes, self._bundle, self._rehearsal
        rehearsal.run(bundle.finished if bundle else list(fleet.listed), fleet.selection, judged)
        hold_parents(checker, judged, causes)
        mark_the_stranded(fleet, judged)
        notes = list(dict.fromkeys(each.remark for each in judged if each.remark))
        schedules = broken_schedules(checker, fleet, causes, notes)
        report = report_of(checker, fleet, self._options, results, schedules).with_identities(ledger.identities)
        report.notes, report.changes = [*report.notes, *notes], causes.changes([*results, *schedules])
        compared = {each.result.workflow_name: each.comparison for each in reversed(judged) if each.comparison}
        report.stages = {name: self._stages_of(compared[name]) for name in sorted(compared)}
        rehearsal.add_to(report)
        if bundle:
            bundle.qualify(report)
        if judged and not (checker.app.commands or any(each.has_decoded for each in judged)):
            report.notes.append(UNDECODABLE)
        report.causes = causes.of(report.judged)
        if acceptances:
            apply_acceptances(report, acceptances)
        elif Path(ACCEPTANCE_FILE).is_file():
            report.notes.append(NOT_GIVEN)
        return conclude(report.settle())


def acceptances_of(options: Options) -> Acceptances | None:
    return read_acceptances(options.accept) if options.accept else None


def run_check(app: App, options: Options) -> Report:
    acceptances = acceptances_of(options)
    with ExitStack() as cleanup:
        check = Check(app, options, cleanup)
        fleet = check.select()
        return check.report(fleet, (each for _, each in check.judge(fleet)), acceptances)
