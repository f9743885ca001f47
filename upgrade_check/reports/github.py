"""Annotations for GitHub Actions, and the job's summary."""

from structure.common.markup import add_to_job_summary, annotation, log_line
from upgrade_check.model.report import Report
from upgrade_check.reports import markdown, text, wording
from upgrade_check.reports.decisions import decisions

LEVELS = {"pin": "error", "review": "warning", "accepted": "notice"}


def render(report: Report) -> str:
    add_to_job_summary(markdown.render(report))
    lines = [log_line(report.answer)]
    lines += [
        annotation("error", "breaking", wording.breaking(each), file=each.file, line=each.line)
        for each in report.breaking
    ]
    lines += [
        annotation(
            LEVELS[each.status],
            f"{each.status}: {each.title}",
            *text.details(each),
            file=each.file,
            line=each.line,
        )
        for each in decisions(report)
    ]
    lines += [
        annotation("error" if report.exit_code > 1 else "notice", "upgrade-check", each)
        for each in wording.remarks(report)
    ]
    return (
        "\n".join([*lines, *map(log_line, [*report.basis, f"{wording.scope(report)} {wording.headline(report)}"])])
        + "\n"
    )
