"""One page that needs no network. Its script puts all data in as text."""

import json
from collections import Counter, defaultdict
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from upgrade_check.model.observation import AFTER, AT_ITS_START
from upgrade_check.model.report import Report, RunResult, Stage
from upgrade_check.reports import rehearsal, rollout, wording
from upgrade_check.reports.decisions import decisions
from upgrade_check.reports.remarks import basis, remarks

Kind = tuple[str, str | None, str]  # of the runs at one stage: their verdict, what has come for them, their likelihood


def _stage_of(stands: str, at: str | None, stages: list[Stage]) -> Stage:
    """The nearest stage of its name, which is added if the candidate has none."""
    file, _, line = (at or ":0").rpartition(":")

    def distance(stage: Stage) -> tuple[bool, int]:
        where, _, number = stage.at.rpartition(":")
        return where != file, abs(int(number) - int(line)) if number.isdigit() and line.isdigit() else 0

    matching = [
        each
        for each in stages
        if (each.name == stands and not each.leaves)
        or (each.at == at and each.name in ("wait", "timer") and stands == "timer")
    ]
    if matching:
        return min(matching, key=distance)
    before = next((index for index, each in enumerate(stages) if AFTER + each.name == stands), None)
    added = Stage(name=stands, within="", at="", branches=[] if before is None else stages[before].branches)
    stages.insert(0 if stands == AT_ITS_START else len(stages) if before is None else before + 1, added)
    return added


def _diagrams(report: Report) -> list[dict[str, Any]]:
    places = defaultdict[str, Counter[tuple[str, str | None, Kind]]](Counter)
    for run in report.runs:
        kind = wording.word_for(run), run.ready, rehearsal.of_a_run(run.likelihood)
        places[run.workflow_name][run.stands or "an unknown place", run.at, kind] += 1
    diagrams = []
    for name, found in sorted(places.items()):
        stages, counts = list(report.stages.get(name, [])), defaultdict[int, Counter[Kind]](Counter)
        for (stands, at, kind), number in found.items():
            counts[id(_stage_of(stands, at, stages))][kind] += number
        drawn = [each.model_dump() | {"counts": list(counts[id(each)].items())} for each in stages]
        diagrams.append({"name": name, "stages": drawn})
    return diagrams


def _row(run: RunResult) -> list[object]:
    stranded = "stranded" * bool(run.is_stranded)
    return [
        run.execution_id,
        run.workflow_name,
        wording.word_for(run),
        wording.position(run),
        ", ".join(filter(None, (run.at, run.state, run.build and f"build {run.build}", stranded, run.shard))),
        wording.reason_for(run),
        list(map(wording.finding, run.findings)),
        run.changes or (),
        run.shard,
        rehearsal.of_a_run(run.likelihood),
        run.likelihood and run.likelihood.share,
    ]


def render(report: Report) -> str:
    words = set(map(wording.word_for, report.runs))
    data = {
        "answer": report.answer,
        "mood": "pin" if report.exit_code else "review" if report.decisions or report.breaking else "migrate",
        "scope": f"{wording.scope(report)} {wording.headline(report)}.",
        "legend": {
            word: meaning
            for word, meaning in wording.VERDICTS.items()
            if report.gate == "check" and (word != "accepted" or word in words)
        },
        "remarks": [*map(wording.breaking, report.breaking), *remarks(report), *rollout.builds(report)],
        "basis": basis(report),
        "diagrams": _diagrams(report),
        "changes": list(map(asdict, decisions(report))),
        "explain": report.explain_flags,
        "runs": list(map(_row, report.lines())),
    }
    page, style, script = (
        files(__package__).joinpath(f"page.{each}").read_text("utf-8") for each in ("html", "css", "js")
    )
    page = page.replace("{STYLE}", style).replace("{SCRIPT}", script)
    return page.replace("{DATA}", json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))
