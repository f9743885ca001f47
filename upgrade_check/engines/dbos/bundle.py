"""A DBOS history in a bundle, and the payloads in it."""

import json
from collections.abc import Iterator
from typing import Any, cast

from pydantic import BaseModel

from structure.common.files import validate
from upgrade_check.engines.dbos.history import Record, Row, command_kind, run_of
from upgrade_check.engines.dbos.inert_pickle import outline_of
from upgrade_check.model.payload import OPAQUE, Recording
from upgrade_check.model.run import Run, is_named_like_code

Text = str | None


class _Status(BaseModel, extra="allow"):
    workflow_uuid: str
    status: str
    name: Text
    class_name: Text
    serialization: Text
    inputs: Text
    output: Text
    error: Text


class _History(BaseModel):
    status: _Status
    rows: list[tuple[int, str, Text, Text, Text, Text]]
    messages: list[tuple[Text, Text, Text]]
    children: dict[str, tuple[Text, str, Text, Text, Text]]
    read_at: float


def _redacted(name: str) -> str:
    """With no code at hand, only its look can tell a step's name from data."""
    return name if is_named_like_code(name.replace("DBOS.patch-", "")) else command_kind(name, starts_child=False)


def dump(run: Run, *, redacted: bool) -> Any:
    return {"commands": [(row[0], _redacted(row[1])) for row in run.record["rows"]]} if redacted else run.record


def load(history: Any, where: str, shard: str, execution_id: str | None) -> Run:
    return run_of(cast(Record, validate(_History, history, where).model_dump()), shard)


def _value(text: str, serialization: str | None) -> Any:
    try:
        return outline_of(text) if serialization == "py_pickle" else json.loads(text)
    except Exception:
        return OPAQUE


def recordings(run: Run) -> Iterator[Recording]:
    status = run.record["status"]
    if status["inputs"]:
        yield Recording("", "input", _value(status["inputs"], status["serialization"]))
    outcomes = [("", status["output"], status["error"], status["serialization"])]
    outcomes += [
        (row.function_name, row.output, row.error, row.serialization)
        for row in map(Row._make, run.record["rows"])
        if row.function_name != "DBOS.sleep"
    ]
    for name, output, error, serialization in outcomes:
        if output or error:
            yield Recording(name, "result" if output else "error", _value(output or error, serialization))
