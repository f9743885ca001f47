"""What a Temporal history says: its commands, which are open, and the run that it belongs to."""

import json
import uuid
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from temporalio.api.enums.v1 import EventType, VersioningBehavior, WorkflowTaskFailedCause
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.api.workflow.v1 import NewWorkflowExecutionInfo

from upgrade_check.model.observation import Recorded
from upgrade_check.model.run import Listed, Run

ATTRIBUTES = {number: name.removeprefix("EVENT_TYPE_").lower() for name, number in EventType.items()}
ENDINGS = {
    "workflow_execution_completed": "completed",
    "workflow_execution_failed": "failed",
    "workflow_execution_continued_as_new": "continued",
    "workflow_execution_canceled": "cancelled",
}
FINAL_STATES = {**ENDINGS, "workflow_execution_terminated": "terminated", "workflow_execution_timed_out": "timed out"}
OPENINGS = {
    "activity_task_scheduled": "activity",
    "timer_started": "timer",
    "start_child_workflow_execution_initiated": "child",
    "signal_external_workflow_execution_initiated": "signal",
    "nexus_operation_scheduled": "nexus",
    "request_cancel_external_workflow_execution_initiated": "cancel",
    "marker_recorded": "marker",
    **ENDINGS,
}
CLOSINGS = {
    **{f"activity_task_{end}": "scheduled_event_id" for end in ("completed", "failed", "timed_out", "canceled")},
    **{f"nexus_operation_{end}": "scheduled_event_id" for end in ("completed", "failed", "timed_out", "canceled")},
    **{
        f"child_workflow_execution_{end}": "initiated_event_id"
        for end in ("completed", "failed", "canceled", "timed_out", "terminated")
    },
    **dict.fromkeys(("timer_fired", "timer_canceled"), "started_event_id"),
    **dict.fromkeys(
        (
            "start_child_workflow_execution_failed",
            "external_workflow_execution_signaled",
            "signal_external_workflow_execution_failed",
            "external_workflow_execution_cancel_requested",
            "request_cancel_external_workflow_execution_failed",
        ),
        "initiated_event_id",
    ),
}
# Events that tell of no progress: the server can drop or renumber those of a task that keeps failing.
ATTEMPTS = (
    *(f"workflow_task_{each}" for each in ("scheduled", "started", "failed", "timed_out")),
    "workflow_execution_options_updated",
)
OF_THE_CODE = (
    WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR,
    WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE,
)
CHECKS_IDS_AND_TYPES = 1  # Core's flag, without which it matches activities and children by order alone
STORAGE_REFERENCES = (
    b"json/external-storage-reference",
    b"ExternalStorageReference",
    b"__temporal_external_storage_reference",
)


def refers_to_storage(serialized: bytes) -> bool:
    return any(sign in serialized for sign in STORAGE_REFERENCES)


def kind_of(event: HistoryEvent) -> str:
    return ATTRIBUTES.get(event.event_type, "")


def attributes(event: HistoryEvent) -> Any:
    return getattr(event, event.WhichOneof("attributes") or "", None)


@dataclass
class Command:
    kind: str
    key: str | None
    id: str | None  # what tells it from others of its kind: an activity's, timer's or child's id
    event_id: int
    attributes: Any
    closed_at: int | None = None
    is_matched_by_order: bool = False
    is_deprecated: bool = False  # of a patch marker

    @property
    def name(self) -> str:
        return f"{self.kind} {self.key}" if self.key else self.kind


def _command(kind: str, event: HistoryEvent) -> Command:
    details = attributes(event)
    key = identity = None
    match kind:
        case "activity":
            key, identity = details.activity_type.name, details.activity_id
        case "timer":
            identity = details.timer_id
        case "child":
            key, identity = details.workflow_type.name, details.workflow_id
        case "signal":
            key = details.signal_name
        case "marker":
            kind = "patch" if details.marker_name == "core_patch" else "local_activity"
            name, field = ("patch-data", "id") if kind == "patch" else ("data", "activity_type")
            payloads = details.details[name].payloads if name in details.details else []
            try:
                data = json.loads(payloads[0].data)
                key, is_deprecated = data[field], data.get("deprecated") is True
            except (IndexError, KeyError, TypeError, ValueError):
                key, is_deprecated = None, False
            return Command(kind, key, None, event.event_id, details, event.event_id - 1, is_deprecated=is_deprecated)
    return Command(kind, key, identity, event.event_id, details)


