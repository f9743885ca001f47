"""Replays one Temporal run, by the SDK's own Replayer, into an Observation."""

import asyncio
import contextlib
import inspect
import sys
import traceback
from collections.abc import AsyncIterator, Callable
from types import SimpleNamespace
from typing import Any

from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.client import Client, WorkflowHistory
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import ConnectConfig
from temporalio.worker import Replayer as SdkReplayer
from temporalio.worker import Worker

from upgrade_check.engines.temporal import private_api
from upgrade_check.engines.temporal.history import (
    STORAGE_REFERENCES,
    HistoryIndex,
    ends_inside_a_task,
    kind_of,
    runs_again,
)
from upgrade_check.engines.temporal.probes import ProbingPlugin, Trace, Watch
from upgrade_check.engines.temporal.sandboxes import Sandboxes
from upgrade_check.engines.temporal.started import SANDBOX, StartedWorkflow, sandbox_refusal
from upgrade_check.engines.temporal.trace_check import VIEW, TraceCheck, WorkerFacts
from upgrade_check.model.app import Loaded, Settings
from upgrade_check.model.observation import Observation, Problem
from upgrade_check.model.run import Run
from upgrade_check.replay.heap import EngineView
from upgrade_check.replay.session import Session, Unsupported

SERVER_PAYLOAD_LIMIT = 2 * 2**20  # a namespace's default
REPLAYER_KEYWORDS = inspect.signature(SdkReplayer).parameters.keys() - {
    "workflow_task_executor",
    "runtime",
    "debug_mode",
    "disable_safe_workflow_eviction",
}
# Accepted, so that one dict of settings can serve both the worker and the check.
OTHER_KEYWORDS = {*inspect.signature(Worker).parameters, "payload_size_limit"}


def _definitions(session: Session) -> list[Any]:
    """Everything that the application's modules define or list."""
    package = str(session.setup.app.module).partition(".")[0]  # which may be installed, away from the working folder
    installed = [each for name, each in list(sys.modules.items()) if each and name.partition(".")[0] == package]
    found = [each for module in (*session.first_party.modules(), *installed) for each in list(vars(module).values())]
    found += [item for each in found if type(each) in (list, tuple) for item in each]
    return found + [
        getattr(each, name)
        for each in found
        if issubclass(type(each), type)
        for name, member in vars(each).items()
        if private_api.is_activity(member)
    ]


def discover(session: Session) -> Settings | None:
    named: dict[str, list[type]] = {}
    for each in dict.fromkeys(each for each in _definitions(session) if private_api.workflow_definition(each)):
        named.setdefault(private_api.workflow_definition(each).name, []).append(each)
    own = {
        name: [each for each in classes if each.__module__ == session.setup.app.module] or classes
        for name, classes in named.items()
    }
    if twice := [str(name) for name, classes in own.items() if len(classes) > 1]:
        raise Unsupported(
            f"it imports several workflows named {twice[0]}. "
            "List the worker's own in UpgradeCheck.temporal(workflows=[...])"
        )
    return Settings("temporal", {"workflows": [classes[0] for classes in own.values()]}) if own else None


