"""The arguments of a Temporal command, in the parts that a rehearsal compares."""

from collections.abc import Iterator
from typing import Any

from upgrade_check.engines.temporal.commands import ENDS, Issued
from upgrade_check.engines.temporal.private_api import VIEW
from upgrade_check.model.observation import Argument
from upgrade_check.replay.arguments import Given, Parts, by_parameter
from upgrade_check.replay.session import Session


def take_apart(session: Session, value: Any) -> dict[str, Argument]:
    return Parts(session, VIEW, [Given("", value)]).parts


def parts_of(
    session: Session, command: Issued, known: dict[bytes, dict[str, Argument]], activity: Any
) -> dict[str, Argument]:
    """`known` holds the parts of each value that became a payload."""
    parts = Parts(session, VIEW, list(_besides_payloads(command))).parts
    for number, (name, payload) in enumerate(zip(_names(command, activity), command.payloads, strict=False)):
        for path, each in known.get(payload.data, {}).items():
            parts[f"{number}{path}"] = each._replace(name=".".join(filter(None, (name, each.name))))
    return parts


def _besides_payloads(command: Issued) -> Iterator[Given]:
    if command.kind == "timer":
        yield Given("its length", command.proto.start_timer.start_to_fire_timeout.ToNanoseconds())
    elif command.kind == "failed":
        yield Given("", command.proto.fail_workflow_execution.failure.application_failure_info.type)


def _names(command: Issued, activity: Any) -> list[str]:
    count = len(command.payloads)
    if command.kind in ENDS and command.kind != "continued":
        return [""] * count
    given = by_parameter(activity, range(count), {})
    return [each.name for each in given] if len(given) == count else [f"argument {n + 1}" for n in range(count)]
