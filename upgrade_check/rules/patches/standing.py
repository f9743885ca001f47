"""How one open run stands towards the patches, as its history and its replay show."""

from dataclasses import dataclass

from upgrade_check.model.observation import Observation, Problem
from upgrade_check.model.patches import UNVERSIONED
from upgrade_check.model.run import Run
from upgrade_check.rules.computed_names import COMPUTED
from upgrade_check.rules.patches.ids import may_be_data


@dataclass(frozen=True)
class Standing:
    """Patches go by the names that histories give them, with one name for all that may be data."""

    run_id: str
    workflow_name: str
    build: str
    next_build: str  # that takes its next task
    deployment: str | None
    needed_markers: frozenset[str]  # a replay fails unless the code asks for them
    deprecated_markers: frozenset[str]
    passed_unmarked: frozenset[str]
    called: frozenset[str]  # by the replay
    failure: str | None  # the kind of problem that keeps the replay from showing where the run is

    def carries(self, key: str) -> bool:
        return key in self.needed_markers or key in self.deprecated_markers

    @property
    def patches(self) -> frozenset[str]:
        return self.needed_markers | self.deprecated_markers | self.called


def _leaves_the_path_known(problem: Problem) -> bool:
    is_as_on_a_worker = problem.if_changed is not None and problem.if_changed[0] in ("signal", "signature")
    return is_as_on_a_worker or problem.kind in ("payload-unchecked", "payload-lossy", "activity-not-registered")


def standing_of(run: Run, observation: Observation, in_source: set[str | None]) -> Standing:
    """`in_source` has the patches of the run's workflow."""
    markers = [each for each in observation.recorded if each.kind == "patch"]
    called = {*observation.patches, *(each.key for each in observation.emitted if each.kind == "patch")}

    def shown(keys: set[str] | set[str | None]) -> frozenset[str]:
        return frozenset(
            COMPUTED if key is None or may_be_data(key, in_source, observation.computed_names) else key for key in keys
        )

    deprecated = {each.key for each in markers if each.is_optional}
    # The engine's answer shows a marker too, where its event is in a form that only the engine reads.
    found = {each.key for each in markers} | {key for key, answer in observation.patches.items() if answer}
    failure = next((each.kind for each in observation.problems if not _leaves_the_path_known(each)), None)
    return Standing(
        run.id,
        run.workflow_name,
        run.build or UNVERSIONED,
        run.next_build or run.build or UNVERSIONED,
        run.deployment,
        shown(found - deprecated),
        shown(deprecated),
        shown(observation.passed_unmarked),
        shown(called),
        failure or ("replay-failed" if observation.is_cut_short else None),
    )
