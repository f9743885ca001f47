"""What is read from one Python file alone, and so is cached by that file's hash.

Where much is missing, a second process fills the cache on a spare core. Nothing waits for it, so it decides no result.
"""

import atexit
import gc
import marshal
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from structure.common.cores import available_cores
from structure.source import cache
from structure.source.file_parts import imports_of, parts_of, readers_in
from structure.source.folders import text_hash
from structure.source.name_uses import name_uses
from structure.syntax.nodes import RECURSION_LIMIT

Kind = Literal["uses", "imports", "parts", "readers"]
READERS: dict[Kind, Callable[[bytes], Any]] = {
    "uses": name_uses,
    "imports": imports_of,
    "parts": parts_of,
    "readers": readers_in,
}
FOR_A_COMPARISON: tuple[Kind, ...] = ("uses", "imports", "parts")
WORTH_A_PROCESS = 2**20  # bytes of source
_START = f"import sys; sys.path.insert(0, sys.argv[1]); import {__name__} as own; own.fill_the_cache()"
_helpers: list[subprocess.Popen[bytes]] = []


def reading(kind: Kind, hash_: str, content: Callable[[], bytes]) -> Any:
    return cache.kept(f"{kind}-{hash_}", lambda: READERS[kind](content()))


def read_ahead(kinds: Iterable[Kind], contents: Iterable[bytes]) -> None:
    """From the last file to the first, since this process begins with the first."""
    if available_cores() < 2 or any(each.poll() is None for each in _helpers):
        return
    files = {text_hash(each): each for each in contents}
    missing = [
        (kind, name, files[name]) for kind in kinds for name in reversed(files) if not cache.has(f"{kind}-{name}")
    ]
    if sum(len(content) for *_, content in missing) < WORTH_A_PROCESS:
        return
    with suppress(OSError), tempfile.TemporaryFile() as work:
        marshal.dump(missing, work)
        work.seek(0)
        command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])]
        _helpers.append(subprocess.Popen(command, stdin=work, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


@atexit.register
def _stop_the_helpers() -> None:
    for each in _helpers:
        each.kill()
        each.wait()


def fill_the_cache() -> None:
    gc.disable()
    os.nice(10)
    sys.setrecursionlimit(RECURSION_LIMIT)
    for kind, name, content in marshal.loads(sys.stdin.buffer.read()):
        if not cache.has(f"{kind}-{name}"):
            reading(kind, name, partial(bytes, content))
            gc.collect(0)
