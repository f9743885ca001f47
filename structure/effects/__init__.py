"""The one answer to what a library's call can do. What these tables do not list can do anything.

A function is known by its qualified name, and a method only where its receiver's type is known. Replay workers read
the tables too, so this needs only the standard library.
"""

import builtins
from functools import cache, reduce

from structure.effects import libraries, python
from structure.effects.effect import DATA, ITERATOR, Effect

UNKNOWN = Effect()
FUNCTIONS = python.FUNCTIONS | libraries.FUNCTIONS
OPERATORS = python.OPERATORS
RESULT_TYPES = python.RESULT_TYPES | libraries.RESULT_TYPES
RAISES_BY = python.RAISES_BY | libraries.RAISES_BY
OF_A_MAPPING = ("keys", "items", "values", "get")  # `dict(value)` and the like call these, as they do special methods
OF_DATA = python.OF_DATA | libraries.OF_DATA
_OF_ANY_DATA = {
    name: reduce(Effect.join, (each[name] for each in OF_DATA.values() if name in each))
    for methods in OF_DATA.values()
    for name in methods
}
METHODS = OF_DATA | python.METHODS | libraries.METHODS | {DATA: _OF_ANY_DATA, ITERATOR: _OF_ANY_DATA}


def package_of(name: object) -> str:
    return str(name).partition(".")[0]


@cache
def is_exception(name: str) -> bool:
    """Only those whose constructor is known to do no more than keep its arguments."""
    found = getattr(builtins, name.removeprefix("builtins."), None)
    is_an_engines = name.startswith(("temporalio.exceptions.", "dbos.error.", "asyncio.")) and name.endswith("Error")
    return is_an_engines or (isinstance(found, type) and issubclass(found, BaseException))


def of_function(name: str) -> Effect:
    return python.SELECTS if is_exception(name) else FUNCTIONS.get(name, UNKNOWN)


def of_method(receiver: str, name: str) -> Effect:
    return METHODS.get(receiver, {}).get(name, UNKNOWN)


def is_only_of_atoms(method: str) -> bool:
    """Whether, of plain data, only a text, a number or a time has it. So its receiver holds no other object."""
    return {name for name, each in OF_DATA.items() if method in each} <= python.ATOMS and method in _OF_ANY_DATA


def of_operator(name: str) -> Effect:
    return OPERATORS.get(name, UNKNOWN)


def logger_family(name: str) -> str | None:
    """The library that the logger is from, if a value made or named so is a logger."""
    owner, _, last = name.rpartition(".")
    family = logger_family(owner) if last in ("bind", "getChild") else None
    return family if family and of_a_logger(family, last) is not UNKNOWN else libraries.LOGGERS.get(name)


def of_a_logger(family: str, method: str) -> Effect:
    return of_method(libraries.LOGGER if family == "logging" else libraries.BOUND_LOGGER, method)


def is_opaque(kind: type) -> bool:
    return any(f"{package_of(each.__module__)}.{each.__name__}" in libraries.OPAQUE for each in kind.__mro__)
