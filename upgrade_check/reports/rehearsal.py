"""What the finished runs show, in words."""

from collections import Counter

from upgrade_check.model.rehearsal import Likelihood, Rehearsal
from upgrade_check.model.report import Change, Report
from upgrade_check.reports.wording import count

NO_EVIDENCE, MOST_TOLD = "Finished runs give no evidence", 2


def percent(share: float) -> str:
    """Only none and all are rounded to nothing and to everything."""
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def of_a_change(change: Change, *, shares_runs: bool) -> str:
    """With `shares_runs`, other changes reach some of its runs too."""
    if not (found := change.rehearsal) or not (change.is_an_edit or found.differences):
        return ""
    if not found.replayed:
        return f"{NO_EVIDENCE}, since {'none could be replayed' if found.left_out else 'there are none'}."
    if change.is_patched and not found.differences:
        return f"{NO_EVIDENCE}, since the edit lies behind a new patch, which their histories skip."
    if not found.reached:
        return f"{NO_EVIDENCE}, since none of the {found.replayed:,} that were replayed ran this edit."
    reached = f"{found.reached:,} ran this edit, and " * found.is_traced
    text = f"Of {count(found.replayed, 'finished run')}, {reached}{_deeds(found)}."
    if found.differences and change.is_an_edit and not found.is_traced:
        text += " This edit has no lines in the workflow, so another may be the cause."
    if change.likelihood is not None and found.differences:
        runs = change.runs_with_a_likelihood
        which = "this run stands" if change.runs == 1 else f"these {runs:,} runs stand"
        which = which if runs == change.runs else f"{runs:,} of these runs {'stands' if runs == 1 else 'stand'}"
        text += f" Of those that stood where {which}, {percent(change.likelihood)} would have"
        text += " differed, for this change or another." if shares_runs else "."
    return text


def _deeds(found: Rehearsal) -> str:
    if not found.differences:
        return "none would have acted otherwise, which proves nothing of the open runs"
    told = Counter(found.differences).most_common(MOST_TOLD)
    rest = found.differ + found.broken - sum(number for _, number in told)
    deeds = [f"{number:,} would have {deed}" for deed, number in told]
    return "; ".join([*deeds, *[f"{rest:,} more would have differed or broken"] * bool(rest)])


def examples(change: Change) -> list[str]:
    return [each.execution_id for each in change.rehearsal.examples] if change.rehearsal else []


def of_a_run(found: Likelihood | None) -> str:
    if found is None or found.share is None:
        return ""
    return f"{percent(found.share)} ({found.differed:,} of {found.stood:,})"


def basis(report: Report) -> list[str]:
    wholes = [each for each in report.rehearsals if each.change is None]
    left_out = sum((Counter(each.left_out) for each in wholes), Counter[str]())
    if not (replayed := sum(each.replayed for each in wholes)) and not left_out:
        return []
    apart = ", ".join(f"{number:,} {why}" for why, number in left_out.most_common())
    return [
        f"Rehearsal: both builds replayed {count(replayed, 'finished run')}." + f" Left out: {apart}." * bool(apart)
    ]
