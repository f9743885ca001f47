"""Whether a deploy can be rolled back, and whether its old and new workers can share runs meanwhile."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

from structure.common.graphs import closure
from structure.comparison.answering import compatibility
from structure.comparison.compatibility.answer import WORST_FIRST, Answer, Compatibility
from structure.comparison.compatibility.graphs import Built
from structure.comparison.files import FileChanges, is_code
from structure.comparison.pairing import Comparison, ManifestPair
from structure.engines import TABLES
from structure.manifest import Workflow

Novelty = Literal["marker", "step", "child", "handler", "workflow"]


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

    def of(self, comparison: Comparison, forward: Answer, built: Built | None = None) -> Ways:
        novelties = list(_novelties(comparison.old, comparison.new))
        back = next((each for kind, each in novelties if kind == "marker"), None)
        # Any doubt of an unchanged workflow is of the code around it, and holds in both directions.
        back = back or (self._back(comparison, novelties, built) if comparison.is_changed else forward)
        if back.compatibility == "compatible":
            back = self._unknown_class(comparison) or back
        worst = min(forward.compatibility, back.compatibility, key=WORST_FIRST.index)
        return Ways(back, worst, tuple(dict.fromkeys(kind for kind, _ in novelties)))

    @cached_property
    def _edited_classes(self) -> dict[str, list[str]]:
        """By file: those that the candidate adds, or declares otherwise."""
        files, found = self._files, {}
        for path in sorted(filter(is_code, files.paths & files.old.hashes.keys())):
            now, before = files.old.get(path).members, files.new.get(path).members
            if names := [name for name in now if "." not in name and now[name] != before.get(name)]:
                found[path] = names
        return found

    def _unknown_class(self, comparison: Comparison) -> Answer | None:
        """Steps are not read, and where a payload is a pickle, one can return or raise any class that it imports."""
        old, new = comparison.old, comparison.new
        if not (TABLES[new.engine].objects_travel and self._edited_classes):
            return None
        near = closure({*new.sources, *filter(None, (each.defined_in for each in new.commands))}, self._files.imports)
        compared = set.intersection(
            *({each.name for each in side.bodies if each.role == "type"} for side in (old, new))
        )
        found = ((path, name) for path, names in self._edited_classes.items() if path in near for name in names)
        for path, name in (each for each in found if each[1] not in compared):
            lines = enumerate(self._files.old.lines(path) or (), 1)
            line = next((number for number, text in lines if re.match(rf"class {name}\b", text)), 1)
            reason = f"adds or changes class {name}, which a step may record and the baseline may not unpickle"
            return Answer("undecided", reason, path, line)
        return None

    def _back(self, comparison: Comparison, novelties: list[tuple[Novelty, Answer]], built: Built | None) -> Answer:
        swapped = self._swapped
        reverse = swapped.compare(comparison.new, comparison.old)
        back = compatibility(reverse, (swapped.old, swapped.new), self._files, built=built)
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
