"""What a name in a function means in the started application, lazy imports included."""

import enum
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache, partial
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple, Protocol

from upgrade_check.model.wiring import Missing
from upgrade_check.replay.confinement.guard import GUARD, EffectBlocked
from upgrade_check.replay.confinement.stand_in import original_of
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.heap import ATOMS, Described, EngineView
from upgrade_check.replay.mentions import LazyImport, Mentions, source_of

ABSENT = Described("absent")
Bound = dict[int, list[tuple[str, str, str]]]  # by a value's id: each module that binds it, its file, and the name


class Started(Protocol):
    """One workflow in the started application, as its engine would run it."""

    engine: str
    view: EngineView
    roots: dict[str, Any]

    @property
    def modules(self) -> Mapping[str, ModuleType]: ...

    def run_import(self, importing: Callable[[], Any], managers: tuple[str, ...]) -> Any:
        """As workflow code would, inside these context managers."""

    def refusal(self, error: BaseException) -> str | None:
        """What refused an import, if it was the engine."""

    def unwrap(self, value: Any) -> Any:
        """Without the engine's own proxy."""

    def leaf(self, value: Any) -> Described | None:
        """For a step, or another workflow: all that matters of it here."""

    def runs_inline(self, value: Any) -> bool:
        """Whether calling this step directly runs its body in the workflow."""

    def is_engines(self, module: str) -> bool: ...


class Resolved(NamedTuple):
    value: Any
    chain: list[str]  # the names that led to it
    rest: list[str]  # the attributes that are then read off it
    module: ModuleType | None  # which binds it
    is_foreign: bool = False  # a library defines it


