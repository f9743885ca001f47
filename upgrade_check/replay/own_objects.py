"""The objects that were made since the application started, and that some modules hold."""

import datetime
import functools
import gc
import operator
import re
import types
import weakref
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

from upgrade_check.replay.heap import ATOMS, CACHED, native_base

# Each of these shows the collector all that can change about it. An iterator or a lock, say, does not.
TRANSPARENT = {
    *ATOMS,
    *(object, type, dict, defaultdict, list, tuple, set, frozenset, deque, property, staticmethod, classmethod),
    *(types.ModuleType, types.FunctionType, types.MethodType, types.CellType, types.CodeType, types.SimpleNamespace),
    *(types.BuiltinFunctionType, types.GetSetDescriptorType, types.MemberDescriptorType, types.WrapperDescriptorType),
    *(types.MethodDescriptorType, types.MappingProxyType, types.GenericAlias, types.UnionType, type(NotImplemented)),
    *(datetime.datetime, datetime.time, re.Pattern, weakref.ref, functools.partial, CACHED),
    *(operator.attrgetter, operator.itemgetter),
}
# These hold only what follows from a class's definition.
DERIVED = ("_abc_data", "_tuplegetter", "SchemaValidator", "SchemaSerializer", "PydanticUndefinedType")


def own_objects(roots: Iterable[Any]) -> list[Any] | None:
    """None if one of them could change unseen. The worker froze the application's own objects when it had started."""
    unfrozen = set(map(id, gc.get_objects()))
    found, seen = [], set[int]()
    pending = list(roots)
    for value in pending:
        kind = type(value)
        if kind in ATOMS or id(value) in seen or (gc.is_tracked(value) and id(value) not in unfrozen):
            continue
        seen.add(id(value))
        if issubclass(kind, type) and not gc.is_tracked(value):
            continue  # a class that is written in C
        if native_base(kind) not in TRANSPARENT and kind.__name__ not in DERIVED:
            return None
        if kind.__dictoffset__ and not issubclass(kind, type):
            # It is made on first use, which would look like a change, and is then newer than the list.
            attributes = object.__getattribute__(value, "__dict__")
            unfrozen.add(id(attributes))
        found.append(value)
        pending += gc.get_referents(value)
    return found
