"""Whether a worker of the candidate will pick a run up, where one of the baseline would."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Literal

from structure.comparison.files import FileChanges
from structure.comparison.pairing import ManifestPair
from structure.engines import TABLES
from structure.manifest import Manifest, Worker
from structure.source.inventory import Inventory
from structure.source.tree import TEST_CODE
from upgrade_check.model.app import ANY, Loaded
from upgrade_check.model.observation import Observation
from upgrade_check.rules.case import RawFinding

Loss = Literal["sure", "maybe"] | None
PROSE = (".md", ".rst")
ADD_A_WORKER = "add the --worker that does, or if the run is another application's, leave it out with --task-queue"


def _workers_of(manifest: Manifest, loaded: Loaded | None, engine: str) -> list[Worker]:
    """As they were seen to start, or else as far as source spells them out."""
    if not loaded or loaded.workers is None:
        return [each for each in manifest.workers if each.engine == engine]
    seen = partial(Worker, engine=engine, file="", line=0)
    worker = partial(seen, role="worker")
    serving = [
        worker(queues=[each.queue], takes_any=each.queue == ANY, workflows=each.workflows, steps=each.activities)
        for each in loaded.workers
    ]
    return serving + [
        seen(role="stored" if each.is_stored else "declared", queues=[name]) for name, each in loaded.declared.items()
    ]


def _surely_serve(workers: list[Worker], queue: str) -> bool:
    return any(each.takes_any or queue in each.queues for each in workers)


def _loss(before: list[Worker], after: list[Worker], queue: str) -> Loss:
    if _surely_serve(after, queue) or not _surely_serve(before, queue):
        return None
    return "maybe" if any(each.unread for each in after) else "sure"


def _on(queue: str, workers: list[Worker]) -> list[Worker]:
    return [each for each in workers if each.unread or each.takes_any or queue in each.queues]


def _essence(worker: Worker) -> object:
    return worker.model_dump(exclude={"file", "line"})


def _lists(worker: Worker, workflow: str) -> bool:
    return worker.workflows is None or bool({workflow, ANY} & {*worker.workflows})


class Serving:
    """For one baseline. `settings` are what each build's replay worker loaded, where that is known."""

    def __init__(self, manifests: ManifestPair, files: FileChanges, settings: tuple[Loaded | None, Loaded]) -> None:
        self.files, self.settings, engine = files, settings, settings[1].engine
        self._table, self.is_observed = TABLES[engine], settings[1].workers is not None
        sides = manifests.old, manifests.new
        self._old, self._new = (_workers_of(*each, engine) for each in zip(sides, settings, strict=True))
        self._spelled = [_workers_of(each, None, engine) for each in sides]
        self.of_run = cache(self._of_run)

    def _workers(self) -> Iterator[list[Worker]]:
        return ([each for each in side if each.role == "worker"] for side in (self._old, self._new))

    def _of_run(self, workflow: str, queue: str | None) -> RawFinding | None:
        if not queue or queue.startswith(self._table.own_queues):
            return None
        (before, after), unsure = self._workers(), f"queue {queue} may no longer be served"
        old, new = ([each for each in side if _lists(each, workflow) or each.unlisted] for side in (before, after))
        loss, is_named = _loss(old, new, queue) or self._undeclared(queue), _surely_serve(new, queue)
        if not (is_named or self.is_observed):
            loss = max(loss, self._by_settings(queue, len(new)), key=[None, "maybe", "sure"].index)
        is_unlisted = self.is_unlisted(workflow, queue) and not _loss(before, after, queue)
        if is_unlisted and not any(each.unlisted for each in _on(queue, after)):
            return self._at(
                queue, RawFinding("workflow-not-registered", f"no worker of queue {queue} lists {workflow}")
            )
        if is_unlisted:
            loss, unsure = "maybe", f"{workflow} may no longer be on the list of a worker of queue {queue}"
        if loss == "sure" and after:
            return self._at(queue, RawFinding("queue-not-served", f"no worker of the candidate serves queue {queue}"))
        if self.is_observed and not is_named:
            summary = f"no worker that the check started takes {workflow} from queue {queue}"
            return RawFinding("wiring-changed", summary, ADD_A_WORKER)
        files = self._files_that_drop(queue) if any(each.unread for each in new) and not is_named else ()
        if not (loss or files):
            return None
        why = "the workers are set up otherwise, and source does not show how. Check with --worker"
        return replace(self._at(queue, RawFinding("wiring-changed", unsure, why)), files=files or self._changed_files())

    @property
    def is_unchanged(self) -> bool:
        old, new = ([_essence(each) for each in side] for side in (self._old, self._new))
        before, after = self.settings[0] or self.settings[1], self.settings[1]
        return old == new and (before.queues, before.declared) == (after.queues, after.declared)

    def is_anothers(self, queue: str | None) -> bool:
        """Both builds name all their queues, and this is none of them."""
        workers = [each for side in self._workers() for each in side]
        is_shared = not queue or queue.startswith(self._table.own_queues)
        may_be_served = any(each.unread or _surely_serve([each], str(queue)) for each in workers)
        return bool(workers) and not (is_shared or may_be_served)

    def has_step(self, workflow: str, step: str, queue: str = "") -> tuple[bool | None, ...]:
        """For each build: whether a worker of the queue, or of the workflow's own, lists it. None if unknown."""

        def of(workers: list[Worker]) -> bool | None:
            hosts = [each for each in workers if _lists(each, workflow) and not queue]
            own = {queue, *(name for each in hosts for name in each.queues)}
            peers = [each for each in workers if each in hosts or own.intersection(each.queues)]
            if any({step, ANY} & {*each.steps} for each in peers):
                return True
            is_whole = all(each.lists_all_steps for each in peers) and not any(
                each.unread for each in workers if each not in hosts
            )
            return False if peers and is_whole else None

        return tuple(map(of, self._workers()))

    def is_unlisted(self, workflow: str, queue: str | None = None) -> bool:
        """It was on the list of a worker that may serve the queue, and is on none now."""
        was, still = (
            any(_lists(each, workflow) for each in (side if queue is None else _on(queue, side)))
            for side in self._workers()
        )
        return was and not still and any(each.workflows is not None for each in self._new)

    def is_dropped(self, queue: str) -> Loss:
        """For a queue that a command goes to, which may be another application's."""
        before, after = self._workers()
        return _loss(before, after, queue) or self._undeclared(queue)

    def _undeclared(self, queue: str) -> Loss:
        before = [each for each in self._old if each.role == "declared"]
        return _loss(before, [each for each in self._new if each.role != "worker"], queue)

    def _by_settings(self, queue: str, workers: int) -> Loss:
        old, new = self.settings
        if new.queues is None or {queue, ANY} & {*new.queues}:
            return None
        if old and queue in (old.queues or ()):
            return "sure" if workers <= 1 else "maybe"
        return "maybe" if old is None or ANY in (old.queues or ()) else None

    def _files_that_drop(self, queue: str) -> tuple[str, ...]:
        """Where a worker's queue is computed, the changed files that named it, if none names it now."""
        name = re.escape(queue)
        in_code, in_settings = rf"""["']{name}["']""", rf"(?i:queue).*(?<![\w-]){name}(?![\w-])"
        paths = [each for each in sorted(self.files.paths) if not (each.endswith(PROSE) or TEST_CODE.search(each))]

        def names_it(side: Inventory, path: str) -> bool:
            return bool(re.search(in_code if path.endswith(".py") else in_settings, "\n".join(side.lines(path) or ())))

        was, still = ([each for each in paths if names_it(side, each)] for side in (self.files.old, self.files.new))
        return () if len(still) >= len(was) else tuple(path for path in was if path not in still)

    def _changed_files(self) -> tuple[str, ...]:
        return tuple(sorted(self.files.paths & {each.file for side in self._spelled for each in side}))

    def _at(self, queue: str, finding: RawFinding) -> RawFinding:
        """At the edited worker, the one in the file that served the queue first."""
        old, new = self._spelled
        known, served = list(map(_essence, old)), {each.file for each in old if queue in each.queues}
        edited = [each for each in new if each.file and _essence(each) not in known]
        worker = min(edited, key=lambda each: each.file not in served, default=None)
        return replace(finding, file=worker.file, line=worker.line) if worker else finding

    def findings(self, observation: Observation) -> Iterator[RawFinding]:
        workflow, own = observation.workflow_name, observation.queue
        if found := self.of_run(workflow, own):
            yield found
        is_told = any(each.kind == "activity-not-registered" for each in observation.problems)
        for name, queue in observation.open_activities:
            if queue != own and (loss := self.is_dropped(queue)):
                summary = f"an open activity waits on queue {queue}, which no worker of the candidate is seen to serve"
                yield self._at(queue, RawFinding("queue-not-served" if loss == "sure" else "wiring-changed", summary))
            elif self.is_observed and not is_told and self.has_step(workflow, name, queue) == (True, False):
                summary = f"no worker of queue {queue} lists the open activity {name}"
                yield self._at(queue, RawFinding("activity-not-registered", summary))
