"""Puts the application's module state back as it was after import, so that one run's replay cannot colour the next."""

import gc
import itertools
import operator
import random
import threading
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from upgrade_check.replay.first_party import FirstParty

CACHED = type(lru_cache(print))
LOCKS = (type(threading.Lock()), type(threading.RLock()))
SYNCHRONISERS = ("threading", "asyncio.locks", "asyncio.queues", "queue", "types")


class ModuleState:
    def __init__(self, first_party: FirstParty, bookkeeping: tuple[str, ...]) -> None:
        self._first_party, self._skipped = first_party, ("__", *bookkeeping)
        self._watched: list[Any] = []
        self._undo: list[Callable[[], object]] = []
        self._always: list[Callable[[], object]] = []
        self._unrestorable: list[Callable[[], bool]] = []
        pending: list[Any] = [vars(each) for each in first_party.modules() if first_party.is_described(each)]
        seen = set(map(id, pending))
        for value in pending:
            for part in self._watch(value):
                if id(part) not in seen and not isinstance(part, str | int | float | bytes | ModuleType):
                    seen.add(id(part))
                    pending.append(part)
        self._contents = gc.get_referents(*self._watched)

    def _watch(self, value: Any) -> list[Any]:
        """Notes how to restore the value, and returns what it holds."""
        kind = type(value)
        parts: list[Any] = []
        if issubclass(kind, dict):
            saved = dict.copy(value)
            self._note(value, lambda: _refill_namespace(value, saved))
            parts = [
                each for name, each in saved.items() if not (isinstance(name, str) and name.startswith(self._skipped))
            ]
        elif issubclass(kind, list | deque | set):
            parts = list(value)
            self._note(
                value, lambda: (value.clear(), (value.update if isinstance(value, set) else value.extend)(parts))
            )
        elif issubclass(kind, tuple | frozenset):
            parts = list(value)
        elif kind is CellType and (parts := gc.get_referents(value)):
            self._note(value, lambda: setattr(value, "cell_contents", parts[0]))
        elif kind is FunctionType:
            is_own = self._first_party.relative(value.__code__.co_filename)
            return (
                [value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)]
                if is_own
                else [vars(value).get("__wrapped__")]
            )
        elif issubclass(kind, type):
            return self._watch_class(value) if self._first_party.file_of(value) else []
        elif kind is CACHED:
            self._always.append(value.cache_clear)
            return [value.__wrapped__]
        elif issubclass(kind, random.Random) and kind is not random.SystemRandom:
            state = value.getstate()
            self._always.append(lambda: value.setstate(state))
        elif kind is itertools.count:
            start = repr(value)
            self._unrestorable.append(lambda: repr(value) != start)
        elif kind in LOCKS:
            self._unrestorable.append(lambda: not (value.acquire(blocking=False) and value.release() is None))
        elif kind in (staticmethod, classmethod):
            return [value.__func__]
        if self._first_party.file_of(kind) or kind.__module__ in SYNCHRONISERS:
            return [*parts, *self._watch_instance(value)]
        return parts

    def _watch_instance(self, value: Any) -> list[Any]:
        slots = {
            slot: slot.__get__(value)
            for owner in type(value).__mro__
            if self._first_party.file_of(owner)
            for name, slot in vars(owner).items()
            if type(slot) is MemberDescriptorType and hasattr(value, name)
        }
        attributes = vars(value) if type(value).__dictoffset__ else None
        if slots:
            self._note(value, lambda: _refill_slots(value, slots))
        return [attributes, *slots.values()]

    def _watch_class(self, kind: type) -> list[Any]:
        saved = dict(vars(kind))

        def undo() -> None:
            for name in vars(kind).keys() - saved.keys():
                type.__delattr__(kind, name)
            for name, each in saved.items():
                if vars(kind).get(name) is not each:
                    type.__setattr__(kind, name, each)

        self._note(gc.get_referents(vars(kind))[0], undo)
        return [each for name, each in saved.items() if not name.endswith("_") or type(each) is FunctionType]

    def _note(self, value: Any, undo: Callable[[], object]) -> None:
        self._watched.append(value)
        self._undo.append(undo)

    def restore(self) -> bool:
        """False if something cannot be put back, and the worker must be replaced."""
        for each in self._always:
            each()
        contents = gc.get_referents(*self._watched)
        if len(contents) != len(self._contents) or not all(map(operator.is_, contents, self._contents)):
            for undo in self._undo:
                undo()
            self._contents = gc.get_referents(*self._watched)
        return not any(has_moved() for has_moved in self._unrestorable)


def _refill_slots(instance: object, saved: dict[MemberDescriptorType, Any]) -> None:
    for slot, each in saved.items():
        slot.__set__(instance, each)


def _refill_namespace(mapping: dict[Any, Any], saved: dict[Any, Any]) -> None:
    """A package keeps the submodules that were imported meanwhile."""
    submodules = {
        name: each for name, each in dict.items(mapping) if isinstance(each, ModuleType) and name not in saved
    }
    mapping.clear()
    for name, each in (saved | submodules).items():
        mapping[name] = each
