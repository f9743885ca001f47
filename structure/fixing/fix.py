"""`harvest-verify diff --fix`: mends each workflow that it can, and makes no other worse."""

from collections.abc import Collection
from dataclasses import dataclass

from structure.common.progress import with_progress
from structure.comparison.compatibility.answer import WORST_FIRST
from structure.comparison.diff import Diff, diff
from structure.comparison.files import FileChanges
from structure.comparison.pairing import ManifestPair
from structure.fixing.mending import Mending
from structure.fixing.sources import ByHand, Edits
from structure.program import Program

BEST_FIRST = WORST_FIRST[::-1]
Key = tuple[str, str]  # a workflow's name and file


@dataclass
class Fix:
    edits: Edits
    result: Diff  # with the edits
    notes: dict[Key, list[str]]


def _ranks(found: Diff) -> dict[Key, int]:
    return {(each.name, each.file): BEST_FIRST.index(each.compatibility) for each in found.workflows}


def fix(baseline: Program, candidate: Program, found: Diff, wanted: Collection[str]) -> Fix:
    """`found` is the diff of the two builds, and `wanted` has the answers that call for a patch."""
    made = Fix({}, found, {})
    keys = [(each.name, each.file) for each in found.workflows if each.status != "removed"]
    for key in with_progress(keys, len(keys), "Writing patches"):
        ranks = _ranks(made.result)
        if BEST_FIRST[ranks[key]] not in wanted:
            continue
        new = next(each for each in candidate.manifest.named(key[0]) if each.file == key[1])
        if not (old := ManifestPair(baseline.manifest, candidate.manifest).counterpart(new)):
            continue
        try:
            mended = Mending(baseline, candidate, old, new).mended()
            program = mended.program
            result = diff(baseline.manifest, program.manifest, FileChanges(baseline.inventory, program.inventory))
            for name, _ in (each for each, rank in _ranks(result).items() if rank > ranks.get(each, 0)):
                raise ByHand(f"it would do harm to workflow {name}")
        except ByHand as error:
            made.notes[key] = [f"No patch was written: {error}."]
        else:
            candidate, made.result = program, result
            made.edits |= mended.edits
            made.notes[key] = [
                f"Patch {mended.patch} mends it, which --fix writes in {', '.join(sorted(mended.edits))}.",
                *mended.notes,
            ]
    return made
