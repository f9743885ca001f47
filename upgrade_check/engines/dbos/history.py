"""A DBOS run's history: its rows, as plain data that JSON can hold."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

from upgrade_check.model.run import Run

IN_FLIGHT = ("PENDING", "ENQUEUED", "DELAYED", "SUSPENDED")
RESUMABLE = ("CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED")
FINISHED = ("SUCCESS", "ERROR")
NO_TOPIC = "__null__topic__"


class Row(NamedTuple):
    function_id: int
    function_name: str
    output: str | None
    error: str | None
    serialization: str | None
    child_workflow_id: str | None


class Message(NamedTuple):
    topic: str | None
    message: str | None
    serialization: str | None


class Child(NamedTuple):
    name: str
    status: str
    output: str | None
    error: str | None
    serialization: str | None


class Record(TypedDict):
    status: dict[str, Any]  # with `inputs`, `output` and `error`, wherever the schema keeps them
    rows: list[tuple[Any, ...]]
    messages: list[tuple[Any, ...]]  # pending, oldest first
    children: dict[str, tuple[Any, ...]]
    read_at: float  # so that every replay agrees on which sleeps are over


def command_kind(name: str, *, starts_child: bool) -> str:
    """As the manifest names it."""
    if name.startswith("DBOS."):
        return name.removeprefix("DBOS.").partition("-")[0].replace("readStreamOffset", "readStream")
    return "child" if starts_child else "step"


def about_to_start(schedule: Mapping[Any, Any], now: float) -> Record:
    """What a schedule stores, as the run that it starts. Only the application can make its input from `context`."""
    status = dict.fromkeys(("inputs", "output", "error", "serialization", "config_name")) | {
        "workflow_uuid": schedule["schedule_name"],
        "status": "ENQUEUED",
        "name": schedule["workflow_name"],
        "class_name": schedule["workflow_class_name"],
        **{name: schedule.get(name) for name in ("context", "queue_name", "object_name", "object_id")},
    }
    return Record(status=status, rows=[], messages=[], children={}, read_at=now)


def run_of(record: Record, shard: str) -> Run:
    status = record["status"]
    return Run(
        status["workflow_uuid"],
        status["name"] or "",
        "dbos",
        shard,
        status["status"],
        status["status"] in FINISHED,
        record,
        build=status.get("application_version") or None,
        task_queue=status.get("queue_name"),
        application=status.get("application_name"),
        mark=(status["status"], status.get("application_version"), len(record["rows"]), len(record["messages"])),
    )


def cut(run: Run, event_index: int | None) -> Run:
    record: Record = run.record
    rows = [row for row in record["rows"] if event_index is None or row[0] < event_index]
    started = {Row._make(each).child_workflow_id for each in rows}
    children = {name: each for name, each in record["children"].items() if name in started}
    status = record["status"] | {"status": "PENDING", "output": None, "error": None, "recovery_attempts": 1}
    return run_of(
        Record(status=status, rows=rows, messages=[], children=children, read_at=record["read_at"]), run.shard
    )
