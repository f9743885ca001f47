"""The way back, mixed workers and the builds to drain, in words."""

from upgrade_check.model.report import Report
from upgrade_check.model.rollout import BuildStatus
from upgrade_check.reports.wording import at_most, count, first_few, place_of


def _first(report: Report, answer: str) -> str | None:
    """The first workflow for which a rollback has that answer, and how many more there are."""
    found = [each for each in report.rollout or () if each.rollback == answer]
    more = f" (and {count(len(found) - 1, 'more workflow')})" * (len(found) > 1)
    return (
        " ".join(filter(None, (f"{found[0].workflow_name}:", place_of(found[0]), found[0].reason))) + more
        if found
        else None
    )


def way_back(report: Report) -> str | None:
    """None if nothing is known to stand in its way."""
    if report.is_a_rollback:
        return None
    if closed := _first(report, "breaking"):
        return f"No way back once a run records the change, and old and new workers cannot run side by side. {closed}."
    if unsure := _first(report, "undecided"):
        return f"A rollback is not shown to be safe, nor is running old and new workers side by side. {unsure}."
    return None


def _is_closed(report: Report) -> bool:
    """Where the deploy itself breaks, that is the news."""
    return not report.breaking and any(each.rollback == "breaking" for each in report.rollout or ())


def warnings(report: Report) -> list[str]:
    frees_any = any(each.cleared_by == "freed" for each in report.runs)
    freed = [each.execution_id for each in report.lines() if each.cleared_by == "freed"] if frees_any else []
    stranded = [f"{each.stranded:,} on {each.build}" for each in report.by_build if each.stranded]
    return [
        *[f"This build frees {count(len(freed), 'run')} that the baseline has stuck ({first_few(freed)})."]
        * bool(freed),
        *[f"Runs are stranded, since no worker of their build polls ({first_few(stranded)})."] * bool(stranded),
        *filter(None, [way_back(report)] * _is_closed(report)),
    ]


def outlook(report: Report) -> list[str]:
    """What is no warning."""
    if not report.rollout or _is_closed(report) or report.is_a_rollback:
        return []
    if unsure := way_back(report):
        return [unsure]
    mixing = "are not shown to be safe" if report.not_side_by_side else "can run"
    return [f"The deploy can be rolled back. Old and new workers {mixing} side by side."]


def builds(report: Report) -> list[str]:
    titles = {each.id: each.title for each in report.changes}
    return [_status(each, titles) for each in report.by_build if report.drains or report.by_build[1:]]


def _status(found: BuildStatus, titles: dict[str, str]) -> str:
    holds = "; ".join(at_most([f"{titles[change]} ({runs:,})" for change, runs in found.held_by.items()]))
    workers = {
        True: "It has a live worker",
        False: "It has no live worker",
        None: "Whether it has a live worker is not known",
    }[
        found.has_live_worker
    ] + f", and {count(found.stranded, 'run')} {'is' if found.stranded == 1 else 'are'} stranded" * bool(found.stranded)
    fate = "It can be retired once a plan has moved its runs" if found.can_be_retired else "It cannot be retired yet"
    runs = f"Build {found.build}: {count(found.runs, 'run')}, of which {found.can_move:,} can move now"
    return ". ".join(filter(None, (runs, holds and f"The others are held by: {holds}", workers, fate))) + "."
