"""Counts what the finished runs of one workflow show."""

from collections import Counter
from collections.abc import Iterable

from upgrade_check.model.observation import Line
from upgrade_check.model.rehearsal import EXAMPLES, Example, Likelihood, Rehearsed
from upgrade_check.rules.rehearsal.trial import Place, Trial


def counted(
    name: str, trials: list[tuple[str, Trial]], left_out: Counter[str], edited: tuple[set[Line], set[Line]] | None
) -> Rehearsed:
    """With `edited`, only the differences that came after one of those lines count."""
    found = [(run_id, each.after(edited) if edited else each.differences) for run_id, each in trials]
    differing = [(run_id, own) for run_id, own in found if own]
    broken = sum(any(each.problem for each in own) for _, own in differing)
    return Rehearsed(
        workflow_name=name,
        same=len(found) - len(differing),
        differ=len(differing) - broken,
        broken=broken,
        reached=sum(own is not None for _, own in found),
        is_traced=edited is not None,
        differences=Counter((own[-1] if own[-1].problem else own[0]).words for _, own in differing),
        examples=[
            Example(execution_id=run_id, command=own[0].command, difference=own[0].words)
            for run_id, own in differing[:EXAMPLES]
        ],
        left_out=left_out,
    )


def likelihood(trials: Iterable[Trial], place: Place | None) -> Likelihood:
    futures = [ahead for each in trials if place and (ahead := each.ahead_of(place))]
    differed = sum(bool(each.differences) for each in futures)
    return Likelihood(stood=len(futures), differed=differed, share=differed / len(futures) if futures else None)
