"""Reads a replay's trace against the history, for all that the Replayer itself lets pass."""

import dataclasses
import inspect
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue
from temporalio.converter import DataConverter
from temporalio.workflow import NondeterminismError

from upgrade_check.engines.temporal import private_api
from upgrade_check.engines.temporal.arguments import ONLY_REHEARSED, rehearsed
from upgrade_check.engines.temporal.commands import ENDS, Issued, content, pair, recorded_payloads
from upgrade_check.engines.temporal.history import Command, HistoryIndex
from upgrade_check.engines.temporal.private_api import VIEW
from upgrade_check.engines.temporal.probes import ConverterSpy, Trace, arity_problems
from upgrade_check.model.kinds import Kind
from upgrade_check.model.observation import AT_ITS_START, Emitted, Observation, Position, Problem, position_in
from upgrade_check.model.run import Run
from upgrade_check.replay.frames import where_tasks_stand
from upgrade_check.replay.input_facts import members_in
from upgrade_check.replay.session import Session

_FRAME = re.compile(r'File "(.+)", line (\d+), in (\S+)')
_EVENT = re.compile(r"HistoryEvent\(id: (\d+)")
# Once one of these has happened, whatever else went wrong is its consequence.
ROOT_CAUSES = ("effect-blocked", "payload-offloaded", "history-undecodable", "replay-failed")


@dataclass
class WorkerFacts:
    converter: DataConverter
    activities: dict[str | None, Any]
    activities_are_listed: bool | None  # False: they are whatever its import defines. None: others may serve more.
    payload_limit: int | None


