"""The third proof: the code differs, and for this run it does the same."""

from collections.abc import Callable

from structure.comparison.equivalence import Equivalence, Facts
from structure.comparison.pairing import Comparison
from upgrade_check.model.observation import Observation
from upgrade_check.rules.wiring.changed import Rewiring


class SameBehaviour:
    """For one workflow."""

    def __init__(self, comparison: Comparison, rewiring: Rewiring, fingerprint: Callable[..., str]) -> None:
        self._comparison, self._rewiring, self._fingerprint = comparison, rewiring, fingerprint
        self._equivalence = Equivalence(comparison)

    def obstacle(self, observation: Observation, baseline: Observation | None) -> str | None:
        if self._rewiring.differences or self._rewiring.beyond_the_pairs:
            return "the started application may differ"
        names = (each.partition(" ")[2] for each in self._equivalence.new_handlers)
        if waiting := next((each for each in names if self._fingerprint(each) in observation.messages), None):
            return f"a signal is waiting for the new handler of {waiting}"
        patches = observation.patches | (baseline.patches if baseline else {})
        if not observation.patches.items() <= patches.items():
            return "a patch gives the two builds different answers"
        facts = Facts(
            lambda path, what: self._fingerprint(path, what) in observation.input_facts, patches, observation.runs_again
        )
        return self._equivalence.difference(facts)
