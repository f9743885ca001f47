"""A build's files as lossless trees, the build that edits to them would give, and how those edits are written."""

import difflib
import io
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from posixpath import join, normpath

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from structure.common.errors import InputError
from structure.common.files import write_whole
from structure.engines.table import EngineTable
from structure.fixing.trees import Renaming, Statements, bound_in, is_one_of, names_in, preamble
from structure.names.scopes import External
from structure.program import Program
from structure.source.folders import Folder, content_hash

Edits = dict[str, bytes]  # the new content of each file


class ByHand(Exception):
    """The edit cannot be made, or not proved. The message says why."""


class Source:
    def __init__(self, program: Program, renamed: dict[str, str] | None = None, owners: Sequence[str] = ()) -> None:
        """The code is read as if some definitions, which are attributes of the `owners`, had other names."""
        self.program, self.renamed, self._owners = program, renamed or {}, owners
        self.module, self.places = cache(self._parse), cache(self._places)

    def _parse(self, file: str) -> cst.Module:
        if file not in self.program.tree.paths:
            return cst.Module([])
        content = self.program.tree.content(file)
        with suppress(cst.ParserSyntaxError, SyntaxError, ValueError):
            if (module := cst.parse_module(content)).bytes == content:
                return module.visit(Renaming(self.renamed, self._owners)) if self.renamed else module
        raise ByHand(f"{file} cannot be rewritten without other changes to its text")

    def _places(self, file: str) -> Mapping[cst.CSTNode, CodeRange]:
        return MetadataWrapper(self.module(file), unsafe_skip_copy=True).resolve(PositionProvider)

    def renames(self, qualname: str) -> bool:
        return not self.renamed.keys().isdisjoint(qualname.split("."))

    def lines_of(self, file: str, code: Statements) -> range:
        inner = (each.body if isinstance(each, cst.SimpleStatementLine) else [each] for each in code)
        spans = [self.places(file)[each] for line in inner for each in line]
        return range(spans[0].start.line, spans[-1].end.line + 1) if spans else range(0)

    def engine_name(self, file: str, table: EngineTable) -> tuple[str, cst.BaseStatement | None]:
        """How the file names what has the patch calls, with the import that it needs if it has no such name."""
        names, module, owner = self.program.names, self.module(file), table.api[0].rstrip(".")
        scope = names.module(file)
        hidden = {name for each in scope.descendants() for name in each.bindings} | scope.only_for_typing
        package, _, member = owner.rpartition(".")
        for wanted, suffix in ((owner, ""), (package, f".{member}")):
            for name in (each for each in (member, *scope.bindings) if each not in hidden):
                if names.name(name, scope) == External(wanted):
                    return name + suffix, None
        name = f"{package}_{member}" if member in names_in(module) | bound_in(module) else member
        return name, cst.parse_statement(f"from {package} import {member}" + f" as {name}" * (name != member))

    def encoded(self, modules: dict[str, cst.Module]) -> Edits:
        edits = {}
        for file, module in modules.items():
            try:
                edits[file] = module.bytes
            except UnicodeEncodeError:
                raise ByHand(f"the old code has characters that {file} cannot hold in {module.encoding}") from None
            if _compiles(self.module(file).bytes) and not _compiles(edits[file]):
                raise ByHand(f"{file} would not compile")
        return {file: each for file, each in edits.items() if each != self.module(file).bytes}


def _compiles(content: bytes) -> bool:
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError):
        return bool(compile(content, "", "exec", dont_inherit=True))
    return False


def with_import(module: cst.Module, statement: cst.BaseStatement | None) -> cst.Module:
    """It goes after the imports that open the file."""
    if statement is None:
        return module
    body, index = module.body, preamble(module.body)
    while body[index:] and is_one_of(body[index], cst.Import, cst.ImportFrom):
        index += 1
    return module.with_changes(body=[*body[:index], statement, *body[index:]])


class _Edited(Folder):
    def __init__(self, program: Program, edits: Edits) -> None:
        self._folder = folder = program.tree.folder
        self.base, self.top, self._depth = folder.base, folder.top, folder._depth
        self.absent_submodules = folder.absent_submodules
        self.paths, self.asked, self._edits = sorted({*folder.paths, *edits}), {}, edits
        self._hashes = program.inventory.hashes | {file: content_hash(file, each) or "" for file, each in edits.items()}

    def has(self, path: str) -> bool:
        return path in self._edits or self._folder.has(path)

    def _contents(self, paths: list[str]) -> Iterator[bytes]:
        return (self._edits[each] if each in self._edits else self._folder.read([each])[0] for each in paths)

    def hashes(self) -> dict[str, str]:
        return self._hashes


def edited(program: Program, edits: Edits) -> Program:
    """The build as it would be with the edits. Nothing is written."""
    return Program(_Edited(program, edits), program.tree.roots)


def _before(program: Program, file: str) -> bytes | None:
    return program.tree.content(file) if file in program.tree.paths else None


def unified_diff(program: Program, edits: Edits) -> bytes:
    """It is in git's form, with paths from the top of the repository, and each file's own bytes."""
    folder, lines = program.tree.folder, []
    for file, content in sorted(edits.items()):
        path = os.fsencode(normpath(join(folder.base.relative_to(folder.top).as_posix(), file)))
        old = _before(program, file)
        lines += [b"diff --git a/%s b/%s\n" % (path, path), *[b"new file mode 100644\n"] * (old is None)]
        was, now = (list(io.BytesIO(each)) for each in (old or b"", content))
        name = b"/dev/null" if old is None else b"a/" + path
        lines += difflib.diff_bytes(difflib.unified_diff, was, now, name, b"b/" + path)
    return b"".join(each if each.endswith(b"\n") else each + b"\n\\ No newline at end of file\n" for each in lines)


def write_edits(program: Program, edits: Edits) -> None:
    """Writes every file or none, since one may need what another restores."""
    base = program.tree.folder.base

    def put(file: str, content: bytes | None) -> None:
        path = base / file
        mode = path.stat().st_mode if path.exists() else None
        path.unlink() if content is None else write_whole(path, content)
        if mode and content is not None:
            path.chmod(mode)

    before = {file: _before(program, file) for file in edits}
    for file, content in before.items():
        if content != ((base / file).read_bytes() if (base / file).exists() else None):
            raise InputError(f"{file} changed while it was being read, so nothing was written. Run this again.")
    with ExitStack() as undoing:
        for file, content in edits.items():
            put(file, content)
            undoing.callback(put, file, before[file])
        undoing.pop_all()
