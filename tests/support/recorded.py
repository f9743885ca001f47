"""What the rules were given in a check of real runs. Only this file knows how the check gets it to them."""

from contextlib import ExitStack, chdir
from dataclasses import dataclass
from unittest.mock import patch

from upgrade_check.check.checker import Checker
from upgrade_check.check.replay import Replays
from upgrade_check.check.select import select
from upgrade_check.model.app import App
from upgrade_check.model.observation import Observation
from upgrade_check.options import Options
from upgrade_check.rules.case import Case
from upgrade_check.rules.judge import Judge
from upgrade_check.rules.proofs.frontier import FrontierProof


@dataclass
class Recording:
    judge: Judge
    observation: Observation
    baseline: Observation | None  # the check replays only a doubtful run under its baseline

    @property
    def comparison(self):
        return self.judge.comparison

    def case(self, *, manifests=True, baseline=True):
        """Less what a check with fewer inputs would not have."""
        return Case(self.observation, self.comparison if manifests else None, self.baseline if baseline else None)

    def judgement(self, *, baseline=True):
        return self.judge(self.observation, self.baseline if baseline else None)

    def obstacles(self):
        return FrontierProof(self.comparison, *self.judge.excerpts(), self.judge.rewiring).obstacles(
            self.baseline, self.observation
        )


def record(project):
    """By run id. The workers have all ended by the time that it returns."""
    store = {flag.removeprefix("--").replace("-", "_"): value for flag, value in _pairs(project.where)}
    options = Options.of(store | {"baseline_source": project.old, "baseline_build": "v1"})
    judging = patch.object(Judge, "__call__", autospec=True, side_effect=Judge.__call__)
    with chdir(project.new), ExitStack() as cleanup, judging as judged:
        checker = Checker(App("app"), options, cleanup)
        examined = list(Replays(checker).of_fleet(select(checker, options)))
    baselines = {id(call.args[1]): call.args[2] for call in judged.call_args_list if len(call.args) > 2}
    return {
        each.run.id: Recording(each.judge, each.observation, baselines.get(id(each.observation))) for each in examined
    }


def _pairs(flags):
    return zip(flags[::2], flags[1::2], strict=True)
