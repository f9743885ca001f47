"""The other names by which the application's code can come to what a workflow reaches."""

import gc
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from types import FunctionType, MethodType
from typing import Any

from structure.common.facts import CALLBACK
from structure.effects import package_of
from structure.effects.libraries import WITHOUT_SETTINGS
from upgrade_check.replay.first_party import FirstParty


@cache
def aliases(first_party: FirstParty) -> dict[int, set[str]]:
    """By each value's id. An instance goes by the name of its class too."""
    gc.unfreeze()  # or the collector would not list what start-up made
    objects = gc.get_objects()
    gc.freeze()
    kinds = {kind for kind in set(map(type, objects)) if first_party.file_of(kind)}
    codes = ((each, getattr(each, "__func__", each)) for each in objects if type(each) in (FunctionType, MethodType))
    holders = [
        each for each, code in codes if type(code) is FunctionType and first_party.relative(code.__code__.co_filename)
    ]
    holders += (
        each for each in objects if type(each) in kinds or (type(each) is partial and not _is_plumbing(each.func))
    )
    found = defaultdict(set)
    for name, held in (one for each in holders for one in _held_by(each)):
        found[id(held)].add(name)
    return found


def _is_plumbing(function: Any) -> bool:
    """As what pydantic keeps for each model is. No code of the application's calls it."""
    return type(function) is FunctionType and package_of(function.__module__) in WITHOUT_SETTINGS


def _held_by(value: Any) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    if kind is FunctionType:
        cells = zip(value.__code__.co_freevars, map(gc.get_referents, value.__closure__ or ()), strict=True)
        yield from ((name, each) for variable, held in cells for each in held for name in (variable, CALLBACK))
    elif kind is MethodType:
        yield CALLBACK, value.__self__
    elif kind is partial:
        yield from ((CALLBACK, each) for each in (*value.args, *value.keywords.values()))
    else:
        yield from ((each.__qualname__, value) for each in kind.__mro__)
        yield from object.__getattribute__(value, "__dict__").items() if kind.__dictoffset__ else ()
