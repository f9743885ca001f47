"""Runs the application's logging as its worker does, and throws away the output, which may hold a payload."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.first_party import FirstParty


def drop_log_output(first_party: FirstParty, on_error: Callable[[BaseException | None], None]) -> None:
    """Levels, filters and formatters apply, so a call that raises or alters a value in production does so here."""
    write = logging.StreamHandler.emit

    def emit(handler: logging.Handler, record: logging.LogRecord) -> None:
        if isinstance(handler, logging.StreamHandler) and isinstance(handler.stream, io.StringIO):
            return write(handler, record)
        with suppress(Exception):  # as `Handler.handleError` does
            handler.format(record)

    def handle(handler: logging.Handler, record: logging.LogRecord) -> bool:
        if isinstance(record.exc_info, tuple):
            on_error(record.exc_info[1])
        if not (kept := handler.filter(record)):
            return False
        record = kept if isinstance(kept, logging.LogRecord) else record
        owner = next(each for each in type(handler).__mro__ if "emit" in vars(each))
        with GUARD.cutting_short():
            handler.emit(record) if first_party.file_of(owner) else emit(handler, record)
        return True

    logging.Handler.handle = handle  # type: ignore[assignment,method-assign]
    logging.StreamHandler.emit = logging.FileHandler.emit = emit  # type: ignore[assignment,method-assign]


def log_hooks() -> Iterator[Any]:
    """Whatever is set up to be given what is logged."""
    yield from (logging.getLogRecordFactory(), logging.getLoggerClass())
    for logger in (logging.root, *logging.root.manager.loggerDict.values()):
        for each in (logger, *getattr(logger, "handlers", ())):
            yield from (each, *getattr(each, "filters", ()), getattr(each, "formatter", None))
    if structlog := sys.modules.get("structlog"):
        yield from (*structlog.get_config()["processors"], structlog.get_config()["wrapper_class"])
    if loguru := sys.modules.get("loguru"):
        yield loguru.logger._core.patcher
        for each in loguru.logger._core.handlers.values():
            yield from (each._filter, each._formatter, *vars(each._sink).values())


def kept_in(handler: logging.Handler) -> list[Any]:
    """The objects through which code could read the records."""
    held = (vars(handler).get(name) for name in ("stream", "buffer", "queue"))
    return [handler, *(each for each in held if each is not None and each not in (sys.stdout, sys.stderr))]


def log_levels(logger: object) -> str:
    """Those that bear on a logger and its children. For anything else that `logging` has, all of them."""
    while isinstance(logger, logging.LoggerAdapter):
        logger = logger.logger
    start = logger if isinstance(logger, logging.Logger) else logging.root
    known = (each for each in logging.root.manager.loggerDict.values() if isinstance(each, logging.Logger))
    below = (each for each in known if start is logging.root or each.name.startswith(f"{start.name}."))
    levels = sorted((each.name, each.level) for each in below if each.level)
    return repr((start.getEffectiveLevel(), start.disabled, levels, logging.root.manager.disable))
