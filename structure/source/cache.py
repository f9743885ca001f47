"""Results kept on disk under a digest of what they were made from."""

import contextlib
import marshal
import os
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from structure.common.errors import InputError
from structure.common.files import write_whole
from structure.common.hashing import digest


@cache
def _folder() -> Path:
    makers = [each.read_bytes() for each in sorted(Path(__file__).parents[1].rglob("*.py"))]
    base = os.environ.get("HARVEST_VERIFY_CACHE") or user_cache_path("upgrade-check")
    return Path(base, digest(makers, version("libcst"), sys.implementation.cache_tag))


def has(key: str) -> bool:
    return (_folder() / key).exists()


def get(key: str) -> Any:
    try:
        return marshal.loads((_folder() / key).read_bytes())
    except (OSError, ValueError, EOFError, TypeError):
        return None


def put(key: str, value: Any) -> None:
    with contextlib.suppress(InputError, ValueError):  # unwritable, or nested too deeply: that only costs time
        write_whole(_folder() / key, marshal.dumps(value))
