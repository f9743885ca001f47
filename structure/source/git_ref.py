"""A build as a commit holds it, with its submodules, links and large files, read without touching the working tree."""

import hashlib
import os
import re
import shutil
import subprocess
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from posixpath import dirname, join, normpath
from subprocess import PIPE
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

from structure.common.errors import InputError
from structure.source.folders import LARGEST_TEXT, Folder, files_under, is_skipped, open_file, sha256_of, stream_hash
from structure.source.git import environment, git, resolve_ref

CHUNK, LONGEST_POINTER = 2**20, 1024  # bytes
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize \d+\n")
_ENVIRONMENT_FILE = re.compile(r"(^|/)\.env[^/]*$|\.env$")


class Blob(NamedTuple):
    repository: Path
    id: str


class Lacking(InputError):
    """The clone does not have a file's content."""


class BlobReader:
    """One `git cat-file` for all of a repository's blobs."""

    def __init__(self, repository: Path) -> None:
        self._git = subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=repository,
            stdin=PIPE,
            stdout=PIPE,
            stderr=subprocess.DEVNULL,
            env=environment(),
        )
        self._lock = threading.Lock()
        weakref.finalize(self, self._git.communicate)

    def open(self, identity: str) -> IO[bytes] | None:
        """None if the clone lacks it. A large one goes through a temporary file."""
        requests, answers = self._git.stdin, self._git.stdout
        assert requests and answers
        with self._lock:
            with suppress(BrokenPipeError):  # git ends when it cannot fetch a partial clone's blob
                os.write(requests.fileno(), f"{identity}\n".encode())
            size = answers.readline().rpartition(b" ")[2].strip()
            if not size.isdigit():
                return None
            stream = SpooledTemporaryFile(LARGEST_TEXT)  # noqa: SIM115
            for start in range(0, int(size), CHUNK):
                stream.write(answers.read(min(CHUNK, int(size) - start)))
            is_whole = answers.read(1)
        stream.seek(0)
        return stream if is_whole else None


