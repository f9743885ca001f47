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
from structure.source.tree import TEST_CODE
from upgrade_check.model.app import Loaded
from upgrade_check.rules.case import RawFinding

Loss = Literal["sure", "maybe"] | None
PROSE = (".md", ".rst")


def _surely_serve(workers: list[Worker], queue: str) -> bool:
    return any(each.takes_any or queue in each.queues for each in workers)


def _loss(before: list[Worker], after: list[Worker], queue: str) -> Loss:
    conditions = {None, *(each.when for each in before if _surely_serve([each], queue))}
    if _surely_serve([each for each in after if each.when in conditions], queue):
        return None
    unread_before, unread_after = (
        {(each.unread, each.when) for each in side if each.unread} for side in (before, after)
    )
    if _surely_serve(before, queue):
        return "maybe" if unread_after or _surely_serve(after, queue) else "sure"
    return "maybe" if any({each, (each[0], None)}.isdisjoint(unread_after) for each in unread_before) else None


def _on(queue: str, workers: list[Worker]) -> list[Worker]:
    return [each for each in workers if each.unread or queue in each.queues]


def _may_have_left(before: list[Worker], after: list[Worker], workflow: str) -> bool:
    """The code that computes a list has changed, and no other list plainly holds the workflow."""
    computed = {each.unlisted for each in before}
    is_kept = any(
        each.workflows is None or {workflow, "*"} & {*each.plainly} or (each.unlisted and each.unlisted in computed)
        for each in after
    )
    return bool(before) and bool(after) and not is_kept


def _essence(worker: Worker) -> object:
    return worker.model_dump(exclude={"file", "line"})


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
        old, new = ([each for each in side if _lists(each, workflow) or each.unlisted] for side in (before, after))
        loss, is_named = _loss(old, new, queue) or self._undeclared(queue), _surely_serve(new, queue)
        if not is_named:
            loss = max(loss, self._by_settings(queue, len(new)), key=[None, "maybe", "sure"].index)
        is_unlisted = self.is_unlisted(workflow, queue) and not _loss(before, after, queue)
        if is_unlisted and not any(each.unlisted for each in _on(queue, after)):
            return self._at(
                queue, RawFinding("workflow-not-registered", f"no worker of queue {queue} lists {workflow}")
            )
        if is_unlisted or (not loss and _may_have_left(_on(queue, old), _on(queue, new), workflow)):
            loss, unsure = "maybe", f"{workflow} may no longer be on the list of a worker of queue {queue}"
        if loss == "sure" and after:
            return self._at(queue, RawFinding("queue-not-served", f"no worker of the candidate serves queue {queue}"))
        files = self._files_that_drop(queue) if any(each.unread for each in new) and not is_named else ()
        if not (loss or files):
            return None
        why = "the workers are set up otherwise, and source does not show how. Make sure that one still takes it"
        return replace(self._at(queue, RawFinding("wiring-changed", unsure, why)), files=files or self._changed_files())

    @property
    def is_unchanged(self) -> bool:
        old, new = ([_essence(each) for each in side] for side in (self._old, self._new))
        return old == new and (self.settings[0] or self.settings[1]).queues == self.settings[1].queues

    def is_anothers(self, queue: str | None) -> bool:
        """Both builds name all their queues, and this is none of them."""
        workers = [each for side in self._workers() for each in side]
        is_shared = not queue or queue.startswith(self._table.own_queues)
        return (
            bool(workers)
            and not is_shared
            and not any(each.unread or _surely_serve([each], str(queue)) for each in workers)
        )

    def has_step(self, workflow: str, step: str) -> tuple[bool | None, ...]:
        """For each build: whether a worker on the workflow's own queues lists it. None where source does not show."""

        def of(workers: list[Worker]) -> bool | None:
            own = {
                queue for each in workers if _lists(each, workflow) for queue in (*each.queues, each.unread) if queue
            }
            peers = [each for each in workers if own.intersection([*each.queues, each.unread])]
            is_listed = any({step, "*"} & {*each.steps} for each in peers)
            return is_listed if is_listed or (peers and all(each.lists_all_steps for each in peers)) else None

        return tuple(map(of, self._workers()))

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
        """Where a worker's queue is computed, the changed files that named it, if none names it now."""
        if not self.files:
            return ()
        name = re.escape(queue)
        in_code, in_settings = rf"""["']{name}["']""", rf"(?i:queue).*(?<![\w-]){name}(?![\w-])"
        was, still = (
            [
                path
                for path in sorted(self.files.paths)
                if not path.endswith(PROSE) and not TEST_CODE.search(path)
                if re.search(in_code if path.endswith(".py") else in_settings, "\n".join(side.lines(path) or ()))
            ]
            for side in (self.files.old, self.files.new)
        )
        return () if len(still) >= len(was) else tuple(path for path in was if path not in still)

    def _changed_files(self) -> tuple[str, ...]:
        paths = self.files.paths if self.files else set()
        return tuple(sorted(paths & {each.file for each in (*self._old, *self._new)}))

    def _at(self, queue: str, finding: RawFinding) -> RawFinding:
        """At the edited worker, the one in the file that served the queue first."""
        known, served = list(map(_essence, self._old)), {each.file for each in self._old if queue in each.queues}
        edited = [each for each in self._new if each.file and _essence(each) not in known]
        worker = min(edited, key=lambda each: each.file not in served, default=None)
        return replace(finding, file=worker.file, line=worker.line) if worker else finding

    def findings(self, workflow: str, queue: str | None, activity_queues: list[str]) -> Iterator[RawFinding]:
        if found := self.of_run(workflow, queue):
            yield found
        for each in activity_queues:
            if loss := self.is_dropped(each):
                summary = f"an open activity waits on queue {each}, which no worker of the candidate is seen to serve"
                yield self._at(each, RawFinding("queue-not-served" if loss == "sure" else "wiring-changed", summary))
