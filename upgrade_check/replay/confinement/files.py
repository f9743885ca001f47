"""Sends the application's writes to copies in scratch space, where its later reads find them.

So a log file, a cache folder or a SQLite database works at start-up, and the real one is never touched. This is a
convenience and not the guard: a write that goes round it is refused.
"""

import builtins
import contextlib
import hashlib
import io
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from upgrade_check.replay.confinement.stand_in import stand_in
from upgrade_check.replay.import_hook import after_import

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_TRUNC
Call = Callable[..., Any]


def is_in_memory(database: object) -> bool:
    return str(database) in (":memory:", "") or "mode=memory" in str(database) or "file::memory:" in str(database)


def database_file(database: Any) -> str:
    name = os.fsdecode(database)
    return unquote(urlsplit(name).path) if name.startswith("file:") else name


class _Entries:
    """What `os.scandir` returns."""

    def __init__(self, entries: list[os.DirEntry[Any]]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> os.DirEntry[Any]:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    close = __exit__


class Overlay:
    def __init__(self, scratch: str, is_off: Callable[[], bool]) -> None:
        """While it `is_off`, a write is left as it is, for the guard to stop."""
        self._scratch, self._copies, self._is_off = scratch, os.path.join(scratch, "files"), is_off
        self._claimed: set[str] = set()  # the real paths that a copy, or the lack of one, now stands for
        self._folders: dict[int, str] = {}  # by descriptor

    def install(self) -> None:
        stand_in(builtins, "open", self._open_file)
        io.open = builtins.open
        stand_in(os, "open", self._open_descriptor)
        for name in ("stat", "lstat", "access", "readlink"):
            stand_in(os, name, self._read)
        for name in ("mkdir", "remove", "unlink", "rmdir"):
            stand_in(os, name, self._make_or_remove)
        for name in ("chmod", "chown", "utime", "truncate", "setxattr"):
            stand_in(os, name, self._alter)
        for name in ("rename", "replace"):
            stand_in(os, name, self._move)
        stand_in(os, "symlink", lambda link, to, path, *rest, **more: link(to, self._for_writing(path), *rest, **more))
        stand_in(os, "listdir", self._listdir)
        stand_in(os, "scandir", self._scandir)
        after_import("sqlite3", self._redirect_sqlite)

    def is_scratch(self, path: Any, folder: int | None, *, follows_a_link: bool) -> bool:
        """Whether a write to it is harmless. Of a descriptor, that was decided when it was opened."""
        if isinstance(path, int):
            return True
        whole = self._absolute(path, folder)
        parent, name = (whole, "") if follows_a_link else os.path.split(whole)
        return whole == os.devnull or self._is_inside(os.path.join(os.path.realpath(parent), name))

    def written(self) -> dict[str, str]:
        """A digest of each file that has been written and is not empty, by its real path."""
        files = (each for each in Path(self._copies).rglob("*") if each.is_file() and each.stat().st_size)
        return {
            str(each).removeprefix(self._copies): hashlib.sha256(each.read_bytes()).hexdigest()
            for each in sorted(files)
        }

    def _is_inside(self, path: str) -> bool:
        return f"{path}{os.sep}".startswith(self._scratch + os.sep)

    def _absolute(self, path: Any, folder: int | None = None) -> str:
        return os.path.abspath(os.path.join(self._folders.get(-1 if folder is None else folder, ""), os.fsdecode(path)))

    def _copy_of(self, real: str) -> str:
        return self._copies + os.path.splitdrive(real)[1]

    def _is_claimed(self, real: str) -> bool:
        while real not in self._claimed:
            real, name = os.path.split(real)
            if not name:
                return False
        return True

    def _for_reading(self, path: Any, folder: int | None = None) -> Any:
        if not self._claimed or not isinstance(path, str | bytes | os.PathLike):
            return path
        real = self._absolute(path, folder)
        return self._copy_of(real) if self._is_claimed(real) else path

    def _for_writing(self, path: Any, folder: int | None = None, *, keeps_content: bool = False) -> Any:
        if self._is_off() or not isinstance(path, str | bytes | os.PathLike):
            return path
        real = self._absolute(path, folder)
        if self._is_inside(real):
            return path
        copy = self._copy_of(real)
        if self._is_claimed(real):
            return copy
        if real.startswith("/dev/") and os.path.exists(real) and not (os.path.isfile(real) or os.path.isdir(real)):
            return os.devnull
        if os.path.isdir(os.path.dirname(real)):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            if os.path.isdir(real):
                os.makedirs(copy, exist_ok=True)
                return copy  # not claimed, so that what it holds stays in sight
            if os.path.isfile(real):
                shutil.copyfile(real if keeps_content else os.devnull, copy)
            self._claimed.add(real)
        return copy

    def _open_file(self, open_: Call, file: Any, mode: str = "r", *rest: Any, **more: Any) -> Any:
        if isinstance(mode, str) and set(mode) & set("wax+"):
            return open_(self._for_writing(file, keeps_content="w" not in mode), mode, *rest, **more)
        return open_(self._for_reading(file), mode, *rest, **more)

    def _open_descriptor(self, open_: Call, path: Any, flags: int, *rest: Any, **more: Any) -> int:
        folder = more.get("dir_fd")
        if flags & WRITE_FLAGS:
            place = self._for_writing(path, folder, keeps_content=not flags & os.O_TRUNC)
        else:
            place = self._for_reading(path, folder)
        descriptor: int = open_(place, flags, *rest, **more)
        self._folders[descriptor] = self._absolute(path, folder)
        return descriptor

    def _read(self, read: Call, path: Any, *rest: Any, **more: Any) -> Any:
        return read(self._for_reading(path, more.get("dir_fd")), *rest, **more)

    def _alter(self, alter: Call, path: Any, *rest: Any, **more: Any) -> Any:
        return alter(self._for_writing(path, more.get("dir_fd"), keeps_content=True), *rest, **more)

    def _make_or_remove(self, change: Call, path: Any, *rest: Any, **more: Any) -> None:
        place = self._for_writing(path, more.get("dir_fd"))
        change(place, *rest, **more)
        if place is not path:
            self._claimed.add(self._absolute(path, more.get("dir_fd")))

    def _move(self, move: Call, src: Any, dst: Any, **more: Any) -> None:
        """A real folder is not copied, so the guard refuses to move one."""
        if self._for_reading(src) is not src or not os.path.isdir(src):
            src = self._for_writing(src, more.get("src_dir_fd"), keeps_content=True)
        move(src, self._for_writing(dst, more.get("dst_dir_fd")), **more)

    def _claims_in(self, path: Any) -> tuple[str, set[str]]:
        real = self._folders.get(path, "") if isinstance(path, int) else self._absolute(path or ".")
        names = {name for parent, name in map(os.path.split, list(self._claimed)) if parent == real}
        return self._copy_of(real), set() if self._is_claimed(real) or isinstance(path, bytes) else names

    def _listdir(self, listdir: Call, path: Any = ".") -> list[Any]:
        (copy, claimed), found = self._claims_in(path), listdir(self._for_reading(path))
        kept = [name for name in found if name not in claimed]
        return kept + [name for name in sorted(claimed) if os.path.lexists(os.path.join(copy, name))]

    def _scandir(self, scandir: Call, path: Any = ".") -> Iterator[os.DirEntry[Any]]:
        copy, claimed = self._claims_in(path)
        if not claimed:
            return scandir(self._for_reading(path))  # type: ignore[no-any-return]
        with scandir(path) as real, scandir(copy) as copies:
            kept = [each for each in real if each.name not in claimed]
            return _Entries(kept + [each for each in copies if each.name in claimed])

    def _redirect_sqlite(self, sqlite3: Any) -> None:
        stand_in(sqlite3, "connect", self._connect)
        sys.modules["sqlite3.dbapi2"].connect = sqlite3.connect  # type: ignore[attr-defined]

    def _connect(self, connect: Call, database: Any, *rest: Any, **more: Any) -> Any:
        """Even a reader may write beside a database, so each gets a copy."""
        if is_in_memory(database) or self._is_off():
            return connect(database, *rest, **more)
        name, file = os.fsdecode(database), database_file(database)
        with contextlib.suppress(OSError):
            self._for_writing(f"{file}-wal", keeps_content=True)
        copy = self._for_writing(file, keeps_content=True)
        query = urlsplit(name).query
        return connect(f"{Path(copy).as_uri()}?{query}" if name.startswith("file:") else copy, *rest, **more)
