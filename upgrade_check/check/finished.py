"""Replays finished runs under both builds. None of them can fail the check."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from structure.common.errors import InputError
from upgrade_check.builds import Baseline
from upgrade_check.check.replay import Replays
from upgrade_check.model.observation import Observation
from upgrade_check.model.run import Run
from upgrade_check.rules.rehearsal.trial import TOO_SLOW, Trial, trial_of, why_left_out, without_noise

MOST_TOO_SLOW, AT_A_TIME = 3, 4  # after so many of a workflow's runs have timed out, its others are not tried


@dataclass
class Finished:
    run: Run
    baseline: Baseline
    trial: Trial | None = None
    left_out: str | None = None  # why it has no trial
    is_confirmed: bool = False  # by a second process


class FinishedRuns:
    def __init__(self, replays: Replays) -> None:
        self._replays, self._too_slow = replays, Counter[str]()

    def of(self, runs: Iterable[Run], baseline: Baseline) -> Iterator[Finished]:
        def batch(runs: list[Run]) -> list[Finished]:
            pieces = (runs[at : at + AT_A_TIME] for at in range(0, len(runs), AT_A_TIME))
            return [each for piece in pieces for each in self._try(piece, baseline)]

        return self._replays.map(batch, (replace(each, is_rehearsed=True) for each in runs))

    def again(self, finished: Finished) -> Finished:
        """Less what another process of the baseline does otherwise, too. That costs its start."""
        return self._try([finished.run], finished.baseline, in_a_twin=True)[0]

    def _try(self, runs: list[Run], baseline: Baseline, *, in_a_twin: bool = False) -> list[Finished]:
        found = [Finished(each, baseline, None, TOO_SLOW, in_a_twin) for each in runs]
        tried = [each for each in found if self._too_slow[each.run.workflow_name] < MOST_TOO_SLOW]
        try:
            sides = [self._replays.under(build, [each.run for each in tried]) for build in (baseline, None)]
            for each, before, after in zip(tried, *sides, strict=True):
                self._compare(each, before, after, in_a_twin=in_a_twin)
        except InputError:  # as when a codec is refused a connection
            return [replace(each, trial=None, left_out="not replayed, since a worker could not") for each in found]
        return found

    def _compare(self, finished: Finished, before: Observation, after: Observation, *, in_a_twin: bool) -> None:
        run, baseline = finished.run, finished.baseline
        finished.left_out = why_left_out(before, after)
        self._too_slow[run.workflow_name] += finished.left_out == TOO_SLOW
        if finished.left_out:
            return
        with self._replays.judging(run, after, baseline) as judge:
            finished.trial, may_be_unsteady = trial_of(judge, before, after), judge.may_be_unsteady
        if finished.trial.differences:
            [again] = self._replays.under(baseline, [run], in_a_twin=in_a_twin or may_be_unsteady)
            finished.trial = without_noise(finished.trial, before, again)
