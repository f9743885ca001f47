"""Wrappers that watch a replay through the SDK's exported interfaces, and keep it from writing."""

import dataclasses
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.converter import DataConverter, PayloadCodec, PayloadConverter, WithSerializationContext
from temporalio.worker import WorkflowInboundInterceptor, WorkflowInstance, WorkflowRunner

from upgrade_check.engines.temporal import private_api
from upgrade_check.engines.temporal.commands import Issued, issued
from upgrade_check.engines.temporal.sandboxes import Sandboxes
from upgrade_check.model.observation import Argument, Problem
from upgrade_check.replay.confinement.guard import GUARD, EffectBlocked
from upgrade_check.replay.lines import LINES
from upgrade_check.replay.misfit import misfit
from upgrade_check.replay.type_check import fits

DEADLOCK_SECONDS = 2  # a real worker gives up on a task after this long


@dataclass
class Trace:
    """What one run's replay did."""

    task_queue: str
    has_codec: bool
    blocked: Callable[[str], Problem]
    at_rest: Callable[["Trace"], None]
    before_a_pending_task: Callable[["Trace"], None]
    at_start: Callable[[Sequence[Any]], None]
    take_apart: Callable[[Any], dict[str, Argument]] | None = None  # in a rehearsal
    parts: dict[bytes, dict[str, Argument]] = field(default_factory=dict)  # of each value, by its payload's data
    lines_before: list[int] = field(default_factory=list)  # each command of the task that is under way
    event_id: int = 0
    commands: list[Issued] = field(default_factory=list)
    signals: list[tuple[str, int | None]] = field(default_factory=list)
    handled: list[str] = field(default_factory=list)
    tasks: list[Any] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    decode_errors: list[Problem] = field(default_factory=list)  # which matter only if they did harm
    failure: Any = None
    instance: Any = None
    runtime: Any = None
    definition: Any = None


class Watch:
    """Points at the trace of the run that is being replayed."""

    trace: Trace


def names_of(hints: Sequence[Any] | None) -> str:
    return ", ".join(getattr(each, "__name__", "its type") for each in hints or ()) or "its type"


def _loses_a_field(recorded: Any, again: Any) -> bool:
    """A recorded key has vanished, and at the same level another has appeared."""
    if isinstance(recorded, list) and isinstance(again, list):
        return any(map(_loses_a_field, recorded, again))
    if not (isinstance(recorded, dict) and isinstance(again, dict)):
        return False
    return bool(recorded.keys() - again.keys() and again.keys() - recorded.keys()) or any(
        _loses_a_field(value, again.get(name)) for name, value in recorded.items()
    )


class ConverterSpy(PayloadConverter, WithSerializationContext):
    def __init__(self, inner: PayloadConverter, trace: Trace) -> None:
        self._inner, self._trace = inner, trace

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def with_context(self, context: Any) -> "ConverterSpy":
        inner = self._inner.with_context(context) if isinstance(self._inner, WithSerializationContext) else self._inner
        return self if inner is self._inner else ConverterSpy(inner, self._trace)

    def to_payloads(self, values: Sequence[Any]) -> list[Payload]:
        payloads = self._inner.to_payloads(values)
        if take_apart := self._trace.take_apart:
            self._trace.parts |= {one.data: take_apart(each) for one, each in zip(payloads, values, strict=False)}
        return payloads

    def from_payloads(self, payloads: Sequence[Payload], type_hints: list[type] | None = None) -> list[Any]:
        try:
            values = self._inner.from_payloads(payloads, type_hints)
        except Exception as error:
            self._trace.decode_errors.append(self._why(payloads, type_hints, error))
            raise
        for payload, value, hint in zip(payloads, values, type_hints or (), strict=False):
            if payload.data[:1] in (b"{", b"[") and self._is_lossy(payload, value):
                detail = f"a recorded field vanishes from {names_of([hint])}, while a new one takes its default"
                lossy = Problem("payload-lossy", detail, self._trace.event_id, if_changed=("workflow", ""))
                self._trace.problems.append(lossy)
        return values

    def _why(self, payloads: Sequence[Payload], hints: list[type] | None, error: Exception) -> Problem:
        wrapped = getattr(self._inner, private_api.INNER_CONVERTER, None)
        known = getattr(self._inner, "converters", None) or getattr(wrapped, "converters", None)
        if known and any(each.metadata.get("encoding", b"") not in known for each in payloads):
            detail = "a payload has an encoding that neither the codec nor the converter knows"
            return Problem("history-undecodable", detail, self._trace.event_id)
        return Problem(
            "payload-schema-violation",
            f"a recorded payload no longer decodes as {names_of(hints)} ({type(error).__name__})",
            self._trace.event_id,
            particulars=next(filter(None, map(self._misfit, payloads, hints or ())), ""),
        )

    def _misfit(self, payload: Payload, hint: Any) -> str | None:
        def decode(data: Any, kind: Any) -> object:
            part = Payload(metadata=payload.metadata, data=json.dumps(data).encode())
            return self._inner.from_payloads([part], [kind])

        try:
            return misfit(json.loads(payload.data), hint, decode)
        except Exception:
            return None  # it is no JSON

    def _is_lossy(self, payload: Payload, value: Any) -> bool:
        try:
            again = self._inner.to_payloads([value])[0].data
            return again != payload.data and _loses_a_field(json.loads(payload.data), json.loads(again))
        except Exception:
            return False


