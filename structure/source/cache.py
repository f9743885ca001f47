"""Results kept on disk under a digest of what they were made from. Trouble with the disk only costs time."""

import contextlib
import marshal
import os
import sys
import zlib
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

from structure.common.errors import InputError
from structure.common.files import write_whole
from structure.common.hashing import digest

Result = TypeVar("Result")
MAX_BYTES = 512 * 2**20
TAG = "CACHEDIR.TAG"
_NO_HOME = (RuntimeError, KeyError)


@cache
def _folder() -> Path:
    makers = [each.read_bytes() for each in sorted(Path(__file__).parents[1].rglob("*.py"))]
    base = os.environ.get("HARVEST_VERIFY_CACHE") or user_cache_path("upgrade-check")
    if str(base).startswith("~"):
        raise RuntimeError("there is no home folder")
    return Path(base, digest(makers, version("libcst"), sys.implementation.cache_tag))


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def get(key: str) -> Any:
    with contextlib.suppress(OSError, EOFError, *_NO_HOME):
        entry = (_folder() / key).read_bytes()
        if entry[:4] == _checksum(entry[4:]):
            return marshal.loads(entry[4:])
    return None


def has(key: str) -> bool:
    with contextlib.suppress(*_NO_HOME):
        return os.path.exists(f"{_folder()}/{key}")
    return False


def put(key: str, value: Any) -> None:
    with contextlib.suppress(InputError, OSError, ValueError, *_NO_HOME):  # ValueError: nested too deeply
        _prepare(_folder())
        content = marshal.dumps(value)
        write_whole(_folder() / key, _checksum(content) + content)


def kept(key: str, make: Callable[[], Result]) -> Result:
    found: Result | None = get(key)
    if found is None:
        put(key, found := make())
    return found


@cache
def _prepare(folder: Path) -> None:
    """Once in a process. The tag keeps a cache that CI restores into the checkout out of the build."""
    _make_room(folder.parent)
    write_whole(folder / TAG, b"Signature: 8a477f597d28d172789f06886806bc55\n")


def _make_room(base: Path) -> None:
    """The oldest entries go, of this and of other releases, and nothing else in the folder."""
    with contextlib.suppress(OSError):
        folders = base.glob("[0-9a-f]" * len(digest()) + "/")
        entries = [(each.stat(), each) for folder in folders for each in os.scandir(folder)]
        size = 0
        for status, path in sorted(entries, key=lambda each: -each[0].st_mtime):
            if (size := size + status.st_size) > MAX_BYTES and path.name != TAG:
                Path(path).unlink(missing_ok=True)
