"""Runs a workflow until it can go no further, one thread at a time, and leaves it standing there.

Nothing is ever raised into user code to stop it, so no `except` or `finally` of the workflow runs.
A thread that stops blocks for good, and a task that stops waits on a future that is never set.
"""

import _thread
import asyncio
import contextvars
import sys
import threading
from collections.abc import Callable, Coroutine
from time import sleep
from types import FrameType
from typing import Any, NoReturn

from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.lines import LINES

MAX_CLOCK_JUMPS = 10_000
_local = threading.local()
_standing: list[Any] = []  # collecting a stopped task would run its `finally`


class _Stop(BaseException):
    """Unwinds the engine's own frames, back to the event loop's executor."""


class Scheduler:
    def __init__(self, is_engine_call: Callable[[Any], bool], has_more_history: Callable[[], bool]) -> None:
        self.is_engine_call, self._has_more_history = is_engine_call, has_more_history
        self.stopped_threads: list[tuple[FrameType, contextvars.Context]] = []
        self.tasks: list[asyncio.Task[Any]] = []
        self.loops: list[Loop] = []
        self.stops = 0
        self.lost_control = False  # a thread of the workflow's own making stopped
        self._at_rest = _thread.allocate_lock()

    def run(self, start: Callable[[], object]) -> None:
        self.hand_over(start, self._at_rest)
        if any(not task.done() for task in self.tasks):
            _standing.append(self.tasks)

    def hand_over(self, call: Callable[[], Any], baton: _thread.LockType) -> list[tuple[Any, BaseException | None]]:
        """Run `call` on a new thread and wait. The list is empty if that thread stopped."""
        outcome: list[tuple[Any, BaseException | None]] = []

        def body() -> None:
            _local.baton, _local.inline = baton, 0
            LINES.follow_this_thread()
            try:
                outcome.append((call(), None))
            except BaseException as error:
                outcome.append((None, error))
            baton.release()

        baton.acquire()
        _thread.start_new_thread(body, ())
        baton.acquire()
        return outcome

    def stop(self, *, whole_run: bool = False) -> NoReturn:
        self.stops += 1
        if getattr(_local, "inline", 0) and not whole_run:
            raise _Stop
        self.stopped_threads.append((sys._getframe(1), contextvars.copy_context()))
        self.lost_control |= not hasattr(_local, "baton")
        baton = self._at_rest if whole_run or self.lost_control else _local.baton
        if baton.locked():
            baton.release()
        while True:
            sleep(86_400)  # thousands of threads that wait on locks would slow every other lock of the process

    def may_skip_time(self) -> bool:
        """Plain `asyncio` sleeps leave no row. They are skipped, unless the run has reached its frontier."""
        return not self.stops or self._has_more_history()

    def run_coroutine(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        loop = Loop(self)
        self.loops.append(loop)
        task = loop.create_task(coroutine)
        loop.run_forever()
        return task.result() if task.done() else self.stop()


class Loop(asyncio.BaseEventLoop):
    """Has no sockets and a clock of its own, and stops when nothing is ready."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self._scheduler, self._selector = scheduler, self
        self._now, self._jumps = 0.0, 0

    def time(self) -> float:
        return self._now

    def select(self, timeout: float | None) -> list[Any]:
        if timeout and self._jumps < MAX_CLOCK_JUMPS and self._scheduler.may_skip_time():
            self._now, self._jumps = self._now + timeout, self._jumps + 1
        elif timeout != 0:
            self.stop()
        return []

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    def __del__(self) -> None:
        pass  # there is nothing to close

    def create_task(self, *arguments: Any, **keywords: Any) -> Any:
        task = super().create_task(*arguments, **keywords)
        self._scheduler.tasks.append(task)
        return task

    def run_in_executor(self, executor: object, call: Any, *arguments: Any) -> Any:  # type: ignore[override]
        future = self.create_future()
        outcome: list[tuple[Any, BaseException | None]] = []
        if self._scheduler.is_engine_call(call):
            _local.inline += 1
            asyncio._set_running_loop(None)
            try:
                outcome = [(call(*arguments), None)]
            except _Stop:
                pass
            except Exception as error:
                outcome = [(None, error)]
            finally:
                asyncio._set_running_loop(self)
                _local.inline -= 1
        else:
            outcome = self._scheduler.hand_over(lambda: call(*arguments), _thread.allocate_lock())
        for result, failure in outcome:
            # Later, as a real thread's result comes: the other tasks draw their step ids first.
            self.call_soon(_settle, future, result, failure)
        return future

    async def _network(self, *_: object, **__: object) -> NoReturn:
        GUARD.refuse("the network")

    async def _process(self, *_: object, **__: object) -> NoReturn:
        GUARD.refuse("a process")

    create_connection = create_unix_connection = create_datagram_endpoint = sock_connect = _network
    subprocess_exec = subprocess_shell = _process


def _settle(future: "asyncio.Future[Any]", result: Any, failure: BaseException | None) -> None:
    if not future.cancelled():
        future.set_exception(failure) if failure else future.set_result(result)
