"""A second pass, over finished runs: how often a change would have mattered, and whether the check sees it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice

from structure.common.papers import is_paper
from structure.common.progress import with_progress
from upgrade_check.builds import Baseline
from upgrade_check.changes.causes import Causes
from upgrade_check.check.checker import Checker
from upgrade_check.check.finished import Finished, FinishedRuns
from upgrade_check.check.judge import Judged, add_findings
from upgrade_check.check.replay import Replays
from upgrade_check.engines import ENGINES
from upgrade_check.fleet import Fleet
from upgrade_check.model.change_ids import code_of
from upgrade_check.model.rehearsal import fullest
from upgrade_check.model.report import Report
from upgrade_check.model.run import Key, Run, Selection, Store
from upgrade_check.rules.case import RawFinding
from upgrade_check.rules.rehearsal.differences import Difference
from upgrade_check.rules.rehearsal.tally import counted, likelihood
from upgrade_check.rules.rehearsal.trial import Place, Trial

AUDITS = 3  # runs that are cut, for each place and each kind of difference
UNSEEN = "the check would have given that run migrate, so it does not see all of this change"


@dataclass
class _Stage:
    """The finished runs of one workflow, against one baseline."""

    finished: dict[Key, Finished] = field(default_factory=dict)
    missing: int = 0
    would_migrate: dict[tuple[Key, int | None], bool] = field(default_factory=dict)  # of each run that was cut

    @property
    def trials(self) -> list[tuple[str, Trial]]:
        return [(each.run.id, each.trial) for _, each in sorted(self.finished.items()) if each.trial]

    @property
    def left_out(self) -> Counter[str]:
        return Counter(each.left_out for each in self.finished.values() if each.left_out) + Counter(
            missing=self.missing
        )


class Rehearsal:
    """It keeps what it has replayed, so a later round of `watch` replays only the runs that have finished since."""

    def __init__(self, checker: Checker, replays: Replays, causes: Causes, most: int) -> None:
        self._checker, self._replays, self._causes, self._most = checker, replays, causes, most
        self._finished, self._stages = FinishedRuns(replays), dict[tuple[Baseline, str], _Stage]()
        self._unread: list[str] = []  # why a store could not give its finished runs
        self._unseen: set[str] = set()  # the workflows with a change that the check does not see

    def run(self, stores: list[Store], selection: Selection, judged: list[Judged]) -> None:
        """It adds to the results, and never clears one."""
        open_runs = defaultdict[tuple[Baseline | None, str], list[Judged]](list)
        for each in judged:
            open_runs[each.baseline, each.result.workflow_name].append(each)
        self._unread, self._unseen = [], set()
        self._stages = {key: self._stages.get(key) or _Stage() for key in self._wanted(open_runs)}
        for (baseline, name), stage in self._stages.items():
            self._update(stage, baseline, stores, replace(selection, workflow_names=(name,), states=()))
            self._audit(stage, baseline, [each for each in open_runs[baseline, name] if each.is_cleared])
            self._annotate(stage, [each for each in open_runs[baseline, name] if each.result.findings])

    def _wanted(self, open_runs: dict[tuple[Baseline | None, str], list[Judged]]) -> Iterator[tuple[Baseline, str]]:
        """A changed file that start-up loads may touch any workflow, whatever the analyser makes of it."""
        compared = self._checker.compared
        if not (self._most and (wirings := compared.wirings)):
            return
        for baseline in self._checker.workers.launches:
            names = {name for owner, name in open_runs if owner is baseline and baseline.comparisons(name)}
            children = filter(wirings.is_surveyed, baseline.changed_workflows() if names else ())
            for name in sorted(names.union(children)):
                if baseline in wirings.touched or compared.has_changed(baseline, name) or baseline.has_upgrades(name):
                    yield baseline, name

    def _update(self, stage: _Stage, baseline: Baseline, stores: list[Store], selection: Selection) -> None:
        fleet = Fleet([] if self._unread else stores, replace(selection, finished=True, latest=self._most))
        fleet.survey()
        latest = fleet.keys()
        stage.finished = {key: each for key, each in stage.finished.items() if key in latest}
        fleet.leave_out(stage.finished)
        found = self._finished.of(fleet.runs(), baseline) if len(fleet) else iter(())
        for each in with_progress(found, len(fleet), f"Rehearsing {selection.workflow_names[0]}"):
            stage.finished[each.run.key] = each
            if not (each.trial and each.trial.differences):
                each.run.record = None  # only a run that differs is ever cut
        stage.missing = max(len(latest) - len(stage.finished), 0)
        self._unread += fleet.incomplete

    def _audit(self, stage: _Stage, baseline: Baseline, cleared: list[Judged]) -> None:
        stage.would_migrate = {key: each for key, each in stage.would_migrate.items() if key[0] in stage.finished}
        places = {each.place for each in cleared if each.place}
        while cleared and (missed := self._first_missed(stage, baseline, places)):
            finished, difference = missed
            if not finished.is_confirmed:  # a process's own id, say, is no difference between the builds
                stage.finished[finished.run.key] = self._finished.again(finished)
                continue
            name, ran = (
                finished.run.workflow_name,
                {file for file, _ in finished.trial.lines[1]} if finished.trial else (),
            )
            files = tuple(sorted(baseline.files.paths, key=lambda path: (path not in ran, is_paper(path), path)))
            summary = f"a finished run of {name} would have {difference.words}"
            raw = RawFinding("rehearsal-differs", summary, f"{finished.run.id}; {UNSEEN}", files=files)
            for each in cleared:
                add_findings(each.result, [self._causes.finding(raw, name, baseline, each.comparison)])
            self._unseen.add(name)
            return

    def _first_missed(
        self, stage: _Stage, baseline: Baseline, places: set[Place]
    ) -> tuple[Finished, Difference] | None:
        for key, event_index, difference in _cuts(stage, places):
            if (key, event_index) not in stage.would_migrate:
                stage.would_migrate[key, event_index] = self._would_migrate(
                    stage.finished[key].run, event_index, baseline
                )
            if stage.would_migrate[key, event_index]:
                return stage.finished[key], difference
        return None

    def _would_migrate(self, run: Run, event_index: int | None, baseline: Baseline) -> bool:
        cut = ENGINES[run.engine].cut(run, event_index)
        cut.build, cut.deployment = next(iter(baseline.ids), None), None
        return all(each.judgement.verdict == "migrate" for each in list(self._replays.of([cut])))

    def _annotate(self, stage: _Stage, doubted: list[Judged]) -> None:
        trials = [each for _, each in stage.trials]
        at, is_broken = cache(partial(likelihood, trials)), any(each.is_broken_by_the_edit for each in trials)
        for each in doubted:
            each.result.likelihood = at(each.place) if each.result.verdict == "review" else None
            each.result.compatibility = "breaking" if is_broken else each.result.compatibility

    def add_to(self, report: Report) -> None:
        found = []
        for (baseline, name), stage in self._stages.items():
            count = partial(counted, name, stage.trials, stage.left_out)
            found.append(count(None))
            for change in report.changes:
                if edited := self._causes.edited_lines(baseline, change, name):
                    found.append(count(edited).model_copy(update={"change": code_of(change.id)}))
        report.rehearsals = fullest(found)
        report.unchanged_workflows = [each for each in report.unchanged_workflows if each not in self._unseen]
        report.notes += [f"The rehearsal lacks finished runs, since {each}." for each in self._unread]


def _cuts(stage: _Stage, places: set[Place]) -> Iterator[tuple[Key, int | None, Difference]]:
    """Just before a run's first difference, and wherever a cleared run stands that it went on from to differ."""
    alike = defaultdict[object, list[tuple[Key, int | None, Difference]]](list)
    for key, each in sorted(stage.finished.items()):
        if (trial := each.trial) and trial.differences and trial.could_have_been_open:
            first = trial.differences[0]
            alike[first.words].append((key, first.event_index, first))
            for place, ahead in ((place, trial.ahead_of(place)) for place in places):
                if ahead and ahead.differences:
                    alike[place, ahead.differences[0].words].append((key, ahead.event_index, ahead.differences[0]))
    return (each for group in alike.values() for each in islice(group, AUDITS))
