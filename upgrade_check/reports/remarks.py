"""What a report says besides its decisions: its remarks, and what the verdicts rest on."""

from upgrade_check.model.report import Report
from upgrade_check.reports import rehearsal, rollout

BODIES = "The bodies of steps and activities are not compared."


def remarks(report: Report) -> list[str]:
    return [
        *(f"Incomplete: {each}." for each in report.incomplete),
        *rollout.warnings(report),
        *report.notes,
        *(f"The standing rule {each} was applied." for each in report.standing_rules),
        *(
            f"The acceptance of {each} matches nothing: its code has changed, or its runs are gone. Remove it."
            for each in report.unused_acceptances
        ),
    ]


def basis(report: Report) -> list[str]:
    return [*rollout.outlook(report), *report.basis, *rehearsal.basis(report), *[BODIES] * (report.gate == "check")]
