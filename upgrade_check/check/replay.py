"""The fifth stage: replays runs under the candidate, and under their baseline where that can change the verdict."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from structure.common.progress import with_progress
from upgrade_check.builds import Baseline
from upgrade_check.check.checker import Checker
from upgrade_check.fleet import Fleet
from upgrade_check.model.observation import Observation
from upgrade_check.model.report import WORST_FIRST
from upgrade_check.model.run import Run
from upgrade_check.rules.case import RawFinding
from upgrade_check.rules.computed_names import concealer
from upgrade_check.rules.judge import Judge, Judgement
from upgrade_check.rules.wiring.noise import steady_arguments


@dataclass
class Examined:
    run: Run
    observation: Observation
    baseline: Baseline | None
    judge: Judge
    judgement: Judgement
    before: Observation | None = None  # under the baseline

    def conceal(self, text: str) -> str:
        return concealer(self.judge.computed_names(self.observation, self.before))(text)


class Replays:
    def __init__(self, checker: Checker) -> None:
        self._pool, self._launches, self._judges = checker.pool, checker.workers.launches, checker.judges
        self._baselines = checker.builds.baselines
        self.map = self._pool.map
        self._judging = threading.Lock()  # the analysis fills its caches as it goes

    def of(self, runs: Iterable[Run]) -> Iterator[Examined]:
        return self.map(self._examine_batch, runs)

    def of_fleet(self, fleet: Fleet) -> Iterable[Examined]:
        return with_progress(self.of(fleet.runs()), len(fleet), "Replaying")

    def under(self, baseline: Baseline | None, runs: list[Run], *, in_a_twin: bool = False) -> list[Observation]:
        """With no baseline, under the candidate. A twin is another process of the same build."""
        launch = self._launches[baseline] if baseline else self._pool.candidate
        return self._pool.replay(launch, runs, in_a_twin=in_a_twin)

    @contextmanager
    def judging(self, run: Run, observation: Observation, baseline: Baseline) -> Iterator[Judge]:
        with self._judging:
            yield self._judges.of(run, observation, baseline)

    def _examine_batch(self, runs: list[Run]) -> list[Examined]:
        observations = self.under(None, runs)
        with self._judging:
            looks = [
                [self._first_look(one, each) for one in self._as_each_build_has_it(run)]
                for run, each in zip(runs, observations, strict=True)
            ]
        batch = [each for of_one_run in looks for each in of_one_run]
        for baseline in self._launches:
            doubtful = [each for each in batch if each.baseline is baseline and _is_worth_a_baseline_replay(each)]
            for examined, before in zip(doubtful, self.under(baseline, [each.run for each in doubtful]), strict=True):
                examined.before = before
                with self._judging:
                    examined.judgement = examined.judge(examined.observation, before)
                if examined.judge.may_be_unsteady and any(
                    each.kind == "input-drift" for each in examined.judgement.findings
                ):
                    after = self._steady(None, examined.observation, examined.run)
                    before = self._steady(baseline, before, examined.run)
                    with self._judging:
                        examined.judgement = examined.judge(after, before)
        return list(map(_worst, looks))

    def _as_each_build_has_it(self, run: Run) -> list[Run]:
        """While a version ramps, it may take the run's next task. If it is the candidate, that is the deploy itself."""
        if not (run.ramping_build and self._baselines):
            return [run]
        ramping = replace(run, next_build=run.ramping_build)
        if run.ramping_build == self._pool.candidate.setup.build_id:
            is_there = run.build == run.ramping_build and self._baseline_of(ramping)
            return [ramping if is_there else run]
        return [ramping] if run.ramps_wholly else [ramping, run] if run.build == run.ramping_build else [run, ramping]

    def _steady(self, baseline: Baseline | None, observation: Observation, run: Run) -> Observation:
        """Less the arguments that another process of the same build computes otherwise."""
        return steady_arguments(observation, self.under(baseline, [run], in_a_twin=True)[0])

    def _baseline_of(self, run: Run) -> Baseline | None:
        """That of the build which takes its next task. Only for the current version does its own build stand in."""
        is_ramping = run.next_build and run.next_build == run.ramping_build
        builds = filter(None, (run.next_build, None if is_ramping else run.build))
        names = [name for each in builds for name in (each, f"{run.deployment}:{each}", f"{run.deployment}.{each}")]
        named = (each for name in names for each in self._baselines if name in each.ids)
        return next(named if run.build else iter(self._baselines), None)

    def _first_look(self, run: Run, observation: Observation) -> Examined:
        judge = self._judges.of(run, observation, baseline := self._baseline_of(run))
        return Examined(run, observation, baseline, judge, judge(observation))


def _worst(looks: list[Examined]) -> Examined:
    """A finding is traced to the edits of one baseline, so those of another are only summed up."""

    worst, *others = sorted(
        looks, key=lambda each: (WORST_FIRST.index(each.judgement.verdict), not each.judgement.is_freed)
    )
    told = {each.summary for each in worst.judgement.findings}
    for raw in (each for other in others for each in other.judgement.findings if each.summary not in told):
        summary = f"against another build that may take its next task, {raw.summary}"
        worst.judgement.findings.append(RawFinding(raw.kind, summary, raw.particulars))
    return worst


def _is_worth_a_baseline_replay(examined: Examined) -> bool:
    if examined.observation.is_engines_own and examined.observation.turned_away:  # no wiring is compared for it
        return True
    if examined.observation.is_stuck and not examined.observation.is_cut_short:  # the candidate may free it
        return True
    kinds = {each.kind for each in examined.judgement.findings}
    is_settled = kinds & {"replay-timed-out", "workflow-not-registered"}
    return not is_settled and bool(kinds - {"dependency-changed", "structure-unavailable", "queue-not-served"})