class GitRef(Folder):
    def __init__(self, base: Path, ref: str) -> None:
        self.commit = resolve_ref(base, ref)
        self._sources: dict[str, Blob | Path] = {}  # by path from the top
        self._readers = cache(BlobReader)
        self._links: dict[str, str] = {}
        self._through_links: set[str] = set()
        self._absent: dict[str, str] = {}
        super().__init__(base)
        self._from_top = {self.from_base(path): path for path in self._sources}

    def _list(self) -> Iterable[str]:
        links = []
        for path, mode, blob in self._entries(self.top, "", self.commit):
            self._sources[path] = blob
            links += [path] * (mode == "120000")
        self._links = dict(zip(links, map(os.fsdecode, self._read_from_top(links)), strict=True))
        for link in links:
            del self._sources[link]
        for _ in range(2):  # a link may lead to another
            for link, target in self._links.items():
                found = self._behind(link, normpath(join(dirname(link), target)))
                self._sources |= found
                self._through_links.update(found)
        return self._sources

    def _entries(self, repository: Path, prefix: str, commit: str) -> Iterator[tuple[str, str, Blob]]:
        for entry in git(repository, "ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")[:-1]:
            details, name = os.fsdecode(entry).split("\t", 1)
            mode, kind, identity = details.split()
            if kind == "commit":
                yield from self._submodule(prefix + name, identity)
            elif not any(map(is_skipped, name.split("/")[:-1])):
                yield prefix + name, mode, Blob(repository, identity)

    def _submodule(self, path: str, commit: str) -> list[tuple[str, str, Blob]]:
        if not (self.top / path / ".git").exists():
            self._absent[path] = commit
            return []
        try:
            return list(self._entries(self.top / path, f"{path}/", commit))
        except InputError:
            raise InputError(f"The submodule {path} lacks commit {commit[:10]}. Fetch its full history.") from None

    def _absent_submodules(self) -> dict[str, str]:
        return self._absent

    def _behind(self, link: str, target: str) -> dict[str, Blob | Path]:
        if target.startswith(("/", "../")):  # no commit holds it, so it is what the disk has
            place = self.top / target
            found = [place] if place.is_file() else files_under(place)
            return {normpath(join(link, each.relative_to(place).as_posix())): each for each in found}
        return {
            link + path.removeprefix(target): source
            for path, source in self._sources.items()
            if (path == target or path.startswith(target + "/")) and not link.startswith(target + "/")
        }

    def has(self, path: str) -> bool:
        return path in self._from_top

    def _contents(self, paths: list[str]) -> Iterator[bytes]:
        return self._read_from_top([self._from_top[path] for path in paths])

    def to_compare(self, paths: list[str]) -> Iterator[bytes]:
        self.asked |= dict.fromkeys(paths)
        for path, stream in self._each_at_hand([self._from_top[each] for each in paths]):
            yield stream.read() if stream else self._identity(path).encode()

    def _identity(self, path: str) -> str:
        return f"git {getattr(self._sources[path], 'id', '')}"

    def _read_from_top(self, paths: list[str]) -> Iterator[bytes]:
        for path in paths:
            with self._open(path) as stream:
                yield stream.read()

    def _open(self, path: str) -> IO[bytes]:
        source = self._sources[path]
        return self._blob(source, path) if isinstance(source, Blob) else open_file(source, path)

    def _blob(self, blob: Blob, path: str) -> IO[bytes]:
        reader = self._readers(blob.repository)
        if not (stream := reader.open(blob.id)):
            self._readers.cache_clear()  # so that the next blob gets a git that still runs
            return self._checked_out(blob, path)
        pointer = _LFS_POINTER.fullmatch(stream.read(LONGEST_POINTER))
        stream.seek(0)
        return (pointer and self._large_file(blob.repository, path, pointer)) or stream

    def _checked_out(self, blob: Blob, path: str) -> IO[bytes]:
        """The working tree's file, if it is that very blob."""
        file = self.top / path
        if not file.is_file() or git(self.top, "hash-object", "--", path).decode().strip() != blob.id:
            raise Lacking(f"This clone lacks {path} at {self.commit[:10]}. Fetch the full history.")
        return open_file(file, path)

    def _each_at_hand(self, paths: list[str]) -> Iterator[tuple[str, IO[bytes] | None]]:
        """Only code is needed whole. Of any other file, its object id says whether it changed."""
        for path in paths:
            try:
                with self._open(path) as stream:
                    yield path, stream
            except Lacking:
                if path.endswith(".py"):
                    raise
                yield path, None

    def _large_file(self, repository: Path, path: str, pointer: re.Match[bytes]) -> IO[bytes] | None:
        """Nothing is downloaded. One that the clone lacks stays a pointer, which differs from any content."""
        name = pointer[1].decode()
        with open_file(self.top / path, path) as checked_out:
            found = sha256_of(checked_out)
        if found == hashlib.sha256(pointer[0]).hexdigest():
            return None
        store = repository / os.fsdecode(git(repository, "rev-parse", "--git-common-dir").strip()) / "lfs/objects"
        file = self.top / path if found == name else store / name[:2] / name[2:4] / name
        return open_file(file, path) if file.is_file() else None

    def hashes(self) -> dict[str, str]:
        found = {}
        for path, stream in self._each_at_hand([self._from_top[each] for each in self.paths]):
            found[self.from_base(path)] = stream_hash(path, stream) if stream else self._identity(path)
        return {path: each for path, each in found.items() if each}

    def _environment_files(self) -> list[str]:
        """The `.env` files that git ignores. They are the environment, which both builds share."""
        ignored = git(self.top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return [path for path in map(os.fsdecode, ignored.split(b"\0")) if _ENVIRONMENT_FILE.search(path)]

    def export(self, target: Path) -> Folder:
        """Writes the whole build, with `target` for its top."""

        def place(path: str) -> Path:
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            return target / path

        files = [path for path in self._sources if path not in self._through_links]
        for path, stream in self._each_at_hand(files):
            if stream:
                with place(path).open("wb") as file:
                    shutil.copyfileobj(stream, file)
        shared = {path: str(self.top / path) for path in self._environment_files() if path not in self._sources}
        for link, leads_to in (shared | self._links).items():
            leaves = normpath(join(dirname(link), leads_to)).startswith("../")
            place(link).symlink_to(self.top / dirname(link) / leads_to if leaves else leads_to)
        (base := target / self.base.relative_to(self.top)).mkdir(parents=True, exist_ok=True)
        exported = Folder(base, target)
        exported.absent_submodules = self.absent_submodules
        return exported