class HistoryIndex:
    """One pass over a history."""

    def __init__(self, history: History) -> None:
        self.events = history.events
        self.started = history.events[0].workflow_execution_started_event_attributes
        self.last_completed_task = 0
        commands: dict[int, Command] = {}
        checks_ids = False
        for event in history.events:
            kind = ATTRIBUTES.get(event.event_type, "")
            if kind == "workflow_task_completed":
                self.last_completed_task = event.event_id
                checks_ids = checks_ids or CHECKS_IDS_AND_TYPES in attributes(event).sdk_metadata.core_used_flags
            elif kind in OPENINGS:
                command = commands[event.event_id] = _command(OPENINGS[kind], event)
                command.is_matched_by_order = not checks_ids and command.kind in ("activity", "child")
            elif kind in CLOSINGS and (opened := commands.get(getattr(attributes(event), CLOSINGS[kind]))):
                opened.closed_at = event.event_id
        self.commands = list(commands.values())
        self.open = [each for each in self.commands if each.closed_at is None]

    def recorded(self) -> list[Recorded]:
        return [
            Recorded(
                each.kind,
                each.key,
                each.event_id,
                each.closed_at is not None,
                each.closed_at is not None
                and (each.closed_at < self.last_completed_task or each.closed_at < each.event_id),
                each.is_deprecated,
            )
            for each in self.commands
        ]


def ends_inside_a_task(history: History) -> bool:
    """Signals that arrive meanwhile are held back, and are in no history yet."""
    return kind_of(history.events[-1]) == "workflow_task_started"


def is_stuck(history: History) -> bool:
    """Whether the workflow's own code has failed a task since the last that completed."""
    since = takewhile(lambda each: kind_of(each) != "workflow_task_completed", reversed(history.events))
    return any(kind_of(each) == "workflow_task_failed" and attributes(each).cause in OF_THE_CODE for each in since)


def _last_task(history: History) -> Any:
    completed = (each for each in reversed(history.events) if kind_of(each) == "workflow_task_completed")
    return next(map(attributes, completed), None)


def last_ran_on(history: History, build: str | None) -> bool:
    last = _last_task(history)
    return bool(build and last and build in (last.deployment_version.build_id, last.worker_version.build_id))


def runs_again(history: History) -> bool:
    started = history.events[0].workflow_execution_started_event_attributes
    attempts = started.retry_policy.maximum_attempts  # 0 is no limit
    return bool(started.cron_schedule) or (started.HasField("retry_policy") and not 0 < attempts <= started.attempt)


def about_to_start(action: NewWorkflowExecutionInfo) -> History:
    """What a schedule stores, as the first event of the run that it starts."""
    event = HistoryEvent(event_id=1, event_type=EventType.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED)
    event.event_time.GetCurrentTime()
    started = event.workflow_execution_started_event_attributes
    for field in ("workflow_type", "task_queue", "input", "header", "memo", "search_attributes"):
        getattr(started, field).CopyFrom(getattr(action, field))
    started.workflow_task_timeout.seconds, started.attempt = 10, 1
    started.original_execution_run_id = started.first_execution_run_id = str(uuid.uuid4())
    return History(events=[event])


def _is_pinned(history: History, last_task: Any) -> bool:
    for event in reversed(history.events):
        if kind_of(event) in ("workflow_execution_options_updated", "workflow_execution_started"):
            details = attributes(event)
            if details.HasField("versioning_override"):
                return not details.versioning_override.auto_upgrade
            if getattr(details, "unset_versioning_override", False):
                break
    if last_task is None:  # it has only what an earlier run handed down, as while a retry backs off
        return history.events[0].workflow_execution_started_event_attributes.HasField("inherited_pinned_version")
    return bool(last_task.versioning_behavior == VersioningBehavior.VERSIONING_BEHAVIOR_PINNED)


def run_of(
    workflow_id: str, history: History, namespace: str, run_id: str | None = None, listed: Listed | None = None
) -> Run:
    """The listing shows an override of its version before any task does."""
    started = history.events[0].workflow_execution_started_event_attributes
    state = FINAL_STATES.get(kind_of(history.events[-1]))
    deployment, build = (listed.deployment, listed.build) if listed else (None, None)
    last = _last_task(history)
    if not build and last and last.deployment_version.deployment_name:
        deployment, build = last.deployment_version.deployment_name, last.deployment_version.build_id
    is_pinned = _is_pinned(history, last) if build else None
    return Run(
        workflow_id,
        started.workflow_type.name,
        "temporal",
        namespace,
        state or "running",
        state is not None,
        history.SerializeToString(),
        build=build or None,
        deployment=deployment or None,
        task_queue=started.task_queue.name,
        engine_run_id=run_id or started.original_execution_run_id or None,
        is_pinned=is_pinned,
        progress=next(each.event_id for each in reversed(history.events) if kind_of(each) not in ATTEMPTS),
    )


def cut(run: Run, event_index: int | None) -> Run:
    """It ends with the scheduling of the task that issued the command."""
    events = History.FromString(run.record).events[:event_index]
    completed = [attributes(each) for each in events if kind_of(each) == "workflow_task_completed"]
    kept = events[: completed[-1].scheduled_event_id if completed else 1]
    return run_of(run.id, History(events=kept), run.shard, run.engine_run_id)
