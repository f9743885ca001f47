"""A worker's options, as far as they can bear on a run. One that is not listed here counts."""

from datetime import timedelta
from typing import Any

from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from upgrade_check.engines.temporal import private_api
from upgrade_check.replay.options import with_its_methods

# These say how fast a worker works, how it is reached and known, or how it stops.
HARMLESS = {
    *("activity_executor", "workflow_task_executor", "nexus_task_executor", "shared_state_manager", "tuner"),
    *("max_cached_workflows", "nonsticky_to_sticky_poll_ratio", "sticky_queue_schedule_to_start_timeout"),
    *("workflow_task_poller_behavior", "activity_task_poller_behavior", "nexus_task_poller_behavior"),
    *("max_heartbeat_throttle_interval", "default_heartbeat_throttle_interval", "disable_eager_activity_execution"),
    *("graceful_shutdown_timeout", "plugin_shutdown_timeout", "on_fatal_error", "disable_safe_workflow_eviction"),
    *("identity", "build_id", "debug_mode", "runtime", "default_workflow_query_reject_condition", "payload_size_limit"),
}
COMPARED_ELSEWHERE = {"client", "service_client", "task_queue", "workflows", "activities", "plugins", "interceptors"}
# Any size or rate does, but zero.
LIMITS = ("max_concurrent_", "max_activities_per", "max_task_queue_activities_per", "max_eager_", "max_workflow_task_")


def _converter(converter: Any) -> dict[str, Any]:
    inner = getattr(converter.payload_converter, private_api.INNER_CONVERTER, converter.payload_converter)
    storage = private_api.external_storage(converter)
    return {
        "payload converter": [
            with_its_methods(converter.payload_converter_class),
            *(with_its_methods(each) for each in getattr(inner, "converters", {}).values()),
        ],
        "failure converter": with_its_methods(converter.failure_converter_class),
        "payload_codec": with_its_methods(converter.payload_codec),
        "external_storage": storage and [with_its_methods(type(each)) for each in storage.drivers],
    }


def _runner(runner: Any) -> object:
    """What a sandbox passes through shows in the walk of the workflow, which is made inside it."""
    return type(runner) if type(runner) is SandboxedWorkflowRunner else with_its_methods(type(runner))


def compared(options: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in options.items():
        if name == "data_converter":
            found |= _converter(value)
        elif name.endswith("workflow_runner"):
            found[name] = _runner(value)
        elif name == "deployment_config":  # less the build's id
            found[name] = value and (
                value.version.deployment_name,
                value.use_worker_versioning,
                int(value.default_versioning_behavior),
            )
        elif name == "nexus_service_handlers":  # they are to a run as activities are
            found[name] = sorted(type(each).__qualname__ for each in value or ())
        elif name.startswith(LIMITS):
            found[name] = value in (0, timedelta())
        elif name not in HARMLESS | COMPARED_ELSEWHERE:
            found[name] = list(value) if type(value) is tuple else value
    return found
