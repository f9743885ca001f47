"""A run that the baseline cannot replay, and the candidate can, has nothing to lose by moving."""

from upgrade_check.model.kinds import OF_AN_EDIT
from upgrade_check.model.observation import Observation

STOPPAGES = ("nondeterminism", "replay-failed", "workflow-not-registered", "payload-schema-violation")
# These only compare the candidate with what the baseline would do next. A stuck run is often in the middle of a task.
MOOT = (*OF_AN_EDIT, "wedges-if-passed", "payload-unchecked")
NOT_YET = "the baseline cannot replay this run and the candidate can, but the engine does not show it stuck yet"


def is_freed(observation: Observation, baseline: Observation | None) -> bool:
    if not baseline or observation.is_cut_short or any(not each.if_changed for each in observation.problems):
        return False
    return any(each.kind in STOPPAGES and not each.if_changed for each in baseline.problems)
