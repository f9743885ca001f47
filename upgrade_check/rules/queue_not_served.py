"""Whether a worker of the candidate will pick a run up, where one of the baseline would."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Literal

from structure.comparison.files import FileChanges
from structure.comparison.pairing import ManifestPair
from structure.engines import TABLES
from structure.manifest import Worker
from upgrade_check.model.app import Loaded
from upgrade_check.rules.case import RawFinding

Loss = Literal["sure", "maybe"] | None
PROSE = (".md", ".rst", ".py")


def _surely_serve(workers: list[Worker], queue: str) -> bool:
    return any(each.takes_any or queue in each.queues for each in workers)


def _loss(before: list[Worker], after: list[Worker], queue: str) -> Loss:
    unread_before, unread_after = ({each.unread for each in side if each.unread} for side in (before, after))
    if _surely_serve(after, queue):
        return None
    if _surely_serve(before, queue):
        return "maybe" if unread_after else "sure"
    return "maybe" if unread_before - unread_after else None


def _lists(worker: Worker, workflow: str) -> bool:
    return worker.workflows is None or bool({workflow, "*"} & {*worker.workflows})


class Serving:
    """For one baseline. `settings` are what each build's check was given, where that is known."""

    def __init__(
        self, manifests: ManifestPair, files: FileChanges | None, settings: tuple[Loaded | None, Loaded]
    ) -> None:
        self.files, self.settings, engine = files, settings, settings[1].engine
        self._table = TABLES[engine]
        self._old, self._new = (
            [each for each in side.workers if each.engine == engine] for side in (manifests.old, manifests.new)
        )
        self.of_run = cache(self._of_run)

    def _workers(self) -> Iterator[list[Worker]]:
        return ([each for each in side if each.role == "worker"] for side in (self._old, self._new))

    def _of_run(self, workflow: str, queue: str | None) -> RawFinding | None:
        if not queue or queue.startswith(self._table.own_queues):
            return None
        (before, after), unsure = self._workers(), f"queue {queue} may no longer be served"
        old, new = ([each for each in side if _lists(each, workflow) or not each.lists_all] for side in (before, after))
        loss = _loss(old, new, queue) or self._undeclared(queue)
        if not _surely_serve(new, queue):
            loss = max(loss, self._by_settings(queue, len(new)), key=[None, "maybe", "sure"].index)
        if self.is_unlisted(workflow, queue) and not _loss(before, after, queue):
            if all(each.lists_all for each in after if each.unread or queue in each.queues):
                return self._at(RawFinding("workflow-not-registered", f"no worker of queue {queue} lists {workflow}"))
            loss, unsure = "maybe", f"{workflow} may no longer be on the list of a worker of queue {queue}"
        if loss == "sure" and after:
            return self._at(RawFinding("queue-not-served", f"no worker of the candidate serves queue {queue}"))
        files = (
            self._files_that_drop(queue) if any(each.unread for each in new) and not _surely_serve(new, queue) else ()
        )
        if loss or files:
            why = "the workers are set up otherwise, and source does not show how. Make sure that one still takes it"
            return replace(self._at(RawFinding("wiring-changed", unsure, why)), files=files or self._changed_files())
        return None

    def is_unlisted(self, workflow: str, queue: str | None = None) -> bool:
        """It was on the list of a worker that may serve the queue, and is on none now."""
        was, still = (
            any(_lists(each, workflow) for each in side if queue is None or each.unread or queue in each.queues)
            for side in self._workers()
        )
        return was and not still and any(each.workflows is not None for each in self._new)

    def is_dropped(self, queue: str) -> Loss:
        """For a queue that a command goes to, which may be another application's."""
        before, after = self._workers()
        loss = _loss(before, after, queue) if _surely_serve(before, queue) else None
        return loss or self._undeclared(queue)

    def _undeclared(self, queue: str) -> Loss:
        before = [each for each in self._old if each.role == "declared"]
        return _loss(before, [each for each in self._new if each.role != "worker"], queue)

    def _by_settings(self, queue: str, workers: int) -> Loss:
        old, new = self.settings
        if new.queues is None or {queue, "*"} & {*new.queues}:
            return None
        if old and queue in (old.queues or ()):
            return "sure" if workers <= 1 else "maybe"
        return "maybe" if old is None or "*" in (old.queues or ()) else None

    def _files_that_drop(self, queue: str) -> tuple[str, ...]:
        """Where code does not name a worker's queue, a settings file may."""
        names_it = re.compile(rf"(?i:queue).*(?<![\w-]){re.escape(queue)}(?![\w-])").search
        return tuple(
            path
            for path in sorted(self.files.paths if self.files else ())
            if self.files and not path.endswith(PROSE) and any(map(names_it, self.files.old.lines(path) or ()))
            if not any(map(names_it, self.files.new.lines(path) or ()))
        )

    def _changed_files(self) -> tuple[str, ...]:
        paths = self.files.paths if self.files else set()
        return tuple(sorted(paths & {each.file for each in (*self._old, *self._new)}))

    def _at(self, finding: RawFinding) -> RawFinding:
        known = [each.model_dump(exclude={"line"}) for each in self._old]
        edited = (each for each in self._new if each.file and each.model_dump(exclude={"line"}) not in known)
        worker = next(edited, None)
        return replace(finding, file=worker.file, line=worker.line) if worker else finding

    def findings(self, workflow: str, queue: str | None, activity_queues: list[str]) -> Iterator[RawFinding]:
        if found := self.of_run(workflow, queue):
            yield found
        for each in activity_queues:
            if loss := self.is_dropped(each):
                summary = f"an open activity waits on queue {each}, which no worker of the candidate is seen to serve"
                yield self._at(RawFinding("queue-not-served" if loss == "sure" else "wiring-changed", summary))
