"""Parsed files, from the cache where they can be, and on every core where there are many."""

import gc
import json
import os
import subprocess
import sys
from itertools import takewhile
from pathlib import Path
from threading import Thread

from structure import cache
from structure.hashing import text_digest
from structure.nodes import Node

WORTH_A_PROCESS = 150_000  # characters: about as long to parse as libcst takes to import
HELPER = "import json, sys; from structure.parsing import parse_all; parse_all(json.load(sys.stdin))"


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def syntax_of(text: str) -> Node:
    key = text_digest(text)
    node: Node | None = cache.get(key)
    if node is None:
        from structure.syntax import parse  # libcst is slow to import, and a warm run does not need it

        node = parse(text)
        cache.put(key, node)
    return node


def parse_all(texts: list[str]) -> None:
    gc.disable()
    for text in takewhile(lambda text: not cache.has(text_digest(text)), texts):  # until it meets the caller
        syntax_of(text)


def fill_cache(texts: list[str]) -> None:
    """Helpers work from the end of the list while the caller starts at its head. Whatever they miss, it parses."""
    missing = [text for text in dict.fromkeys(texts) if not cache.has(text_digest(text))]
    helpers = min(available_cores() - 1, sum(map(len, missing)) // WORTH_A_PROCESS)
    for number in range(helpers):
        Thread(target=_help, args=(missing[::-1][number::helpers],), daemon=True).start()


def _help(texts: list[str]) -> None:
    subprocess.run(
        [sys.executable, "-c", HELPER],
        cwd=Path(__file__).parents[1],
        input=json.dumps(texts).encode(),
        capture_output=True,
    )
