"""What start-up code can have set in a library, as far as the library's own code shows it."""

import decimal
import locale
import os
import pkgutil
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from structure import effects
from structure.effects import package_of
from structure.effects.effect import Effect
from structure.effects.libraries import PASSIVE_BASES, WITHOUT_SETTINGS
from upgrade_check.replay.confinement.stand_in import original_of

HOPS = 3  # from the function that the application calls
MODULES_OF = {"posixpath": "os", "ntpath": "os", "posix": "os", "nt": "os"}


def _dialects() -> object:
    csv = sys.modules["csv"]
    return {
        name: [getattr(csv.get_dialect(name), each) for each in dir(csv.get_dialect(name)) if each[0] != "_"]
        for name in csv.list_dialects()
    }


def _filters() -> list[tuple[str, ...]]:
    return [(action, str(text), str(kind), str(module)) for action, text, kind, module, _ in warnings.filters]


# State that lives in C, where no global shows it.
HIDDEN: dict[str, Callable[[], object]] = {
    "csv": lambda: [_dialects(), sys.modules["csv"].field_size_limit()],
    "locale": lambda: locale.setlocale(locale.LC_ALL),
}


def arithmetic() -> object:
    """Any code may depend on decimal's context. Its flags only say what has happened."""
    return [
        (each.prec, each.rounding, each.Emin, each.Emax, [kind.__name__ for kind, is_on in each.traps.items() if is_on])
        for each in (decimal.getcontext(), decimal.DefaultContext)
    ]


def of_the_interpreter() -> dict[str, object]:
    """What any code may feel, without naming a library."""
    filters = _filters()
    return {
        "TZ": os.environ.get("TZ"),
        "the recursion limit": sys.getrecursionlimit(),
        "the limit on digits": sys.get_int_max_str_digits(),
        "a filter of warnings": filters if any(each[0] == "error" for each in filters) else None,
    }


@cache
def _known(package: str) -> dict[Any, Effect]:
    """The table's entries for a package, by the functions themselves, which may call themselves something else."""
    found = {}
    for name in (each for each in effects.FUNCTIONS if package_of(each) == package):
        with suppress(ImportError, AttributeError):
            found[original_of(pkgutil.resolve_name(name))] = effects.FUNCTIONS[name]
    return found


def effect_of(value: Any, package: str) -> Effect:
    """Of calling a library's function or class."""
    if isinstance(value, type) and (issubclass(value, BaseException) or package in PASSIVE_BASES):
        return effects.of_function("builtins.object")
    is_hashable = isinstance(value, type | FunctionType | BuiltinFunctionType)
    return _known(MODULES_OF.get(package, package)).get(value, effects.UNKNOWN) if is_hashable else effects.UNKNOWN


def public_name(module: object) -> str:
    """As an application imports it: `csv.writer` comes from `_csv`."""
    return package_of(module).lstrip("_")


def is_setting(name: str) -> bool:
    return not name.startswith("__") and "cache" not in name.lower()


def settings_of(start: Any, is_own: Callable[[FunctionType], object]) -> dict[str, Any]:
    """The data and classes that a library's function or class names, itself or through others of its package."""
    package = package_of(start.__module__)
    hidden = _filters if start is warnings.catch_warnings else HIDDEN.get(public_name(package))
    found = {package: hidden()} if hidden else {}
    layer: list[Any] = (
        [start] if isinstance(start, FunctionType) else [vars(start).get("__init__")] if isinstance(start, type) else []
    )
    seen = set(map(id, layer))
    for _ in range(HOPS if package not in WITHOUT_SETTINGS else 0):
        functions = [each for each in layer if isinstance(each, FunctionType)]
        layer = []
        for function, name in ((each, name) for each in functions for name in each.__code__.co_names):
            value = function.__globals__.get(name)
            if not is_setting(name) or name not in function.__globals__ or isinstance(value, ModuleType):
                continue
            if not isinstance(value, FunctionType) or is_own(value):
                found[f"{function.__module__}.{name}"] = value
            elif id(value) not in seen and package_of(value.__module__) == package:
                seen.add(id(value))
                layer.append(value)
            if defaults := _plain_defaults(vars(value).get("__init__") if isinstance(value, type) else value):
                found[f"the defaults of {function.__module__}.{name}"] = defaults
    return found


def _plain_defaults(function: object) -> tuple[object, ...]:
    if not isinstance(function, FunctionType):
        return ()
    given = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    return tuple(each for each in given if type(each) in (str, int, float, bool))
