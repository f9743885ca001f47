"""Every private name of dbos that the replay leans on.

DBOS's own dispatcher runs the workflow, against a system database in memory whose lookups a Playback answers.
Applied as dbos is imported, before the application can launch it or define a step.
"""

import asyncio
import enum
import functools
import gc
import inspect
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from importlib import import_module
from types import FrameType, FunctionType, SimpleNamespace
from typing import Any

import dbos
import sqlalchemy as sa

from upgrade_check.engines.dbos.history import IN_FLIGHT, Row
from upgrade_check.engines.dbos.playback import Playback
from upgrade_check.model.wiring import REGISTERED
from upgrade_check.replay.arguments import Given, by_parameter
from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.confinement.stand_in import wrap
from upgrade_check.replay.first_party import stack
from upgrade_check.replay.heap import PRINTABLE, Described
from upgrade_check.replay.session import Session, Unsupported

core: Any = import_module("dbos._core")
api: Any = import_module("dbos._dbos")
contexts: Any = import_module("dbos._context")
queues: Any = import_module("dbos._queue")
registrations: Any = import_module("dbos._registrations")
serialization: Any = import_module("dbos._serialization")
SQLiteSystemDatabase: Any = import_module("dbos._sys_db_sqlite").SQLiteSystemDatabase
GlobalParams: Any = import_module("dbos._utils").GlobalParams

FOLDER = os.path.dirname(dbos.__file__) + os.sep
SCRATCH = "sqlite:///file:upgrade-check?mode=memory&cache=shared&uri=true"
KEPT_CONFIG = ("name", "serializer", "enable_patching", "application_version")
OWN_QUEUES, INTERNAL_QUEUE = "_dbos", "_dbos_internal_queue"
OF_THE_FUNCTION = ("class_info", "func_type", "durable_object", "auto_upgrade")  # no options, or ones for the plan
# These change nothing for an open run, and the scratch database answers them as a new one would.
HARMLESS_STATEMENT = re.compile(
    r"\s*(INSERT|BEGIN|PRAGMA|(SELECT .*?FROM|UPDATE) (main\.)?(queues|application_versions)\b|.*workflow_schedules)",
    re.S,
)
PLUMBING = (
    "upgrade_check.engines.",
    "upgrade_check.replay.confinement.",
    "threading",
    "concurrent.",
    "asyncio.base_events",
    "asyncio.events",
    "asyncio.threads",
)

playback: Playback | None = None
overrides: dict[str, Any] = {}
configured: dict[str, Any] = {}  # all that the application and the check say
is_launched = False  # by the application
_session: Session
_launched_as: str


def _current() -> Playback:
    return playback or GUARD.refuse("a step or workflow")


def _withheld(what: str) -> None:
    """A worker's start-up goes on without the result. Other code is stopped."""
    if playback or not _session.command:
        GUARD.refuse(what)
    GUARD.withhold(what)


def decode(text: str | None, name: str | None) -> Any:
    return serialization.deserialize_value(text, name, api._dbos_global_instance._serializer)


def decode_error(text: str, name: str | None) -> Any:
    return serialization.deserialize_exception(text, name, api._dbos_global_instance._serializer)


def decode_inputs(text: str | None, name: str | None) -> Any:
    return serialization.deserialize_args(text, name, api._dbos_global_instance._serializer)


def scheduled_inputs(context: str) -> tuple[str, str]:
    """As DBOS's scheduler stores them, with the serializer's name."""
    serializer = api._dbos_global_instance._serializer
    inputs = {"args": (datetime.now(UTC), serializer.deserialize(context)), "kwargs": {}}
    return serializer.serialize(inputs), serializer.name()


def listening() -> list[str]:
    given = api._dbos_global_instance._listening_queues
    return ["*"] if given is None else list(given)


def upgrades_itself(workflow: Any) -> bool | None:
    own: bool | None = getattr(registrations.get_func_info(workflow), "auto_upgrade", None)
    return own if own is not None else configured.get("auto_upgrade")


