"""Keeps the application's logging set-up, and throws away its output, which may hold a payload."""

import logging
from collections.abc import Callable


def silence_logging(on_error: Callable[[BaseException | None], None]) -> None:
    """Levels and filters still apply, so a call that raises in production raises here."""

    def handle(handler: logging.Handler, record: logging.LogRecord) -> bool:
        if isinstance(record.exc_info, tuple):
            on_error(record.exc_info[1])
        return bool(handler.filter(record))

    logging.Handler.handle = handle  # type: ignore[assignment,method-assign]
