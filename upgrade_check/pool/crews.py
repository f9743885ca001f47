"""The worker processes of each build. A build gets as many as its share of the replays needs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from upgrade_check.pool.group import Group
from upgrade_check.pool.process import Launch

TICK = 0.05


@dataclass
class _Crew:
    launch: Launch
    workers: list[Group] = field(default_factory=list)
    idle: list[Group] = field(default_factory=list)
    replayed_for: float = 0.0

    def hire(self) -> None:
        self.workers.append(Group(self.launch))
        self.idle.append(self.workers[-1])


class Crews:
    def __init__(self, jobs: int) -> None:
        self._jobs, self._crews = jobs, dict[tuple[int, bool], _Crew]()
        self._changed = threading.Condition()
        self.closing = threading.Event()

    def _crew(self, launch: Launch, of_twins: bool) -> _Crew:
        if self.closing.is_set():
            raise KeyboardInterrupt
        return self._crews.setdefault((id(launch), of_twins), _Crew(launch))

    def workers(self, launch: Launch, at_least: int = 1, *, twins: bool = False) -> list[Group]:
        """Between streams of runs only."""
        with self._changed:
            crew = self._crew(launch, twins)
            while len(crew.workers) < at_least:
                crew.hire()
            return list(crew.workers)

    @contextmanager
    def lease(self, launch: Launch, *, twin: bool) -> Iterator[Group]:
        with self._changed:
            while not (crew := self._crew(launch, twin)).idle:
                if len(crew.workers) < self._size_due(crew):
                    crew.hire()
                else:
                    self._changed.wait(TICK)
            worker = crew.idle.pop()
        try:
            yield worker
        finally:
            with self._changed:
                crew.idle.append(worker)
                self._changed.notify_all()

    def _size_due(self, crew: _Crew) -> int:
        """A small check is over before another worker would have started."""
        if not crew.workers or crew.replayed_for <= crew.workers[0].seconds_to_start:
            return 1
        return max(1, round(self._jobs * crew.replayed_for / sum(each.replayed_for for each in self._crews.values())))

    def watch(self) -> None:
        """Until they close, on a thread of its own."""
        while not self.closing.wait(TICK):
            for crew in list(self._crews.values()):
                for each in crew.workers:
                    each.watch()
                    crew.replayed_for += TICK * each.is_replaying

    def close(self) -> None:
        with self._changed:
            self.closing.set()
        for crew in self._crews.values():
            for each in crew.workers:
                each.close()
