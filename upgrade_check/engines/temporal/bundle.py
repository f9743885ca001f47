"""A Temporal history in a bundle or as Temporal's own tools save it, and the payloads in it."""

import base64
import json
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from google.protobuf.json_format import MessageToDict
from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import History
from temporalio.client import WorkflowHistory

from structure.common.errors import InputError
from structure.common.files import parse_json
from upgrade_check.engines.temporal.commands import recorded_payloads
from upgrade_check.engines.temporal.history import Command, HistoryIndex, attributes, kind_of, refers_to_storage, run_of
from upgrade_check.model.payload import OPAQUE, Recording
from upgrade_check.model.run import Run, is_named_like_code

MAX_EVENTS = 200_000


def _redacted(command: Command) -> str:
    """With no code at hand, only its look can tell a name from data, and a signal's name is often data."""
    is_code = command.kind != "signal" and is_named_like_code(command.key or "")
    return command.name if is_code else command.kind


def dump(run: Run, *, redacted: bool) -> Any:
    history = History.FromString(run.record)
    if redacted:
        return {"commands": [[each.event_id, _redacted(each)] for each in HistoryIndex(history).commands]}
    return MessageToDict(history)


def _is_as_stored(payload: Any) -> bool:
    """The Web UI can save payloads decoded, and the SDK would read those as empty."""
    try:
        encoding = base64.b64decode(payload["metadata"]["encoding"], validate=True).decode("ascii")
        data = base64.b64decode(payload.get("data", ""), validate=True)
        if encoding == "json/plain":  # a decoded string can pass for base64
            json.loads(data)
        return encoding.isprintable()
    except (KeyError, TypeError, ValueError, RecursionError):
        return False


def _payloads_in(data: Any) -> Iterator[Any]:
    pending = [data]
    for each in pending:
        if isinstance(each, dict) and isinstance(each.get("payloads"), list):
            yield from each["payloads"]
        elif isinstance(each, dict | list):
            pending += each.values() if isinstance(each, dict) else each


def load(history: Any, where: str, shard: str, execution_id: str | None) -> Run:
    if isinstance(history, str):  # as `json.dump(history.to_json())` saves it
        history = parse_json(history.encode(errors="replace"), f"The string in {where}")
    if isinstance(history, dict) and (history.get("nextPageToken") or history.get("next_page_token")):
        raise InputError(
            f"{where} is only one page of a history. Save all of it, with `temporal workflow show --output json`."
        )
    history = history.get("history", history) if isinstance(history, dict) else history
    events = history.get("events") if isinstance(history, dict) else history
    if not isinstance(events, list) or not 0 < len(events) <= MAX_EVENTS:
        raise InputError(f"{where} is not a history of 1 to {MAX_EVENTS:,} events. Export it again.")
    if execution_id is None and not all(map(_is_as_stored, _payloads_in(events))):
        raise InputError(
            f"{where} has decoded payloads, as the Web UI can save them. Download it with payloads encoded, "
            "or use `temporal workflow show --output json`."
        )
    try:
        parsed = History(events=WorkflowHistory.from_json("", {"events": events}).events)
    except Exception as error:
        raise InputError(f"{where} is not a Temporal history ({type(error).__name__}). Export it again.") from None
    is_whole = all(
        each.event_id == number and each.WhichOneof("attributes") for number, each in enumerate(parsed.events, 1)
    )
    if kind_of(parsed.events[0]) != "workflow_execution_started" or not is_whole:
        raise InputError(f"{where} is not a whole history, from its first event on. Export it again.")
    return run_of(execution_id or attributes(parsed.events[0]).workflow_id or PurePath(where).stem, parsed, shard)


def _value(payload: Payload) -> Any:
    encoding = payload.metadata.get("encoding", b"")
    try:
        is_readable = encoding.startswith(b"json/") and not refers_to_storage(payload.SerializeToString())
        return json.loads(payload.data) if is_readable else None if encoding == b"binary/null" else OPAQUE
    except (ValueError, RecursionError):
        return OPAQUE


def _arguments(payloads: Sequence[Payload]) -> Any:
    values = tuple(map(_value, payloads))
    return OPAQUE if any(each is OPAQUE for each in values) else values


def _outcome(name: str, details: Any) -> Iterator[Recording]:
    if hasattr(details, "result"):
        payloads = getattr(details.result, "payloads", [details.result])
        yield Recording(name, "result", _value(payloads[0]) if payloads else None)
    elif hasattr(details, "failure"):
        yield Recording(name, "error", _arguments(details.failure.application_failure_info.details.payloads))


def recordings(run: Run) -> Iterator[Recording]:
    history = HistoryIndex(History.FromString(run.record))
    yield Recording("", "input", _arguments(history.started.input.payloads))
    for command in history.commands:
        if command.kind in ("activity", "child"):
            yield Recording(str(command.key), "input", _arguments(recorded_payloads(command)))
            if command.closed_at:
                yield from _outcome(str(command.key), attributes(history.events[command.closed_at - 1]))
        elif command.kind in ("completed", "failed"):
            yield from _outcome("", command.attributes)
        elif command.kind == "local_activity" and "result" in command.attributes.details:
            for each in command.attributes.details["result"].payloads:
                yield Recording(str(command.key), "result", _value(each))
