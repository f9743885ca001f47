"""One page that needs no network. Its script puts all data in as text."""

import json
from collections import Counter, defaultdict
from importlib.resources import files
from typing import Any

from upgrade_check.model.report import Report, RunResult, Stage
from upgrade_check.reports import wording


def _stage_of(run: RunResult, stages: list[Stage]) -> int:
    """The nearest stage of its name, which is added if the candidate has none."""
    file, _, line = (run.at or ":0").rpartition(":")

    def distance(index: int) -> tuple[bool, int]:
        where, _, number = stages[index].at.rpartition(":")
        return where != file, abs(int(number) - int(line)) if number.isdigit() and line.isdigit() else 0

    name = run.stands or "stopped early"
    matching = [
        index
        for index, each in enumerate(stages)
        if each.name == name or (each.at == run.at and each.name in ("wait", "timer") and name == "timer")
    ]
    if not matching:
        stages.append(Stage(name=name, within="", at=""))
    return min(matching, key=distance, default=len(stages) - 1)


def _diagrams(report: Report) -> list[dict[str, Any]]:
    by_workflow = defaultdict(list)
    for run in report.runs:
        by_workflow[run.workflow_name].append(run)
    diagrams = []
    for name, runs in sorted(by_workflow.items()):
        stages, counts = list(report.stages.get(name, [])), defaultdict[int, Counter[str]](Counter)
        for run in runs:
            counts[_stage_of(run, stages)][wording.word_for(run)] += 1
        diagrams.append(
            {
                "name": name,
                "runs": len(runs),
                "stages": [each.model_dump() | {"counts": counts[index]} for index, each in enumerate(stages)],
            }
        )
    return diagrams


def render(report: Report) -> str:
    data = {
        "scope": wording.scope(report),
        "headline": wording.headline(report),
        "remarks": [*map(wording.breaking, report.breaking), *wording.remarks(report)],
        "basis": report.basis,
        "diagrams": _diagrams(report),
        "causes": [
            {
                "id": each.id,
                "status": wording.status_of(each),
                "title": f"{wording.affected(each)} of {each.workflow_name}{wording.risk_of(each)}",
                "kind": each.kind,
                "place": wording.place_of(each),
                "detail": each.detail,
                "why": each.why,
                "next": wording.next_step(report, each),
                "source": each.source,
            }
            for each in report.causes
        ],
        "runs": [
            [
                run.execution_id,
                run.workflow_name,
                wording.word_for(run),
                run.stands or "",
                run.cleared_by or "",
                [[each.cause, each.kind, each.detail, each.accepted] for each in run.findings],
            ]
            for run in report.runs
        ],
    }
    page = files(__package__).joinpath("page.html").read_text("utf-8")
    return page.replace("{DATA}", json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))
