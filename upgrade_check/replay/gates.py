"""What only some code can read waits behind a gate, until the walk meets a name that such code would use."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from upgrade_check.model.wiring import FACES, FILES, IMPORTS, REFLECTION

REFLECTS = {"__doc__", "__annotations__", "getdoc", "get_type_hints", "get_annotations", "model_json_schema"}
READS_FACES = {*REFLECTS, "__name__", "__qualname__", "signature", "getfullargspec", "json_schema", "model_fields"}
READS_FILES = re.compile(
    r"open|read.*|load.*|from_file|files|get_data|r?glob|iterdir|listdir|scandir|walk|exists|is_?file|stat"
    r"|getsize|FileIO"
)
# Of the standard library, those that read files by other names.
FILE_READERS = {
    *("bz2", "dbm", "filecmp", "fileinput", "gettext", "gzip", "linecache", "lzma", "mailbox", "netrc", "runpy"),
    *("sqlite3", "tarfile", "xml", "zipfile"),
}
IMPORTERS = re.compile(r".*[iI]mport.*|resolve_name|locate|modules|run_module|entry_points|instantiate|load_object")


@dataclass
class Gate:
    name: str
    behind: Callable[[], Any]
    is_member: bool = False


def opened_by(names: Iterable[str]) -> set[str]:
    granted = set(names)
    granted |= {FACES} if granted & READS_FACES else set()
    granted |= {REFLECTION} if granted & REFLECTS else set()
    granted |= {FILES} if any(map(READS_FILES.fullmatch, granted)) else set()
    granted |= {IMPORTS} if any(IMPORTERS.fullmatch(each) for each in granted if each != IMPORTS) else set()
    return granted
