"""What a report's verdicts rest on."""

from upgrade_check.model.report import Report
from upgrade_check.reports import rehearsal

BODIES = "The bodies of steps and activities are not compared."


def basis(report: Report) -> list[str]:
    return [*report.basis, *rehearsal.basis(report), *[BODIES] * (report.gate == "check")]
