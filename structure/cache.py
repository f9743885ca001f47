"""Results kept on disk under a digest of what they were made from."""

import contextlib
import json
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from structure.errors import InputError
from structure.files import write_whole
from structure.hashing import digest


@cache
def _folder() -> Path:
    makers = [each.read_bytes() for each in sorted(Path(__file__).parent.rglob("*.py"))]
    base = os.environ.get("HARVEST_VERIFY_CACHE") or user_cache_path("upgrade-check")
    return Path(base, digest(makers, version("libcst")))


def has(key: str) -> bool:
    return (_folder() / key).exists()


def get(key: str) -> Any:
    try:
        return json.loads((_folder() / key).read_bytes())
    except (OSError, ValueError):
        return None


def put(key: str, value: object) -> None:
    with contextlib.suppress(InputError, RecursionError):  # no cache only costs time
        write_whole(_folder() / key, json.dumps(value, separators=(",", ":"), check_circular=False))
