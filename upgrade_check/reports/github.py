"""Annotations for GitHub Actions, and the job's summary."""

from structure.common.markup import add_to_job_summary, annotation, log_line
from upgrade_check.model.report import Report
from upgrade_check.reports import markdown, wording

LEVELS = {"pin": "error", "review": "warning", "accepted": "notice"}


def render(report: Report) -> str:
    add_to_job_summary(markdown.render(report))
    lines = [
        annotation("error", "breaking", wording.breaking(each), file=each.file, line=each.line)
        for each in report.breaking
    ]
    lines += [
        annotation(
            LEVELS[wording.status_of(cause)],
            f"{wording.status_of(cause)}: {cause.kind}, {wording.affected(cause)} of {cause.workflow_name}",
            cause.detail,
            cause.why,
            f"e.g. {', '.join(cause.examples)}",
            f"next: {wording.next_step(report, cause)}",
            file=cause.file,
            line=cause.line,
        )
        for cause in report.causes
    ]
    lines += [
        annotation("error" if report.exit_code > 1 else "notice", "upgrade-check", each)
        for each in wording.remarks(report)
    ]
    return (
        "\n".join([*lines, *map(log_line, [*report.basis, f"{wording.scope(report)} {wording.headline(report)}"])])
        + "\n"
    )