class Replayer:
    view: EngineView = VIEW

    def __init__(self, session: Session, options: dict[str, Any], start_up: Callable[[], None]) -> None:
        if unknown := options.keys() - REPLAYER_KEYWORDS - OTHER_KEYWORDS:
            raise Unsupported(f"{min(unknown)} is not a setting of Temporal's Worker")
        start_up()
        self._session, self._watch, self._loop = session, Watch(), asyncio.new_event_loop()
        self._probe = ProbingPlugin(self._watch, Sandboxes(lambda: bool(session.moved())))
        self._keywords: dict[str, Any] = {name: each for name, each in options.items() if name in REPLAYER_KEYWORDS} | {
            "plugins": [*options.get("plugins", ()), self._probe],
            "build_id": session.setup.build_id or options.get("build_id") or "candidate",
            # Debug mode turns off the deadlock detector, which counts wall time and so trips under load.
            "debug_mode": True,
            "runtime": Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None),
        }
        self._extensions = [*options.get("plugins", ()), *options.get("interceptors", ())]
        self._feeds: dict[str, tuple[list[WorkflowHistory], AsyncIterator[Any]]] = {}
        self._open = contextlib.AsyncExitStack()
        self._validate(options.get("namespace", "default"))
        self._workflows = {private_api.workflow_definition(each).name: each for each in self._probe.config["workflows"]}
        listed = options.get("activities")
        activities = (
            [each for each in _definitions(session) if private_api.is_activity(each)]
            if listed is None
            else list(listed)
        )
        activities = _with_the_plugins(activities, options, self._probe.config)
        self._facts = WorkerFacts(
            self._probe.config["data_converter"],
            {private_api.activity_definition(each).name: each for each in activities},
            listed is not None,
            None
            if options.get("disable_payload_error_limit")
            else options.get("payload_size_limit", SERVER_PAYLOAD_LIMIT),
        )
        self.loaded = Loaded(
            "temporal",
            [name or "*" for name in self._workflows],
            None if listed is None else [name or "*" for name in self._facts.activities],
            options.get("namespace"),
            settings={
                name: [type(item).__name__ for item in each] if type(each) in (list, tuple) else []
                for name, each in options.items()
                if each
            },
            of_libraries=[
                name for name, each in self._workflows.items() if name and not session.first_party.file_of(each)
            ],
            queues=[options["task_queue"]] if options.get("task_queue") else None,
        )
        self.step_names = [name for name in self._facts.activities if name]
        self.is_spent = False

    def _validate(self, namespace: str) -> None:
        """Opening a feed has the SDK import each workflow in its sandbox."""
        try:
            self._loop.run_until_complete(self._feed(namespace))
        except RuntimeError as error:
            if not (refusal := sandbox_refusal(error)):
                raise
            position = self._session.first_party.position(list(traceback.walk_tb(refusal.__traceback__))[::-1])
            raise Unsupported(
                f"{SANDBOX} refuses to import {f'{position.file} (line {position.line})' if position else 'it'}, so no "
                "worker would start. Import that module under `with workflow.unsafe.imports_passed_through():`"
            ) from None

    def started(self, workflow: str) -> StartedWorkflow | None:
        async def inside_the_loop(registered: type) -> StartedWorkflow:  # where the SDK makes its sandboxes
            return StartedWorkflow(registered, self._probe.config["workflow_runner"], self._extensions)

        registered = self._workflows.get(workflow) or self._workflows.get(None)
        return self._loop.run_until_complete(inside_the_loop(registered)) if registered else None

    async def _feed(self, namespace: str) -> tuple[list[WorkflowHistory], AsyncIterator[Any]]:
        """One Replayer for each namespace stays open, and takes histories as they come."""
        if namespace not in self._feeds:
            waiting: list[WorkflowHistory] = []

            async def histories() -> AsyncIterator[WorkflowHistory]:
                while True:
                    yield waiting.pop()

            self._keywords["namespace"] = namespace
            replayer = SdkReplayer(**self._keywords)
            self._feeds[namespace] = (
                waiting,
                await self._open.enter_async_context(replayer.workflow_replay_iterator(histories())),
            )
        return self._feeds[namespace]

    def replay(self, run: Run) -> Observation:
        return self._loop.run_until_complete(self._replay(run))

    async def _replay(self, run: Run) -> Observation:
        workflow = self._workflows.get(run.workflow_name) or self._workflows.get(None)
        history = History.FromString(run.record)
        is_mid_task = ends_inside_a_task(history)
        if run.finished and run.state not in ("completed", "continued"):
            _drop_the_end(history)
        check = TraceCheck(self._session, self._facts, run, HistoryIndex(history))
        if workflow is None:
            return check.cut_short(
                Problem("workflow-not-registered", f"the candidate has no workflow {run.workflow_name}")
            )
        check.observation.recorded_ending = run.state if run.finished else None
        check.observation.runs_again = not run.finished and runs_again(history)
        self._session.note_source(check.observation, workflow.__module__)
        if not private_api.external_storage(self._facts.converter) and any(
            sign in run.record for sign in STORAGE_REFERENCES
        ):
            return check.cut_short(
                Problem(
                    "payload-offloaded", "payloads are in external storage. Give the check the worker's data_converter"
                )
            )
        trace = self._watch.trace = Trace(
            str(run.task_queue),
            bool(self._facts.converter.payload_codec),
            self._session.blocked,
            check.at_rest,
            check.before_a_pending_task,
            check.at_start,
        )
        waiting, results = await self._feed(
            self._session.setup.overrides.get("namespace") or run.shard or self.loaded.namespace or "default"
        )
        waiting.append(WorkflowHistory(run.id, _with_a_first_task(history)))
        observation = await check.conclude(trace, (await anext(results)).replay_failure)
        if is_mid_task:
            observation.problems.append(
                Problem(
                    "payload-unchecked",
                    "a worker is in the middle of a task, and signals sent since it began are in no history yet",
                    len(history.events),
                    if_changed=("workflow", ""),
                )
            )
        return observation


def _with_the_plugins(activities: list[Any], options: dict[str, Any], replayers: dict[str, Any]) -> list[Any]:
    """A Replayer takes no activities, so only a worker's configuration shows those that plugins bring."""
    unconnected: Any = SimpleNamespace(config=ConnectConfig("unconnected"))
    client = Client(unconnected, namespace=replayers["namespace"], data_converter=replayers["data_converter"])
    config: dict[str, Any] = replayers | {
        "client": client,
        "task_queue": options.get("task_queue", ""),
        "activities": activities,
    }
    for plugin in options.get("plugins", ()):
        config = plugin.configure_worker(config)
    return list(config.get("activities") or ())


def _with_a_first_task(history: History) -> list[HistoryEvent]:
    """A run whose start is delayed has no task yet, and the SDK would wait for one. A task carries no data."""
    events = list(history.events)
    if not any(kind_of(each) == "workflow_task_scheduled" for each in events):
        task = HistoryEvent(
            event_id=len(events) + 1,
            event_time=events[-1].event_time,
            event_type=EventType.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED,
        )
        task.workflow_task_scheduled_event_attributes.attempt = 1
        events.append(task)
    return events


def _drop_the_end(history: History) -> None:
    """A run that did not complete is verified up to its end. What the code does in that last task is its own affair."""
    last = history.events[-1]
    completed = getattr(getattr(last, last.WhichOneof("attributes") or ""), "workflow_task_completed_event_id", 0)
    del history.events[(completed or last.event_id) - 1 :]
    while kind_of(history.events[-1]) == "workflow_task_failed":
        del history.events[-1]
