"""Fingerprints of live values, as a graph. No `repr`, `==` or other method of a user's type is called."""

import _thread
import asyncio
import contextvars
import copyreg
import datetime
import decimal
import enum
import fractions
import functools
import gc
import hashlib
import io
import logging
import pathlib
import re
import sys
import typing
import uuid
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter
from types import (
    BuiltinFunctionType,
    CellType,
    FrameType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any, Literal, Protocol

from structure.effects.libraries import UNFELT_CONTEXT
from upgrade_check.model.observation import MEMBER, HeapNode, PathLabel
from upgrade_check.replay.audit import address
from upgrade_check.replay.confinement.stand_in import StandIn
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.folding import Fold
from upgrade_check.replay.frames import (
    SUSPENDABLE,
    NotComparable,
    await_chain,
    code_label,
    frame_of,
    has_started,
    is_running,
    standing,
)
from upgrade_check.replay.hidden_state import COMPREHENSION_FRAMES

MAX_NODES = 500_000
HEAP_TYPE, ONLY_IN_C = 1 << 9, 1 << 7 | 1 << 8  # of `__flags__`. The last two: not callable, immutable
PRINTABLE = {type(None), bool, int, float, str, bytes}
ATOMS = {
    *PRINTABLE,
    complex,
    range,
    type(...),
    decimal.Decimal,
    datetime.date,
    datetime.timedelta,
    datetime.timezone,
    fractions.Fraction,
    pathlib.PurePosixPath,
    pathlib.PosixPath,
}
BOOKKEEPING = ("__wrapped__", "_is_coroutine", "_abc_")
PYDANTICS = ("model_config", "model_fields", "model_computed_fields", "model_post_init")
CACHED = type(functools.cache(print))
UNREAD = HeapNode("opaque", "unread")
Edges = Iterable[tuple[str, Any]]


@dataclass
class Described:
    """An engine's or the fingerprinter's own account of something: a name, and the values that matter."""

    name: str
    parts: dict[str, Any] | Iterable[Any] = ()


@dataclass
class Stack:
    frames: list[FrameType]  # outermost first
    context: contextvars.Context


class EngineView(Protocol):
    bookkeeping: tuple[str, ...]  # prefixes of the attributes that it sets on the application's functions and classes

    def describe(self, value: Any) -> Any:
        """A stand-in for one of the engine's objects, or the value itself."""

    def held_by(self, frame: FrameType) -> dict[str, Any]:
        """The application's values that one of its own frames holds, and has yet to hand back."""

    def owns(self, frame: FrameType) -> bool:
        """Whether that and the engine's own state say all that there is to say about this frame."""


def fingerprint(key: bytes, *parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(errors="backslashreplace"), key=key, digest_size=12).hexdigest()


def _numbered(values: Iterable[Any]) -> Edges:
    return zip(repeat(""), values)


def native_base(kind: type) -> type:
    """The class that lays out the instances."""
    return next(filter(_is_native, kind.__mro__))


def _is_native(kind: type) -> bool:
    if not kind.__flags__ & HEAP_TYPE or isinstance(vars(kind).get("__new__"), BuiltinFunctionType):
        return True
    # Such as a hash object's class, which has no constructor. A class statement gives a dict or slots.
    is_in_c = kind.__flags__ & ONLY_IN_C or not (kind.__dictoffset__ or "__slots__" in vars(kind))
    return bool(is_in_c) and kind.__basicsize__ > kind.__mro__[1].__basicsize__


class Heap:
    limit = MAX_NODES
    folds_from: float = 2_000  # values in one container

    def __init__(self, key: bytes, first_party: FirstParty, engine: EngineView, instance: object = None) -> None:
        self.nodes: list[HeapNode] = []
        self._key, self._first_party, self._engine, self._instance = key, first_party, engine, instance
        self._known: dict[int, tuple[int, object]] = {}  # the value is kept so that its id is not reused
        self._pending: deque[tuple[int, Any]] = deque()
        self._ordering = self._at = 0
        self._contexts: list[contextvars.Context] = []

    def add(self, value: Any) -> int:
        index = self._index(value)
        while self._pending:
            at, each = self._pending.popleft()
            self._at = at
            try:
                kind, label, edges = (
                    ("opaque", "a state too large", ()) if len(self.nodes) > self.limit else self._look(each)
                )
                self.nodes[at] = HeapNode(kind, label, tuple((name, self._index(part)) for name, part in edges))  # type: ignore[arg-type]
            except NotComparable as error:
                self.nodes[at] = HeapNode("opaque", str(error))
            except Exception:
                self.nodes[at] = HeapNode("opaque", f"a {type(each).__qualname__}")
        return index

    def context_variables(self) -> list[contextvars.ContextVar[Any]]:
        """Those that the tasks have set."""
        return list(dict.fromkeys(each for context in self._contexts for each in context))

    def bound_since(self, start: contextvars.Context, but: set[int]) -> tuple[object, ...]:
        """The names and values of those that a task has set otherwise. structlog clears one by setting an ellipsis."""
        others = (each for each in self.context_variables() if id(each) not in but)
        felt = (each for each in others if each.name not in UNFELT_CONTEXT)
        values = (
            (each, [one.get(each, ...) for one in self._contexts]) for each in sorted(felt, key=attrgetter("name"))
        )
        return tuple(
            (each.name, *held) for each, held in values if any(one is not start.get(each, ...) for one in held)
        )

    def add_tasks(self, tasks: list[Any]) -> list[int]:
        """Numbers them in this order, before anything that they hold."""
        # Python 3.11 has no `Task.get_context`.
        held = (part for each in tasks for part in ([each.context] if type(each) is Stack else gc.get_referents(each)))
        self._contexts = [each for each in held if type(each) is contextvars.Context]
        indexes = [self._index(each) for each in tasks]
        self.add(None)
        return indexes

    def digest(self, value: Any) -> str:
        """Of a value's content alone: code counts by its name, and sharing does not count."""
        try:
            return fingerprint(self._key, self._spelled(value, 0))
        except ValueError:  # an integer too long to print
            return self._digest_of_graph(value)

    def _spelled(self, value: Any, depth: int) -> Any:
        """Plain data as it is, which is many times as fast as making nodes of it."""
        kind = type(value)
        if kind in PRINTABLE:
            return value
        if depth > 4 or kind not in (Described, dict, list, tuple):
            return ("digest", self._digest_of_graph(value))
        if kind is Described:
            return (value.name, self._spelled(value.parts, depth))
        parts = [*value, *value.values()] if kind is dict else value
        is_flat = PRINTABLE.issuperset(map(type, parts))
        return (kind.__name__, parts if is_flat else [self._spelled(each, depth + 1) for each in parts])

    def _digest_of_graph(self, value: Any) -> str:
        memo: dict[int, str] = {}

        def of(index: int, depth: int) -> str:
            if index not in memo:
                memo[index] = "cycle"
                kind, label, edges = self.nodes[index]
                name = label[-1] if kind == "class" else None if kind in ("function", "frame") else label
                memo[index] = fingerprint(
                    self._key, name, [(edge, of(part, depth + 1)) for edge, part in edges if depth < 100]
                )
            return memo[index]

        return of(self.add(value), 0)

    def _index(self, value: Any) -> int:
        identity = address(value)
        if identity not in self._known:
            self._known[identity] = entry = len(self.nodes), value
            self._pending.append(entry)
            self.nodes.append(UNREAD)
        return self._known[identity][0]

    def _look(self, value: Any) -> tuple[str, Any, Edges]:
        original, value = value, value if type(value) in ATOMS else self._engine.describe(value)
        kind = type(value)
        if kind in ATOMS:
            return (*self._atom(value), ())
        if kind is Described:
            parts = value.parts.items() if isinstance(value.parts, dict) else _numbered(value.parts)
            return "group" if original is value or not value.parts else "object", value.name, parts
        if kind is Stack:
            return "group", "stack", _numbered(self._frames(value.frames))
        if kind is HeapNode:
            return value.kind, value.label, value.edges
        if issubclass(kind, type):
            return self._class(value)
        if kind is FunctionType:
            return self._function(value)
        if kind in SUSPENDABLE:
            return self._suspendable(value)
        if (described := self._builtin(value)) is not None:
            return self._look(described)
        return self._object(value)

    def _fingerprint(self, value: Any) -> str:
        kind = type(value)
        is_text = kind is str or issubclass(kind, pathlib.PurePath)
        content = self._first_party.changed.portable(str(value)) if is_text else hex(value) if kind is int else value
        return fingerprint(self._key, kind.__name__, content)

    def _atom(self, value: Any) -> tuple[Literal["atom", "path"], Any]:
        is_text = type(value) is str or issubclass(type(value), pathlib.PurePath)
        files = self._first_party.changed.named_by(str(value)) if is_text else ()
        return ("path", PathLabel(self._fingerprint(value), files)) if files else ("atom", self._fingerprint(value))

    def _label_of(self, value: Any) -> str | None:
        kind, label = self._atom(value) if type(value) in ATOMS else (None, None)
        return label if kind == "atom" else None

    def _is_bookkeeping(self, name: str) -> bool:
        return name.startswith(BOOKKEEPING + self._engine.bookkeeping) or name in PYDANTICS

    def _builtin(self, value: Any) -> Described | None:
        kind = type(value)
        if kind is tuple:
            return Described("tuple", value)
        if kind is functools.cached_property:
            return Described("cached property", [value.func])
        if kind is property:
            return Described("property", [value.fget, value.fset, value.fdel])
        if kind is StandIn:
            return Described(value.__name__)
        if kind is MethodType:
            return Described("method", {"function": value.__func__, "self": value.__self__})
        if kind in (BuiltinFunctionType, MethodWrapperType):
            return Described(value.__name__, [value.__self__])
        if kind in (MethodDescriptorType, WrapperDescriptorType):
            return Described(value.__qualname__)
        if issubclass(kind, ModuleType) and not self._first_party.file_of(value):
            return Described(f"module {value.__name__}")
        if issubclass(kind, logging.LoggerAdapter):
            return Described("adapter", [vars(value).get("extra")])
        if issubclass(kind, logging.Logger | asyncio.AbstractEventLoop | contextvars.Context):
            return Described("runtime")
        if issubclass(kind, enum.Enum):
            attributes = [each for each in vars(value).items() if not each[0].endswith("_")]
            name = value._name_ if value._name_ in kind.__members__ else ""  # another may come from a payload
            return Described(f"{MEMBER}{kind.__qualname__}.{name}", [kind, value._name_, value._value_, *attributes])
        if kind is contextvars.ContextVar:
            values = [(each[value],) if value in each else () for each in self._contexts]
            return Described("context variable", [*gc.get_referents(value), *values])
        if kind is contextvars.Token:
            return Described("token", [value.var, *[value.old_value] * (value.old_value is not value.MISSING)])
        if kind is uuid.UUID:
            return Described("uuid", [value.int])
        if kind in (datetime.datetime, datetime.time):
            return Described(kind.__name__, [value.replace(tzinfo=None).isoformat(), value.fold, value.tzinfo])
        if kind.__module__ in ("typing", "types") and typing.get_origin(value):
            origin = typing.get_origin(value)
            return Described("generic", [typing.Union if origin is UnionType else origin, *typing.get_args(value)])
        if kind.__module__ == "typing":
            return Described("typing", [getattr(value, "__name__", None), getattr(value, "__supertype__", None)])
        if kind is MappingProxyType:
            return Described("view", gc.get_referents(value))
        if kind.__name__ in ("dict_keys", "dict_values", "dict_items"):
            return Described(kind.__name__, gc.get_referents(value))
        return None

    def _class(self, kind: type) -> tuple[str, Any, Edges]:
        file = self._first_party.file_of(kind)
        if generic := vars(kind).get("__pydantic_generic_metadata__", {}).get("origin"):
            return "group", "generic", _numbered([generic, *vars(kind)["__pydantic_generic_metadata__"]["args"]])
        if not file:
            return "atom", f"{kind.__module__}.{kind.__qualname__}", ()
        names = (
            () if issubclass(kind, enum.Enum) else sorted(name for name in vars(kind) if not self._is_bookkeeping(name))
        )
        state = [(name, part) for name in names for part in self._state_in(kind, name, vars(kind)[name])]
        return "class", (file, kind.__qualname__), [*state, *_numbered(kind.__bases__)]

    def _state_in(self, owner: type, name: str, member: Any) -> list[Any]:
        """Nothing, for a member that the class's source tells all about."""
        kind = type(member)
        if kind in (staticmethod, classmethod, property, functools.cached_property):
            held = [getattr(member, each, None) for each in ("__func__", "fget", "fset", "fdel", "func")]
            return [part for each in held if each is not None for part in self._state_in(owner, name, each)]
        if kind is FunctionType or issubclass(kind, type):
            is_declared = member.__qualname__.startswith(f"{owner.__qualname__}.")
            if kind is not FunctionType:
                return [] if is_declared or name.endswith("__") else [member]
            captures = "<locals>" in owner.__qualname__ and set(member.__code__.co_freevars) - {"__class__"}
            is_own = self._first_party.relative(member.__code__.co_filename)
            return [member] if (captures or not is_declared) and (is_own or not name.endswith("__")) else []
        is_machinery = hasattr(kind, "__get__") and kind is not MethodType and not self._first_party.file_of(kind)
        return [] if name.endswith("__") or is_machinery else [member]

    def _function(self, function: FunctionType) -> tuple[str, Any, Edges]:
        code = function.__code__
        cells = list(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if file := self._first_party.relative(code.co_filename):
            attributes = {name: each for name, each in vars(function).items() if not self._is_bookkeeping(name)}
            defaults = Described("defaults", [function.__defaults__, function.__kwdefaults__, attributes])
            return "function", code_label(code, file), [*cells, ("#defaults", defaults)]
        if code.co_qualname == "singledispatch.<locals>.wrapper":  # its cache only repeats what is registered
            cells = [("registry", vars(function)["registry"])]
        return "group", f"{function.__module__}.{code.co_qualname}", cells

    def _suspendable(self, value: Any) -> tuple[str, Any, Edges]:
        if frame_of(value) is None or is_running(value):  # a running one is on some thread's stack
            return "object", "running" if is_running(value) else "finished", ()
        frames, leaf = await_chain(value)
        if leaf is not None and type(leaf).__name__ != "FutureIter":
            raise NotComparable(f"{frames[-1].f_code.co_qualname} waits on a {type(leaf).__name__}")
        return "object", "suspended", _numbered(self._frames(frames))

    def _frames(self, frames: list[FrameType]) -> list[Any]:
        found: list[Any] = []
        for index, frame in enumerate(frames):
            code, module = frame.f_code, frame.f_globals.get("__name__", "")
            if code.co_filename in self._first_party.sites:
                if code.co_name not in COMPREHENSION_FRAMES:
                    stands = standing(frames, index, self._first_party)
                    parts: dict[str, Any] = stands.variables | {"#hidden": Described("hidden", stands.hidden)}
                    found.append(HeapNode("frame", stands.label, tuple(parts.items())))
            elif self._engine.owns(frame) and has_started(frame):
                if (held := self._engine.held_by(frame)) or (found and type(found[-1]) is HeapNode):
                    found.append(Described(code.co_qualname, held))
            elif module.startswith("asyncio.") or not has_started(frame):
                found.append(Described(code.co_qualname, {"line": frame.f_lineno, **frame.f_locals}))
            else:
                raise NotComparable(f"a frame of {module}.{code.co_qualname}")
        return found

    def _object(self, value: Any) -> tuple[str, Any, Edges]:
        kind = type(value)
        base = native_base(kind)
        if kind is CellType:
            return "object", "cell", _numbered(gc.get_referents(value))
        if hasattr(kind, "SerializeToString") and hasattr(kind, "DESCRIPTOR"):
            encoded = value.SerializeToString(deterministic=True)
            return "object", "message", _numbered([kind.DESCRIPTOR.full_name, encoded])
        if issubclass(kind, asyncio.Future):
            return "object", "future", future_state(value).items()
        if issubclass(kind, asyncio.Handle):
            names = ("_callback", "_args", "_cancelled", "_when")
            return "object", "callback", [(name, getattr(value, name, None)) for name in names]
        edges = [("#class", kind), ("#content", self._held(base, self._content(value, base)))]
        for owner in kind.__mro__[: kind.__mro__.index(base)]:
            for name, slot in vars(owner).items():
                if type(slot) is MemberDescriptorType and _has(slot, value):
                    edges.append((name, slot.__get__(value)))
        if kind.__dictoffset__:
            edges += object.__getattribute__(value, "__dict__").items()
        is_immutable = base in (tuple, frozenset, str, int) and len(edges) == 2
        return "instance" if value is self._instance else "group" if is_immutable else "object", "object", edges

    def _held(self, base: type, content: Sequence[Any]) -> Described:
        is_folded = base in (list, deque, dict, defaultdict, OrderedDict) and len(content) >= self.folds_from
        return Described("folded", Fold(self._label_of).of(content)) if is_folded else Described("content", content)

    def _content(self, value: Any, base: Any) -> Sequence[Any]:
        if base in (object, SimpleNamespace):
            return ()
        if base in (list, tuple):
            return list(base.__iter__(value))
        if base is deque:
            return [base.maxlen.__get__(value), *base.__iter__(value)]
        if issubclass(base, dict):
            factory = vars(base)["default_factory"].__get__(value) if base is defaultdict else None
            items = (OrderedDict if isinstance(value, OrderedDict) else dict).items(value)
            return [factory, *(part for item in items for part in item)]
        if base in (set, frozenset):
            return self._in_order(list(base.__iter__(value)))
        if base in (int, float, str, bytes):
            return base.__getnewargs__(value)  # type: ignore[no-any-return]
        if issubclass(base, BaseException):
            members = getattr(value, "exceptions", None) if issubclass(base, BaseExceptionGroup) else None
            return [vars(BaseException)["args"].__get__(value), value.__cause__, value.__context__, members]
        if base.__module__.partition(".")[0] not in sys.stdlib_module_names and not base.__module__.startswith(
            "pydantic_core"
        ):
            raise NotComparable(f"a {base.__qualname__}")
        if base.__name__ == "Random":
            return [base.getstate(value)]
        if base.__name__ == "_lru_cache_wrapper":
            return _cached_by(value)
        if base in (io.StringIO, io.BytesIO):
            return [base.getvalue(value), base.tell(value)]
        if base is re.Match:
            return [value.re, value.string, value.regs, value.pos, value.endpos]
        if base is _thread.LockType:
            return [value.locked()]
        reducer: Callable[[Any], Any] = copyreg.dispatch_table.get(base) or base.__reduce__
        if reducer is object.__reduce__:
            raise NotComparable(f"a {base.__qualname__}")
        # An iterator over a dict or set gives a copy of what is left, which does not show whose it is.
        sources = gc.get_referents(value)[:1] if base.__name__.startswith(("dict_", "set_")) else []
        return [*map(_copied, reducer(value)), *sources]

    def _in_order(self, members: list[Any]) -> list[Any]:
        if all(type(each) in (int, float) for each in members):
            return members  # every process iterates these alike, so code can rely on their order
        if self._ordering > 3:
            raise NotComparable("sets nested deeply")
        scratch = Heap(self._key, self._first_party, self._engine)
        scratch._ordering = self._ordering + 1
        if all(isinstance(each, asyncio.Future) and address(each) in self._known for each in members):
            return sorted(members, key=self._index)
        return sorted(members, key=lambda each: (scratch.digest(each), _name_of(each)))


def _cached_by(wrapper: Any) -> list[Any]:
    """Its keys and results. A bounded cache shows them one by one, and holds only its links in a dict."""
    is_bounded = wrapper.cache_info().maxsize is not None
    table = [each for each in gc.get_referents(wrapper) if type(each) is dict and each is not vars(wrapper)][-1]
    held = gc.get_referents(wrapper) if is_bounded else [table]
    values = (each for each in held if not isinstance(each, type) and each is not vars(wrapper))
    return [each for each in values if not (is_bounded and each is table)]


def _name_of(value: Any) -> str:
    return f"{value.__module__}.{value.__qualname__}" if type(value) is FunctionType else ""


def _copied(part: Any) -> Any:
    return list(part) if type(part).__name__.endswith("iterator") else part


def _has(slot: Any, value: object) -> bool:
    try:
        slot.__get__(value)
    except AttributeError:
        return False
    return True


def future_state(future: Any) -> dict[str, Any]:
    if future.done():
        return {"state": future._state, "result": future._result, "exception": future._exception}
    # A task's own wake-up call is already told by what the task waits for.
    callbacks = [each for each, _ in future._callbacks or () if "wakeup" not in getattr(each, "__name__", "")]
    state = {"callbacks": Described("callbacks", callbacks), "children": getattr(future, "_children", None)}
    if isinstance(future, asyncio.Task):
        task: Any = future
        state |= {
            "stack": task.get_coro(),
            "waits for": task._fut_waiter,
            "cancelling": (task._must_cancel, task.cancelling()),
        }
    return state
