"""The arguments of a Temporal command, in the parts that a rehearsal compares."""

from collections.abc import Iterator
from typing import Any

from upgrade_check.engines.temporal.commands import Issued, content
from upgrade_check.engines.temporal.private_api import VIEW
from upgrade_check.model.observation import Argument, Emitted
from upgrade_check.replay.arguments import Given, Parts, by_parameter, comparable
from upgrade_check.replay.session import Session

# The commands that no rule for an open run looks at, each with its name in a report.
ONLY_REHEARSED = {
    "update_response": "answer",
    "modify_workflow_properties": "upsert_memo",
    "upsert_workflow_search_attributes": "upsert_search_attributes",
}


def take_apart(session: Session, value: Any) -> dict[str, Argument]:
    return Parts(session, VIEW, [Given("", value)]).parts


def rehearsed(
    session: Session, command: Issued, emitted: Emitted, known: dict[bytes, dict[str, Argument]], activity: Any
) -> Emitted:
    """`known` holds the parts of each value that became a payload."""
    parts, payloads = Parts(session, VIEW, list(_besides_payloads(command))).parts, command.payloads
    if command.kind == "update_response":
        payloads = [command.proto.update_response.completed]
    for number, (name, payload) in enumerate(zip(_names(command, activity), payloads, strict=False)):
        for path, each in known.get(payload.data, {}).items():
            parts[f"{number}{path}"] = each._replace(name=".".join(filter(None, (name, each.name))))
    return emitted._replace(
        kind=ONLY_REHEARSED.get(command.kind, command.kind),
        arguments=session.fingerprint(comparable(session, repr(content(payloads)))) if command.payloads else None,
        parts=parts,
        task_index=command.task + 1,
        lines_before=command.lines_before,
    )


def _besides_payloads(command: Issued) -> Iterator[Given]:
    details = getattr(command.proto, command.proto.WhichOneof("variant"))
    match command.kind:
        case "timer":
            yield Given("its length", details.start_to_fire_timeout.ToNanoseconds())
        case "failed":
            yield Given("", details.failure.application_failure_info.type)
        case "update_response":
            yield Given("whether it succeeds", details.WhichOneof("response"))
        case "modify_workflow_properties" | "upsert_workflow_search_attributes":
            yield Given("", details.SerializeToString(deterministic=True))


def _names(command: Issued, activity: Any) -> list[str]:
    if command.kind in ("completed", "update_response"):
        return [""]
    count = len(command.payloads)
    given = by_parameter(activity, range(count), {})
    return [each.name for each in given] if len(given) >= count else [f"argument {n + 1}" for n in range(count)]
