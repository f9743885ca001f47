"""One finished run under both builds: what would have differed, from the first difference on."""

from structure.common.console import inert
from upgrade_check.check.checker import Checker
from upgrade_check.check.finished import FinishedRuns
from upgrade_check.check.replay import Replays
from upgrade_check.model.run import Run
from upgrade_check.reports.wording import at_most, count
from upgrade_check.rules.rehearsal.differences import Difference

MOST_SHOWN = 10


def explain_finished(checker: Checker, run: Run) -> tuple[str, int]:
    baselines = checker.workers.launches
    baseline = next((each for each in baselines if run.build in each.ids), next(iter(baselines)))
    [finished] = FinishedRuns(Replays(checker)).of([run], baseline)
    trial = finished.trial
    if trial is None:
        word, lines = "left out", [f"It gives no evidence: {finished.left_out}."]
    elif not trial.differences:
        word, lines = "same", [f"Both builds issue the same {count(len(trial.commands), 'command')}, up to its end."]
    else:
        word, (first, *later) = "broken" if trial.differences[-1].problem else "differ", trial.differences
        lines = ["First difference", f"  {_told(first)}"]
        lines += ["", "Later", *(f"  {each}" for each in at_most(list(map(_told, later)), MOST_SHOWN))] * bool(later)
    if trial and trial.skipped_patches:
        lines += ["", "Its history skips the new branch of a patch, so it shows nothing of the code there."]
    heading = f"{word}  {run.id}  {run.workflow_name}  ({run.state}, so it is rehearsed and has no verdict)"
    return "\n".join(map(inert, [heading, "", *lines])) + "\n", int(word != "same")


def _told(difference: Difference) -> str:
    problem, index = difference.problem, difference.event_index
    place = f", at {problem.file}:{problem.line}" if problem and problem.file else ""
    return f"{'At its end' if index is None else f'At event {index}'} it would have {difference.words}{place}."
