"""Replays one Temporal run, by the SDK's own Replayer, into an Observation."""

import asyncio
import contextvars
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.client import Client, WorkflowHistory
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import ConnectConfig
from temporalio.worker import Interceptor, Worker

from upgrade_check.engines.temporal import edge, private_api
from upgrade_check.engines.temporal.arguments import take_apart
from upgrade_check.engines.temporal.feeds import REPLAYER_KEYWORDS, Feeds
from upgrade_check.engines.temporal.history import (
    HistoryIndex,
    attributes,
    ends_inside_a_task,
    is_stuck,
    kind_of,
    last_ran_on,
    refers_to_storage,
    runs_again,
)
from upgrade_check.engines.temporal.options import compared
from upgrade_check.engines.temporal.probes import ProbingPlugin, Trace, Watch
from upgrade_check.engines.temporal.sandboxes import Sandboxes
from upgrade_check.engines.temporal.started import SANDBOX, StartedWorkflow, sandbox_refusal
from upgrade_check.engines.temporal.trace_check import TraceCheck, WorkerFacts
from upgrade_check.model.app import ANY, Loaded, Served, Settings
from upgrade_check.model.observation import Observation, Problem, not_registered
from upgrade_check.model.run import Run
from upgrade_check.model.wiring import OPTIONS, QUEUE, SETTINGS
from upgrade_check.replay.heap import EngineView
from upgrade_check.replay.options import as_a_root
from upgrade_check.replay.session import Session, Unsupported

SERVER_PAYLOAD_LIMIT = 2 * 2**20  # a namespace's default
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


@dataclass
class _Model:
    """One worker that has workflows: a real one, or the one that a module or a gate file describes."""

    options: dict[str, Any]
    extensions: list[Any]  # its plugins and interceptors
    probe: ProbingPlugin
    feeds: Feeds
    workflows: dict[str | None, type]

    def workflow(self, name: str) -> type | None:
        return self.workflows.get(name) or self.workflows.get(None)


def _by_name(activities: list[Any]) -> dict[str | None, Any]:
    return {private_api.activity_definition(each).name: each for each in activities}


def _options_of(worker: edge.RealWorker) -> dict[str, Any]:
    """Its plugins have had their say already, so the Replayer is not given them again."""
    client, config = worker.client, worker.config
    inherited = [each for each in client["interceptors"] if isinstance(each, Interceptor)]
    return {
        **client,
        **config,
        "interceptors": [*inherited, *config["interceptors"]],
        "plugins": [],
        "server address": client["service_client"].config.target_host,
    }


