"""Annotations for GitHub Actions, and the job's summary."""

from structure.common.markup import add_to_job_summary, annotation, log_line
from upgrade_check.model.report import Report
from upgrade_check.reports import markdown, rollout, text, wording
from upgrade_check.reports.decisions import decisions
from upgrade_check.reports.remarks import basis, remarks

LEVELS = {"pin": "error", "review": "warning", "accepted": "notice"}


def render(report: Report) -> str:
    add_to_job_summary(markdown.render(report))
    lines = [log_line(report.answer)]
    for found in report.breaking:
        lines.append(annotation("error", "breaking", wording.breaking(found), file=found.file, line=found.line))
    for each in decisions(report):
        title = f"{each.status}: {each.title}"
        lines.append(annotation(LEVELS[each.status], title, *text.details(each), file=each.file, line=each.line))
    level = "error" if report.exit_code > 1 else "notice"
    lines += [annotation(level, "upgrade-check", each) for each in remarks(report)]
    lines += map(
        log_line, [*rollout.builds(report), *basis(report), f"{wording.scope(report)} {wording.headline(report)}"]
    )
    return "\n".join(lines) + "\n"
