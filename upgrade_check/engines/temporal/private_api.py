"""Every private name of temporalio that the replay leans on."""

import asyncio
import copy
import dataclasses
import functools
from collections.abc import Callable, Iterator
from importlib import import_module
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from upgrade_check.replay.heap import Described, future_state
from upgrade_check.replay.import_hook import after_import
from upgrade_check.replay.session import Session

WAITERS_STATE = ("fs", "done", "todo", "counter", "return_when", "timeout_handle", "_")
StorageDriver: Any = getattr(import_module("temporalio.converter"), "StorageDriver", object)  # an old SDK has none
PROXIES = ("_RestrictedProxy", "RestrictedModule")
INNER_CONVERTER = "_inner_payload_converter"
# Of a library's interceptor, which passes the call along.
INTERCEPTED = ("execute_workflow", "handle_signal", "handle_update_handler", "start_child_workflow")


def apply() -> None:
    after_import("temporalio.worker.workflow_sandbox._runner", _compile_once)


def _compile_once(runner: Any) -> None:
    """The sandbox enters each task by a few lines of source text."""
    run_code, compiled = runner._Instance._run_code, functools.cache(lambda text: compile(text, "<string>", "exec"))
    runner._Instance._run_code = lambda self, text, **names: run_code(self, compiled(text), **names)


def external_storage(converter: Any) -> Any:
    return getattr(converter, "external_storage", None)


def workflow_definition(candidate: object) -> Any:
    return vars(candidate).get("__temporal_workflow_definition") if issubclass(type(candidate), type) else None


def activity_definition(candidate: Any) -> Any:
    return import_module("temporalio.activity")._Definition.from_callable(candidate)


def is_activity(candidate: Any) -> bool:
    """By type, since a module may hold lazy objects that raise when an attribute is read."""
    if type(candidate) in (MethodType, staticmethod, classmethod):
        candidate = candidate.__func__
    return issubclass(type(candidate), FunctionType | type) and "__temporal_activity_definition" in vars(candidate)


def converter_field(details: Any) -> str:
    return "payload_converter_factory" if hasattr(details, "payload_converter_factory") else "payload_converter_class"


def runtime_of(interceptor: Any) -> Any:
    """The workflow's event loop, which holds all of the SDK's state for the run."""
    *_, last = _chain(interceptor)
    return last._instance


def _chain(interceptor: Any) -> Iterator[Any]:
    yield interceptor
    while hasattr(interceptor, "next"):
        yield (interceptor := interceptor.next)


def note_tasks(runtime: Any, tasks: list[Any]) -> None:
    """The SDK keeps them in a set, and their order matters."""
    register = runtime._register_task

    def noting(task: Any, **keywords: Any) -> None:
        tasks.append(task)
        register(task, **keywords)

    runtime._register_task = noting


def note_commands(runtime: Any, note: Callable[[], None]) -> None:
    """As each is issued. A task's completion shows them only once it has ended."""
    add = runtime._add_command

    def noting() -> Any:
        command = add()
        note()
        return command

    runtime._add_command = noting


def serialization_context(instance: Any, kind: str, sequence: int) -> Any:
    types = import_module("temporalio.api.enums.v1").CommandType
    command = {
        "activity": types.COMMAND_TYPE_SCHEDULE_ACTIVITY_TASK,
        "child": types.COMMAND_TYPE_START_CHILD_WORKFLOW_EXECUTION,
        "signal": types.COMMAND_TYPE_SIGNAL_EXTERNAL_WORKFLOW_EXECUTION,
    }.get(kind)
    info = import_module("temporalio.worker._command_aware_visitor").CommandInfo
    return instance.get_serialization_context(command and info(command_type=command, command_seq=sequence))


def sandboxed_modules(instance: Any) -> dict[str, ModuleType]:
    modules: dict[str, ModuleType] = getattr(getattr(instance, "importer", None), "new_modules", {})
    return modules


def name_in_a_sandbox(module: str) -> str:
    return "__temporal_main__" if module == "__main__" else module


def unproxied(value: Any) -> Any:
    if type(value).__name__ not in PROXIES:
        return value
    return import_module("temporalio.worker.workflow_sandbox._restrictions")._RestrictionState.from_proxy(value).obj


def new_sandbox(runner: Any, definition: Any) -> Any:
    """An instance that has imported the workflow as a run's would. The SDK makes one to validate it, and drops it."""
    made = []

    class Keeping(type(runner)):  # type: ignore[misc]
        def create_instance(self, details: Any) -> Any:
            made.append(runner.create_instance(details))

    twin: Any = object.__new__(Keeping)
    vars(twin).update(vars(runner))
    twin.prepare_workflow(definition)
    return made[0]


