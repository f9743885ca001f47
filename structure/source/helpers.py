"""Other processes that work ahead of the analysis. They change no result: what they miss, the caller does itself."""

from __future__ import annotations

import gc
import pickle
import subprocess
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from threading import Condition, Thread
from typing import Any, NamedTuple

from structure.common.cores import available_cores
from structure.syntax.nodes import RECURSION_LIMIT

MOST_HELPERS = 7
START_SECONDS = 0.25
BATCH_SECONDS = 0.04  # long beside the few milliseconds that a feeding thread waits for the interpreter's lock
# Not multiprocessing: it either forks a process that has threads, or imports the caller's `__main__` again.
SERVE = "import sys; sys.path.insert(0, sys.argv[1]); from structure.source.helpers import serve; serve()"


class Task(NamedTuple):
    run: Callable[[str], Any]
    speed: int  # characters a second, roughly


Job = tuple[Task, str]


def _seconds(job: Job) -> float:
    task, text = job
    return len(text) / task.speed


def serve() -> None:
    gc.disable()
    sys.setrecursionlimit(RECURSION_LIMIT)
    for module in sys.argv[2:]:
        import_module(module)
    while True:  # until the caller's end of the pipe closes
        pickle.dump([pickle.dumps(run(text)) for run, text in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
        sys.stdout.buffer.flush()


class Helpers:
    def __init__(self) -> None:
        self._spare_cores = 0
        self._running: list[tuple[subprocess.Popen[bytes], Thread]] = []
        self._changed = Condition()
        self._waiting: OrderedDict[Job, None] = OrderedDict()
        self._taken: dict[Job, bytes | None] = {}

    @contextmanager
    def working(self, *, eager: bool = False) -> Iterator[None]:
        """Requests count only inside it, and no process outlives it.

        If `eager`, one helper starts now and loads the parser, before it is known to be needed.
        """
        self._spare_cores = min(available_cores() - 1, MOST_HELPERS)
        try:
            if eager:
                self._start_up_to(1, "structure.syntax.lowering", "structure.source.parsing")
            yield
        finally:
            with self._changed:
                self._spare_cores = 0
                self._changed.notify_all()
            for process, feeder in self._running:
                process.kill()
                feeder.join()
            self._running, self._waiting, self._taken = [], OrderedDict(), {}

    def request(self, task: Task, texts: list[str], *, is_guess: bool = False) -> None:
        """Give them in the order of need. Helpers start from the end, so as to keep out of the caller's way."""
        if not texts:
            return
        with self._changed:
            jobs = [job for text in dict.fromkeys(texts) if (job := (task, text)) not in self._taken]
            self._waiting |= dict.fromkeys(reversed(jobs))
            for job in [] if is_guess else jobs:
                self._waiting.move_to_end(job, last=False)
            self._changed.notify_all()
        self._start_up_to(int(sum(map(_seconds, jobs)) / START_SECONDS))

    def result(self, task: Task, text: str) -> Any:
        """It never waits, so a slow or dead helper costs nothing."""
        with self._changed:
            self._waiting.pop((task, text), None)
            done = self._taken.get((task, text))
        return pickle.loads(done) if done else task.run(text)

    def _start_up_to(self, count: int, *modules: str) -> None:
        with suppress(OSError):
            while len(self._running) < min(count, self._spare_cores):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", SERVE, Path(__file__).parents[2], *modules],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    pipesize=2**20,
                )
                feeder = Thread(target=self._feed, args=(process,), daemon=True)
                feeder.start()
                self._running.append((process, feeder))

    def _feed(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        with suppress(Exception), process:  # it died, or something in it wrote to its output
            while batch := self._next_batch():
                process.stdin.write(pickle.dumps([(task.run, text) for task, text in batch]))
                process.stdin.flush()
                self._taken |= zip(batch, pickle.load(process.stdout), strict=True)

    def _next_batch(self) -> list[Job]:
        batch, seconds = [], 0.0
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._spare_cores)
            while self._spare_cores and self._waiting and seconds < BATCH_SECONDS:
                job, _ = self._waiting.popitem(last=False)
                self._taken[job] = None
                batch.append(job)
                seconds += _seconds(job)
        return batch
