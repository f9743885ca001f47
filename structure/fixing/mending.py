"""Looks for the smallest gates under which a workflow is proved compatible with its baseline.

It starts from the hunks that issue other commands. If the proof fails it gates every hunk, and then gives the old
branches their own copies of the constants and helpers that changed.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import PurePath

import libcst as cst

from structure.common.graphs import closure
from structure.common.hashing import digest
from structure.comparison.answering import compatibility
from structure.comparison.behind_a_patch import NEVER_REACHES
from structure.comparison.diff import Reason
from structure.comparison.files import FileChanges
from structure.comparison.pairing import ManifestPair
from structure.engines import TABLES
from structure.fixing import trees
from structure.fixing.folding import Folding
from structure.fixing.gates import Gating
from structure.fixing.hunks import Alignment, Hunk
from structure.fixing.restoring import Restoring
from structure.fixing.sources import ByHand, Edits, Source, edited, with_import
from structure.fixing.ties import Ties
from structure.manifest import Workflow
from structure.program import Program

MOST_NARROWINGS = 8  # each takes a proof
SHARED_STATE = (cst.Call, cst.List, cst.Set, cst.Dict, cst.BaseComp)


@dataclass
class Mended:
    program: Program
    edits: Edits
    patch: str
    notes: list[str] = field(default_factory=list)


class Misplaced(ByHand):
    """The patch cannot work where it was asked."""


class Mending:
    def __init__(self, baseline: Program, candidate: Program, old: Workflow, new: Workflow) -> None:
        self._baseline, self._after, self._old, self._new = baseline, Source(candidate), old, new
        self._table = TABLES[new.engine]
        self._patch = self._choose_an_id()

    @trees.stable_lines()
    def mended(self) -> Mended:
        patches = [
            {(each.key, each.deprecates) for each in side.commands if each.kind == "patch"}
            for side in (self._old, self._new)
        ]
        if patches[0] - patches[1]:
            raise ByHand("a patch is being retired, and another would only put that off")
        refusal = None
        for before in self._baselines():
            try:
                return self._narrowest(before)
            except ByHand as error:
                refusal = refusal or error
        assert refusal
        raise refusal

    def _choose_an_id(self) -> str:
        """The digest keeps it apart from one that is long gone from the source, and that a history still holds."""
        old, new = (Counter(each.key or each.kind for each in side.commands) for side in (self._old, self._new))
        added, removed = (next(iter(each), "").rpartition(".")[2] for each in (new - old, old - new))
        words = f"use {added}" if added and removed else f"add {added}" if added else f"drop {removed}"
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", words if added or removed else f"change {self._new.name}")
        mark = digest(self._old.name, self._old.root_body.digest, sorted(old.items()))[:4]
        return self._unused("-".join([*re.findall(r"[a-z0-9]+", spaced.lower())[:6], mark]), "-")

    def _unused(self, stem: str, joint: str) -> str:
        names = (stem + f"{joint}{number}" * (number > 1) for number in count(1))
        builds = self._baseline.tree, self._after.program.tree
        return next(name for name in names if not any(each.containing(name) for each in builds))

    def _baselines(self) -> Iterator[Source]:
        """The baseline as it is, then with other names for the constants that changed, and then for the helpers too."""
        yield (plain := Source(self._baseline))
        old, new = self._old, self._new
        reads = {(each.file, each.name): each.digest for body in new.bodies for each in body.reads}
        differing = {
            (each.file, each.name)
            for body in old.bodies
            for each in body.reads
            if reads.get((each.file, each.name), each.digest) != each.digest
        }
        constants = {(file, name) for file, name in differing if _is_a_constant(plain.module(file), name)}
        digests = {each.id: each.digest for each in new.bodies}
        changed = [each.id for each in old.bodies if digests.get(each.id, each.digest) != each.digest]
        callers = closure(
            changed, lambda name: (each.id for each in old.bodies if name in (call.body for call in each.calls))
        )
        helpers = {
            (each.file, each.name)
            for each in old.bodies
            if each.id in callers and each.role == "helper" and "<" not in each.name and not each.name.endswith("__")
        }
        for copied in [constants] * bool(constants) + [constants | helpers] * bool(helpers):
            names = {name.rpartition(".")[2] for _, name in copied}
            renamed = {each: self._unused(each + ("_BEFORE" if each.isupper() else "_before"), "_") for each in names}
            owners = [name.rpartition(".")[0] or PurePath(file).stem for file, name in copied]
            yield Source(self._baseline, renamed, ["self", "cls", *owners])

    def _narrowest(self, before: Source) -> Mended:
        alignment = Alignment(before, self._after, self._old, self._new)
        hunks, ties = alignment.hunks, Ties(alignment.hunks, alignment.functions)
        if not hunks:
            raise ByHand("no statement of its functions is the cause")
        gated = ties.with_all_they_need(each for each in hunks if each.was != each.now and not each.is_patched)
        everything = ties.with_all_they_need([each for each in hunks if not each.is_patched] or hunks)
        if gated and gated != everything:
            with suppress(ByHand):
                return self._proved(before, ties, gated)
        best = self._proved(before, ties, everything)
        for spare in [each for each in everything if each not in gated][:MOST_NARROWINGS]:
            fewer = [each for each in everything if spare not in ties.with_all_they_need([each])]
            if fewer and fewer not in (everything, gated):
                with suppress(ByHand):
                    best, everything = self._proved(before, ties, fewer), fewer
        return best

    def _proved(self, before: Source, ties: Ties, gated: list[Hunk]) -> Mended:
        if ties.cross(gated, lambda each: self._table.remembers_patches or each.function):
            raise ByHand("the edit spans places where a run would get separate answers, and might mix the two builds")
        try:
            return self._try(before, gated, asks_first=False)
        except Misplaced:
            if not self._table.patches_by_position:
                raise
            return self._try(before, gated, asks_first=True)

    def _try(self, before: Source, gated: list[Hunk], *, asks_first: bool) -> Mended:
        modules, notes = {}, []
        for file in dict.fromkeys(each.function.body.file for each in gated):
            engine, needed = self._after.engine_name(file, self._table)
            own = [each for each in gated if each.function.body.file == file]
            gating = Gating(own, self._table, engine, self._patch, asks_first=asks_first)
            module = self._after.module(file).visit(gating)
            self._require_the_authors_code(file, module)
            modules[file] = with_import(module, needed)
            note = f"{file} asks for patch {self._patch} once, before a loop, so {NEVER_REACHES} been round it."
            notes += [note] * gating.asked_outside_a_loop
        self._restore(Restoring(before, self._after, modules), before, gated)
        edits = self._after.encoded(modules)
        program = edited(self._after.program, edits)
        self._require_compatibility(program)
        return Mended(program, edits, self._patch, notes)

    def _restore(self, restoring: Restoring, before: Source, gated: list[Hunk]) -> None:
        # A string, or a method of some object, names what the code alone does not show.
        issued = {key for hunk in gated for _, key in hunk.was} - {each.key for each in self._new.commands}
        known, named = self._after.program.discovery, self._baseline.discovery
        served = {each.name for each in (known.named_steps | known.workflows).values()}
        definitions = {
            each: found.name
            for each, found in (named.named_steps | named.workflows).items()
            if found.name in issued and each.file in self._old.sources
        }
        words = [word for form in self._table.worker_forms.values() for word in (form.workflows, form.steps) if word]
        names = {each.name for each in definitions}
        changed = FileChanges(self._baseline.inventory, self._after.program.inventory).paths
        for file in changed.intersection(self._baseline.tree.containing(*names), self._after.program.tree.paths):
            restoring.listings(file, names, words)
        for each in (each for each, name in definitions.items() if name not in served):
            restoring.definition(each.file, tuple(trees.path_of(each.qualname)))
        for hunk in gated:
            function, file = hunk.function, hunk.function.body.file
            path = trees.path_of(function.old_body.name.partition(".<locals>")[0])
            restoring.for_code(file, hunk.old, tuple(path[:-1]), trees.locals_of(function.old))

    def _require_the_authors_code(self, file: str, gated: cst.Module) -> None:
        """With the patch true, the text that would be written folds to the very code that the author wrote."""
        written = cst.parse_module(gated.code)
        asks = [each for each in trees.calls_in(written) if trees.is_given(each, self._patch)]
        if trees.shape(written.visit(Folding(asks))) != trees.shape(self._after.module(file)):
            raise ByHand(f"{file} could not be proved to do as it does now, where the patch is true")

    def _require_compatibility(self, program: Program) -> None:
        builds = self._baseline.manifest, program.manifest
        files = FileChanges(self._baseline.inventory, program.inventory)
        new = next(each for each in program.manifest.named(self._new.name) if each.file == self._new.file)
        answer = compatibility(ManifestPair(*builds, files).compare(self._old, new), builds, files)
        if answer.compatibility != "compatible":
            kind = Misplaced if any(each.reason == answer.reason for each in new.barred_patches) else ByHand
            reason = Reason(reason=answer.reason, fix=answer.fix)
            raise kind(f"even with a patch it is {answer.compatibility}, since it {str(reason).removesuffix('.')}")
        listed = {each.key for each in self._old.commands if each.listings}
        for each in (each for each in new.commands if each.key in listed and not each.listings):
            raise ByHand(f"no worker would list {each.kind} {each.key}, which open runs still need")


def _is_a_constant(module: cst.Module, name: str) -> bool:
    """A copy of anything else would miss what start-up code puts into it."""
    binders = [each for each in module.body if name in trees.bound_in(each)]
    is_assigned = len(binders) == 1 and trees.is_one_of(binders[0], cst.Assign, cst.AnnAssign)
    return is_assigned and not any(isinstance(each, SHARED_STATE) for each in trees.walk(*binders))
