"""What is known of the engines' calls, and of the libraries that workflows commonly use."""

import logging
from dataclasses import replace

from structure.effects.effect import Calls, Effect, Raises, Shares, Writes
from structure.effects.python import COMPUTES, MAKES, PARSES, PEEKS, SCHEDULES, SELECTS, named, on_value

LOGGER, BOUND_LOGGER = "logging.Logger", "structlog.BoundLogger"  # loguru's is like the second
METER = "temporalio.workflow.metric_meter"
COUNTER = f"{METER}.create_counter"
RETRY_POLICY = "temporalio.common.RetryPolicy"
_GIVES_A_LOGGER = replace(SELECTS, raises=Raises.NEVER, shares=Shares.OWN, gives=LOGGER)
_BINDS = replace(_GIVES_A_LOGGER, gives=BOUND_LOGGER)
_TELLS = replace(PEEKS, raises=Raises.NEVER)
DRAWS = replace(_TELLS, writes=Writes.ALL, uses_module_state=True)
_DECODES, _ENCODES = on_value(MAKES), replace(PARSES, calls=Calls.FUNCTIONS)
_VALIDATES = on_value(replace(SELECTS, calls=Calls.FUNCTIONS, inspects=True))
_STAMPED = on_value(replace(SELECTS, uses_module_state=True))  # a record whose defaults are an id or the time

