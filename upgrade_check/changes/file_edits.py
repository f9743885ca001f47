"""The edits in each changed file: one for each definition, and one for whatever else it runs.

An edit's code is a digest of every body that it changes, in every workflow, whether or not that has runs. So its id
does not depend on the fleet, and an acceptance needs nothing else to lapse when that code changes again.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal

from structure.common.hashing import digest
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Change
from structure.comparison.statements import Statements, mark_edited
from structure.source.file_parts import MAIN
from upgrade_check.changes.layout import Part, layout_of
from upgrade_check.changes.source_lines import (
    CONTEXT,
    DiffLine,
    Line,
    Source,
    diff_of,
    edited_line,
    renumbered,
)

CHANGED, ADDED, REMOVED = "changed", "was added", "was removed"
Form = Literal["class", "function", "value", "import", "file", "unplaced"]  # the likeliest to lead a group first


@dataclass(eq=False)
class Edit:
    subject: str
    verb: str = CHANGED
    form: Form = "unplaced"
    file: str | None = None
    name: str | None = None  # None for a file, or its top level
    old: Part | None = None  # None if the baseline's source is not at hand
    new: Part = field(default_factory=Part)
    fallback_line: int | None = None
    digests: set[str] = field(default_factory=set)
    changes: list[Change] = field(default_factory=list)  # the bodies that differ because of it
    imports: list[DiffLine] = field(default_factory=list)  # that its file gains or loses, which accepting it covers
    last_line: int | None = None  # of a step's signature, since its body is no part of what a workflow reads
    is_registered: bool = False  # as a step or a workflow
    is_a_move: bool = False  # code has another place or name, and is otherwise the same
    is_a_guess: bool = False  # it is blamed for being the only edit near a workflow

    @property
    def title(self) -> str:
        return f"{self.subject} {self.verb}".strip()

    @property
    def code(self) -> str:
        return digest(self.file, self.name, sorted(self.digests))

    @property
    def _old_lines(self) -> list[Line] | None:
        return self.old.lines if self.old else None

    @cached_property
    def line(self) -> int | None:
        """With no source of the baseline, its outline still shows which statement differs."""
        own = (each for each in self.changes if (each.body.file, each.body.name) == (self.file, self.name))
        if self.old is None and (change := next(own, None)):
            statements = Statements(change.comparison.new).of(change.new)
            mark_edited(Statements(change.comparison.old).of(change.old), statements)
            if edited := next((each.line for each in statements if each.is_edited), None):
                return edited
        return edited_line(self._old_lines, self.new.lines) or self.fallback_line

    @property
    def diff(self) -> list[DiffLine]:
        """Of Python only, since a data file may hold secrets."""
        if not str(self.file).endswith(".py"):
            return []
        old, new = self._old_lines, self.new.lines
        if self.last_line and new and new[-1].number > self.last_line:
            old, new = old and _signature(old), [each for each in new if each.number <= self.last_line]
        return diff_of(old, [each for each in new if old is not None or each.number >= (self.line or 0) - CONTEXT])

    @property
    def diff_beside_others(self) -> list[DiffLine]:
        """A step that only goes along with another edit is shown without its body, whose literals become payloads."""
        if self.changes or not self.is_registered:
            return self.diff
        return diff_of(self._old_lines and _signature(self._old_lines), _signature(self.new.lines))

    def covers(self, file: str | None, line: int | None) -> bool:
        spans = [(each.body.file, each.body.line, each.body.last_line) for each in self.changes]
        spans += [(str(self.file), each.number, each.number) for each in self.new.lines if self.name]
        return any(file == path and first <= (line or 0) <= last for path, first, last in spans)


def _signature(lines: list[Line]) -> list[Line]:
    ends = (index for index, each in enumerate(lines) if each.text.partition("#")[0].rstrip()[-1:] == ":")
    return lines[: next(ends, 0) + 1]


def _verb(was: object, is_now: object) -> str:
    return CHANGED if bool(was) == bool(is_now) else ADDED if is_now else REMOVED


class FileEdits:
    def __init__(self, files: FileChanges, old: Source, new: Source) -> None:
        self.files, self._old, self._new = files, old, new
        self.paths, self.in_file = files.paths, cache(self._edits_in)
        self.old_layout = cache(lambda path: layout_of(old.lines(path)))
        self.new_layout = cache(lambda path: layout_of(new.lines(path)))

    def in_files(self, paths: Iterable[str]) -> list[Edit]:
        return [each for path in paths for each in self.in_file(path)]

    @cached_property
    def in_python(self) -> list[Edit]:
        return self.in_files(sorted(each for each in self.paths if each.endswith(".py")))

    def of_definition(self, path: str, qualname: str, last_line: int = 0) -> list[Edit]:
        """The edited one that is or holds it, or else its methods. A step is shown only as far as `last_line`."""
        holders = [each for each in self.in_file(path) if f"{qualname}.".startswith(f"{each.name}.")]
        # A method is no part of its class's lines.
        is_apart = holders and qualname in self.new_layout(path).definitions
        holders = [each for each in holders if each.name == qualname or not is_apart]
        found = sorted(holders, key=lambda each: len(each.name or ""))[-1:]
        for edit in (each for each in found if last_line and each.name == qualname):
            edit.last_line = last_line
        return found or [each for each in self.in_file(path) if str(each.name).startswith(f"{qualname}.")]

    def of_statement(self, path: str, line: int, *, is_old: bool) -> list[Edit]:
        """That of the definition which holds it, or else of the top level, which decides whether it runs."""
        edits = self.in_file(path)
        if is_old and not self._old.is_at_hand:
            return edits
        parts = {each: each.old if is_old and each.old else each.new for each in edits}
        holders = [each for each, part in parts.items() if any(one.number == line for one in part.lines)]
        return holders or [each for each in edits if each.name is None]

    def _edits_in(self, path: str) -> list[Edit]:
        files = self.files
        if path not in files.paths:
            return []
        if not path.endswith(".py") or files.parts(path).is_unread:
            return [self._whole(path, digest(path, files.old.hashes.get(path), files.new.hashes.get(path)))]
        parts, in_both = files.parts(path), files.old.get(path).bindings.keys() & files.new.get(path).bindings.keys()
        # An import that only one build has is no edit by itself. The file's other edits show it.
        old, new = (
            {name: part for name, part in each.imports.items() if name in in_both} | each.definitions
            for each in (self.old_layout(path), self.new_layout(path))
        )
        changed = parts.functions | parts.bindings | parts.metadata
        # A class differs as soon as one of its methods has another signature.
        by_methods = {
            name
            for name in changed
            if any(each.startswith(f"{name}.") for each in parts.functions)
            and parts.members.get(name, {""}) <= {each.removeprefix(f"{name}.") for each in parts.functions}
        }
        same = {name for name in changed & old.keys() & new.keys() if old[name].tokens == new[name].tokens}
        names = sorted(changed.intersection({*old, *new}) - by_methods - same)
        rest = self._digest(path, changed.difference(names), with_the_top_level=True)
        if not names:
            return [self._whole(path, rest)]
        found = [self._definition(path, name, old.get(name, Part()), new.get(name, Part()), rest) for name in names]
        if self._runs_otherwise(path):
            before, after = self._if_at_hand(self.old_layout(path).rest), self.new_layout(path).rest
            found.append(Edit(f"the top level of {path}", CHANGED, "file", path, None, before, after, 1, {rest}))
        imports = self._other_imports(path, names)
        for edit in found:
            edit.imports = imports
        return found

    def _if_at_hand(self, old: Part) -> Part | None:
        return old if self._old.is_at_hand else None

    def _runs_otherwise(self, path: str) -> bool:
        """Beyond its definitions. With no source of the baseline, a definition that calls anything may be why."""
        parts, before, after = self.files.parts(path), self.old_layout(path), self.new_layout(path)
        if self._old.is_at_hand:
            return (parts.effects or MAIN in parts.functions) and before.rest.tokens != after.rest.tokens
        bound = (after.definitions[name] for name in parts.bindings & after.definitions.keys())
        may_act = any("(" in line.text for each in bound for line in each.lines)
        return MAIN in parts.functions or (parts.effects and not may_act)

    def _other_imports(self, path: str, edited: list[str]) -> list[DiffLine]:
        if not self._old.is_at_hand or self.files.old.get(path).imports == self.files.new.get(path).imports:
            return []
        old, new = (
            sorted({line for name, part in each.imports.items() if name not in edited for line in part.lines})
            for each in (self.old_layout(path), self.new_layout(path))
        )
        return [each for each in diff_of(old, new) if each.text[0] != " "]

    def _definition(self, path: str, name: str, old: Part, new: Part, rest: str) -> Edit:
        sides = self.files.old.get(path), self.files.new.get(path)
        verb = _verb(*(name in {*(each.functions or ()), *each.bindings, *each.metadata} for each in sides))
        form: Form = "value"
        if new.lines and name not in self.new_layout(path).definitions:
            form = "import"
        elif any(name in each.metadata for each in sides):
            form = "function" if any(name in (each.functions or ()) for each in sides) else "class"
        subject = {"import": f"the import of {name}", "function": f"{name}()", "class": f"class {name}"}.get(form, name)
        is_gone = old.lines and not new.lines
        line = renumbered(old.lines[0].number, self._old.lines(path), self._new.lines(path)) if is_gone else 1
        digests = {self._digest(path, {name}), rest}
        edit = Edit(subject, verb, form, path, name, self._if_at_hand(old), new, line, digests)
        edit.is_registered = any(name in each.registered for each in sides)
        return edit

    def _whole(self, path: str, code: str) -> Edit:
        edit = Edit(path, _verb(path in self.files.old.hashes, path in self.files.new.hashes), "file", path)
        edit.fallback_line, edit.digests = 1, {code}
        if self._old.is_at_hand and path.endswith(".py"):
            edit.old, edit.new = self.old_layout(path).whole, self.new_layout(path).whole
        elif self._old.is_at_hand:
            edit.old, edit.new = Part(self._old.lines(path)), Part(self._new.lines(path))
        return edit

    def _digest(self, path: str, names: set[str], *, with_the_top_level: bool = False) -> str:
        parts: list[object] = []
        for file in (self.files.old.get(path), self.files.new.get(path)):
            parts += [
                each.get(name)
                for each in (file.functions or {}, file.bindings, file.metadata)
                for name in sorted(names)
            ]
            parts += [file.effects, file.imports, file.wrapped] * with_the_top_level
        return digest(parts)
