"""The third proof: the code differs, and for this run it does the same, from its start or from where it stands."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from structure.comparison.equivalence import Equivalence, Facts
from structure.comparison.pairing import Comparison
from upgrade_check.model.observation import Observation
from upgrade_check.rules.proofs.equivalent_ahead import EquivalentAhead
from upgrade_check.rules.proofs.frontier import FrontierProof
from upgrade_check.rules.wiring.changed import Rewiring
from upgrade_check.rules.wiring.facts import Difference, Parts

OTHER_WIRING = "the started application may differ"


class SameBehaviour:
    """For one workflow."""

    def __init__(self, comparison: Comparison, rewiring: Rewiring, fingerprint: Callable[..., str]) -> None:
        self._rewiring, self._fingerprint = rewiring, fingerprint
        self._equivalence = Equivalence(comparison, rewiring.observed)

    @cached_property
    def _differences(self) -> list[Difference]:
        """Those of the wiring, less the edited functions that do the same wherever they are handed."""
        found = list(filter(None, map(self._narrowed, (*self._rewiring.differences, *self._rewiring.beyond_the_pairs))))
        again = [each for each in found if each.is_told and not each.file]  # as those of its next run
        own = (each for each in found if each not in again)
        felt = (each for each in own if not (each.is_told and self._is_left_to_the_graphs(each)))
        kept = [
            replace(each, parts=each.parts and self._keyed(each.parts))
            for each in felt
            if not self._no_child_reads(each)
        ]
        return [*kept, *(again if kept else ())]

    def _narrowed(self, difference: Difference) -> Difference | None:
        """A library calls no method of a class that it is never handed."""
        if not (
            difference.through_methods_of and self._equivalence.keeps_from_libraries(difference.through_methods_of)
        ):
            return difference
        return replace(difference, reached_by=ways) if (ways := difference.reached_otherwise_by) else None

    def _is_left_to_the_graphs(self, told: Difference) -> bool:
        is_in_a_table = told.holders and self._equivalence.takes_only_rows_of(told.holders)
        return bool(is_in_a_table) or self._equivalence.acts_alike(told.file, told.line)

    def _keyed(self, parts: Parts) -> Parts:
        return parts[0]._replace(fingerprint=self._fingerprint), parts[1]._replace(fingerprint=self._fingerprint)

    def _no_child_reads(self, difference: Difference) -> bool:
        reads = (self._equivalence.child_may_read(name, self._keyed(each)) for name, each in difference.of_children)
        return bool(difference.of_children) and not any(reads)

    def obstacle(self, observation: Observation, baseline: Observation | None, *, has_drifted: bool) -> str | None:
        """Against all of the code. `has_drifted` says that the replay gave some command other arguments."""
        if not all(each.parts or each.defaults for each in self._differences):
            return OTHER_WIRING
        if isinstance(facts := self._facts(observation, baseline), str):
            return facts
        if found := self._equivalence.difference(facts):
            return found
        variant = self._equivalence.variant(facts)
        assert not isinstance(variant, str)
        is_last = not (variant.continues or facts.runs_again)  # a later run may take other branches
        differences = (each for each in self._differences if not variant.are_unread_defaults(each.defaults))
        if not all(
            is_last and each.parts and not variant.may_read(each.parts, None, facts.holds) for each in differences
        ):
            return OTHER_WIRING
        return "the replay computes other arguments" if has_drifted and not variant.classes.sends_new_fields else None

    def holds_ahead(self, frontier: FrontierProof, observation: Observation, baseline: Observation) -> bool:
        facts = self._facts(observation, baseline)
        if isinstance(facts, str) or not (baseline.frontier and observation.frontier):
            return False
        if isinstance(variant := self._equivalence.variant(facts), str):
            return False
        walk = EquivalentAhead(
            frontier, baseline.frontier, observation.frontier, self._equivalence, variant, self._differences, facts
        )
        return walk.holds(baseline, observation)

    def _facts(self, observation: Observation, baseline: Observation | None) -> Facts | str:
        names = (each.partition(" ")[2] for each in self._equivalence.new_handlers)
        if waiting := next((each for each in names if self._fingerprint(each) in observation.messages), None):
            return f"a signal is waiting for the new handler of {waiting}"
        patches = observation.patches | (baseline.patches if baseline else {})
        if not observation.patches.items() <= patches.items():
            return "a patch gives the two builds different answers"
        known = observation.input_facts if self._equivalence.gets_its_input else frozenset()
        return Facts(lambda path, what: self._fingerprint(path, what) in known, patches, observation.runs_again)