@functools.cache
def version_for(application: str | None) -> str:
    """That the application would launch under."""
    if fixed := configured.get("application_version") or os.environ.get("DBOS__APPVERSION"):
        return str(fixed)
    registry = api._get_or_create_dbos_registry()
    name = [application or configured.get("name", "")][: registry.compute_app_version.__code__.co_argcount - 1]
    return str(registry.compute_app_version(*name))


def serializer_name(name: str | None) -> str:
    return name or str(api._dbos_global_instance._serializer.name())


def workflows() -> dict[str, Any]:
    registered: dict[str, Any] = api._get_or_create_dbos_registry().workflow_info_map
    return registered


def wrapped_by(value: Any) -> list[Any]:
    """The value, and what it wraps for as long as the wrappers are DBOS's or ours."""
    layers = [value]
    while (
        type(value) is FunctionType
        and value.__code__.co_filename.startswith((FOLDER, __file__))
        and "__wrapped__" in vars(value)
    ):
        layers.append(value := vars(value)["__wrapped__"])
    return layers


def registration_of(value: Any) -> Described | None:
    """A step or workflow by its name and its options, which its wrappers have captured."""
    *wrappers, _ = wrapped_by(value)
    if not wrappers or "dbos_function_name" not in vars(value):
        return None
    cells = (each for one in wrappers for each in zip(one.__code__.co_freevars, one.__closure__ or (), strict=True))
    options = {name: held[0] for name, cell in cells if (held := gc.get_referents(cell)) and type(held[0]) in PRINTABLE}
    return Described(REGISTERED, {"name": value.dbos_function_name, **options, **options_of(value)})


def options_of(registered: Any) -> dict[str, Any]:
    """Those that DBOS keeps beside a step or workflow, as plain data."""
    info = registrations.get_func_info(registered)
    held = {name: each for name, each in vars(info).items() if name not in OF_THE_FUNCTION} if info else {}
    plain = {name: each.name if isinstance(each, enum.Enum) else each for name, each in held.items()}
    is_validated = plain.pop("validate_args", None) is not None  # and what that does, a replay shows
    return plain | {"required_roles": sorted(required_roles(registered)), "validate_args": is_validated}


def required_roles(registered: Any) -> list[str]:
    """A run needs one of them, if there are any."""
    info = registrations.get_func_info(registered)
    own, of_its_class = info and info.required_roles, info and info.class_info and info.class_info.def_required_roles
    return list((of_its_class if own is None else own) or ())


def declared_queues() -> dict[str, dict[str, Any]]:
    """Each one's options, by their public names."""
    instance = api._dbos_global_instance
    stored = instance._sys_db.list_queues() if is_launched else []  # or the scratch database has no tables
    found = [*stored, *getattr(instance._registry, "queue_info_map", {}).values()]
    return {
        queue.name: {name.lstrip("_"): each for name, each in vars(queue).items()}
        for queue in found
        if not queue.name.startswith(OWN_QUEUES)
    }


def needs_a_flag_to_patch() -> bool:
    return bool(GlobalParams.dbos_version.startswith("2."))


def owners_of(workflow: Any) -> dict[str, Any]:
    """The class that has it as a method, and that class's configured instances."""
    registry, function = api._get_or_create_dbos_registry(), inspect.unwrap(workflow)
    owner = function.__qualname__.rpartition(".")[0]

    def has_it(kind: type) -> bool:
        return any(each.__qualname__ == owner and each.__module__ == function.__module__ for each in kind.__mro__)

    classes = {f"class {name}": each for name, each in registry.class_info_map.items() if has_it(each)}
    instances = {f"instance {name}": each for name, each in registry.instance_info_map.items() if has_it(type(each))}
    return classes | instances


def is_engine_call(call: Any) -> bool:
    """Of what `asyncio.to_thread` hands to an executor."""
    while isinstance(call, functools.partial):
        call = call.args[0] if getattr(call.func, "__name__", "") == "run" and call.args else call.func
    code = getattr(call, "__code__", None)
    return code is not None and (code.co_filename.startswith(FOLDER) or code.co_filename == __file__)