class Replayer:
    view: EngineView = private_api.VIEW

    def __init__(self, session: Session, options: dict[str, Any], start_up: Callable[[], None]) -> None:
        if unknown := options.keys() - REPLAYER_KEYWORDS - OTHER_KEYWORDS:
            raise Unsupported(f"{min(unknown)} is not a setting of Temporal's Worker")
        start_up()
        self._session, self._watch, self._loop = session, Watch(), asyncio.new_event_loop()
        self._runtime = Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)
        self._defined = _by_name([each for each in _definitions(session) if private_api.is_activity(each)])
        self._models: list[_Model] = []
        self._options: dict[str, list[dict[str, Any]]] = {}  # of the real workers of each queue
        self._listed: dict[str | None, dict[str | None, Any]] = {}  # activities by queue, or under None for every one
        served = self._observe(options) if session.command else None
        if served is None:
            self._describe(options)
        workflows = {name: each for model in self._models for name, each in model.workflows.items()}
        given = self._models[0].options if self._models else options
        self.loaded = Loaded(
            "temporal",
            [name or ANY for name in workflows],
            [name or ANY for name in self._listed[None]] if options.get("activities") is not None else None,
            given.get("namespace"),
            settings={
                name: [type(item).__name__ for item in each] if type(each) in (list, tuple) else []
                for name, each in options.items()
                if each
            },
            of_libraries=[name for name, each in workflows.items() if name and not session.first_party.file_of(each)],
            queues=[options["task_queue"]] if options.get("task_queue") else None,
            workers=served,
        )
        self.step_names = [name for each in (self._defined, *self._listed.values()) for name in each if name]
        self.is_spent = False

    def _observe(self, overrides: dict[str, Any]) -> list[Served]:
        """A worker that has stopped serves nothing, unless the program stopped them all and returned."""
        served = []
        for worker in [each for each in edge.workers if not each.stopped.is_set()] or edge.workers:
            options, queue = _options_of(worker) | overrides, worker.config["task_queue"]
            activities = _by_name([] if options["no_remote_activities"] else options["activities"])
            self._listed.setdefault(queue, {}).update(activities)
            self._options.setdefault(queue, []).append(options)
            if options["workflows"]:
                plugins = [*worker.client["plugins"], *worker.config.get("plugins", ())]
                loop = worker.loop if worker.loop.is_running() else self._loop
                self._add(options, plugins, loop, worker.context)
            workflows = [private_api.workflow_definition(each).name or ANY for each in options["workflows"]]
            served.append(Served(queue, workflows, [name or ANY for name in activities]))
        return served

    def _describe(self, options: dict[str, Any]) -> None:
        model = self._add(options, options.get("plugins", ()), self._loop, contextvars.copy_context())
        listed = options.get("activities")
        activities = list(self._defined.values() if listed is None else listed)
        self._listed[None] = _by_name(_with_the_plugins(activities, options, model.probe.config))

    def _add(
        self, options: dict[str, Any], plugins: Any, loop: asyncio.AbstractEventLoop, context: contextvars.Context
    ) -> _Model:
        session = self._session
        probe = ProbingPlugin(self._watch, Sandboxes(lambda: bool(session.moved())))
        build_id = session.setup.build_id or options.get("build_id") or "candidate"
        feeds = Feeds(options | {"build_id": build_id}, probe, self._runtime, loop, context)
        try:
            feeds.run(feeds.open(options.get("namespace", "default")))
        except RuntimeError as error:
            if not (refusal := sandbox_refusal(error)):
                raise
            position = session.first_party.raised_at(refusal)
            raise Unsupported(
                f"{SANDBOX} refuses to import {f'{position.file} (line {position.line})' if position else 'it'}, so no "
                "worker would start. Import that module under `with workflow.unsafe.imports_passed_through():`"
            ) from None
        workflows = {private_api.workflow_definition(each).name: each for each in probe.config["workflows"]}
        self._models.append(_Model(options, [*plugins, *options.get("interceptors", ())], probe, feeds, workflows))
        return self._models[-1]

    def _facts(self, model: _Model, queue: str | None) -> WorkerFacts:
        options, session = model.options, self._session
        listed = self._listed.get(None if None in self._listed else queue, {})
        if not session.command:
            is_listed: bool | None = options.get("activities") is not None
        else:
            is_listed = True if listed and session.setup.is_the_only_command else None
        activities = self._defined | listed if is_listed is None else listed
        is_unlimited = options.get("disable_payload_error_limit")
        limit = None if is_unlimited else options.get("payload_size_limit", SERVER_PAYLOAD_LIMIT)
        return WorkerFacts(model.probe.config["data_converter"], activities, is_listed, limit)

    def started(self, workflow: str) -> StartedWorkflow | None:
        if workflow.startswith(QUEUE):
            queue = workflow.removeprefix(QUEUE)
            options = [as_a_root(compared(each), f"the {queue} worker") for each in self._options.get(queue, ())]
            return StartedWorkflow(None, None, {OPTIONS: options}) if options else None
        models = [each for each in self._models if each.workflow(workflow)]
        models.sort(key=lambda each: each.options.get("task_queue", ""))

        def options_of(model: _Model) -> Any:
            config = {name: each for name, each in model.probe.config.items() if name not in ("namespace", "plugins")}
            return as_a_root(compared(model.options | config) | {"return after start-up": self._session.has_returned})

        async def inside_the_loop(first: _Model) -> StartedWorkflow:  # where the SDK makes its sandboxes
            roots = {
                SETTINGS: [item for each in models for item in each.extensions],
                OPTIONS: [options_of(each) for each in models],
            }
            return StartedWorkflow(first.workflow(workflow), first.probe.config["workflow_runner"], roots)

        return models[0].feeds.run(inside_the_loop(models[0])) if models else None

    def replay(self, run: Run) -> Observation:
        """By the worker of the run's queue. Whether there is one is for the rules to say."""
        model = max(
            self._models,
            key=lambda each: (bool(each.workflow(run.workflow_name)), each.options.get("task_queue") == run.task_queue),
            default=None,
        )
        if model is None:
            return Observation(problems=[not_registered(run.workflow_name)], is_cut_short=True)
        return model.feeds.run(self._replay(run, model))

    async def _replay(self, run: Run, model: _Model) -> Observation:
        workflow, facts = model.workflow(run.workflow_name), self._facts(model, run.task_queue)
        history = History.FromString(run.record)
        is_mid_task = ends_inside_a_task(history)
        if run.finished and run.state not in ("completed", "continued"):
            _drop_the_end(history)
        check = TraceCheck(self._session, facts, run, HistoryIndex(history))
        if workflow is None:
            return check.cut_short(not_registered(run.workflow_name))
        check.observation.recorded_ending = run.state if run.finished else None
        check.observation.runs_again = not run.finished and runs_again(history)
        check.observation.is_stuck = is_stuck(history)
        check.observation.last_ran_here = last_ran_on(history, self._session.setup.build_id)
        self._session.note_source(check.observation, workflow.__module__)
        if not private_api.external_storage(facts.converter) and refers_to_storage(run.record):
            detail = "payloads are in external storage. Give the check the worker's data_converter"
            return check.cut_short(Problem("payload-offloaded", detail))
        trace = self._watch.trace = Trace(
            str(run.task_queue),
            bool(facts.converter.payload_codec),
            self._session.blocked,
            check.at_rest,
            check.before_a_pending_task,
            check.at_start,
            partial(take_apart, self._session) if run.is_rehearsed else None,
        )
        own = model.options.get("namespace")
        namespace = self._session.setup.overrides.get("namespace") or run.shard or own or "default"
        failure = await model.feeds.replay(namespace, WorkflowHistory(run.id, _with_a_first_task(history)))
        observation = await check.conclude(trace, failure)
        if own and own != namespace:
            detail = "the worker's namespace is no longer the run's"
            observation.turned_away.append(Problem("queue-not-served", detail))
        if is_mid_task:
            detail = "a worker is in the middle of a task, and signals sent since it began are in no history yet"
            unchecked = Problem("payload-unchecked", detail, len(history.events), if_changed=("workflow", ""))
            observation.problems.append(unchecked)
        return observation


def _with_the_plugins(activities: list[Any], options: dict[str, Any], replayers: dict[str, Any]) -> list[Any]:
    """A Replayer takes no activities, so only a worker's configuration shows those that plugins bring."""
    unconnected: Any = SimpleNamespace(config=ConnectConfig("unconnected"))
    client = Client(unconnected, namespace=replayers["namespace"], data_converter=replayers["data_converter"])
    queue = options.get("task_queue", "")
    config: dict[str, Any] = replayers | {"client": client, "task_queue": queue, "activities": activities}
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
    completed = getattr(attributes(last), "workflow_task_completed_event_id", 0)
    del history.events[(completed or last.event_id) - 1 :]
    while kind_of(history.events[-1]) == "workflow_task_failed":
        del history.events[-1]
