"""Watches a starting program from another thread, until it has come to rest."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import thread as executors
from types import FrameType

from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.launch.waits import SLICE, Waits, real_sleep, real_time

# Seconds of the clock that is put forward.
IDLE_WITH_A_WORKER, IDLE_WITH_NONE = 30, 600
EXACT_SKIPS, STRIDE = 10, 2  # after so many skips, short timers are let fall due together
# Real seconds for which something that cannot be seen into must stand still, to count as waiting.
STILL = 5


def _is_an_idle_executor(frame: FrameType) -> bool:
    return frame.f_code is executors._worker.__code__ and frame.f_locals["work_queue"].empty()


def _has_children() -> bool:
    try:
        return hasattr(os, "waitid") and not os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False


class Rest:
    def __init__(self, waits: Waits, count_workers: Callable[[], int], ours: set[int | None]) -> None:
        self._waits, self._count_workers, self._ours = waits, count_workers, ours
        self._standing: dict[int, tuple[tuple[int, int], float, float]] = {}  # where, since when, and at what CPU time
        self._outside_since: float | None = None

    def wait(self, seconds: float, has_failed: Callable[[], bool]) -> bool:
        """False if the program was still busy after so many seconds."""
        waits, deadline = self._waits, real_time() + seconds
        workers, idle, skips = 0, 0.0, 0
        # Twice, since a thread that ends may have woken another that has yet to notice.
        while self._all_wait(deadline, has_failed) and self._all_wait(deadline, has_failed):
            if workers != (workers := self._count_workers()):
                idle, skips = 0.0, 0
            due = [each.until for each in list(waits.threads.values()) if each.until is not None]
            skip = max(min(due, default=0) - waits.now(), STRIDE * (skips >= EXACT_SKIPS))
            idle, skips = idle + skip, skips + 1
            if not due or idle >= (IDLE_WITH_A_WORKER if workers else IDLE_WITH_NONE):
                return True
            waits.skipped += max(skip, SLICE)
        return has_failed()

    def _all_wait(self, deadline: float, has_failed: Callable[[], bool]) -> bool:
        self._waits.activity += 1  # so each must look once more
        while real_time() < deadline and not has_failed():
            real_sleep(SLICE if self._waits.threads else 10 * SLICE)
            activity = self._waits.activity
            frames = {thread: each for thread, each in sys._current_frames().items() if thread not in self._ours}
            resting = [self._rests(thread, frame, activity) for thread, frame in frames.items()]
            if all(resting) and not self._may_await_an_answer() and activity == self._waits.activity:
                return True
        return False

    def _rests(self, thread: int, frame: FrameType, activity: int) -> bool:
        if waiting := self._waits.threads.get(thread):
            self._standing.pop(thread, None)
            return waiting.since == activity
        if _is_an_idle_executor(frame):
            self._standing.pop(thread, None)
            return True
        place = id(frame), frame.f_lasti
        if self._standing.get(thread, (None,))[0] != place:
            self._standing[thread] = place, real_time(), time.process_time()
        _, since, used = self._standing[thread]
        elapsed = real_time() - since
        is_main = thread == threading.main_thread().ident
        return elapsed > STILL and time.process_time() - used < elapsed / 2 and not (is_main and self._reaches_out())

    def _reaches_out(self) -> bool:
        return GUARD.sockets.has_connections or _has_children()

    def _may_await_an_answer(self) -> bool:
        """From a host that it may connect to, or from a process that it started."""
        self._outside_since = (self._outside_since or real_time()) if self._reaches_out() else None
        return self._outside_since is not None and real_time() - self._outside_since < STILL
