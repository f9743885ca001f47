"""The edits in each changed file: one for each definition, and one for whatever else it runs.

An edit's code is a digest of every body that it changes, in every workflow, whether or not that has runs. So its id
does not depend on the fleet, and an acceptance needs nothing else to lapse when that code changes again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from structure.common.hashing import digest
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Change, Comparison
from structure.comparison.statements import Statements, mark_edited
from structure.source.file_parts import MAIN
from upgrade_check.changes.source_lines import CONTEXT, Line, Source, diff_of, edited_line

MOST_SUSPECTS, MOST_FILES = 3, 20


@dataclass(eq=False)
class Edit:
    title: str
    file: str | None = None
    name: str | None = None  # None for a file, or its top level
    old: list[Line] | None = None
    new: list[Line] = field(default_factory=list)
    fallback_line: int | None = None
    digests: set[str] = field(default_factory=set)
    commands: set[str | None] = field(default_factory=set)  # of the bodies that it changes
    spans: set[tuple[str, int, int]] = field(default_factory=set)  # of those
    own: tuple[Comparison, Change] | None = None  # if it is of a body's own statements
    is_an_import: bool = False
    preface: list[str] = field(default_factory=list)  # what else accepting it lets through, as lines of a diff

    @property
    def code(self) -> str:
        return digest(self.file, self.name, sorted(self.digests))

    @cached_property
    def line(self) -> int | None:
        """With no source of the baseline, its outline still shows which statement differs."""
        if self.old is None and self.own:
            comparison, change = self.own
            statements = Statements(comparison.new).of(change.new)
            mark_edited(Statements(comparison.old).of(change.old), statements)
            if edited := next((each.line for each in statements if each.is_edited), None):
                return edited
        return edited_line(self.old, self.new) or self.fallback_line

    @property
    def diff(self) -> list[str]:
        """Of Python only, since a data file may hold secrets."""
        new = [each for each in self.new if self.old is not None or each.number >= (self.line or 0) - CONTEXT]
        own = diff_of(self.old, new) if str(self.file).endswith(".py") else []
        return [*self.preface, *[" ..."] * bool(self.preface and own), *own]

    def covers(self, file: str | None, line: int | None) -> bool:
        spans = {*self.spans, *((self.file, each.number, each.number) for each in self.new if self.name)}
        return any(file == path and first <= (line or 0) <= last for path, first, last in spans)


def words_in(lines: Sequence[Line]) -> set[str]:
    return {word for each in lines for word in re.findall(r"\w+", each.text)}


def _verb(was: object, is_now: object) -> str:
    return "changed" if bool(was) == bool(is_now) else "was added" if is_now else "was removed"


class FileEdits:
    def __init__(self, files: FileChanges, old: Source, new: Source) -> None:
        self._files, self._old, self._new = files, old, new
        self.paths, self.in_file, self._together = files.paths, cache(self._edits_in), cache(self._one_for_all)

    def in_files(self, paths: Sequence[str]) -> list[Edit]:
        """Each edit that may be to blame, or where there are many, one that stands for them all."""
        found = [each for path in paths[: MOST_SUSPECTS + 1] for each in self.in_file(path)]
        is_few = len(found) <= MOST_SUSPECTS and len(paths) <= MOST_SUSPECTS
        return found if is_few and (found or not paths) else [self._together(tuple(paths))]

    def _one_for_all(self, paths: tuple[str, ...]) -> Edit:
        others = f" and {len(paths) - 1} more" * (len(paths) > 1)
        together = self._whole(paths[0], f"code or data changed in {paths[0]}{others}")
        together.digests = set(map(self._hashes, paths))
        together.preface = [f" also changed: {each}" for each in paths[1:MOST_FILES]]
        return together

    def of_definition(self, path: str, qualname: str, last_line: int = 0) -> list[Edit]:
        """The edited one that is or holds it. With `last_line`, a step is cut to its signature."""
        holders = [each for each in self.in_file(path) if f"{qualname}.".startswith(f"{each.name}.")]
        # A method is no part of its class's lines.
        is_apart = holders and qualname in self._new.layout(path).definitions
        holders = [each for each in holders if each.name == qualname or not is_apart]
        found = sorted(holders, key=lambda each: len(each.name or ""))[-1:]
        for edit in (each for each in found if last_line and each.name == qualname):
            _cut_to_the_signature(edit, last_line)
        return found

    def of_statement(self, path: str, line: int, *, is_old: bool) -> list[Edit]:
        """That of the definition which holds it, or else of the top level, which decides whether it runs."""
        edits = self.in_file(path)
        if is_old and not self._old.is_at_hand:
            return edits
        holders = [each for each in edits if any(one.number == line for one in (is_old and each.old) or each.new)]
        return holders or [each for each in edits if each.name is None]

    @cached_property
    def imports(self) -> list[Edit]:
        """The names that an import binds to something else now."""
        return [each for path in sorted(self.paths) for each in self.in_file(path) if each.is_an_import]

    def _edits_in(self, path: str) -> list[Edit]:
        files = self._files
        if path not in files.paths:
            return []
        if not path.endswith(".py") or files.parts(path).is_unread:
            return [self._whole(path)]
        parts, (old, new) = files.parts(path), (self._lines_by_name(each, path) for each in (self._old, self._new))
        changed = parts.functions | parts.bindings | parts.metadata
        # A class differs as soon as one of its methods has another signature.
        by_methods = {
            name
            for name in changed
            if any(each.startswith(f"{name}.") for each in parts.functions)
            and parts.members.get(name, {""}) <= {each.removeprefix(f"{name}.") for each in parts.functions}
        }
        same = {name for name in changed if name in old and name in new and not diff_of(old[name], new[name])}
        names = sorted(changed.intersection({*old, *new}) - by_methods - same)
        rest = self._digest(path, changed.difference(names), with_the_top_level=True)
        found = [self._definition(path, name, old.get(name, []), new.get(name, []), rest) for name in names]
        if not found:
            found.append(self._whole(path))
            found[-1].digests = {rest}
        elif self._runs_otherwise(path):
            before, after = (each.layout(path).rest for each in (self._old, self._new))
            known = before if self._old.is_at_hand else None
            found.append(Edit(f"the top level of {path} changed", path, None, known, after, 1, {rest}))
        preface = self._other_imports(path, names) if names else []
        for edit in found:
            edit.preface = preface
        return found

    def _lines_by_name(self, source: Source, path: str) -> dict[str, list[Line]]:
        """An import that only one build has is no edit by itself. The file's other edits show it."""
        layout, before, after = source.layout(path), self._files.old.get(path), self._files.new.get(path)
        in_both = before.bindings.keys() & after.bindings.keys()
        return {name: lines for name, lines in layout.imports.items() if name in in_both} | layout.definitions

    def _runs_otherwise(self, path: str) -> bool:
        """Beyond its definitions. With no source of the baseline, a definition that calls anything may be why."""
        before, after = (each.layout(path).rest for each in (self._old, self._new))
        parts = self._files.parts(path)
        if self._old.is_at_hand:
            return bool((parts.effects or MAIN in parts.functions) and diff_of(before, after))
        definitions = self._new.layout(path).definitions
        may_act = any("(" in line.text for name in parts.bindings for line in definitions.get(name, ()))
        return MAIN in parts.functions or (parts.effects and not may_act)

    def _other_imports(self, path: str, edited: list[str]) -> list[str]:
        old, new = (
            sorted({line for name, lines in each.layout(path).imports.items() if name not in edited for line in lines})
            for each in (self._old, self._new)
        )
        is_known = self._old.is_at_hand and self._files.old.get(path).imports != self._files.new.get(path).imports
        return [each for each in diff_of(old, new) if each[0] != " "] if is_known else []

    def _definition(self, path: str, name: str, old: list[Line], new: list[Line], rest: str) -> Edit:
        sides = self._files.old.get(path), self._files.new.get(path)
        was, is_now = (name in {*(each.functions or ()), *each.bindings, *each.metadata} for each in sides)
        is_function = any(name in (each.functions or ()) for each in sides)
        is_class = not is_function and any(name in each.metadata for each in sides)
        is_an_import = name in self._new.layout(path).imports and name not in self._new.layout(path).definitions
        what = "class " if is_class else "the import of " if is_an_import and not is_function else ""
        return Edit(
            f"{what}{name}{'()' * is_function} {_verb(was, is_now)}",
            path,
            name,
            old if self._old.is_at_hand else None,
            new,
            old[0].number if old else 1,
            {self._digest(path, {name}), rest},
            is_an_import=is_an_import,
        )

    def _whole(self, path: str, title: str = "") -> Edit:
        title = title or f"{path} {_verb(path in self._files.old.hashes, path in self._files.new.hashes)}"
        old = self._old.lines(path) if self._old.is_at_hand else None
        return Edit(title, path, None, old, [] if old is None else self._new.lines(path), 1, {self._hashes(path)})

    def _hashes(self, path: str) -> str:
        return digest(path, self._files.old.hashes.get(path), self._files.new.hashes.get(path))

    def _digest(self, path: str, names: set[str], *, with_the_top_level: bool = False) -> str:
        parts: list[object] = []
        for file in (self._files.old.get(path), self._files.new.get(path)):
            parts += [
                each.get(name)
                for each in (file.functions or {}, file.bindings, file.metadata)
                for name in sorted(names)
            ]
            parts += [file.effects, file.imports, file.wrapped] * with_the_top_level
        return digest(parts)


def _cut_to_the_signature(edit: Edit, last_line: int) -> None:
    """A step's body is no part of what a workflow reads."""
    kept = [each for each in edit.new if each.number <= last_line]
    if len(kept) < len(edit.new):
        ends = (
            index for index, each in enumerate(edit.old or ()) if each.text.partition("#")[0].rstrip().endswith(":")
        )
        edit.old, edit.new = edit.old and edit.old[: next(ends, 0) + 1], kept
