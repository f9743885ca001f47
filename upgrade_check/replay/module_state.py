"""Puts the application's module state back as it was after import, so that one run's replay cannot colour the next."""

import functools
import gc
import itertools
import random
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from upgrade_check.replay.contents import Contents, are_same, held_by
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.heap import CACHED

LOCKS = (type(threading.Lock()), type(threading.RLock()))
SYNCHRONISERS = ("threading", "asyncio.locks", "asyncio.queues", "queue", "types")


class ModuleState:
    def __init__(self, first_party: FirstParty, bookkeeping: tuple[str, ...]) -> None:
        self._first_party, self._skipped = first_party, ("__", *bookkeeping)
        self._watched: list[Any] = []
        self._undo: list[Callable[[], object]] = []
        self._always: list[Callable[[], object]] = []
        self._unrestorable: list[Callable[[], bool]] = []
        self._modules = [each for each in first_party.modules() if first_party.is_described(each)]
        self._bound = {(each.__name__, name): value for each in self._modules for name, value in vars(each).items()}
        self._holders: dict[int, list[Any]] = defaultdict(list)
        pending: list[Any] = list(map(vars, self._modules))
        seen = set(map(id, pending))
        for value in pending:
            for part in self._watch(value):
                if not isinstance(part, str | int | float | bytes | ModuleType | None):
                    self._holders[id(part)].append(value)
                    if id(part) not in seen:
                        seen.add(id(part))
                        pending.append(part)
        self._snapshot()

    def _snapshot(self) -> None:
        self._contents = Contents(self._watched)
        self._each_ones = list(map(held_by, self._watched))

    def moved(self) -> set[tuple[str, str]]:
        """The globals, by module and name, that are bound anew or hold something that has changed."""
        if not self._contents.have_changed():
            return set()
        pairs = zip(self._watched, self._each_ones, strict=True)
        changed = [each for each, held in pairs if not are_same(held_by(each), held)]
        seen = set(map(id, changed))
        for value in changed:
            holders = [each for each in self._holders.get(id(value), []) if id(each) not in seen]
            seen.update(map(id, holders))
            changed += holders
        now = {(each.__name__, name): value for each in self._modules for name, value in vars(each).items()}
        return {key for key, value in now.items() if id(value) in seen or value is not self._bound.get(key, self)}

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
            if self._first_party.relative(value.__code__.co_filename):
                return [value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)]
            return [vars(value).get("__wrapped__")]
        elif issubclass(kind, type):
            return self._watch_class(value) if self._first_party.file_of(value) else []
        elif kind is CACHED:
            if value.cache_info().maxsize is not None:  # a library's, whose entries cannot be put back
                self._always += [] if value.cache_info().currsize else [value.cache_clear]
                return [value.__wrapped__]
            return [value.__wrapped__, *(each for each in gc.get_referents(value) if type(each) is dict)]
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

        self._note(namespace := gc.get_referents(vars(kind))[0], undo)
        self._holders[id(namespace)].append(kind)
        return [each for name, each in saved.items() if not name.endswith("_") or type(each) is FunctionType]

    def _note(self, value: Any, undo: Callable[[], object]) -> None:
        self._watched.append(value)
        self._undo.append(undo)

    def restore(self) -> bool:
        """False if something cannot be put back, and the worker must be replaced."""
        for each in self._always:
            each()
        if self._contents.have_changed():
            for undo in self._undo:
                undo()
            self._snapshot()
        return not any(has_moved() for has_moved in self._unrestorable)


def keep_caches_restorable(first_party: FirstParty) -> None:
    """The application's caches lose their bound, which leaves their entries in a plain dict.

    No workflow can rely on eviction, since on a real worker other runs share the cache.
    """
    bounded = functools.lru_cache

    def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
        def decorate(function: Any) -> Any:
            is_own = first_party.relative(getattr(getattr(function, "__code__", None), "co_filename", "<"))
            return bounded(None if is_own and size else size, typed)(function)

        size = 128 if callable(maxsize) else maxsize
        return decorate(maxsize) if callable(maxsize) else decorate

    functools.lru_cache = lru_cache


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
