"""The formats of `harvest-verify diff`. Each is given the diff, and what fails it."""

from collections import Counter
from collections.abc import Callable

from structure.cli.text import chain, page
from structure.common.files import to_json
from structure.common.markup import MAX_BYTES, add_to_job_summary, annotation, code, fence, log_line, prose
from structure.comparison.compatibility.answer import WORST_FIRST
from structure.comparison.diff import Diff, WorkflowDiff


def _is_of_note(workflow: WorkflowDiff) -> bool:
    return workflow.status in ("changed", "removed") or workflow.compatibility != "compatible"


def _of_note(found: Diff) -> list[WorkflowDiff]:
    return sorted(filter(_is_of_note, found.workflows), key=lambda each: WORST_FIRST.index(each.compatibility))


def _notes(workflow: WorkflowDiff) -> list[str]:
    """Where the deploy itself breaks, the way back is not worth a line."""
    why = workflow.why_no_rollback
    if (workflow.status == "unchanged" and not why) or workflow.compatibility == "breaking" or why == workflow.why:
        return workflow.notes
    mixing = "can run" if workflow.side_by_side == "compatible" else "are not shown to be safe"
    way_back = f"rollback: {workflow.rollback}" + (f": {why}" if why else ".")
    return [*workflow.notes, f"{way_back} Old and new workers {mixing} side by side."]


def _headline(found: Diff) -> str:
    counts = Counter[str](each.compatibility for each in _of_note(found))
    return ", ".join(f"{counts[each]} {each}" for each in WORST_FIRST if counts[each]) or "no workflow changed"


def _text(found: Diff, _: str) -> str:
    lines = []
    for workflow in found.workflows:
        lines.append(f"{workflow.status:11}{workflow.name}  {workflow.file}")
        lines += [f"  {workflow.compatibility}: {workflow.why}"] * _is_of_note(workflow)
        lines += [f"  {each}" for each in _notes(workflow)]
        for each in workflow.bodies:
            lines.append(f"  {each.file}:{each.line}  {each.summary}" + f"  via {chain(each.chain)}" * bool(each.chain))
        lines += [f"  dependency {name} went from {old} to {new}" for name, (old, new) in workflow.dependencies.items()]
    totals = f"For open runs: {_headline(found)}\n" * bool(_of_note(found))
    return page(lines, [each.status for each in found.workflows]) + totals


def _markdown(found: Diff, _: str) -> str:
    text, noted = f"<!-- harvest-verify:diff -->\n## harvest-verify: {_headline(found)}\n\n", _of_note(found)
    for shown, each in enumerate(noted):
        item = f"- **{each.compatibility}** {code(each.name)}: {prose(str(each.why))}\n"
        item += "".join(f"  - {prose(note)}\n" for note in _notes(each))
        if len((text + item).encode(errors="replace")) > MAX_BYTES:
            return f"{text}\n... and {len(noted) - shown:,} more, which the JSON format holds.\n"
        text += item
    if not found.edit:
        return text
    ticks = fence(found.edit, 3)
    whole = f"{text}\nThe edit, for `git apply`:\n\n{ticks}diff\n{found.edit}{ticks}\n"
    return (
        whole
        if len(whole.encode(errors="replace")) <= MAX_BYTES
        else f"{text}\nThe edit is too long to show. `--diff` prints it.\n"
    )


def _github(found: Diff, fail_on: str) -> str:
    add_to_job_summary(_markdown(found, fail_on))
    failing = found.failing(fail_on)
    lines = [
        annotation(
            "error" if each in failing else "notice" if each.compatibility == "compatible" else "warning",
            f"{each.compatibility}: {each.name}",
            str(each.why),
            *_notes(each),
            file=(each.why and each.why.file) or each.file,
            line=each.why.line if each.why else None,
        )
        for each in _of_note(found)
    ]
    return "\n".join([*lines, log_line(f"harvest-verify: {_headline(found)}")]) + "\n"


FORMATS: dict[str, Callable[[Diff, str], str]] = {
    "text": _text,
    "json": lambda found, _: to_json(found),
    "markdown": _markdown,
    "github": _github,
}
