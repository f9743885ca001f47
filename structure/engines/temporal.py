"""Temporal. A command's key is the type name or patch id in its event."""

from datetime import timedelta

from structure.effects.libraries import RETRY_POLICY
from structure.engines.table import CommandForm, EngineTable, WorkerForm

_TIMER = CommandForm("timer", is_awaited=True)
_CANCELLING = (None, "cancellation_type")  # decides which command a cancellation issues, and when the await ends
_CHILD = CommandForm(
    "child", named_by=(0, "workflow"), compares=((None, "id"), _CANCELLING), is_awaited=True, payload_only=True
)
_NEXUS = CommandForm("nexus", compares=((0, "operation"), _CANCELLING), is_awaited=True)
_PATCH = CommandForm("patch", named_by=(0, "id"))


def _is_a_valid_policy(
    initial_interval: timedelta = timedelta(seconds=1),
    backoff_coefficient: float = 2,
    maximum_interval: timedelta | None = None,
    maximum_attempts: int = 0,
) -> bool:
    are_in_order = timedelta(0) <= initial_interval <= (maximum_interval or initial_interval)
    return maximum_attempts == 1 or (are_in_order and backoff_coefficient >= 1 and maximum_attempts >= 0)


TEMPORAL = EngineTable(
    name="temporal",
    title="Temporal",
    package="temporalio",
    api=("temporalio.workflow.",),
    decorators={
        "temporalio.workflow.defn": "workflow",
        "temporalio.workflow.run": "entry",
        "temporalio.workflow.init": "neutral",
        "temporalio.workflow.signal": "signal",
        "temporalio.workflow.update": "update",
        "temporalio.workflow.dynamic_config": "update",
        "temporalio.workflow.query": "query",
        "temporalio.activity.defn": "step",
    },
    workflow_marks=("defn",),
    workflow_patterns=(r"\.defn\b(?<!activity\.defn)", r"temporalio\.workflow import"),
    step_kind="activity",
    commands={
        **{
            f"{verb}_{kind}{suffix}": CommandForm(
                kind,
                named_by=(0, "activity"),
                compares=((None, "activity_id"), _CANCELLING),
                is_awaited=True,
                payload_only=True,
                needs_one_of=("start_to_close_timeout", "schedule_to_close_timeout"),
            )
            for verb in ("execute", "start")
            for kind in ("activity", "local_activity")
            for suffix in ("", "_class", "_method")
        },
        "execute_child_workflow": _CHILD,
        "start_child_workflow": _CHILD,
        "signal_with_start_workflow": CommandForm("signal", is_awaited=True),
        "continue_as_new": CommandForm("continue_as_new", named_by=(-1, "workflow")),
        "sleep": _TIMER,
        "wait_condition": CommandForm("wait", compares=((0, "fn"),), duration=(None, "timeout"), is_awaited=True),
        "patched": _PATCH,
        "deprecate_patch": CommandForm("patch", named_by=(0, "id"), deprecates=True),
        "upsert_memo": CommandForm("upsert"),
        "upsert_search_attributes": CommandForm("upsert"),
    },
    methods={
        "signal": CommandForm("signal", compares=((0, "signal"),), is_awaited=True),
        "cancel": CommandForm("cancel"),
        "execute_operation": _NEXUS,
        "start_operation": _NEXUS,
    },
    handler_setters={
        f"set_{dynamic}{role}_handler": role for dynamic in ("", "dynamic_") for role in ("signal", "update", "query")
    },
    feeding_options=frozenset({"result_type", "memo", "id", "activity_id", "cancellation_type"}),
    draws=frozenset(
        {"random", "new_random", "random_seed", "uuid4", "uuid7", "execute_child_workflow", "start_child_workflow"}
    ),
    arguments_option="args",
    encoded_on_replay=("activity", "local_activity", "child", "signal", "nexus", "upsert"),
    payload_options=("arg", "args", "input", "memo", "updates"),
    option_checks={RETRY_POLICY: _is_a_valid_policy},
    display_options=("summary", "timeout_summary", "static_summary", "static_details"),
    remembers_patches=True,
    has_own_instance=True,
    import_wrappers=("imports_passed_through", "sandbox_"),
    dynamic_option="dynamic",
    validator_mark="validator",
    constructor_mark="init",
    usual_entry="run",
    steps_by_string=True,
    listing_marks=("ctivities", "CTIVITIES"),
    listing_patterns=(
        r"Worker\((?<!\wWorker\()",
        "UpgradeCheck",
        *(rf"{mark}\w*(:[^=\n]+)? *\+?= *[\[(]" for mark in ("ctivities", "CTIVITIES")),
    ),
    failure_settings=("workflow_failure_exception_types",),
    extension_settings=("interceptors", "plugins"),
    extension_suffixes=("Interceptor", "Plugin"),
    contrib=("temporalio.contrib.",),
    unordered=("asyncio.wait", "asyncio.as_completed"),
    has_sandbox=True,
    bugs_hold_the_run=True,
    reads_annotations=True,
    step_marks=("activity.defn", "temporalio.activity import", "activity as "),
    worker_calls=("Worker", "connect", "temporal", "SimplePlugin"),
    worker_settings=("interceptors", "plugins", "data_converter", "workflow_failure_exception_types"),
    worker_bases=(
        "temporalio.worker.WorkflowInboundInterceptor",
        "temporalio.worker.WorkflowOutboundInterceptor",
        "temporalio.contrib.opentelemetry.TracingWorkflowInboundInterceptor",
        "temporalio.contrib.pydantic.PydanticPayloadConverter",
        "temporalio.contrib.pydantic.PydanticJSONPlainPayloadConverter",
        *(
            f"temporalio.converter.{name}"
            for name in (
                "PayloadConverter",
                "CompositePayloadConverter",
                "DefaultPayloadConverter",
                "EncodingPayloadConverter",
                "JSONPlainPayloadConverter",
                "JSONTypeConverter",
                "AdvancedJSONEncoder",
                "FailureConverter",
                "DefaultFailureConverter",
            )
        ),
    ),
    worker_hooks={"temporalio.worker.Interceptor": "workflow_interceptor_class"},
    judged_by_decoding=("payload_codec", "external_storage"),
    worker_forms={"temporalio.worker.Worker": WorkerForm("worker", (None, "task_queue"), "workflows", "activities")},
    worker_patterns=(r"Worker(\(| as )", r"\.connect\("),
    setting_takers={"temporalio.worker.Worker": None, "temporalio.client.Client.connect": None},
    replay_settings=(
        "data_converter",
        "plugins",
        "interceptors",
        "workflow_runner",
        "workflow_failure_exception_types",
    ),
    worker_extensions=("plugins",),
    queue_option="task_queue",
    outside_commands={"asyncio.sleep": CommandForm("timer", duration=(0, "delay"), is_awaited=True)},
    patch_call="workflow.patched",
    deprecation_call="workflow.deprecate_patch",
    patch_patterns=(r"patched\(", r"deprecate_patch\("),
    patchless={"query": "a query", "validator": "an update's validator", "dynamic_config": "dynamic_config"},
    queries_replay=True,
    attribute_option="search_attributes",
    attribute_makers=("temporalio.common.SearchAttributeKey",),
)