class CodecSpy(PayloadCodec, WithSerializationContext):
    """It does not encode: nothing that a replay emits is kept."""

    def __init__(self, inner: PayloadCodec, watch: Watch) -> None:
        self._inner, self._watch = inner, watch

    def with_context(self, context: Any) -> "CodecSpy":
        if isinstance(self._inner, WithSerializationContext):
            return CodecSpy(self._inner.with_context(context), self._watch)
        return self

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return list(payloads)

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        try:
            return await self._inner.decode(payloads)
        except Exception as error:
            detail = f"the candidate's codec cannot decode a payload ({type(error).__name__})"
            self._watch.trace.problems.append(Problem("history-undecodable", detail))
            raise


class ReadOnlyDriver(private_api.StorageDriver):  # type: ignore[misc]
    def __init__(self, inner: Any, watch: Watch) -> None:
        self._inner, self._watch = inner, watch

    def name(self) -> str:
        return str(self._inner.name())

    async def store(self, context: Any, payloads: Sequence[Payload]) -> Any:
        raise RuntimeError("a replay never stores")

    async def retrieve(self, context: Any, claims: Any) -> list[Payload]:
        try:
            return list(await self._inner.retrieve(context, claims))
        except Exception as error:
            detail = f"external storage could not be read ({type(error).__name__})"
            self._watch.trace.problems.append(Problem("payload-offloaded", detail))
            raise


def read_only(converter: DataConverter, watch: Watch) -> DataConverter:
    spies: dict[str, Any] = {"payload_codec": converter.payload_codec and CodecSpy(converter.payload_codec, watch)}
    if storage := private_api.external_storage(converter):
        drivers = [ReadOnlyDriver(each, watch) for each in storage.drivers]
        spies["external_storage"] = dataclasses.replace(storage, drivers=drivers, driver_selector=lambda *_: None)
    return dataclasses.replace(converter, **spies)


def arity_problems(what: str, values: Sequence[Any], hints: Sequence[Any] | None, event_id: int) -> Iterator[Problem]:
    """With another number of parameters than payloads, the SDK drops all the types and passes plain JSON."""
    if hints and len(hints) != len(values) and not all(map(fits, values, hints)):
        detail = f"{what} takes {len(hints)} parameters and the history has {len(values)}, so they arrive as plain JSON"
        yield Problem("payload-schema-violation", detail, event_id, if_changed=("workflow", ""))


def _interceptor(watch: Watch) -> type[WorkflowInboundInterceptor]:
    class Outermost(WorkflowInboundInterceptor):
        def __init__(self, inner: WorkflowInboundInterceptor) -> None:
            super().__init__(inner)
            watch.trace.runtime = private_api.runtime_of(inner)
            private_api.note_tasks(watch.trace.runtime, watch.trace.tasks)
            if watch.trace.take_apart:
                private_api.note_commands(watch.trace.runtime, lambda: watch.trace.lines_before.append(len(LINES.seen)))

        async def execute_workflow(self, input: Any) -> Any:
            watch.trace.problems += arity_problems("the workflow", input.args, watch.trace.definition.arg_types, 1)
            watch.trace.at_start(input.args)
            return await self.next.execute_workflow(input)

        async def handle_signal(self, input: Any) -> None:
            trace = watch.trace
            trace.handled.append(input.signal)
            hints = private_api.signal_types(trace.runtime, input.signal)
            trace.problems += arity_problems("a signal's handler", input.args, hints, trace.event_id)
            await self.next.handle_signal(input)

    return Outermost


