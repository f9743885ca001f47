"""Replays one DBOS run into an Observation."""

import inspect
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from upgrade_check.engines.dbos import admission, private_api
from upgrade_check.engines.dbos import options as worker_options
from upgrade_check.engines.dbos.payloads import Payloads
from upgrade_check.engines.dbos.playback import Playback
from upgrade_check.engines.dbos.started import StartedWorkflow
from upgrade_check.model.app import ANY, Loaded, Served, Settings
from upgrade_check.model.observation import Emitted, Frontier, Observation, Problem, not_registered
from upgrade_check.model.run import Run
from upgrade_check.replay.arguments import Given
from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.first_party import stack
from upgrade_check.replay.frames import where_tasks_stand
from upgrade_check.replay.heap import EngineView, Stack
from upgrade_check.replay.session import Session, Unsupported

STEP_PREFIX = "<temp>."  # DBOS registers each step as a workflow too, so that it can be enqueued
MAX_STOPPED_THREADS = 6_000
DEFAULT_VERSION = re.compile("[0-9a-f]{32}")
VERSION_MOVES = (
    "Runs are on {0}, a default application_version, which is a hash of every workflow's source. The candidate, as "
    "imported here, has another, so its workers will recover none of those runs by themselves. Save this report and "
    "follow `upgrade-check plan`. If every run migrates, it is enough to deploy with application_version set to {0}."
)


def _own_workflows() -> dict[str, str]:
    """Those that DBOS itself does not define, each with its module."""
    modules = {name: inspect.unwrap(each).__module__ for name, each in private_api.workflows().items()}
    return {name: module for name, module in modules.items() if not module.startswith("dbos.")}


def discover(session: Session) -> Settings | None:
    return Settings("dbos", {}) if _own_workflows() else None


