"""A run that the baseline cannot replay, and that the candidate can."""

from upgrade_check.model.kinds import OF_AN_EDIT
from upgrade_check.model.observation import Observation

STOPPAGES = ("nondeterminism", "replay-failed", "workflow-not-registered", "payload-schema-violation")
# These only compare the candidate with what the baseline would do next. A stuck run is often in the middle of a task.
MOOT = (*OF_AN_EDIT, "wedges-if-passed", "payload-unchecked")
FREED = "the baseline cannot replay this run and the candidate can, but"


def _stoppages(baseline: Observation) -> set[str]:
    return {each.kind for each in baseline.problems if each.kind in STOPPAGES and not each.if_changed}


def is_freed(observation: Observation, baseline: Observation) -> bool:
    is_sound = not observation.is_cut_short and all(each.if_changed for each in observation.problems)
    return is_sound and bool(_stoppages(baseline))


def why_not_cleared(observation: Observation, baseline: Observation) -> str | None:
    """Of a freed run. A stuck run can still be mended, so it is not handed to a build that may ruin it."""
    if not observation.is_stuck:  # a replay can fail for lack of something that production has
        return f"{FREED} the engine does not show it stuck yet"
    if observation.ending == "failed":
        return f"{FREED} it would then end as failed"
    is_not_the_baselines = bool(_stoppages(baseline) & {"nondeterminism", "workflow-not-registered"})
    if not (is_not_the_baselines or observation.last_ran_here):
        return f"{FREED} the baseline recorded its data, which the candidate may fail on further on"
    return None
