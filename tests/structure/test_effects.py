"""Runs each entry of the table of effects on lists, iterators and spies, and holds it to what it claims."""

import collections
import contextlib
import copy
import datetime
import decimal
import itertools
import pathlib
import pkgutil
import re
import sys
import textwrap
import uuid
import warnings
from functools import partial

import pytest

from structure import effects
from structure.effects.effect import Calls, Shares, Writes


class Spy:
    """Notes each call of itself, and of a method that is not a special one."""

    def __init__(self):
        self.__dict__["used"] = set()

    def __getattr__(self, name):
        if name.startswith("_") or name in effects.OF_A_MAPPING:
            raise AttributeError(name)
        return lambda *_, **__: self.used.add(Calls.ANY_METHOD) or ""

    def __call__(self, *_):
        self.used.add(Calls.FUNCTIONS)
        return ""


DAY = datetime.datetime(2030, 1, 2)
OPERANDS = (
    lambda: [[2], [1]],
    lambda: [2, 1],
    lambda: iter([2, 1]),
    lambda: iter(["b", "a"]),
    lambda: iter([("k", [1])]),
    lambda: {"k": [1]},
    Spy,
    *(partial(copy.copy, each) for each in (1, "1", "k", b"k", int, decimal.Decimal(1))),
)
# For the entries that none of those suits.
SPECIAL = {
    "datetime.datetime.combine": (DAY.date(), DAY.time()),
    "datetime.timezone": (datetime.timedelta(0),),
    "datetime.date": (2030, 1, 2),
    "datetime.datetime": (2030, 1, 2),
    "datetime.date.fromisoformat": ("2030-01-02",),
    "datetime.datetime.fromisoformat": ("2030-01-02",),
    "uuid.UUID": ("0" * 32,),
    "uuid.uuid5": (uuid.NAMESPACE_URL, "k"),
    "re.sub": ("k", "j", "k"),
    "calendar.monthrange": (2030, 1),
    "calendar.weekday": (2030, 1, 2),
    "textwrap.shorten": ("k j", 9),
    "urllib.parse.urlencode": ({"k": 1},),
    "unicodedata.normalize": ("NFC", "k"),
    **dict.fromkeys(("base64.b64decode", "base64.urlsafe_b64decode"), (b"aw==",)),
    "zoneinfo.ZoneInfo": ("UTC",),
    "with_suffix": (".k",),
    **dict.fromkeys(("asdict", "astuple", "fields", "replace"), (effects.UNKNOWN,)),
}
RECEIVERS = {
    "builtins.str": lambda: "k1",
    "builtins.bytes": lambda: b"k",
    "builtins.float": lambda: 1.0,
    "builtins.tuple": lambda: (1, [2]),
    "builtins.list": lambda: [[2], [2, 1], [1]],
    "builtins.frozenset": lambda: frozenset({1}),
    "builtins.set": lambda: {1, 3},
    "builtins.dict": lambda: {"k": [1]},
    "collections.Counter": lambda: collections.Counter("kk"),
    "textwrap.TextWrapper": textwrap.TextWrapper,
    "collections.deque": lambda: collections.deque([[1], [2]]),
    "datetime.datetime": lambda: DAY,
    "datetime.timedelta": datetime.timedelta,
    "decimal.Decimal": decimal.Decimal,
    "pathlib.PurePath": lambda: pathlib.Path("k"),
    "re.Pattern": lambda: re.compile("k"),
    "re.Match": lambda: re.match("(?P<k>k)", "k"),
}
# They call a text's methods on whatever they are given, and well-typed code gives them texts.
TAKE_TEXTS = ("textwrap.", "fill", "wrap", "string.capwords", "html.", "urllib.parse.url")
NEEDS_A_CONTEXT = ("asyncio.", "builtins.super")
FUNCTIONS = [
    name
    for name in effects.FUNCTIONS
    if effects.package_of(name) in sys.stdlib_module_names and not name.startswith(NEEDS_A_CONTEXT)
]
METHODS = [(kind, name) for kind in RECEIVERS for name in effects.METHODS[kind]]


def _state(value):
    """Of an iterator, what it has left."""
    return list(copy.copy(value)) if hasattr(value, "__next__") else repr(value)


def _mutable_parts(value):
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return {id(each) for each in parts if isinstance(each, list)}


def broken_claims(function, effect, operands):
    """None if the call raises."""
    before = list(map(_state, operands))
    inner = set().union(*map(_mutable_parts, operands))
    try:
        with warnings.catch_warnings(action="ignore"):
            result = function(*operands)
    except Exception:
        return None
    written = [index for index, each in enumerate(operands) if _state(each) != before[index]]
    needed = [
        Writes.ITERATORS if hasattr(operands[each], "__next__") else Writes.ALL if each else Writes.ITEMS
        for each in written
    ]
    shares = Shares.OWN if isinstance(result, list | dict | set) else Shares.NOTHING
    shares = Shares.ITEMS if inner & _mutable_parts(result) else shares
    if isinstance(result, list | dict | set) and id(result) in {*inner, *map(id, operands)}:
        shares = Shares.ANYTHING
    calls = [one for each in operands if isinstance(each, Spy) for one in each.used]
    claims = {"writes": needed, "shares": [shares], "calls": calls}
    return {name for name, seen in claims.items() if any(each > getattr(effect, name) for each in seen)}


def outcomes(name, function, effect, receiver=None):
    first, most = [receiver] * bool(receiver), 1 if name == "copy.deepcopy" else 2  # only a hook passes its memo
    makers = [each for size in range(most + 1) for each in itertools.product(OPERANDS, repeat=size)]
    makers = [each for each in makers if Spy not in each or not name.startswith(TAKE_TEXTS)]
    if special := SPECIAL.get(name) or SPECIAL.get(name.removeprefix("dataclasses.")):
        makers.append([partial(copy.copy, each) for each in special])
    found = (broken_claims(function, effect, [make() for make in (*first, *each)]) for each in makers)
    return [each for each in found if each is not None]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_does_no_more_than_its_entry_allows(name):
    found = outcomes(name, pkgutil.resolve_name(name), effects.FUNCTIONS[name])
    assert found and not set().union(*found)


@pytest.mark.parametrize(("kind", "name"), METHODS)
def test_a_method_does_no_more_than_its_entry_allows(kind, name):
    found = outcomes(name, getattr(type(RECEIVERS[kind]()), name), effects.METHODS[kind][name], RECEIVERS[kind])
    assert found and not set().union(*found)


@pytest.mark.parametrize(
    ("function", "claim"),
    [(sum, "writes"), (max, "shares"), (lambda each: contextlib.closing(each).__exit__(), "calls")],
)
def test_a_false_entry_is_caught(function, claim):
    assert claim in set().union(*outcomes("", function, effects.FUNCTIONS["builtins.len"]))


def test_a_bare_name_or_an_unknown_receiver_has_no_entry():
    assert effects.of_function("sum") == effects.of_method("queue.Queue", "get") == effects.UNKNOWN
    assert effects.of_function("asyncio.to_thread") == effects.UNKNOWN
