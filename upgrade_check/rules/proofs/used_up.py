"""Whether a run still rests on the recorded signals that the candidate has no handler for."""

from structure.workflows.code_ahead import Excerpt
from upgrade_check.model.observation import Frontier, Observation
from upgrade_check.rules.proofs.frontier import PLACE, STATE, FrontierProof, Walk, code_ahead


class _WithoutLostHandlers(Walk):
    """It compares all that the baseline's code ahead reads, also where the candidate's is other code."""

    def __init__(self, proof: FrontierProof, old: Frontier, new: Frontier, ahead: list[Excerpt]) -> None:
        super().__init__(proof, old, new)
        self._ahead = ahead

    def _add_handlers(self) -> None:
        side, kept = self._proof.old, [old for old, new in self._proof.handlers if old and new]
        bodies = side.below([*kept, *(call.body for each in self._ahead for call in each.calls)])
        excerpts = filter(None, (side.of_body(each.id) for each in bodies))
        self._add_code(None, list(map(side.needs, (*self._ahead, *excerpts))))


def has_used_up_its_signals(proof: FrontierProof, baseline: Observation, candidate: Observation) -> bool:
    """It stands at the same place without them, and no value that it has yet to read is seen to differ."""
    old, new = baseline.frontier, candidate.frontier
    if proof.unreadable or not (old and new) or (ahead := code_ahead(proof.old, old)) is None:
        return False
    obstacles = _WithoutLostHandlers(proof, old, new, ahead).run(baseline, candidate)
    return not any(each.condition in (PLACE, STATE) for each in obstacles)