def _arguments(command: str) -> Any:
    """What the workflow passed to the command that is under way."""
    outermost: FrameType | None = None
    for frame in stack(sys._getframe()):
        function = frame.f_code.co_name
        if function == "_check_and_init" or (function == "check_and_init" and "inputs" in frame.f_locals):
            inputs = frame.f_locals["inputs"]
            if not _current().is_rehearsed:
                return inputs
            return Described("child", by_parameter(workflows().get(command), inputs["args"], inputs["kwargs"]))
        if frame.f_code.co_filename.startswith(FOLDER):
            outermost = frame
        elif not VIEW.owns(frame):
            break
    if outermost is None:
        return None
    names = inspect.getargvalues(outermost)
    given: dict[str, Any] = {
        name: names.locals.get(name) for name in (*names.args, names.varargs, names.keywords) if name and name != "cls"
    }
    if _current().is_rehearsed and {"func", "args", "kwargs"} <= given.keys():
        return Described("child", by_parameter(given["func"], given["args"], given["kwargs"]))
    return Described(outermost.f_code.co_name, given)


class _View:
    bookkeeping: tuple[str, ...] = ("dbos_", "__orig_func")

    def held_by(self, frame: FrameType) -> dict[str, Any]:
        return {"tasks": frame.f_locals.get("fs_list")} if frame.f_code.co_name == "asyncio_wait" else {}

    def owns(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename.startswith(FOLDER) or frame.f_globals.get("__name__", "").startswith(PLUMBING)

    def describe(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType and value.__code__.co_filename.startswith((FOLDER, __file__)):
            value = wrapped_by(value)[-1]
            is_the_engines = type(value) is FunctionType and value.__code__.co_filename.startswith(FOLDER)
            return Described(value.__qualname__) if is_the_engines else Described(REGISTERED, [value])
        if kind is _Database or (
            kind.__module__.startswith("dbos.") and not issubclass(kind, BaseException | type | dict)
        ):
            if kind.__name__.startswith("WorkflowHandle"):
                return Described("handle", [value.workflow_id])
            if kind.__name__ == "StepReservation":
                return Described("reservation", [value.step_id, value._used])
            if kind.__name__.startswith("Set"):
                held = {name: each for name, each in vars(value).items() if "token" not in name and "saved" not in name}
                return Described(kind.__name__, held)
            if kind.__name__.endswith(("DBOS", "Queue", "Datasource", "Database", "ThreadSafeEventDict")):
                return Described(kind.__name__, [getattr(value, "name", None)])
        return value


VIEW = _View()


def _result(row: Row) -> dict[str, Any]:
    return {
        "output": row.output,
        "error": row.error,
        "serialization": row.serialization,
        "child_workflow_id": row.child_workflow_id,
        "child_shard_key": None,
    }


class _Database(SQLiteSystemDatabase):  # type: ignore[misc]
    def check_operation_execution(
        self, workflow_id: str, function_id: int, function_name: str, *_: Any, **__: Any
    ) -> Any:
        current = _current()
        step_call = current.step_calls.pop(function_id, None)
        arguments = (lambda: step_call) if step_call else functools.partial(_arguments, function_name)
        if function_name == "DBOS.sleep" and sys._getframe(1).f_code.co_name == "replay":
            return self._pause_between_retries(function_id)
        row = current.look_up(function_id, function_name, arguments)
        return _result(row) if row else current.wait(function_id, function_name, arguments)

    _check_operation_execution_txn = check_operation_execution

    def _pause_between_retries(self, function_id: int) -> Any:
        """Durable retries ask whether a failed attempt was retried, and no row is an answer."""
        current = _current()
        if not current.is_sleep(function_id):
            return None
        current.consume(function_id)
        row = current.rows[function_id]
        current.sleep_until(function_id, decode(row.output, row.serialization))
        return _result(row)

    def record_sleep(self, workflow_id: str, function_id: int, *_: Any, **__: Any) -> float:
        row = self.check_operation_execution(workflow_id, function_id, "DBOS.sleep")
        _current().sleep_until(function_id, decode(row["output"], row["serialization"]))
        return 0

    def recv_setup(
        self, workflow_id: str, function_id: int, _deadline_id: int, topic: str | None, timeout_seconds: float = 60
    ) -> Any:
        current = _current()
        if row := current.look_up(function_id, "DBOS.recv", lambda: topic):
            return True, decode(row.output, row.serialization)
        if message := current.take_message(topic):
            return True, decode(message.message, message.serialization)
        # Once the deadline is recorded, it stands whatever the code now asks for.
        has_deadline = current.is_sleep(function_id + 1)
        current.wait(
            function_id, "DBOS.recv", lambda: (topic, timeout_seconds > 0 if has_deadline else timeout_seconds)
        )

    def get_event_setup(self, target: str, key: str, timeout_seconds: float = 60, caller_ctx: Any = None) -> Any:
        current = _current()
        if caller_ctx is None:
            current.block("an event, from outside the workflow's context")
        if row := current.look_up(caller_ctx["function_id"], "DBOS.getEvent", lambda: (target, key)):
            return True, decode(row.output, row.serialization)
        current.wait(caller_ctx["function_id"], "DBOS.getEvent", lambda: (target, key, timeout_seconds))

    async def _run_event_setup_async(self, _events: object, setup: Callable[..., Any], *arguments: Any) -> Any:
        """Without the shielded task, which would outlive a cancelled wait."""
        return await asyncio.to_thread(setup, *arguments)

    def check_workflow_result(self, workflow_id: str, **_: Any) -> Any:
        """DBOS reads a child's result afresh at each replay, and ignores the row that it wrote about it."""
        if not playback:
            return _withheld("a workflow's result")
        current = playback
        child = current.children.get(workflow_id)
        if child is None and any(row.child_workflow_id == workflow_id for row in current.rows.values()):
            current.depart(None, "the run awaits a child that has been deleted, and would wait for ever")
        if child is None or child.status in IN_FLIGHT:
            current.wait(None, "DBOS.getResult", lambda: workflow_id)
        if child.status == "SUCCESS":
            return decode(child.output, child.serialization)
        errors = import_module("dbos._error")
        if child.error and child.status == "ERROR":
            raise decode_error(child.error, child.serialization)
        if child.status == "CANCELLED":
            raise errors.DBOSAwaitedWorkflowCancelledError(workflow_id)
        raise errors.DBOSAwaitedWorkflowMaxRecoveryAttemptsExceeded(workflow_id)

    def record_get_result(
        self, child: str, _output: object, _error: object, _name: object, ctx: Any = None, **_: Any
    ) -> None:
        if not (current := playback):
            return
        if ctx is None:
            ctx = contexts.get_local_dbos_context()
            ctx.function_id += 1
        row = current.look_up(ctx.function_id, "DBOS.getResult", lambda: child)
        if row is None:
            current.took_result(ctx.function_id)
        elif row.child_workflow_id != child:
            current.depart(ctx.function_id, "the history has the result of another child than the code awaits")

    def get_checkpoint_name(self, *, workflow_id: str, function_id: int) -> str | None:
        row = self._patch_row(function_id, later_rows_count=False)
        return row and row.function_name

    def get_checkpoint_at_or_after(self, *, workflow_id: str, function_id: int) -> tuple[int, str] | None:
        row = self._patch_row(function_id, later_rows_count=True)
        return row and (row.function_id, row.function_name)

    def _patch_row(self, function_id: int, *, later_rows_count: bool, name: str | None = None) -> Row | None:
        current = _current()
        later = [index for index in current.rows if index == function_id or (later_rows_count and index > function_id)]
        row = current.rows[min(later)] if later else None
        name = name or next(
            frame.f_locals["patch_name"]
            for frame in stack(sys._getframe())
            if frame.f_code.co_name.endswith("patch_async")
        )
        if row:
            is_marker = current.observation.patches[name] = (row.function_id, row.function_name) == (function_id, name)
            if is_marker:
                current.emit(name, row, lambda: None)
            else:  # each call is answered anew, so a later one may find a marker
                current.observation.passed_unmarked.add(name)
        return row

    def patch(self, *, workflow_id: str, function_id: int, patch_name: str) -> bool:
        later_rows_count = hasattr(SQLiteSystemDatabase, "get_checkpoint_at_or_after")
        if self._patch_row(function_id, later_rows_count=later_rows_count, name=patch_name):
            return _current().observation.patches[patch_name]
        _current().wait(function_id, patch_name, lambda: None)

    def deprecate_patch(self, *, workflow_id: str, function_id: int, patch_name: str) -> bool:
        row = self._patch_row(function_id, later_rows_count=False, name=patch_name)
        return row is not None and row.function_name == patch_name

    def update_workflow_outcome(self, workflow_id: str, status: str, *, output: str | None = None, **_: Any) -> bool:
        _current().result = output
        _current().end(None if status == "SUCCESS" else sys.exception())
        return True

    def get_queue(self, name: str, **options: Any) -> Any:
        """`retrieve_queue` leaves no record. A queue is known by its name, and is taken to exist."""
        if playback is None or options:
            return super().get_queue(name, **options)
        token = (
            {"token": queues._INTERNAL_QUEUE_CONSTRUCTION} if hasattr(queues, "_INTERNAL_QUEUE_CONSTRUCTION") else {}
        )
        return queues.Queue(name, database_backed_queue=True, **token)


class _SuspendHooks:
    """Suspending gives the same answers as waiting."""

    def __init__(self, database: _Database) -> None:
        self.sleep_suspend = database.record_sleep
        self.recv_suspend = lambda *arguments: database.recv_setup(*arguments)[1]
        self.get_event_suspend = lambda *arguments: database.get_event_setup(*arguments)[1]
        self.result_suspend = lambda *_: None


class _NeverRun(Future[Any]):
    def result(self, timeout: float | None = None) -> None:
        _withheld("a workflow's result")


class _Executor(ThreadPoolExecutor):
    def submit(self, call: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """The dispatcher's only job is the workflow's body. At start-up, nothing may start."""
        if not playback:
            return _NeverRun()
        future: Future[Any] = Future()
        future.set_result(call(*arguments, **keywords))
        return future


class _BackgroundLoop:
    def submit_coroutine(self, coroutine: Any) -> Any:
        return _current().scheduler.run_coroutine(coroutine)

    def stop(self, *_: Any, **__: Any) -> None:
        pass


def _before_a_statement(_connection: object, _cursor: object, statement: str, *_: Any) -> None:
    """The scratch database would answer wrongly. dbos 2.30, for one, reads streams afresh at each replay."""
    if playback:
        playback.block("DBOS's database, by a call that leaves no record")
    elif is_launched and not HARMLESS_STATEMENT.match(statement):
        GUARD.withhold("an answer from DBOS's database")


def _launch(self: Any, *_: Any, migrate: bool = True, **__: Any) -> None:
    """Starts no thread. What the application registers at import goes to the scratch database."""
    if self._sys_db_field is None:
        engine = sa.create_engine(
            SCRATCH, poolclass=sa.QueuePool, max_overflow=-1, connect_args={"check_same_thread": False}
        )
        # dbos 2 calls this whatever the version of SQLite, and an older one lacks it.
        sa.event.listen(engine, "connect", lambda made, _: made.create_function("unixepoch", 1, lambda _: time.time()))
        sa.event.listen(engine, "before_cursor_execute", _before_a_statement)
        self._scratch_connection = engine.raw_connection()  # the database lasts while one is open
        GlobalParams.app_name, GlobalParams.app_version = self._config["name"], GlobalParams.app_version or "candidate"
        database = _Database(
            system_database_url=SCRATCH,
            engine_kwargs={},
            engine=engine,
            schema=None,
            serializer=self._serializer,
            executor_id="upgrade-check",
        )
        if migrate:
            database.run_migrations()
            database.create_application_version(GlobalParams.app_version)
        database.suspend = _SuspendHooks(database)
        self._sys_db_field, self._executor_field, self._background_event_loop = database, _Executor(), _BackgroundLoop()
        self._app_db_field = None
        if hasattr(api, "ApplicationDatabase"):
            self._app_db_field = SimpleNamespace(sessionmaker=import_module("sqlalchemy.orm").sessionmaker())
        self._notification_listener_polling_interval_sec, self._launched = 1.0, True


def _never_run(function: Any) -> Any:
    """Called with no workflow context, a step is a plain function, and its body would really run."""

    async def asynchronous(*_: Any, **__: Any) -> None:
        _withheld(f"the body of step {function.__qualname__}")

    def synchronous(*_: Any, **__: Any) -> None:
        _withheld(f"the body of step {function.__qualname__}")

    return functools.wraps(function)(asynchronous if inspect.iscoroutinefunction(function) else synchronous)


def _trapping_decorator(make: Any, *arguments: Any, **keywords: Any) -> Any:
    decorate = make(*arguments, **keywords)
    return lambda function: decorate(_never_run(function))


def _inline_step(run: Any, *arguments: Any) -> Any:
    *head, function, options, args, kwargs = arguments
    context = head[1] if head[1:] else contexts.get_local_dbos_context()  # dbos 2's sync call is not given it
    is_recorded = context is not None and context.is_workflow()
    return run(*head, function if is_recorded else _never_run(function), options, args, kwargs)


def _noting_step(
    invoke: Any, owner: Any, context: Any, function: Any, arguments: Any, keywords: Any, **options: Any
) -> Any:
    if playback and (playback.wants_frontier or playback.is_rehearsed):
        is_partial = isinstance(function, functools.partial)
        code = inspect.unwrap(function.func if is_partial else function)
        cells = () if hasattr(function, "dbos_function_name") else getattr(code, "__closure__", None) or ()
        captured = [cell.cell_contents for cell in cells]
        bound = (function.args, function.keywords) if is_partial else getattr(function, "__self__", None)
        call = Described("step", [arguments, keywords, bound, *captured, Described("options", options)])
        if playback.is_rehearsed:
            held = [*map(Given, code.__code__.co_freevars, captured)] if captured else []
            given = (
                ([*function.args, *arguments], function.keywords | keywords) if is_partial else (arguments, keywords)
            )
            call = Described("step", [*by_parameter(code, *given), *held])
        attempts = options["max_attempts"] if options.get("durable_retries") else 1
        playback.step_calls |= {context.function_id + 2 * attempt: call for attempt in range(attempts)}
    return invoke(owner, context, function, arguments, keywords, **options)


def _noting_context(create: Any, *arguments: Any) -> Any:
    context = create(*arguments)
    if playback and playback.context is None:
        playback.context = context
    return context


def _safe_init(init: Any, self: Any, *, config: Any, **more: Any) -> None:
    """dbos 2 launches itself from the web application that it is given."""
    configured.update({"conductor_key": more.get("conductor_key")} | config | overrides)
    kept = {name: each for name, each in (config | overrides).items() if name in (*KEPT_CONFIG, "log_level")}
    web = {name: each for name, each in more.items() if name in ("fastapi", "flask")}
    init(self, config={"name": "upgrade-check", **kept, "system_database_url": "sqlite:///:memory:"}, **web)


def _launched_by_the_application(self: Any, *_: Any, **__: Any) -> None:
    global is_launched
    _launch(self)
    is_launched = True


def _not_at_start_up(make_invoker: Any, *arguments: Any, **keywords: Any) -> Any:
    """Of a workflow that is called or started outside a replay."""
    return make_invoker(*arguments, **keywords) if playback else lambda _body: _withheld("a step or workflow")


def _scratch_client(create: Any, *_: Any, serializer: Any, **__: Any) -> Any:
    """A DBOSClient writes to a database of its own, which nothing reads."""
    url = f"sqlite:///{GUARD.confinement.scratch}/client.sqlite"
    GUARD.keep_from_workflows("a database")
    database = create(url, {}, None, None, serializer, None)
    database.run_migrations()
    sa.event.listen(database.engine, "before_cursor_execute", _before_a_statement)
    database.check_workflow_result = lambda *_, **__: _withheld("a workflow's result")
    return database


def _disarm_datasources() -> None:
    async def nothing_async(*_: Any, **__: Any) -> None:
        pass

    def nothing(*_: Any, **__: Any) -> None:
        pass

    owners: list[object] = [import_module("dbos._workflow_commands")]
    for name in ("postgres", "sqlite"):
        owners += [each for each in vars(import_module(f"dbos._datasource_{name}")).values() if isinstance(each, type)]
    for owner in owners:
        for name, function in list(vars(owner).items()):
            is_a_migration = name in ("run_migrations", "verify_migrations")
            if is_a_migration or name.startswith("delete_completed_datasource_checkpoints"):
                setattr(owner, name, nothing_async if inspect.iscoroutinefunction(function) else nothing)


def apply(session: Session) -> None:
    global _session
    _session, version = session, GlobalParams.dbos_version
    if version.partition(".")[0] not in ("2", "3"):
        raise Unsupported(f"dbos {version} is not supported. Use a version before 4")
    if session.setup.build_id:
        overrides["application_version"] = session.setup.build_id
    wrap(api.DBOS, "__init__", _safe_init)
    api.DBOS._launch = _launched_by_the_application
    wrap(core, "_get_wf_invoke_func", _not_at_start_up)
    wrap(import_module("dbos._sys_db").SystemDatabase, "create", _scratch_client)
    GUARD.codec_files.add(serialization.__file__)
    api.DBOS.reset_system_database = api.DBOS.destroy = api.DBOS.migrate = staticmethod(lambda *_, **__: None)
    for name in ("decorate_step", "decorate_transaction"):
        wrap(api, name, _trapping_decorator)
    for name in ("run_step", "run_step_async"):
        wrap(api, name, _inline_step)
    wrap(core, "invoke_step", _noting_step)
    create = contexts.DBOSContext.create_start_workflow_child
    contexts.DBOSContext.create_start_workflow_child = staticmethod(functools.partial(_noting_context, create))
    _disarm_datasources()


def launch(config: dict[str, Any]) -> None:
    """After the application's import. The check's own config wins over what the application passed."""
    global _launched_as
    overrides.update(config | overrides)
    configured.update(overrides)
    if (instance := api._dbos_global_instance) is None:
        instance = api.DBOS(config={})
    instance._serializer = overrides.get("serializer") or instance._serializer
    if not _session.command:  # the worker's own configuration may not have been seen
        instance.enable_patching = True
    _launch(instance, migrate=False)
    instance._sys_db.serializer = instance._serializer
    _launched_as = GlobalParams.app_version


def dispatch(status: dict[str, Any]) -> None:
    instance = api._dbos_global_instance
    instance._active_workflows_set = type(instance._active_workflows_set)()
    instance._workflow_tasks = set()
    row = defaultdict(lambda: None, status, status="PENDING", app_version=status.get("application_version"))
    row["recovery_attempts"] = None  # `admission` judges that, and the replay goes on
    # A workflow may ask for its version, which is no difference between the builds' code.
    GlobalParams.app_version = status.get("application_version") if _current().is_rehearsed else _launched_as
    core.execute_dequeued_workflow(
        instance, row, *["upgrade-check"] * (core.execute_dequeued_workflow.__code__.co_argcount - 2)
    )


def is_unregistered(error: BaseException) -> bool:
    return type(error).__name__ == "DBOSWorkflowFunctionNotFoundError"


def loop_state(loop: Any) -> list[Any]:
    return [loop.time(), sorted(each for each in loop._scheduled if not each.cancelled()), list(loop._ready)]
