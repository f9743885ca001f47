"""Spreads a stream of runs over worker processes, reading no further ahead than they can take."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self, TypeVar

from structure.common.progress import stage
from upgrade_check.model.app import Loaded
from upgrade_check.model.observation import Observation
from upgrade_check.model.run import Run
from upgrade_check.model.wiring import Survey, Surveyed
from upgrade_check.pool.crews import Crews
from upgrade_check.pool.process import Launch

Result = TypeVar("Result")
BATCH = 32
BATCH_SECONDS = 0.4


class Pool:
    def __init__(self, candidate: Launch, jobs: int, likely: Sequence[Launch] = ()) -> None:
        """The `likely` builds are imported beside the candidate, rather than when a run first needs them."""
        self.candidate, self._jobs, self._likely = candidate, jobs, likely
        self._crews = Crews(jobs)
        self._loaded: Loaded | None = None

    def __enter__(self) -> Self:
        threading.Thread(target=self._crews.watch, daemon=True).start()
        for launch in (self.candidate, *self._likely):
            self._crews.workers(launch)[0].start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._crews.close()

    def loaded(self) -> Loaded:
        """Asked once: later, that worker's pipe belongs to the thread that has leased it."""
        if not self._loaded:
            with stage(f"Starting {self.candidate.name}"):
                self._loaded = self.loaded_by(self.candidate)
        return self._loaded

    def loaded_by(self, launch: Launch) -> Loaded:
        """Between streams of runs only."""
        return self._crews.workers(launch)[0].loaded()

    def survey(self, launch: Launch, request: Survey, *, in_a_twin: bool = False) -> Surveyed | None:
        """Between streams of runs only. A twin is another process of the same build."""
        return self._crews.workers(launch, twins=in_a_twin)[0].survey(request)

    def stop_the_twins(self, launch: Launch) -> None:
        for worker in self._crews.workers(launch, at_least=0, twins=True):
            worker.stop()

    def follow_the_setup(self, launch: Launch) -> None:
        """For a launch that now wants more frontiers."""
        for twins in (False, True):
            for worker in self._crews.workers(launch, at_least=0, twins=twins):
                worker.follow_the_setup()
        for worker in self._crews.workers(launch, at_least=0):
            worker.start()

    def warm_up(self, runs: int) -> None:
        """Start as many workers as so many runs will keep busy."""
        wanted = min(self._jobs // (1 + len(self._likely)), 1 + runs // (4 * BATCH))
        for worker in self._crews.workers(self.candidate, wanted):
            worker.start()

    def replay(self, launch: Launch, runs: list[Run], *, in_a_twin: bool = False) -> list[Observation]:
        if not runs:
            return []
        with self._crews.lease(launch, twin=in_a_twin) as worker:
            return worker.replay(runs)

    def map(self, job: Callable[[list[Run]], list[Result]], runs: Iterable[Run]) -> Iterator[Result]:
        """`job` runs on enough threads that no worker waits while a batch is judged. Results come in any order."""
        threads = 2 * self._jobs - 1
        waiting: queue.Queue[Run | None] = queue.Queue(2 * BATCH * self._jobs)
        results: queue.SimpleQueue[list[Result] | BaseException | None] = queue.SimpleQueue()

        def feed() -> None:
            for run in runs:
                while not self._crews.closing.is_set():
                    try:
                        waiting.put(run, timeout=0.2)
                        break
                    except queue.Full:
                        continue
                else:
                    return
            waiting.put(None)

        def work() -> None:
            size = 1
            while (first := waiting.get()) is not None:
                batch, started = [first], time.monotonic()
                while len(batch) < size and (more := _take(waiting)):
                    batch.append(more)
                results.put(job(batch))
                size = min(size * 2, BATCH) if time.monotonic() - started < BATCH_SECONDS else max(size // 2, 1)
            waiting.put(None)

        def reporting(task: Callable[[], None]) -> None:
            try:
                task()
                results.put(None)
            except BaseException as error:
                results.put(error)

        self.loaded()
        tasks = [feed, *[work] * threads]
        for task in tasks:
            threading.Thread(target=reporting, args=[task], daemon=True).start()
        running = len(tasks)
        while running:
            ready = results.get()
            if isinstance(ready, BaseException):
                raise ready
            running -= ready is None
            yield from ready or ()


def _take(waiting: "queue.Queue[Run | None]") -> Run | None:
    try:
        run = waiting.get_nowait()
    except queue.Empty:
        return None
    if run is None:
        waiting.put(None)
    return run
