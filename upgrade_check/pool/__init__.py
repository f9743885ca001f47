"""Spreads a stream of runs over worker processes, reading no further ahead than they can take."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar

from upgrade_check.model.app import Loaded
from upgrade_check.model.observation import Observation
from upgrade_check.model.run import Run
from upgrade_check.model.wiring import Survey, Surveyed
from upgrade_check.pool.process import Launch, WorkerProcess

Result = TypeVar("Result")
TICK = 0.05
BATCH = 32
BATCH_SECONDS = 0.1
SECOND_WORKER_AFTER = 0.3  # seconds of replay: a small check is over before another import would be


class Slot:
    """One job's workers: one for each build, started when first needed."""

    def __init__(self, pool: "Pool") -> None:
        self._pool = pool
        self.workers: dict[int, WorkerProcess] = {}

    def worker(self, launch: Launch) -> WorkerProcess:
        if id(launch) not in self.workers:
            self.workers[id(launch)] = WorkerProcess(launch)
            self._pool.workers.append(self.workers[id(launch)])
        return self.workers[id(launch)]

    def replay(self, launch: Launch, runs: list[Run]) -> list[Observation]:
        return list(self.worker(launch).replay(runs))


class Pool:
    def __init__(self, candidate: Launch, jobs: int, likely: list[Launch]) -> None:
        """The `likely` builds are imported beside the candidate, rather than when a run first needs them."""
        self.candidate, self._likely = candidate, likely
        self.workers: list[WorkerProcess] = []
        self._slots = [Slot(self) for _ in range(jobs)]
        self._closing = threading.Event()
        self._loaded: Loaded | None = None

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        for launch in (self.candidate, *self._likely):
            self._slots[0].worker(launch).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        for each in self.workers:
            each.close()

    def _watch(self) -> None:
        while not self._closing.wait(TICK):
            for each in self.workers:
                each.watch()

    def loaded(self) -> Loaded:
        """Asked once: later, that worker's pipe belongs to its slot's thread."""
        self._loaded = self._loaded or self._slots[0].worker(self.candidate).loaded()
        return self._loaded

    def loaded_by(self, launch: Launch) -> Loaded:
        """Between streams of runs only."""
        return self._slots[0].worker(launch).loaded()

    def survey(self, launch: Launch, request: Survey, *, afresh: bool = False) -> Surveyed | None:
        """Between streams of runs only. With `afresh`, by a new process."""
        worker = self._slots[0].worker(launch)
        if afresh:
            worker.stop()
        return worker.survey(request)

    def restart(self, launch: Launch) -> None:
        """For a launch whose set-up has changed."""
        for slot in self._slots:
            if worker := slot.workers.get(id(launch)):
                worker.stop()
                worker.start()

    def warm_up(self, runs: int) -> None:
        """Start as many workers as so many runs will keep busy."""
        for slot in self._slots[1 : 1 + runs // (4 * BATCH)]:
            if not slot.workers:
                slot.worker(self.candidate).start()

    def map(self, job: Callable[[Slot, list[Run]], list[Result]], runs: Iterable[Run]) -> Iterator[Result]:
        """`job` runs on each slot's thread. Results come as they are ready."""
        waiting: queue.Queue[Run | None] = queue.Queue(2 * BATCH * len(self._slots))
        results: queue.SimpleQueue[list[Result] | BaseException | None] = queue.SimpleQueue()
        is_over = threading.Event()

        def feed() -> None:
            for run in runs:
                while not self._closing.is_set():
                    try:
                        waiting.put(run, timeout=0.2)
                        break
                    except queue.Full:
                        continue
                else:
                    return
            waiting.put(None)

        def work(slot: Slot) -> None:
            replayed_for = 0.0
            while not slot.workers and replayed_for < SECOND_WORKER_AFTER and not is_over.wait(TICK):
                if self._closing.is_set():  # another slot failed, so the work will never be over
                    return
                replayed_for += TICK * any(each.is_replaying for each in self.workers)
            size = 1
            while (first := waiting.get()) is not None:
                batch, started = [first], time.monotonic()
                while len(batch) < size and (more := _take(waiting)):
                    batch.append(more)
                results.put(job(slot, batch))
                size = min(size * 2, BATCH) if time.monotonic() - started < BATCH_SECONDS else max(size // 2, 1)
            waiting.put(None)
            is_over.set()

        def reporting(task: Callable[..., None], *arguments: object) -> None:
            try:
                task(*arguments)
                results.put(None)
            except BaseException as error:
                results.put(error)

        self.loaded()
        tasks = [(feed,), *((work, slot) for slot in self._slots)]
        for task in tasks:
            threading.Thread(target=reporting, args=task, daemon=True).start()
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
