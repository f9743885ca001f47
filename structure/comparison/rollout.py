"""Whether a deploy can be rolled back, and whether its old and new workers can share runs meanwhile."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from structure.comparison.compatibility import compatibility
from structure.comparison.compatibility.answer import Answer, Compatibility
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Comparison, ManifestPair
from structure.engines import TABLES
from structure.manifest import Workflow

Novelty = Literal["marker", "step", "child", "handler", "workflow"]
WORST_FIRST: tuple[Compatibility, ...] = ("breaking", "undecided", "compatible")


class Ways(NamedTuple):
    """The ways in which a workflow can be deployed, other than all at once and for good."""

    rollback: Answer  # whether the baseline can replay whatever the candidate records
    side_by_side: Compatibility
    brings: tuple[Novelty, ...] = ()  # what the candidate has, and the baseline's workers do not know


def of_a_new_workflow(new: Workflow) -> Ways:
    answer = Answer("breaking", "is new, so the baseline cannot take its runs", new.file, new.root_body.line)
    return Ways(answer, "breaking", ("workflow",))


class WayBack:
    """It asks for compatibility with the two builds swapped."""

    def __init__(self, manifests: ManifestPair, files: FileChanges) -> None:
        self._files = FileChanges(files.new, files.old)
        self._swapped = ManifestPair(manifests.new, manifests.old, self._files)

    def of(self, comparison: Comparison, forward: Answer) -> Ways:
        if not comparison.is_changed:  # any doubt is of the code around it, and holds in both directions
            return Ways(forward, forward.compatibility)
        novelties = list(_novelties(comparison.old, comparison.new))
        back = next((each for kind, each in novelties if kind == "marker"), None) or self._back(comparison, novelties)
        worst = min(forward.compatibility, back.compatibility, key=WORST_FIRST.index)
        return Ways(back, worst, tuple(dict.fromkeys(kind for kind, _ in novelties)))

    def _back(self, comparison: Comparison, novelties: list[tuple[Novelty, Answer]]) -> Answer:
        swapped = self._swapped
        back = compatibility(swapped.compare(comparison.new, comparison.old), (swapped.old, swapped.new), self._files)
        if back.compatibility == "compatible":
            return back
        if novelties:
            return replace(novelties[0][1], compatibility=back.compatibility)
        return Answer(back.compatibility, f"a rollback {back.reason}", back.file, back.line)


def _novelties(old: Workflow, new: Workflow) -> Iterator[tuple[Novelty, Answer]]:
    table, known = TABLES[new.engine], {(each.kind, each.key) for each in old.commands}
    for body, site in ((body, site) for body, site in new.sites if site.key and (site.kind, site.key) not in known):
        place = body.file, site.line
        if site.kind == "patch" and not site.deprecates:
            name = str(site.key).removeprefix(table.patch_prefix)
            yield "marker", Answer("breaking", f"records patch {name}, whose marker the baseline cannot replay", *place)
        elif site.kind in (table.step_kind, "child"):
            reason = f"records {site.kind} {site.key}, which the baseline never issues"
            yield "child" if site.kind == "child" else "step", Answer("breaking", reason, *place)
    for name in sorted(new.entries.keys() - old.entries.keys()):
        if (body := new.by_id[new.entries[name]]).role == "handler" and not name.startswith("query"):
            yield "handler", Answer("breaking", f"takes {name}, which the baseline cannot handle", body.file, body.line)