class TraceCheck:
    def __init__(self, session: Session, worker: WorkerFacts, run: Run, history: HistoryIndex) -> None:
        self._session, self._worker, self._run, self._history = session, worker, run, history
        self._unhandled: set[str] = set()
        self._wants_frontier = session.wants_frontier(run)
        self.observation = Observation(
            history_length=len(history.events),
            recorded=history.recorded(),
            waiting_for=[each.key or each.kind for each in history.open],
            open_children={str(each.id): str(each.key) for each in history.open if each.kind == "child"},
            messages=frozenset(
                session.fingerprint(each.workflow_execution_signaled_event_attributes.signal_name)
                for each in history.events
                if each.HasField("workflow_execution_signaled_event_attributes")
            ),
            open_activities=sorted(
                {(str(each.key), each.attributes.task_queue.name) for each in history.open if each.kind == "activity"}
            ),
        )
        self.observation.recorded_position = position_in(
            self.observation.recorded, next(iter(self.observation.waiting_for), None)
        )

    def cut_short(self, *problems: Problem) -> Observation:
        return dataclasses.replace(self.observation, problems=list(problems), is_cut_short=True, frontier=None)

    def at_start(self, inputs: Sequence[Any]) -> None:
        if self._wants_frontier:
            self.observation.input_facts = self._session.input_facts(inputs)

    def at_rest(self, trace: Trace) -> None:
        """Called before the SDK evicts the run, while its tasks still stand."""
        runtime, observation = trace.runtime, self.observation
        tasks = [each for each in trace.tasks if not each.done()]
        observation.stands = where_tasks_stand(tasks, self._session.first_party)
        fresh = {each.key for each in trace.commands if each.kind == "patch" and not each.is_replaying}
        observation.patches = {
            name: answer for name, answer in private_api.patch_answers(runtime).items() if name not in fresh
        }
        observation.passed_unmarked = {name for name, answer in observation.patches.items() if not answer}
        self._unhandled = private_api.unhandled_signals(runtime)
        if self._wants_frontier and not observation.frontier:
            is_unstarted = not self._history.last_completed_task
            if not (is_unstarted and private_api.has_handlers(runtime)):
                self._take_the_frontier(trace)

    def before_a_pending_task(self, trace: Trace) -> None:
        """A message or a cancellation can still join that task, so all that it runs is ahead."""
        unread = self._history.events[self._history.last_completed_task :]
        if not self.observation.ready and any(
            each.HasField("workflow_execution_signaled_event_attributes") for each in unread
        ):
            places = where_tasks_stand([each for each in trace.tasks if not each.done()], self._session.first_party)
            command = next(iter(self.observation.waiting_for), "wait" if places else AT_ITS_START)
            self.observation.ready = "a message", command, next(iter(places), None)
        if self._wants_frontier and self._history.last_completed_task and not self.observation.frontier:
            self._take_the_frontier(trace)

    def _take_the_frontier(self, trace: Trace) -> None:
        runtime, tasks = trace.runtime, [each for each in trace.tasks if not each.done()]
        instance = private_api.workflow_object(runtime)
        heap = self._session.heap(VIEW, instance)
        # An upsert also sets what the workflow reads back, whatever the history holds.
        unfixed = [
            _without_stack_traces(each.proto)
            for each in trace.commands
            if not each.is_replaying or each.kind.startswith(("upsert", "modify"))
        ]
        engine = private_api.hidden_state(runtime, self._session) | {
            "self": instance,
            "a command beyond the history": tuple(unfixed),
        }
        modules = private_api.sandboxed_modules(trace.instance)
        frontier = self.observation.frontier = self._session.frontier(self._run, heap, tasks, engine, modules)
        frontier.random = heap.add(hash(private_api.random_state(runtime).getstate()[1]))

    async def conclude(self, trace: Trace, replay_failure: Exception | None) -> Observation:
        observation = self.observation
        unmatched = pair(trace.commands, self._history.commands)
        ending = next((each for each in trace.commands if each.kind in ENDS), None)
        observation.ending = ending.kind if ending else None
        compared = ("timer", *ENDS, *(ONLY_REHEARSED if self._run.is_rehearsed else ()))
        observation.emitted = [
            await self._emitted(each, trace) for each in trace.commands if each.key or each.kind in compared
        ]
        observation.result_differs = any(each.differs_from_history for each in observation.emitted if each.kind in ENDS)
        stopped = list(self._stoppage(trace, replay_failure, *unmatched))
        lost = [] if trace.failure else list(self._lost_signals(trace))
        if stopped or observation.ending == "failed":
            trace.problems += trace.decode_errors
        elif any(each.if_changed == ("workflow", "") for each in lost):
            trace.problems += [
                dataclasses.replace(each, if_changed=None if each.kind == "history-undecodable" else ("workflow", ""))
                for each in trace.decode_errors
            ]
        if not self._run.finished:
            await self._check_open_activities(trace)
            trace.problems += self._kept_options(trace)
            await self._check_sizes(trace)
        for kind in ROOT_CAUSES:
            if found := [each for each in trace.problems if each.kind == kind]:
                return self.cut_short(found[0])
        is_explained = trace.failure and trace.decode_errors and not self._position(trace.failure)
        problems = [*trace.problems, *lost, *([] if is_explained else stopped)]
        observation.problems = list({(each.kind, each.detail): each for each in reversed(problems)}.values())[::-1]
        return self.cut_short(*observation.problems) if stopped else observation

    def _stoppage(
        self, trace: Trace, replay_failure: Exception | None, issued: Issued | None, recorded: Command | None
    ) -> Iterator[Problem]:
        if trace.failure:
            if not (self._run.state == "failed" and trace.event_id > self._history.last_completed_task):
                name, position = trace.failure.application_failure_info.type, self._position(trace.failure)
                where = f" in {position.function}" if position else ""
                detail = f"the code raises {name if name.isidentifier() else 'an error'}{where}"
                yield Problem("replay-failed", detail, trace.event_id, position)
        elif trace.runtime is None and (not self._run.finished or self._history.last_completed_task):
            yield Problem("replay-failed", "the worker cannot create the workflow", 1)
        elif isinstance(replay_failure, NondeterminismError) or issued or recorded:
            yield self._departure(trace, replay_failure, issued, recorded)
        elif replay_failure:
            detail = f"the SDK cannot replay the history ({type(replay_failure).__name__})"
            yield Problem("replay-failed", detail, trace.event_id)

    def _departure(
        self, trace: Trace, replay_failure: Exception | None, issued: Issued | None, recorded: Command | None
    ) -> Problem:
        position, named = next(iter(self.observation.stands), None), _EVENT.search(str(replay_failure))
        if marker := self._skipped_marker(trace, before=recorded):
            detail, key = "the history has a patch marker that the code does not ask for", str(marker.key)
            return Problem("nondeterminism", detail, marker.event_id, position, commands=(key,), skipped_marker=key)
        if recorded and (issued or not named or int(named[1]) == recorded.event_id):
            detail = f"the history has {recorded.name} where the code {issued.name if issued else 'issues nothing'}"
            if issued and (issued.kind, issued.key) == (recorded.kind, recorded.key):
                detail += " under another id"
            if issued and recorded.kind in ENDS and issued.kind not in ENDS:
                detail += " (ERR_REPLAY_UNRECORDED)"
            commands = tuple(each.key or each.kind for each in (recorded, issued) if each)
            return Problem("nondeterminism", detail, recorded.event_id, position, commands=commands)
        if issued and not named:
            # Core keeps a command that no event answers, and sends it with the next task.
            kind: Kind = "nondeterminism" if replay_failure or issued.kind in ENDS else "extra-command"
            detail = f"the history shows the run waiting where the code {issued.name}"
            return Problem(kind, detail, issued.task, position)
        index = int(named[1]) if named else trace.event_id
        names = (each.name for each in self._history.commands if each.event_id == index)
        event = next(names, "a patch marker, update or other event")
        return Problem("nondeterminism", f"the history has {event} that the code does not account for", index, position)

    def _skipped_marker(self, trace: Trace, before: Command | None) -> Command | None:
        """Core fails a task at a marker that no call asks for, unless the marker is deprecated."""
        asked = {each.key for each in trace.commands if each.kind == "patch"}
        skipped = (
            each
            for each in self._history.commands
            if each.kind == "patch" and each.key and each.key not in asked and not each.is_deprecated
            if each.attributes.workflow_task_completed_event_id <= trace.event_id + 1  # its task was replayed
            if before is None or each.event_id < before.event_id
        )
        return next(skipped, None)

    def _position(self, failure: Any) -> Position | None:
        for path, line, name in reversed(_FRAME.findall(failure.stack_trace)):
            if file := self._session.first_party.relative(path):
                return Position(file, int(line), name)
        return None

    def _lost_signals(self, trace: Trace) -> Iterator[Problem]:
        handled = Counter(trace.handled)
        for name, event_id in trace.signals:
            handled[name] -= 1
            if handled[name] < 0 and name in self._unhandled:
                # A sender can put anything in a signal's name, so it is shown only if code knows it.
                yield Problem("message-lost", "a signal has no handler", event_id, if_changed=("signal", name))
            elif handled[name] < 0:
                detail = "a signal does not decode, and is dropped"
                yield Problem("message-lost", detail, event_id, if_changed=("workflow", ""))

    def _converter(self, context: Any) -> DataConverter:
        return self._worker.converter.with_context(context) if context else self._worker.converter

    async def _decoded(self, payloads: Sequence[Payload], context: Any) -> list[Payload]:
        converter = self._worker.converter
        if not (converter.payload_codec or private_api.external_storage(converter)):
            return list(payloads)
        raw = await self._converter(context).decode(payloads, [RawValue] * len(payloads))
        return [each.payload for each in raw]

    async def _emitted(self, command: Issued, trace: Trace) -> Emitted:
        recorded, differs = command.recorded, False
        emitted = Emitted(command.kind, command.key, recorded.event_id if recorded else None)
        if self._run.is_rehearsed:
            return rehearsed(
                self._session, command, emitted, trace.parts, self._worker.activities.get(command.key or "")
            )
        if recorded and command.kind in ("activity", "child", "signal", "nexus", "completed", "continued"):
            try:
                before = await self._decoded(recorded_payloads(recorded), command.context)
                differs = before != command.payloads and content(before) != content(command.payloads)
                differs |= command.key != recorded.key
            except Exception:
                differs = True
        arguments = self._session.fingerprint(content(command.payloads)) if self._wants_frontier else None
        return emitted._replace(arguments=arguments, differs_from_history=differs)

    async def _check_open_activities(self, trace: Trace) -> None:
        worker = self._worker
        contexts = {each.recorded.event_id: each.context for each in trace.commands if each.recorded}
        for each in self._history.open:
            if each.kind != "activity" or each.attributes.task_queue.name != self._run.task_queue:
                continue
            if activity := worker.activities.get(each.key):
                await self._check_input(each, activity, contexts.get(each.event_id), trace)
            elif worker.activities_are_listed is None or None in worker.activities:
                continue
            elif worker.activities or worker.activities_are_listed:
                detail = f"the open activity {each.key} has no implementation left"
                if_changed = None if worker.activities_are_listed else ("activity", str(each.key))
                trace.problems.append(Problem("activity-not-registered", detail, each.event_id, if_changed=if_changed))

    def _kept_options(self, trace: Trace) -> Iterator[Problem]:
        """An open activity keeps those that it was scheduled with, and the candidate's body may need more."""
        still_open = {each.event_id for each in self._history.open if each.kind == "activity"}
        run_timeout = self._history.started.workflow_run_timeout
        for each in trace.commands:
            if each.recorded and each.recorded.event_id in still_open:
                for what in _stricter(each.recorded.attributes, each.proto.schedule_activity, run_timeout):
                    detail = f"the open activity {each.key} keeps a {what} than the candidate gives it"
                    yield Problem("breaks-ahead", detail, each.recorded.event_id, if_changed=("step", str(each.key)))

    async def _check_input(self, command: Command, activity: Any, context: Any, trace: Trace) -> None:
        hints, what = private_api.activity_definition(activity).arg_types, f"the open activity {command.key}"
        scratch = dataclasses.replace(trace, problems=[], decode_errors=[], event_id=command.event_id)
        try:
            payloads = await self._decoded(recorded_payloads(command), context)
            converter = ConverterSpy(self._converter(context).payload_converter, scratch)
            values = converter.from_payloads(payloads, hints if hints and len(hints) == len(payloads) else None)
            members, fingerprint = members_in(values, (command.event_id,)), self._session.fingerprint
            self.observation.open_members |= {fingerprint(place): fingerprint(name) for place, name in members}
            parameters = inspect.signature(activity.__call__ if isinstance(activity, type) else activity)
            parameters.bind(*[None] * (next(iter(parameters.parameters), "") == "self"), *values)
            scratch.problems += arity_problems(what, values, hints, command.event_id)
        except TypeError:
            scratch.problems += scratch.decode_errors or [
                Problem("payload-schema-violation", "it no longer fits the parameters", command.event_id)
            ]
        except Exception as error:
            scratch.problems += scratch.decode_errors or [
                Problem("history-undecodable", f"it cannot be decoded ({type(error).__name__})", command.event_id)
            ]
        trace.problems += [
            dataclasses.replace(each, detail=f"the input of {what}: {each.detail}") for each in scratch.problems
        ]

    async def _check_sizes(self, trace: Trace) -> None:
        limit, converter = self._worker.payload_limit, self._worker.converter
        for command in trace.commands:
            if command.is_replaying or not limit or sum(each.ByteSize() for each in command.payloads) < limit // 2:
                continue
            codec = self._converter(command.context).payload_codec
            sizes = [each.ByteSize() for each in (await codec.encode(command.payloads) if codec else command.payloads)]
            storage = private_api.external_storage(converter)
            if sum(size for size in sizes if not (storage and size >= (storage.payload_size_threshold or 0))) > limit:
                detail = f"the code {command.name} with a payload over the limit of {limit} bytes"
                trace.problems.append(Problem("replay-failed", detail, command.task))


def _without_stack_traces(command: Any) -> Any:
    """They hold the paths of the build's files."""
    for failure in (command.fail_workflow_execution.failure, command.update_response.rejected):
        while failure.ByteSize():
            failure.ClearField("stack_trace")
            failure = failure.cause
    return command


def _stricter(kept: Any, asked: Any, run_timeout: Any) -> Iterator[str]:
    # Where a command gives no timeout, the server records the next wider one in its place.
    widest = {
        "heartbeat_timeout": 0,
        "start_to_close_timeout": kept.schedule_to_close_timeout.ToNanoseconds(),
        "schedule_to_close_timeout": run_timeout.ToNanoseconds(),
    }
    for name, filled_in in widest.items():
        old, new = (getattr(each, name).ToNanoseconds() for each in (kept, asked))
        if old and (new > old or (not new and old != filled_in)):
            yield f"shorter {name}"
    old_policy, new_policy = kept.retry_policy, asked.retry_policy
    has_fewer_attempts = 0 < old_policy.maximum_attempts < (new_policy.maximum_attempts or math.inf)
    if has_fewer_attempts or {*old_policy.non_retryable_error_types} - {*new_policy.non_retryable_error_types}:
        yield "stricter retry policy"
