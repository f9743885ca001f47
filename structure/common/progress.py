"""Progress, on a terminal's stderr and nowhere else."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")
_LOCK = threading.Lock()


@cache
def _display() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, refresh_per_second=4, redirect_stdout=False)


@contextmanager
def stage(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Shows a line while it lasts, below those of the stages around it. It gives a function that counts one item."""
    if not getattr(sys.stderr, "rich_proxied_file", sys.stderr).isatty():  # an outer stage stands in for the stream
        yield lambda: None
        return
    from rich.markup import escape

    with _LOCK:
        task = (display := _display()).add_task(escape(description), total=total)
        display.start()
    try:
        yield partial(display.advance, task)
    finally:
        with _LOCK:
            display.remove_task(task)
            if not display.tasks:
                display.stop()


def with_progress(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    with stage(description, total) as advance:
        for each in items:
            yield each
            advance()