class _Instance:
    def __init__(self, inner: WorkflowInstance, trace: Trace) -> None:
        self._inner, self._trace = inner, trace

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def activate(self, activation: Any) -> Any:
        trace = self._trace
        is_eviction = activation.jobs[0].HasField("remove_from_cache")
        if is_eviction:
            trace.at_rest(trace)
        else:
            if not activation.is_replaying:
                trace.before_a_pending_task(trace)
            trace.event_id = activation.history_length
            trace.signals += [  # an older SDK tells only the task that a signal came with
                (job.signal_workflow.signal_name, getattr(job.signal_workflow, "originating_event_id", trace.event_id))
                for job in activation.jobs
                if job.HasField("signal_workflow")
            ]
        # Eviction unwinds the workflow's `finally` blocks, which a resumed run would not.
        GUARD.on_effect = lambda what: None if is_eviction else trace.problems.append(trace.blocked(what))
        LINES.follow_this_thread()
        trace.lines_before.clear()
        started = time.thread_time()
        try:
            completion = self._inner.activate(activation)
        except (EffectBlocked, SystemExit, KeyboardInterrupt) as error:
            if is_eviction:
                return None
            if not isinstance(error, EffectBlocked):
                detail = f"the code raises {type(error).__name__}"
                trace.problems.append(Problem("replay-failed", detail, trace.event_id))
            raise RuntimeError("the replay was stopped") from None
        finally:
            GUARD.on_effect = None
        if not is_eviction:
            if time.thread_time() - started > DEADLOCK_SECONDS:
                detail = "a task computes for longer than a worker's deadlock limit"
                trace.problems.append(Problem("replay-timed-out", detail, trace.event_id))
            self._note(completion, is_replaying=activation.is_replaying)
        return completion

    def _note(self, completion: Any, *, is_replaying: bool) -> None:
        trace = self._trace
        if completion.HasField("failed"):
            trace.failure = type(completion.failed.failure).FromString(completion.failed.failure.SerializeToString())
            return
        counts = iter(trace.lines_before)
        for command in completion.successful.commands:
            each = issued(command, trace.event_id, is_replaying=is_replaying)
            each.lines_before = next(counts, 0)
            if trace.has_codec and each.payloads:
                each.context = private_api.serialization_context(self._inner, each.kind, each.sequence)
            trace.commands.append(each)
        if not is_replaying:
            del completion.successful.commands[:]  # no worker is there to run a local activity


class Runner(WorkflowRunner):
    def __init__(self, inner: WorkflowRunner, watch: Watch, sandboxes: Sandboxes) -> None:
        self._inner, self._watch, self._sandboxes, self._outermost = inner, watch, sandboxes, _interceptor(watch)

    def prepare_workflow(self, definition: Any) -> None:
        self._inner.prepare_workflow(definition)

    def set_worker_level_failure_exception_types(self, types: Any) -> None:
        self._inner.set_worker_level_failure_exception_types(types)

    def create_instance(self, details: Any) -> Any:
        trace, name = self._watch.trace, private_api.converter_field(details)
        make_converter, trace.definition = getattr(details, name), details.defn
        trace.instance = self._sandboxes.instance(
            self._inner,
            dataclasses.replace(
                details,
                info=dataclasses.replace(details.info, task_queue=trace.task_queue),
                interceptor_classes=[self._outermost, *details.interceptor_classes],
                **{name: lambda: ConverterSpy(make_converter(), trace)},
            ),
        )
        return _Instance(trace.instance, trace)


class ProbingPlugin:
    """The last plugin, so that it wraps whatever the team's own have set up."""

    def __init__(self, watch: Watch, sandboxes: Sandboxes) -> None:
        self._watch, self._sandboxes = watch, sandboxes
        self.config: dict[str, Any] = {}

    def name(self) -> str:
        return "upgrade-check"

    def version(self) -> str:
        return ""

    def configure_replayer(self, config: dict[str, Any]) -> dict[str, Any]:
        self.config = config
        runners = {
            name: Runner(config[name], self._watch, self._sandboxes)
            for name in ("workflow_runner", "unsandboxed_workflow_runner")
        }
        return config | runners | {"data_converter": read_only(config["data_converter"], self._watch)}

    def run_replayer(self, replayer: Any, histories: Any, following: Any) -> AbstractAsyncContextManager[Any]:
        running: AbstractAsyncContextManager[Any] = following(replayer, histories)
        return running
