"""What a call into Python or a library can read, change and give back. In doubt, it is anything of its operands'."""

import datetime
import decimal
import pathlib
import re
import sys
import uuid
from collections import deque
from typing import NamedTuple

from structure.comparison.flow.graph import Gives
from structure.names.logging_calls import LEVELS


class Effect(NamedTuple):
    gives: Gives
    changes: str = ""  # "first" of its operands, or "all" of them and its package's own state
    is_total: bool = False  # it does not raise


def _builtins(names: str) -> set[str]:
    return {f"builtins.{each}" for each in names.split()}


PEEKS = _builtins("len bool isinstance issubclass type callable id hasattr")
TOTAL = _builtins("str repr print any all format")
SCALAR = _builtins("int float round abs sum hash ord chr range divmod bytes") | {"json.dumps", "datetime.timedelta"}
COPIES = _builtins("list tuple set frozenset dict sorted")
FRESH = {
    "json.loads",
    "copy.deepcopy",
    "dataclasses.asdict",
    "uuid.UUID",
    "model_dump",
    "model_dump_json",
    "validate_json",
    "isoformat",
}
CHANGE_THEIR_FIRST = (
    *_builtins("next anext setattr delattr"),
    "builtins.object.__setattr__",
    "heapq.",
    "bisect.insort",
    "operator.set",
    "operator.del",
    "operator.i",
)
HAVE_STATE = (
    "random.",
    "os.",
    "sys.",
    "locale.",
    "decimal.getcontext",
    "decimal.setcontext",
    "itertools.",
    "contextvars.",
)
FROM_OUTSIDE = ("os.getenv", "os.environ", "builtins.open", "io.open", ".read_text", ".read_bytes", ".open", ".read")
TEXT_METHODS = {name for name in dir(str) if name not in dir(list)}
READING_METHODS = {
    *(
        name
        for kind in (bytes, int, float, frozenset, tuple, re.Pattern, re.Match, uuid.UUID, decimal.Decimal)
        for name in dir(kind)
    ),
    *(name for kind in (datetime.datetime, datetime.timedelta, pathlib.PurePath) for name in dir(kind)),
    *(
        "get",
        "keys",
        "values",
        "items",
        "done",
        "cancelled",
        "result",
        "exception",
        "is_set",
        "locked",
        "empty",
        "qsize",
    ),
    *("model_copy", "model_validate", "model_validate_json", "validate_python", "validate_json", "_replace", "bind"),
}
# They see every field of a class.
REFLECTING = (
    ".model_dump",
    ".model_dump_json",
    ".dict",
    ".json",
    "._asdict",
    "dataclasses.",
    "builtins.vars",
    "builtins.dict",
    "__dict__",
)
# They show, compare or hash their operands, which a class does by its fields and its own methods.
TAKING_WHOLE = (
    *(f"{each}(" for each in _builtins("str repr format ascii hash sorted min max set frozenset")),
    *(f".{each}(" for each in ["format", "index", "count", "remove", "sort", "add", "discard"]),
    *("Formatted", "Modulo", "Equal", "In", "Less", "Greater", "Comparison", "match ", "heapq.", "bisect.", "json."),
)
IN_ANY_ORDER = ("make", "datetime.", "sends ")  # they cannot tell in which order keywords were given
CACHING = re.compile("cache|memo|singleton|singledispatch|once", re.IGNORECASE)  # decorators that keep what they give
GROWING = "collections.defaultdict"
# They go through a generator at once, and to its end.
EXHAUSTING = {
    *COPIES,
    *_builtins("sum min max"),
    "extend",
    "update",
    "join",
    "collections.deque",
    "collections.Counter",
}
CHANGE_ITEMS = (
    *(f".{name}(" for kind in (list, dict, set, deque) for name in dir(kind) if name[0] != "_"),
    "Add",
    "BitOr",
)
CHANGING_METHODS = {name for kind in (list, dict, set, deque) for name in dir(kind)} - READING_METHODS - {"copy"}
DISPLAYS = ("List", "Dict", "Set", "Tuple", "collections.deque")
SETS_ATTRIBUTES = (
    "builtins.setattr",
    "builtins.delattr",
    "builtins.vars",
    "__dict__",
    ".__setattr__",
    "builtins.object.__setattr__",
)
# They neither call a function nor go through a generator that their operands hold.
NEVER_CALLING = (
    *(f"{name}(" for name in (*_builtins("str repr format print int float round abs"), "json.dumps", "uuid.UUID")),
    *(
        f".{name}("
        for name in (*TEXT_METHODS - {"join"}, *LEVELS, "get", "keys", "values", "items", "clear", "pop", "model_dump")
    ),
    *("Formatted", "Equal", "Less", "Greater", "Subtract", "Multiply", "Divide", "either", "bound"),
)
ADDERS, TAKERS = ("append", "appendleft"), ("pop", "popleft")
SCHEDULING = ("asyncio.", "await", ".wait", ".as_completed")  # they take no notice of what their threads return


def is_exception(name: str) -> bool:
    return name.endswith(("Error", "Exception"))


def of_function(name: str, engine_package: str, draws: bool) -> Effect:
    package, last = name.partition(".")[0], name.rpartition(".")[2]
    if name in TOTAL or name in SCALAR:
        return Effect(Gives.NOTHING, is_total=name in TOTAL or name == "datetime.timedelta")
    if name in FRESH:
        return Effect(Gives.OWN)
    if name in COPIES:
        return Effect(Gives.ITEMS, is_total=True)
    if name.startswith(CHANGE_THEIR_FIRST):
        return Effect(Gives.ANYTHING, "first")
    if last in LEVELS:
        return Effect(Gives.NOTHING, is_total=True)
    if package == engine_package and not draws:
        return Effect(Gives.ANYTHING, is_total=True)
    is_standard = package in sys.stdlib_module_names and (
        (name.startswith(FROM_OUTSIDE) and last in ("get", "getenv")) or not name.startswith(HAVE_STATE)
    )
    return Effect(Gives.ANYTHING, "" if is_standard or last[:1].isupper() else "all")


def of_method(name: str) -> Effect:
    if name in LEVELS and name != "exception":
        return Effect(Gives.NOTHING, is_total=True)
    if name in TEXT_METHODS or name in FRESH:
        return Effect(Gives.OWN, is_total=name in TEXT_METHODS or name == "model_dump")
    if name in ("validate_python", "model_validate"):
        return Effect(Gives.ITS_ARGUMENTS)
    if name in READING_METHODS or f".{name}" in REFLECTING:
        return Effect(Gives.ANYTHING, is_total=name in ("get", "keys", "values", "items", "bind", "model_dump"))
    return Effect(
        Gives.ANYTHING, "first", is_total=name in ("add", "update", "extend", "setdefault", "clear", "discard")
    )