class Sandbox:
    """The modules that a run's instance has imported, for later runs to start from."""

    def __init__(self, instance: Any) -> None:
        self._first, self._importer = copy.copy(instance), instance.importer
        self._first.instance_details = self._first.globals_and_locals = None
        self._modules = dict(self._importer.new_modules)
        self._checked = set(self._importer.modules_checked_for_restrictions)

    def modules(self) -> list[Any]:
        return list(self._modules.values())

    def instance(self, details: Any) -> Any:
        """Under the same importer, and so the same restrictions. What a run imported as it went is forgotten."""
        self._importer.new_modules = dict(self._modules)
        self._importer.modules_checked_for_restrictions = set(self._checked)
        instance = copy.copy(self._first)
        instance.instance_details, instance.globals_and_locals = details, {"__file__": "workflow_sandbox.py"}
        instance._create_instance()
        return instance


def in_sandbox(instance: Any, call: Callable[[], Any]) -> Any:
    context = instance.importer.restriction_context
    context.is_runtime = context.in_activation = True
    try:
        instance._run_code("with __importer.applied(): __result = __call()", __importer=instance.importer, __call=call)
    finally:
        context.is_runtime = context.in_activation = False
    return instance.globals_and_locals.pop("__result")


def workflow_object(runtime: Any) -> Any:
    return runtime._object


def unhandled_signals(runtime: Any) -> set[str]:
    return set(runtime._buffered_signals)


def has_handlers(runtime: Any) -> bool:
    return any(not str(name).startswith("__") for name in (*runtime._signals, *runtime._updates))


def signal_types(runtime: Any, name: str) -> Any:
    return getattr(runtime._signals.get(name), "arg_types", None)


def patch_answers(runtime: Any) -> dict[str, bool]:
    return dict(runtime._patches_memoized)


def random_state(runtime: Any) -> Any:
    return runtime._random


def hidden_state(runtime: Any, session: Session) -> dict[str, Any]:
    definition = runtime._defn
    handlers = [
        (name, each.fn, getattr(each, "validator", None))
        for now, declared in ((runtime._signals, definition.signals), (runtime._updates, definition.updates))
        for name, each in now.items()
        if declared.get(name) is not each and not str(name).startswith("__")
    ]
    interceptors = [
        (type(each), {name: value for name, value in vars(each).items() if name != "next"})
        for start in (runtime._inbound, runtime._outbound)
        for each in _chain(start)
        if session.first_party.file_of(type(each))
    ]
    return {
        "the command counters": tuple(sorted(runtime._curr_seqs.items())),
        "the condition that the run waits for": tuple(
            (test, waiter) for test, waiter in runtime._conditions if not waiter.done()
        ),
        "a pending timer": tuple(
            (sequence, each._callback, each._args) for sequence, each in runtime._pending_timers.items()
        ),
        "a pending command": tuple(
            tuple(getattr(runtime, f"_pending_{kind}").items())
            for kind in ("activities", "child_workflows", "nexus_operations", "external_signals", "external_cancels")
        ),
        "a handler set at run time": (tuple(handlers), tuple(getattr(runtime, "_seed_callbacks", ()))),
        "a signal that waits for a handler": tuple(
            (name, len(jobs)) for name, jobs in runtime._buffered_signals.items()
        ),
        "an interceptor's state": tuple(interceptors),
        "a callback": tuple(runtime._ready),
    }


class View:
    bookkeeping: tuple[str, ...] = ("__temporal",)

    def held_by(self, frame: FrameType) -> dict[str, Any]:
        """`workflow.wait` and `workflow.as_completed` keep their tasks, finished ones too, in their frames."""
        if frame.f_code.co_qualname.partition(".")[0] not in ("wait", "_wait", "as_completed"):
            return {}
        return {name: each for name, each in frame.f_locals.items() if name in WAITERS_STATE}

    def owns(self, frame: FrameType) -> bool:
        module = frame.f_globals.get("__name__", "")
        return module.startswith(("temporalio.", "upgrade_check.engines.")) or frame.f_code.co_name in INTERCEPTED

    def describe(self, value: Any) -> Any:
        kind = type(value)
        if not kind.__module__.startswith(("temporalio.", "upgrade_check.engines.")) or issubclass(kind, type):
            return value
        if kind.__name__ in PROXIES:
            return unproxied(value)
        if kind.__name__.endswith(("Converter", "Impl", "Spy")):
            return Described("runtime")
        if kind.__name__ == "_TimerHandle":  # its length is in the history, or in a command beyond it
            return Described("timer", [value._seq, value._callback, value._args, value._cancelled])
        return self._handle(value) if kind.__name__.endswith("Handle") and hasattr(value, "_input") else value

    def _handle(self, handle: Any) -> Described:
        """The history fixes a command's arguments, timeouts and retries, unless it is a local activity."""
        given = handle._input
        if hasattr(given, "local_retry_threshold"):
            options = {each.name: getattr(given, each.name) for each in dataclasses.fields(given)}
        else:
            names = ("activity", "workflow", "id", "ret_type", "output_type", "cancellation_type", "task_queue")
            options = {name: getattr(given, name, None) for name in names}
        state = {name: getattr(handle, name, None) for name in ("_seq", "_start_fut", "_result_fut")}
        task = handle if isinstance(handle, asyncio.Task) else handle._task
        return Described(type(handle).__name__, {**options, **state, **future_state(task)})


VIEW = View()
