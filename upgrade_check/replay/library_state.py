"""What start-up code can have set in a library, as far as the library's own code shows it."""

import decimal
import locale
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

HOPS = 3  # from the function that the application calls
# Their objects count by type, and their modules' state not at all: it is machinery, or only steps can use it.
MACHINERY = {
    *("_io", "_thread", "_queue", "_socket", "_ssl", "_weakrefset", "_abc", "_asyncio", "asyncio", "concurrent", "io"),
    *("logging", "multiprocessing", "queue", "select", "selectors", "socket", "sqlite3", "ssl", "threading", "weakref"),
    *("aiohttp", "anyio", "asyncpg", "boto3", "botocore", "grpc", "httpcore", "httpx", "psycopg", "psycopg2", "redis"),
    *("psycopg_pool", "requests", "sqlalchemy", "urllib3", "loguru", "opentelemetry", "prometheus_client"),
    *("sentry_sdk", "structlog", "upgrade_check", "_json"),  # its scanner only copies its decoder's settings
}
# Their functions keep caches and tables that any import adds to, and no setting.
STATELESS = {
    *("abc", "builtins", "collections", "contextlib", "dataclasses", "enum", "functools", "importlib", "inspect"),
    *("pathlib", "pkgutil", "pydantic", "pydantic_core", "re", "sys", "types", "typing", "typing_extensions"),
    *("warnings", *MACHINERY),
}


def _dialects() -> object:
    csv = sys.modules["csv"]
    return {
        name: [getattr(csv.get_dialect(name), each) for each in dir(csv.get_dialect(name)) if each[0] != "_"]
        for name in csv.list_dialects()
    }


# State that lives in C, where no global shows it.
HIDDEN: dict[str, Callable[[], object]] = {
    "csv": _dialects,
    "locale": lambda: locale.setlocale(locale.LC_ALL),
}


def arithmetic() -> object:
    """Any code may depend on decimal's context. Its flags only say what has happened."""
    return [
        (each.prec, each.rounding, each.Emin, each.Emax, [kind.__name__ for kind, is_on in each.traps.items() if is_on])
        for each in (decimal.getcontext(), decimal.DefaultContext)
    ]


def package_of(module: object) -> str:
    return str(module).partition(".")[0]


def public_name(module: object) -> str:
    """As an application imports it: `csv.writer` comes from `_csv`."""
    return package_of(module).lstrip("_")


def is_setting(name: str) -> bool:
    return not name.startswith("__") and "cache" not in name.lower()


def settings_of(start: Any, is_own: Callable[[FunctionType], object]) -> dict[str, Any]:
    """The data and classes that a library's function or class names, itself or through others of its package."""
    package = package_of(start.__module__)
    found = {package: hidden()} if (hidden := HIDDEN.get(public_name(package))) else {}
    layer: list[Any] = (
        [start] if isinstance(start, FunctionType) else [vars(start).get("__init__")] if isinstance(start, type) else []
    )
    seen = set(map(id, layer))
    for _ in range(HOPS if package not in STATELESS else 0):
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
    return found
