"""Where a workflow's functions differ between two builds, in the narrowest runs of statements."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, partial
from typing import cast

import libcst as cst

from structure.comparison.behind_a_patch import new_patch_ids
from structure.engines import TABLES
from structure.fixing import trees
from structure.fixing.sources import Source
from structure.fixing.trees import Block, Statements, shape
from structure.manifest import Body, Workflow

Issued = tuple[str, str | None]  # a command's kind and key, or `call` and a helper that both builds have
Path = tuple[tuple[Block, int], ...]  # from a function's body inwards: each block, and a position in it
CODE = ("root", "handler", "constructor", "helper")


@dataclass(eq=False)
class Function:
    """One that both builds have."""

    old_body: Body
    body: Body
    old: cst.FunctionDef
    new: cst.FunctionDef

    @cached_property
    def locals(self) -> set[str]:
        if "<locals>" in self.body.name:
            return trees.names_in(self.old, self.new)
        return (trees.locals_of(self.old) | trees.locals_of(self.new)) - {"self", "cls"}


@dataclass(eq=False)
class Hunk:
    function: Function
    path: Path
    old: Statements
    new: Statements
    was: list[Issued]
    now: list[Issued]
    is_patched: bool  # its author, or the fix of another workflow, has given it a new patch


def _gist(arguments: int, statement: cst.CSTNode) -> Hashable:
    """What it calls first, with so many of the arguments, or else what it binds."""
    calls = trees.calls_in(statement) if isinstance(statement, cst.SimpleStatementLine) else []
    return (
        shape([calls[0].func, calls[0].args[:arguments]])
        if calls
        else frozenset(trees.bound_in(statement)) or statement
    )


# Statements are paired if they are the same, then if they have the same header, and then if they are alike.
KEYS: Sequence[Callable[[cst.CSTNode], Hashable]] = (
    shape,
    partial(shape, with_blocks=False),
    partial(_gist, 1),
    partial(_gist, 0),
)
BY_HEADER = 1


class Alignment:
    def __init__(self, before: Source, after: Source, old: Workflow, new: Workflow) -> None:
        self._sides = (before, old), (after, new)
        counterparts = {(each.file, each.name): each for each in old.bodies}
        entries = {name: old.by_id.get(old.entries.get(role, "")) for role, name in new.entries.items()}
        self._shared: set[str] = set()
        self.functions: list[Function] = []
        validators = {name for role, name in new.entries.items() if role.startswith("validator ")}
        for body in (each for each in new.bodies if each.role in CODE and each.id not in validators):
            was = entries.get(body.id) or counterparts.get((body.file, body.name))
            if was and was.file == body.file and not before.renames(was.name):
                self._shared |= {was.id, body.id}
                if before.program.tree.digest(was.file) != after.program.tree.digest(body.file) or before.renamed:
                    first = trees.definition(before.module(was.file), trees.path_of(was.name))
                    second = trees.definition(after.module(body.file), trees.path_of(body.name))
                    if isinstance(first, cst.FunctionDef) and isinstance(second, cst.FunctionDef):
                        self.functions.append(Function(was, body, first, second))
        self.hunks = [
            hunk for each in self.functions for hunk in self._of_blocks(each, each.old.body, each.new.body, ())
        ]

    def _of_blocks(self, function: Function, old: Block, new: Block, outer: Path) -> Iterator[Hunk]:
        was, now = trees.statements(old), trees.statements(new)
        first, start = (0, 0) if outer else (trees.preamble(was), trees.preamble(now))
        return self._aligned(function, was[first:], now[start:], (*outer, (new, start)), 0)

    def _aligned(self, function: Function, old: Statements, new: Statements, path: Path, level: int) -> Iterator[Hunk]:
        *outer, (block, offset) = path

        def at(index: int) -> Path:
            return *outer, (block, offset + index)

        if level == len(KEYS):
            yield from self._unpaired(function, old, new, at)
            return
        matcher = SequenceMatcher(None, list(map(KEYS[level], old)), list(map(KEYS[level], new)), autojunk=False)
        for change, first, last, start, end in matcher.get_opcodes():
            if change != "equal":
                yield from self._aligned(function, old[first:last], new[start:end], at(start), level + 1)
                continue
            for index, (was, now) in enumerate(zip(old[first:last], new[start:end], strict=True), start):
                if level > BY_HEADER:
                    yield self._hunk(function, at(index), [was], [now])
                elif level == BY_HEADER and not isinstance(now, trees.SCOPES):
                    for pair in zip(trees.blocks(was), trees.blocks(now), strict=True):
                        yield from self._of_blocks(function, *pair, at(index))

    def _unpaired(
        self, function: Function, old: Statements, new: Statements, at: Callable[[int], Path]
    ) -> Iterator[Hunk]:
        """A statement with a new patch stands for the old code, and what is around it was added."""
        patched = (index for index, each in enumerate(new) if self._hunk(function, (), [], [each]).is_patched)
        index = next(patched, None)
        spans = (
            [(old, 0, len(new))]
            if index is None
            else [([], 0, index), (old, index, index + 1), ([], index + 1, len(new))]
        )
        for was, start, end in spans:
            before, after = ([each for each in side if not _is_idle(each)] for side in (was, new[start:end]))
            if before or after:
                yield self._hunk(function, at(start), before, new[start:end] if after else [])

    def _hunk(self, function: Function, path: Path, old: Statements, new: Statements) -> Hunk:
        (before, baseline), (after, candidate) = self._sides
        was = self._issued(baseline, function.old_body, before.lines_of(function.body.file, old), ())
        now = self._issued(candidate, function.body, after.lines_of(function.body.file, new), ())
        prefix = TABLES[candidate.engine].patch_prefix
        is_patched = any(("patch", prefix + each) in now for each in new_patch_ids(baseline, candidate, function.body))
        renaming = trees.Renaming(_renamed_parameters(function))
        old = [cast(cst.BaseStatement, each.visit(renaming)) for each in old]
        text = after.program.tree.text(function.body.file)
        old[:1] = (trees.without_comments_in(text, each) for each in old[:1])
        return Hunk(function, path, old, new, was, now, is_patched)

    def _issued(self, workflow: Workflow, body: Body, lines: range | None, callers: tuple[str, ...]) -> list[Issued]:
        """What those lines ask of the engine, in order. A helper that only one build has counts by what it issues."""
        found = [(each.line, [(each.kind, each.key)]) for each in body.steps if lines is None or each.line in lines]
        calls = {each.body: None for each in body.calls if each.body not in callers}
        for name in calls:
            sites = {each.line for each in body.calls if each.body == name and (lines is None or each.line in lines)}
            if sites and name in self._shared:
                found += [(line, [("call", name)] * _has_commands(workflow, name)) for line in sites]
            elif sites and workflow.by_id[name].role in CODE:
                inner = self._issued(workflow, workflow.by_id[name], None, (*callers, name))
                found += [(line, inner) for line in sites]
        return [each for _, issued in sorted(found, key=lambda each: each[0]) for each in issued]


def _has_commands(workflow: Workflow, name: str) -> bool:
    return any(each.steps for each in workflow.below([name]).values())


def _is_idle(statement: cst.BaseStatement) -> bool:
    return not shape(cst.IndentedBlock([statement]))


def _renamed_parameters(function: Function) -> dict[str, str]:
    old, new = trees.parameters_of(function.old), trees.parameters_of(function.new)
    taken = trees.names_in(function.old)
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    return {was: now for was, now in pairs if was not in new and now not in taken}
