"""What only some code can read waits behind a gate, until the walk meets a name that such code would use."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from structure import effects
from structure.effects.effect import DATA
from upgrade_check.model.wiring import FILES, IMPORTS, METADATA, REFLECTION

REFLECTS = {"__doc__", "__annotations__", "getdoc", "get_type_hints", "get_annotations", "model_json_schema"}
READS_METADATA = {*REFLECTS, "__name__", "__qualname__", "signature", "getfullargspec", "json_schema", "model_fields"}
READS_A_PATH = {*dir(Path)} - {*dir(PurePath), *effects.METHODS[DATA], "absolute", "expanduser"}
IMPORTERS = re.compile(r".*[iI]mport.*|resolve_name|locate|modules|run_module|entry_points|instantiate|load_object")


@dataclass
class Gate:
    name: str
    behind: Callable[[], Any]
    is_member: bool = False
    also: tuple[str, ...] = ()  # the other names that open it


def opened_by(names: Iterable[str]) -> set[str]:
    granted = set(names)
    granted |= {METADATA} if granted & READS_METADATA else set()
    granted |= {"write", "flush"} if "print" in granted else set()
    granted |= {REFLECTION} if granted & REFLECTS else set()
    granted |= {FILES} if granted & READS_A_PATH else set()
    granted |= {IMPORTS} if any(IMPORTERS.fullmatch(each) for each in granted if each != IMPORTS) else set()
    return granted
