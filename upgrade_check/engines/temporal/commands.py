"""The commands that a replay issued, paired with the events that record them."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from temporalio.api.common.v1 import Payload

from upgrade_check.engines.temporal.history import ENDINGS, Command

# Variant -> kind, and the fields with its name, its id and its payloads.
VARIANTS: dict[str, tuple[str, str, str, str]] = {
    "schedule_activity": ("activity", "activity_type", "activity_id", "arguments"),
    "schedule_local_activity": ("local_activity", "activity_type", "", "arguments"),
    "start_timer": ("timer", "", "seq", ""),
    "start_child_workflow_execution": ("child", "workflow_type", "workflow_id", "input"),
    "signal_external_workflow_execution": ("signal", "signal_name", "", "args"),
    "request_cancel_external_workflow_execution": ("cancel", "", "", ""),
    "schedule_nexus_operation": ("nexus", "", "", "input"),
    "set_patch_marker": ("patch", "patch_id", "", ""),
    "complete_workflow_execution": ("completed", "", "", "result"),
    "fail_workflow_execution": ("failed", "", "", ""),
    "continue_as_new_workflow_execution": ("continued", "", "", "arguments"),
    "cancel_workflow_execution": ("cancelled", "", "", ""),
}
CANCELS = {
    "request_cancel_activity": "activity",
    "cancel_timer": "timer",
    "cancel_child_workflow_execution": "child",
    "cancel_signal_workflow": "signal",
    "request_cancel_nexus_operation": "nexus",
}
# Core matches markers its own way, and cancelling a child is recorded as cancelling an external workflow.
PAIRED = ("activity", "timer", "child", "signal", "nexus", *ENDINGS.values())
ENDS = {"completed": "returns", "failed": "fails", "continued": "continues as new", "cancelled": "ends as cancelled"}


@dataclass
class Issued:
    kind: str
    key: str | None
    id: str | None
    sequence: int
    payloads: list[Payload]
    task: int  # the event that started the workflow task
    is_replaying: bool
    proto: Any
    context: Any = None  # for a codec that needs one
    recorded: Command | None = None
    lines_before: int = 0

    @property
    def name(self) -> str:
        return ENDS.get(self.kind) or f"issues {self.kind} {self.key or ''}".strip()


def issued(command: Any, task: int, *, is_replaying: bool) -> Issued:
    command = type(command).FromString(command.SerializeToString())
    variant = command.WhichOneof("variant")
    details = getattr(command, variant)
    kind, name, identity, payloads = VARIANTS.get(variant, (variant, "", "", ""))
    held = getattr(details, payloads, [])
    return Issued(
        kind,
        getattr(details, name, None),
        str(getattr(details, identity)) if identity else None,
        getattr(details, "seq", 0) or getattr(details, "child_workflow_seq", 0),
        [held] if isinstance(held, Payload) else list(held),
        task,
        is_replaying,
        command,
    )


def recorded_payloads(command: Command) -> list[Payload]:
    held: Any = getattr(command.attributes, "result" if command.kind == "completed" else "input", None)
    return [held] if isinstance(held, Payload) else list(held.payloads) if held else []


def content(payloads: Iterable[Payload]) -> list[Any]:
    """The same for two payloads that differ only in JSON's spacing and key order."""

    def of(payload: Payload) -> Any:
        try:
            return json.dumps(json.loads(payload.data), sort_keys=True)
        except (ValueError, RecursionError):
            return payload.metadata.get("encoding", b"binary/null"), payload.data

    return [of(each) for each in payloads]


def pair(commands: list[Issued], history: list[Command]) -> tuple[Issued | None, Command | None]:
    """Sets `recorded` on each command, and returns the first that has no partner, from either side."""
    replayed = [each for each in commands if each.is_replaying]
    cancelled = {(CANCELS[each.kind], each.sequence) for each in replayed if each.kind in CANCELS}
    known = Counter((each.kind, each.id) for each in history if not each.is_matched_by_order)

    def left_no_event(command: Issued) -> bool:
        """As when it is cancelled in the task that issued it."""
        is_known = command.id and known[command.kind, command.id]
        return (command.kind, command.sequence) in cancelled and not is_known and _never_sent(command, history)

    sent = [each for each in replayed if each.kind in PAIRED and not left_no_event(each)]
    ending = next((each for each in sent if each.kind in ENDS), None)
    sent = [each for each in sent if each.kind not in ENDS] + ([ending] if ending else [])
    for kind in ("local_activity", "patch"):
        markers = (each for each in history if each.kind == kind)
        for each, event in zip((each for each in replayed if each.kind == kind), markers, strict=False):
            each.recorded = event
    for command, recorded in zip_longest(sent, (each for each in history if each.kind in PAIRED)):
        if not (command and recorded and _matches(command, recorded)):
            return command, recorded
        command.recorded = recorded
    return None, None


def _matches(command: Issued, recorded: Command) -> bool:
    """As Core does, which never compares a signal's name."""
    is_same = command.id == recorded.id and (command.key == recorded.key or command.kind == "signal")
    return command.kind == recorded.kind and (is_same or recorded.is_matched_by_order)


def _never_sent(command: Issued, history: list[Command]) -> bool:
    """Where no id can tell, it was sent if its task recorded a command of its kind."""
    return not any(
        each.kind == command.kind
        and (each.is_matched_by_order or not command.id)
        and each.attributes.workflow_task_completed_event_id == command.task + 1
        for each in history
    )
