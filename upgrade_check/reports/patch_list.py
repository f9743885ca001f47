"""The patches and their next steps, for a terminal."""

from collections.abc import Iterator

from structure.common.console import inert
from upgrade_check.model.patches import Patch, PatchReport
from upgrade_check.reports.wording import count

MAX_SITES = 3


def _patch(patch: Patch) -> list[str]:
    places = list(dict.fromkeys(f"{each.file}:{each.line}" for each in patch.sites))
    at = f" at {', '.join(places[:MAX_SITES])}{', ...' * (len(places) > MAX_SITES)}" if places else ""
    runs = patch.runs
    deprecated = f" ({runs.with_deprecated_marker:,} deprecated)" if runs.with_deprecated_marker else ""
    return [
        f"{patch.next_step}  {patch.id}  in {', '.join(patch.workflows)}",
        f"  source: {patch.stage}{at}",
        f"  runs: {runs.with_marker:,} with the marker{deprecated}, {runs.passed_without:,} passed without it, "
        f"{runs.yet_to_reach:,} yet to reach it" + f", {runs.unknown:,} unknown" * bool(runs.unknown),
        f"  why: {patch.reason}",
        *([f"  e.g. {', '.join(patch.examples)}"] if patch.examples else []),
        *_outlook(patch),
        "",
    ]


def _outlook(patch: Patch) -> Iterator[str]:
    if closed := patch.closed_runs:
        yield (
            f"  closed: after this step, {count(closed.count, 'closed run')} that the server still retains "
            f"would no longer answer a query, e.g. {', '.join(closed.examples)}"
        )
    if patch.is_taken:
        yield "  fixed: the step is taken in the source. Deploy that before the next"
    if patch.by_hand:
        yield f"  by hand: the source is left as it was, since {patch.by_hand}"


def render(report: PatchReport) -> str:
    steps = [each.next_step for each in report.patches]
    totals = ", ".join(f"{steps.count(each):,} {each}" for each in ("keep", "deprecate", "delete"))
    lines = [
        f"Read {count(report.runs, 'open run')}.",
        "",
        *(line for each in report.patches for line in _patch(each)),
        *(f"Partial: {each}." for each in report.partial),
        *report.notes,
        "PARTIAL: " * bool(report.partial)
        + (totals if steps else "no patch in the source, or in a history that was read"),
    ]
    return "\n".join(map(inert, lines)) + "\n"
