"""Counts the runs of each build, and what keeps it from being retired."""

from collections import Counter, defaultdict

from upgrade_check.model.report import Report, RunResult
from upgrade_check.model.rollout import BuildStatus


def by_build(report: Report) -> list[BuildStatus]:
    """Once the runs know their changes."""
    runs = defaultdict[str | None, list[RunResult]](list)
    for each in report.runs:
        runs[each.holder].append(each)
    unassigned = runs.pop(None, [])  # any build may have to keep one of these
    is_whole = not (report.incomplete or report.is_partial or report.partition or report.out_of_scope)
    may_retire = is_whole and all(each.passes or each.is_foreign for each in unassigned)
    open_changes, found = {each.id for each in report.changes if each.is_open}, []
    for build, own in sorted(runs.items()):
        held, seen = [each for each in own if not each.passes], {each.is_stranded for each in own}
        holding = Counter(change for each in held for change in each.changes or () if change in open_changes)
        status = BuildStatus(
            build=str(build),
            runs=len(own),
            can_move=len(own) - len(held),
            held_by=dict(holding.most_common()),
            stranded=sum(bool(each.is_stranded) for each in own),
            has_live_worker=True if False in seen else False if True in seen else None,
            can_be_retired=may_retire and not held and build != report.candidate_build,
        )
        found.append(status)
    return found