FUNCTIONS: dict[str, Effect] = {
    **named(
        "temporalio.workflow.",
        (_TELLS, "now time time_ns all_handlers_finished unsafe.is_replaying unsafe.in_sandbox current_update_info"),
        (replace(_TELLS, shares=Shares.OWN, gives="temporalio.workflow.Info"), "info"),
        (DRAWS, "uuid4"),
        (replace(DRAWS, shares=Shares.ANYTHING, gives="random.Random"), "random"),
        (MAKES, "memo get_external_workflow_handle get_external_workflow_handle_for unsafe.imports_passed_through"),
        (on_value(MAKES), "memo_value"),
        (SCHEDULES, "wait as_completed"),
        (COMPUTES, "set_current_details"),
        (SELECTS, "ActivityConfig LocalActivityConfig ChildWorkflowConfig"),
    ),
    "temporalio.exceptions.is_cancelled_exception": SELECTS,
    RETRY_POLICY: on_value(SELECTS),  # the command that is given it does
    **named("temporalio.common.", (SELECTS, "Priority SearchAttributePair TypedSearchAttributes")),
    **named(
        "temporalio.common.SearchAttributeKey.for_", (COMPUTES, "text keyword int float bool datetime keyword_list")
    ),
    **named("dbos.", (SELECTS, "SetWorkflowID SetWorkflowTimeout SetEnqueueOptions SetWorkflowAttributes")),
    **named("dbos.", (COMPUTES, "Queue DBOS.register_queue DBOS.span.set_attribute DBOS.span.add_event")),
    **named("", (_BINDS, "structlog.get_logger structlog.getLogger loguru.logger.bind")),
    **named("logging.", (_GIVES_A_LOGGER, "getLogger LoggerAdapter")),
    **named("", (_DECODES, "orjson.loads pydantic_core.from_json"), (_ENCODES, "orjson.dumps pydantic_core.to_json")),
    "jwt.encode": replace(_ENCODES, uses_module_state=True),
    **named("pydantic.", (SELECTS, "Field ConfigDict TypeAdapter PrivateAttr")),
    **named("pydantic_ai.tools.", (SELECTS, "ToolApproved ToolDenied DeferredToolResults")),
    **named("pydantic_ai.messages.", (_STAMPED, "SystemPromptPart TextPart ToolCallPart ToolReturnPart")),
    **named("", (on_value(SELECTS), "fastapi.HTTPException starlette.exceptions.HTTPException")),
}
OF_DATA = {
    "pydantic.BaseModel": named("", (MAKES, "model_dump dict"), (COMPUTES, "model_dump_json json"))
    | named("", (SELECTS, "model_copy model_construct"), (_VALIDATES, "model_validate model_validate_json")),
    "pydantic.TypeAdapter": named("", (_VALIDATES, "validate_python validate_json"))
    | named("", (MAKES, "dump_python"), (COMPUTES, "dump_json")),
    "typing.NamedTuple": named("", (SELECTS, "_replace"), (replace(SELECTS, inspects=True), "_asdict")),
    "temporalio.common.SearchAttributeKey": named("", (SELECTS, "value_set value_unset")),
}
METHODS = {
    LOGGER: named("", (_GIVES_A_LOGGER, "getChild"), (_TELLS, "isEnabledFor")),
    BOUND_LOGGER: {"bind": _BINDS},
    "temporalio.workflow.Info": named(
        "", (_TELLS, "get_current_history_length get_current_history_size is_continue_as_new_suggested")
    ),
}
RAISES_BY: dict[str, tuple[int | str, ...]] = {
    "jwt.encode": (1, 2, 3, "key", "algorithm", "headers"),
    RETRY_POLICY: (0, 1, 2, 3, "initial_interval", "backoff_coefficient", "maximum_interval", "maximum_attempts"),
}
AWARE = "aware datetime"
RESULT_TYPES = {"temporalio.workflow.now": AWARE, "temporalio.workflow.time": "float"}
RESULT_TYPES["temporalio.workflow.info.start_time"] = AWARE
# Pydantic's names for a plain type with some limit.
ONLY_LIMITED = {
    **dict.fromkeys(("PositiveInt", "NonNegativeInt", "NegativeInt", "NonPositiveInt", "StrictInt"), "int"),
    **dict.fromkeys(("PositiveFloat", "NonNegativeFloat", "FiniteFloat", "StrictFloat"), "float"),
    "EmailStr": "str",
    "StrictStr": "str",
    "StrictBool": "bool",
    "AwareDatetime": AWARE,
}
# Each sets a text for the engine's UI, with the call that reads it back.
ONLY_FOR_DISPLAY = {"temporalio.workflow.set_current_details": "temporalio.workflow.get_current_details"}
# Calls that give the same immutable value whenever they are given the same literals.
CONSTANT_MAKERS = ("datetime.timedelta", "decimal.Decimal", RETRY_POLICY)
# Reading these can neither raise nor change anything.
PLAIN_VALUES = {
    *("builtins.__name__", "builtins.type.__name__", "dbos.DBOS.workflow_id", "dbos.DBOS.application_version"),
    *named("temporalio.workflow.info.", (PEEKS, "workflow_id run_id workflow_type attempt task_queue start_time")),
    *named("temporalio.exceptions.ActivityError.", (PEEKS, "cause message activity_type activity_id retry_state")),
    *named("temporalio.exceptions.ChildWorkflowError.", (PEEKS, "cause message workflow_id workflow_type run_id")),
    *named("temporalio.exceptions.ApplicationError.", (PEEKS, "cause message type details non_retryable")),
    *named("temporalio.exceptions.FailureError.", (PEEKS, "cause message")),
}
RESERVED_EXTRAS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
# By what makes or names one.
LOGGERS = {
    **dict.fromkeys(("logging", "logging.getLogger", "logging.Logger", "logging.LoggerAdapter"), "logging"),
    **dict.fromkeys(("temporalio.workflow.logger", "temporalio.activity.logger", "dbos.DBOS.logger"), "logging"),
    **dict.fromkeys(("structlog.get_logger", "structlog.getLogger", "structlog.stdlib.get_logger"), "structlog"),
    **dict.fromkeys(("structlog.BoundLogger", "structlog.stdlib.BoundLogger"), "structlog"),
    **dict.fromkeys(("loguru.logger", "loguru.Logger"), "loguru"),
}
# Decorators that give back the function as it is, or as a plain member of its class. A web framework's only list it.
TRANSPARENT_DECORATORS = (
    *("functools.wraps", "typing.", "typing_extensions.", "abc.", "fastapi.", "flask.", "starlette.", "quart."),
    *("builtins.staticmethod", "builtins.classmethod", "builtins.property"),
)
# The packages whose classes, as bases, call no method of a subclass but its special ones, validators and hooks.
PASSIVE_BASES = {"builtins", "typing", "typing_extensions", "abc", "enum", "pydantic", "pydantic_settings", "dbos"}
WITHOUT_FIELDS = ("abc.", "builtins.", "typing.Generic", "typing.Protocol", "dbos.")  # they read no annotation
# What start-up sets in these is either compared as an option of the worker, or never comes back to a workflow.
WRITE_ONLY = {
    *("asyncio", "logging", "loguru", "structlog", "warnings", "sys", "dbos", "temporalio", "upgrade_check"),
    *("opentelemetry", "prometheus_client", "sentry_sdk"),
}
WITH_CONTEXT = {"structlog", "opentelemetry"}  # a workflow can read back what it has bound in these itself
# The context variables that only serve logs and traces, or that are compared in another way.
UNFELT_CONTEXT = {
    *("dbos_context", "dbos_workflow_start_options", "dbos_auth_scope", "dbos_shard_key_scope"),
    *("dbos_shard_key_bindings", "decimal_context", "current_context", "current_scope", "isolation_scope"),
    *("loguru_context", "current_async_library_cvar", "_ASYNC_CALLING_STACK", "_ASYNC_CALLING_THREAD"),
}
KEPT_IN_CONTEXT = {"structlog"}  # all that a workflow binds in these is in other context variables
# The values of their modules are caches and tables that any import adds to, and no setting.
WITHOUT_SETTINGS = {
    *("abc", "builtins", "collections", "contextlib", "dataclasses", "enum", "functools", "importlib", "inspect"),
    *("pathlib", "pkgutil", "pydantic", "pydantic_core", "re", "types", "typing", "typing_extensions", "weakref"),
    *("annotated_types", "concurrent", "io", "queue", "threading", "time", "_io", "_thread", *WRITE_ONLY),
}
# What these give rests on the files that they are given, and on nothing else outside the source.
READ_ONLY_FILES = {
    *("builtins.open", "importlib.resources.files", "pkgutil.get_data", "json.load", "tomllib.load", "tomllib.loads"),
    *("yaml.safe_load", "csv.reader", "csv.DictReader"),
}
# Nothing in these opens a file of the project by a name that it is given.
WITHOUT_FILES = {
    *("abc", "base64", "bisect", "builtins", "calendar", "collections", "contextlib", "contextvars", "copy", "csv"),
    *("dataclasses", "datetime", "decimal", "difflib", "enum", "fractions", "functools", "hashlib", "heapq", "hmac"),
    *("html", "itertools", "json", "math", "operator", "queue", "random", "re", "secrets", "statistics", "string"),
    *("struct", "textwrap", "threading", "time", "tomllib", "traceback", "types", "typing", "unicodedata", "uuid"),
    *("weakref", "zlib", "zoneinfo", "typing_extensions", "annotated_types", "attr", "attrs", "dateutil", "pydantic"),
    *("pydantic_core", "yaml", "sqlalchemy", "psycopg", "psycopg2", "asyncpg", "uvloop", "google", *WRITE_ONLY),
}
# An instance of one of these, or of a subclass, counts by its type: only a step can use it, or it holds no data.
OPAQUE = {
    *named("_thread.", (PEEKS, "lock RLock")),
    *named("threading.", (PEEKS, "Condition Thread")),
    *named("asyncio.", (PEEKS, "AbstractEventLoop Future")),
    *named("_io.", (PEEKS, "TextIOWrapper BufferedWriter FileIO")),
    *named("logging.", (PEEKS, "Logger LoggerAdapter Handler")),
    *named("sqlalchemy.", (PEEKS, "Engine AsyncEngine Connection Session AsyncSession Pool Visitable registry")),
    *named("sqlalchemy.", (PEEKS, "sessionmaker async_sessionmaker scoped_session ClassManager InspectionAttr")),
    *named("httpx.", (PEEKS, "BaseClient")),
    *named("redis.", (PEEKS, "Redis ConnectionPool")),
    *named("structlog.", (PEEKS, "BoundLoggerBase BoundLoggerLazyProxy")),
    *named("opentelemetry.", (PEEKS, "Tracer TracerProvider Meter MeterProvider Instrument")),
    *named("psycopg.", (PEEKS, "BaseConnection")),
    *("_abc._abc_data", "_asyncio.Future", "_socket.socket", "_ssl._SSLContext", "_json.Scanner", "sqlite3.Connection"),
    *("concurrent.Executor", "multiprocessing.SemLock", "aiohttp.ClientSession", "asyncpg.Pool", "boto3.Session"),
    *("botocore.BaseClient", "boto3.ServiceResource", "grpc.Channel", "psycopg_pool.BasePool", "psycopg2.connection"),
    *("requests.Session", "urllib3.PoolManager", "loguru.Logger", "prometheus_client.MetricWrapperBase"),
    *("prometheus_client.CollectorRegistry", "sentry_sdk.BaseClient", "upgrade_check.UpgradeCheck"),
}
# What their clients give back comes from another process, as plain data or in the library's own classes.
SERVICE_CLIENTS = {"aiohttp", "boto3", "botocore", "httpx", "redis", "requests", "urllib3"}
# Of the opaque ones, those that may hold data within the process, with the methods that get at it.
HOLD_DATA = {
    "_io": ("read", "readline", "readlines", "seek", "tell", "buffer"),
    "sqlite3": ("cursor", "execute", "iterdump", "serialize", "backup"),
    "sqlalchemy": ("begin", "connect", "execute", "exec_driver_sql", "query", "raw_connection", "scalar", "scalars"),
}