class Replayer:
    view: EngineView = private_api.VIEW

    def __init__(self, session: Session, options: dict[str, Any], start_up: Callable[[], None]) -> None:
        if options.keys() - {"modules", "config", *private_api.KEPT_CONFIG}:
            raise Unsupported(f"a replay on DBOS can only override: {', '.join(private_api.KEPT_CONFIG)}")
        given = {name: options[name] for name in private_api.KEPT_CONFIG if name in options}
        config = options.get("config", {}) | given
        private_api.overrides.update(config | private_api.overrides)
        for module in options.get("modules", ()):
            import_module(module)
        start_up()
        if not _own_workflows():
            fix = "Give --worker a command that imports them" if session.command else "Name the modules that do"
            raise Unsupported(f"importing it defines no DBOS workflow. {fix}")
        private_api.launch(config)
        self._session, self._payloads = session, Payloads(session.first_party)
        self._steps: dict[str, Any] = {}
        self._stopped_threads = 0
        self.loaded = Loaded(
            "dbos",
            list(private_api.workflows()),
            None,
            private_api.configured.get("dbos_system_schema"),
            settings={name: [] for name in (*private_api.configured, "enable_patching")},
            of_libraries=[
                name
                for name, module in _own_workflows().items()
                if not session.first_party.has_package(module.partition(".")[0])
            ],
            queues=private_api.listening(),
            declared=worker_options.declared_queues(session),
            needs={"patch": "enable_patching"} if worker_options.lacks_the_flag_to_patch() else {},
        )
        self.loaded.workers = self._served() if session.command else None
        self.step_names = [name.removeprefix(STEP_PREFIX) for name in private_api.workflows()]
        self._roles = {
            name.removeprefix(STEP_PREFIX): roles
            for name, each in private_api.workflows().items()
            if (roles := private_api.required_roles(self._registered_step(name) or each))
        }
        self.is_spent = False

    def _served(self) -> list[Served]:
        """A DBOS process runs all that it has imported, from each queue that it listens to."""
        names, listening = private_api.workflows(), private_api.listening()
        workflows = [name for name in names if not name.startswith(STEP_PREFIX)]
        steps = [name.removeprefix(STEP_PREFIX) for name in names if name.startswith(STEP_PREFIX)]
        queues = [*self.loaded.declared, ANY] if ANY in listening else [*listening, private_api.INTERNAL_QUEUE]
        return [Served(each, workflows, steps) for each in queues]

    def started(self, workflow: str) -> StartedWorkflow | None:
        registered = private_api.workflows().get(workflow)
        return registered and StartedWorkflow(registered, worker_options.compared(self._session))

    def _registered_step(self, name: str) -> Any:
        registered = private_api.workflows().get(name) if name.startswith(STEP_PREFIX) else None
        return registered and inspect.getclosurevars(inspect.unwrap(registered)).nonlocals.get("wrapper")

    def _step(self, name: str) -> Any:
        if name not in self._steps:
            registered = self._registered_step(STEP_PREFIX + name)
            self._steps[name] = registered and inspect.unwrap(registered)
        return self._steps[name]

    def replay(self, run: Run) -> Observation:
        workflow = private_api.workflows().get(run.workflow_name)
        playback = Playback(self._session, run, private_api.VIEW, private_api.is_engine_call)
        if workflow is None:
            playback.observation.problems, playback.observation.is_cut_short = [not_registered(run.workflow_name)], True
            return playback.conclude()
        private_api.playback = playback
        observation, module = playback.observation, inspect.unwrap(workflow).__module__
        observation.is_engines_own = module.startswith("dbos.")
        observation.upgrades_itself = private_api.upgrades_itself(workflow)
        if DEFAULT_VERSION.fullmatch(run.build or "") and private_api.version_for(run.application) != run.build:
            observation.remark = VERSION_MOVES.format(run.build)
        self._session.note_source(observation, module)
        GUARD.on_effect = playback.block
        playback.scheduler.run(lambda: self._drive(playback, workflow))
        GUARD.on_effect = private_api.playback = None
        playback.conclude()
        if undecodable := [each for each in observation.problems if each.kind == "history-undecodable"]:
            observation.problems = undecodable[:1]
        self._note_where_tasks_stand(playback)
        if not run.finished:
            observation.barred = admission.barred(playback.record["status"], self._roles)
            observation.turned_away += admission.problems(playback.record["status"], workflow, self.loaded.declared)
        if run.finished and observation.ending == "completed" and run.state == "SUCCESS":
            observation.result_differs = self._result_differs(playback)
        if run.is_rehearsed and observation.ending:
            outcome = type(playback.failure).__name__ if playback.failure else _result_of(playback)
            observation.emitted.append(
                playback.rehearsed(Emitted(observation.ending, None, None), [Given("", outcome)])
            )
        if playback.wants_frontier and not observation.is_cut_short:
            observation.frontier = self._frontier(run, playback)
        self._stopped_threads += len(playback.scheduler.stopped_threads)
        self.is_spent = playback.scheduler.lost_control or self._stopped_threads > MAX_STOPPED_THREADS
        vars(playback).clear()  # a stopped thread holds on to it for good
        return observation

    def _drive(self, playback: Playback, workflow: Any) -> None:
        problems, status = playback.observation.problems, playback.record["status"]
        try:
            problems += _with_inputs(status)
            problems += [] if problems else self._payloads.problems(playback, workflow, self._step)
            if status.get("context") is None and not any(each.kind == "history-undecodable" for each in problems):
                private_api.dispatch(status)
        except BaseException as error:
            if private_api.is_unregistered(error):
                detail = "the candidate does not register this run's class, instance or durable object"
                playback.abort(Problem("workflow-not-registered", detail))
            playback.end(error)
        # The second task is the body's, which may end by an error that DBOS does not catch.
        for task in playback.scheduler.tasks[1:2]:
            if task.done() and not playback.observation.ending:
                playback.end(_error_of(task))

    def _note_where_tasks_stand(self, playback: Playback) -> None:
        observation = playback.observation
        if playback.messages and all(each.if_changed for each in observation.problems):
            observation.problems += self._payloads.unchecked(playback)
        if not observation.stands:
            observation.stands = where_tasks_stand(playback.scheduler.tasks, self._session.first_party)

    def _result_differs(self, playback: Playback) -> bool:
        status = playback.record["status"]
        if playback.result == status["output"]:
            return False
        try:
            values = [private_api.decode(text, status["serialization"]) for text in (playback.result, status["output"])]
        except Exception:
            return True
        return len({self._session.heap(private_api.VIEW).digest(each) for each in values}) > 1

    def _frontier(self, run: Run, playback: Playback) -> Frontier:
        scheduler = playback.scheduler
        tasks = [Stack(list(stack(frame))[::-1], context) for frame, context in scheduler.stopped_threads]
        engine = {
            "the command that the run waits for": tuple(playback.pending),
            "the outcome": (playback.observation.ending, playback.failure or _result_of(playback)),
            "the step counter": playback.context and playback.context.function_id,
            "the messages left": tuple(playback.observation.pending_topics),
            "a timer or callback": [private_api.loop_state(each) for each in scheduler.loops],
        }
        unfinished = [each for each in scheduler.tasks if not each.done()]
        return self._session.frontier(run, self._session.heap(private_api.VIEW), [*tasks, *unfinished], engine)


def _result_of(playback: Playback) -> Any:
    return playback.result and private_api.decode(playback.result, playback.record["status"]["serialization"])


def _with_inputs(status: dict[str, Any]) -> list[Problem]:
    """Makes a schedule's context into the input of its run."""
    if status.get("context") is not None:
        try:
            status["inputs"], status["serialization"] = private_api.scheduled_inputs(status["context"])
        except Exception as error:
            return [Problem("payload-schema-violation", f"its context no longer loads ({type(error).__name__})")]
        del status["context"]
    return []


def _error_of(task: Any) -> BaseException | None:
    try:
        task.result()
    except BaseException as error:
        return error
    return None
