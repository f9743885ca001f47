"""The files of one build: the repository that a folder lies in, or else that folder."""

import hashlib
import io
import operator
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import IO, cast

from structure.common.errors import InputError
from structure.source.git import SUBMODULE, tracked

NEVER_SOURCE = {"__pycache__", "node_modules", "site-packages", ".git", ".hg", ".svn", ".tox", ".nox"}
NOT_THE_BUILDS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}  # a folder that holds one is an environment or a cache
LARGEST_TEXT = 16 * 2**20
_OURS = re.compile(rb'format"?(?:: | = )"(?:harvest|upgrade-check)-')


def is_under(path: str, folder: str) -> bool:
    return not is_outside(path) if not folder else path == folder or path.startswith(folder + "/")


def is_outside(path: str) -> bool:
    return path.startswith("../")


def is_hidden(path: str) -> bool:
    return any(each.startswith(".") and each != ".." for each in path.split("/")[:-1])


def is_skipped(folder: str) -> bool:
    return folder in NEVER_SOURCE or folder.endswith(".egg-info")


def repository_of(folder: Path) -> Path:
    """A home folder that is under version control is nobody's build."""
    tops = (each for each in (folder, *folder.parents) if (each / ".git").exists())
    return next((each for each in tops if each == folder or str(each) != os.environ.get("HOME")), folder)


def text_hash(content: bytes) -> str:
    """The same whatever a text's line endings."""
    if len(content) <= LARGEST_TEXT and b"\0" not in content:
        content = content.removeprefix(b"\xef\xbb\xbf")
        content = content.replace(b"\r\n", b"\n") if b"\r" in content else content  # a search for one byte is quicker
    return hashlib.sha256(content).hexdigest()[:20]


def is_ours(path: str, content: bytes) -> bool:
    """Whether it is one of our own manifests, reports and bundles."""
    return path.endswith((".json", ".toml")) and bool(_OURS.search(content))


def content_hash(path: str, content: bytes) -> str | None:
    return None if is_ours(path, content) else text_hash(content)


def stream_hash(path: str, stream: IO[bytes]) -> str | None:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    return content_hash(path, stream.read()) if size <= LARGEST_TEXT else sha256_of(stream)[:20]


def sha256_of(stream: IO[bytes]) -> str:
    return hashlib.file_digest(cast(io.BufferedIOBase, stream), "sha256").hexdigest()


def files_under(start: Path) -> Iterable[Path]:
    for folder, folders, files in os.walk(start, followlinks=True):
        is_cycle = os.path.islink(folder) and any(parent.samefile(folder) for parent in Path(folder).parents)
        if folder != str(start) and (is_cycle or not NOT_THE_BUILDS.isdisjoint([*files, *folders])):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not is_skipped(name)]
        yield from (Path(folder, name) for name in files if name != ".git")


class Folder:
    """Paths are relative to `base`, with forward slashes. Those in the rest of the repository begin with `../`."""

    def __init__(self, base: Path, top: Path | None = None) -> None:
        self.base = base.resolve()
        self.top = top or repository_of(self.base)
        self._depth = self.base.relative_to(self.top).parts
        self.paths = sorted(map(self.from_base, self._list()))
        self.asked: dict[str, None] = {}  # every path that has been read

    def from_base(self, from_top: str) -> str:
        parts = from_top.split("/")
        shared = len(list(takewhile(bool, map(operator.eq, parts[:-1], self._depth))))
        return "/".join([".."] * (len(self._depth) - shared) + parts[shared:])

    def _list(self) -> Iterable[str]:
        """From the top. The base is listed even if it lies in a folder that is otherwise passed over."""
        return {each.relative_to(self.top).as_posix() for start in {self.top, self.base} for each in files_under(start)}

    @cached_property
    def absent_submodules(self) -> dict[str, str]:
        """The commit of each that is not checked out."""
        return {self.from_base(path): commit for path, commit in self._absent_submodules().items()}

    def _absent_submodules(self) -> dict[str, str]:
        entries = tracked(self.top) if (self.top / ".gitmodules").exists() else None
        links = ((path, commit) for path, (mode, commit) in (entries or {}).items() if mode == SUBMODULE)
        return {path: commit for path, commit in links if not (self.top / path / ".git").exists()}

    def has(self, path: str) -> bool:
        """Whether it can be read, listed or not."""
        return (self.base / path).is_file()

    def read(self, paths: list[str]) -> list[bytes]:
        return list(self.stream(paths))

    def stream(self, paths: list[str]) -> Iterator[bytes]:
        self.asked |= dict.fromkeys(paths)
        return self._contents(paths)

    def to_compare(self, paths: list[str]) -> Iterator[bytes]:
        """For each file, bytes that differ whenever it does."""
        return self.stream(paths)

    def _contents(self, paths: list[str]) -> Iterator[bytes]:
        for path in paths:
            with open_file(self.base / path, path) as stream:
                yield stream.read()

    def hashes(self) -> dict[str, str]:
        found = {path: self._hash(path) for path in self.paths}
        return {path: each for path, each in found.items() if each}

    def _hash(self, path: str) -> str | None:
        file = self.base / path
        try:
            if not file.is_file():
                return None
            with file.open("rb") as stream:
                return stream_hash(path, stream)
        except OSError:
            return f"unreadable {os.urandom(4).hex()}"  # and so never taken for unchanged


def open_file(file: Path, name: str) -> IO[bytes]:
    try:
        return file.open("rb") if file.is_file() else io.BytesIO()  # else a dangling link, a socket or a pipe
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Fix its permissions.") from None
