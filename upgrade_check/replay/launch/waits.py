"""Takes over the ways in which a program waits, to tell when all of it waits for work.

A sleep may lie in the middle of start-up, or in a loop that serves. So while every thread waits, the clock is put
forward, and only a program that does nothing but wait for a long stretch of that clock has finished starting.
"""

import _thread
import asyncio
import builtins
import contextvars
import os
import queue
import select
import selectors
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from upgrade_check.replay.confinement.stand_in import stand_in, wrap

Call = Callable[..., Any]
SLICE = 0.002  # seconds for which a wait really blocks at a time
SHORTEST = 0.05  # or a thread that polls quickly would never be seen to wait
real_sleep, real_time = time.sleep, time.monotonic


class Waiting(NamedTuple):
    since: int  # the count of activity before it last looked, and found nothing
    until: float | None


def park() -> NoReturn:
    while True:
        real_sleep(86_400)


class Waits:
    def __init__(self) -> None:
        self.activity = 0  # goes up as any wait begins or ends
        self.threads: dict[int, Waiting] = {}
        self.skipped = 0.0
        self.is_over = False
        self.main_context: contextvars.Context | None = None  # as it was when the main thread last waited
        self._main = threading.get_ident()

    def now(self) -> float:
        return real_time() + self.skipped

    def install(self) -> None:
        for owner, name in ((time, "monotonic"), (threading, "_time"), (queue, "time")):
            stand_in(owner, name, lambda _: self.now())
        stand_in(time, "sleep", self._sleep)
        for owner, name in ((signal, "pause"), (signal, "sigwait"), (builtins, "input")):
            stand_in(owner, name, lambda *_: self.for_ever())
        threading._allocate_lock = lambda: _Lock(self)  # type: ignore[attr-defined]  # what a Condition waits on
        wrap(threading.Thread, "join", self._join)
        wrap(socket.socket, "accept", self._accept)
        for name in ("SelectSelector", "PollSelector", "EpollSelector", "KqueueSelector"):
            wrap(getattr(selectors, name, None), "select", self._select)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._leave_a_child_alone)

    def _leave_a_child_alone(self) -> None:
        self.is_over, self._main = True, 0

    def finish(self) -> None:
        self.is_over, threading._allocate_lock = True, _thread.allocate_lock  # type: ignore[attr-defined]

    def for_ever(self) -> NoReturn:
        self.wait(real_sleep, None)
        park()

    def wait(self, attempt: Callable[[float], Any], timeout: float | None) -> Any:
        """`attempt` really waits for some seconds. Returns what it gave, or nothing if the time or start-up ran out."""
        thread, began = threading.get_ident(), real_time()
        until = None if timeout is None else self.now() + timeout
        skipped, self.activity = self.skipped, self.activity + 1
        if thread == self._main:
            self.main_context = contextvars.copy_context()
        try:
            while not self.is_over:
                since = self.activity
                if result := attempt(SLICE):
                    return result
                is_due = until is not None and self.now() >= until
                if is_due and (self.skipped > skipped or real_time() > began + SHORTEST):
                    return result
                self.threads[thread] = Waiting(since, until)
            return None
        finally:
            self.activity += 1
            self.threads.pop(thread, None)

    def block(self, attempt: Callable[[float | None], Any], timeout: float | None) -> Any:
        """As `wait`. Once start-up is over the main thread stays where it is, and any other waits as usual."""
        if self.is_over or (timeout is not None and timeout <= 0):
            return attempt(timeout)
        result = self.wait(attempt, timeout)
        if result or not self.is_over:
            return result
        return park() if threading.get_ident() == self._main else attempt(timeout)

    def _sleep(self, sleep: Call, seconds: float) -> None:
        self.block(sleep, seconds)

    def _join(self, join: Call, thread: threading.Thread, timeout: float | None = None) -> None:
        self.block(lambda seconds: join(thread, seconds) or not thread.is_alive(), timeout)

    def _accept(self, accept: Call, listener: socket.socket) -> Any:
        timeout = listener.gettimeout()
        if timeout != 0 and not self.block(lambda seconds: select.select([listener], [], [], seconds)[0], timeout):
            raise TimeoutError
        return accept(listener)

    def _select(self, select_: Call, selector: selectors.BaseSelector, timeout: float | None = None) -> Any:
        """A wait for a subprocess is no wait for work. An event loop goes on for the replays, without its timers."""
        loop: Any = asyncio._get_running_loop()
        if self.is_over or timeout == 0 or sys._getframe(2).f_globals["__name__"] == "subprocess":
            return select_(selector, timeout)
        if loop is None:
            return self.block(lambda seconds: select_(selector, seconds), timeout)
        events = self.wait(lambda seconds: select_(selector, seconds), timeout)
        if self.is_over:
            for timer in list(loop._scheduled):
                timer.cancel()
        return events or []


class _Lock:
    def __init__(self, waits: Waits) -> None:
        self._waits, self._lock = waits, _thread.allocate_lock()
        self.release, self.locked = self._lock.release, self._lock.locked

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        def attempt(seconds: float | None) -> bool:
            return self._lock.acquire(timeout=-1 if seconds is None else seconds)

        if self._lock.acquire(blocking=False):
            return True
        return blocking and bool(self._waits.block(attempt, None if timeout < 0 else timeout))