class Namespaces:
    def __init__(self, first_party: FirstParty, started: Started) -> None:
        self._first_party, self._started = first_party, started
        self._imported: dict[object, Any] = {}

    def scope_of(self, definition: Any) -> dict[str, Any]:
        module = self._started.modules.get(getattr(definition, "__module__", ""))
        return vars(self._started.unwrap(module)) if module else {}

    def resolve(self, function: FunctionType, mentions: Mentions, chain: list[str], line: int) -> Resolved:
        """As far as modules and the constants of classes lead."""
        scope, name = function.__globals__, chain[0]
        module: Any = self._started.modules.get(scope.get("__name__", ""))
        if name in mentions.imports:
            found = [self._lazily(each, scope) for each in mentions.imports[name]]
            value = next((each for each in found if type(each) is Missing), None) or next(
                (each for each in found if each is not ABSENT), ABSENT
            )
        elif name in scope or name in (builtins := vars(sys.modules["builtins"])):
            value = scope[name] if name in scope else builtins[name]
        else:
            is_set_later = name in source_of(function.__code__.co_filename).rebound
            value = ABSENT if is_set_later else Missing(f"the name {name} is not defined", line)
        used = 1
        while used < len(chain) and (inner := self._member(owner := self._started.unwrap(value), chain[used], line)):
            value, used, module = inner[0], used + 1, owner if isinstance(owner, ModuleType) else module
        value = self._started.unwrap(value)
        return Resolved(value, chain[:used], chain[used:], module, self._is_foreign(original_of(value), module))

    def _member(self, owner: Any, name: str, line: int) -> tuple[Any] | None:
        kind = type(owner)
        if issubclass(kind, ModuleType):
            try:
                return (getattr(owner, name),)
            except Exception:
                path = vars(owner).get("__file__") or ""
                is_set_later = self._first_party.relative(path) and name in source_of(path).rebound
                return (ABSENT if is_set_later else Missing(f"{owner.__name__} has no {name}", line, owner.__name__),)
        if issubclass(kind, type) and not issubclass(owner, enum.Enum) and self._first_party.file_of(owner):
            found = vars(owner).get(name, ABSENT)
            # The walk does not enter another workflow's class, so what is read off one must be found here.
            # A step stands alone too: naming it gives no instance of its class.
            is_borrowed = found is not ABSENT and self._started.leaf(found if type(found) is FunctionType else owner)
            return (found,) if is_borrowed or type(found) in ATOMS else None
        return None

    def _is_foreign(self, value: Any, module: ModuleType | None) -> bool:
        if type(value) is FunctionType:
            return not self._first_party.relative(value.__code__.co_filename) and "__wrapped__" not in vars(value)
        if issubclass(type(value), type | ModuleType):
            return not self._first_party.file_of(value)
        return type(value) is BuiltinFunctionType or bool(
            module and not self._first_party.file_of(self._started.unwrap(module))
        )

    def _lazily(self, wanted: LazyImport, scope: dict[str, Any]) -> Any:
        def importing() -> Any:
            members = [wanted.member] if wanted.member else [] if wanted.binds_package else ["__name__"]
            module = __import__(wanted.module, scope, None, members, wanted.level)
            return getattr(module, wanted.member) if wanted.member else module

        key = wanted, scope.get("__name__")
        if key not in self._imported:
            what = ".".join(filter(None, (wanted.module, wanted.member)))
            try:
                self._imported[key] = self._guarded(importing, wanted.managers)
            except (Exception, EffectBlocked, SystemExit) as error:
                refuser = self._started.refusal(error)
                failure = f"importing {what} raises {type(error).__name__}"
                problem = f"{refuser} refuses to import {what}" if refuser else failure
                self._imported[key] = ABSENT if wanted.is_optional else Missing(problem, wanted.line, what)
        return self._imported[key]

    def _guarded(self, importing: Callable[[], Any], managers: tuple[str, ...] = ()) -> Any:
        """No run may ever come to this import, so it gets no more freedom than workflow code."""
        GUARD.on_effect = lambda _: None
        try:
            return self._started.run_import(importing, managers)
        finally:
            GUARD.on_effect = None

    def named(self, text: str) -> dict[str, Any]:
        """What `package.module.name` or `module:name` is. With a `*`, the modules of that pattern that are loaded."""
        if "*" in text:
            pattern = text.partition(":")[0]
            return {
                name: each
                for name, each in sorted(self._started.modules.items())
                if fnmatchcase(name, pattern) or fnmatchcase(f"{name}.*", pattern)
            }
        parts = text.replace(":", ".").split(".")
        for end in range(len(parts), 0, -1):
            with suppress(Exception, EffectBlocked, SystemExit):
                found = self._guarded(partial(_import, ".".join(parts[:end])))
                for name in parts[end:]:
                    found = getattr(found, name)
                return {text: found}
        return {}

    @cached_property
    def _sandboxed(self) -> dict[str, Any]:
        """The workflow's own copies, which stand in for the application's modules of the same names."""
        return {name: each for name, each in self._started.modules.items() if each is not sys.modules.get(name)}

    @cached_property
    def _bound(self) -> tuple[Bound, Bound]:
        own = {name: self._started.unwrap(each) for name, each in self._sandboxed.items()}
        return _bound_by_the_application(self._first_party, len(sys.modules)), _bound_by(self._first_party, own)

    def holders(self, resolved: Resolved) -> tuple[tuple[str, str], ...]:
        value, name = resolved.value, "".join(resolved.chain[-1:])
        shared, own = (each.get(id(value), []) for each in self._bound)
        bound = [*(each for each in shared if each[0] not in self._sandboxed), *own]
        found = [(file, each) for _, file, each in bound if type(value) not in ATOMS or each == name]
        file = resolved.module and self._first_party.file_of(self._started.unwrap(resolved.module))
        return tuple(
            dict.fromkeys([*found, *([(file, each) for each in resolved.chain[-2:]] if file and not found else [])])
        )


@lru_cache(maxsize=1)  # for all workflows, until another module is imported
def _bound_by_the_application(first_party: FirstParty, _module_count: int) -> Bound:
    return _bound_by(first_party, dict(sys.modules))


def _bound_by(first_party: FirstParty, modules: Mapping[str, Any]) -> Bound:
    found = defaultdict(list)
    for module_name, module in modules.items():
        if issubclass(type(module), ModuleType) and (file := first_party.file_of(module)):
            for name, value in vars(module).items():
                found[id(value)].append((module_name, file, name))
    return found


def _import(name: str) -> ModuleType:
    return __import__(name, fromlist=["__name__"])
