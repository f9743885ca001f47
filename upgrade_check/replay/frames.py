"""Where a task stands: its frames, and for each of the application's, the expression that it waits in."""

import dis
import functools
import inspect
from dataclasses import dataclass
from itertools import islice
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, GeneratorType, MethodType
from typing import Any

from upgrade_check.model.observation import CodeLabel, Position
from upgrade_check.replay.audit import address
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.hidden_state import COMPREHENSION_FRAMES, KEEPER, THRESHOLD

SUSPENDABLE = {CoroutineType: ("cr", "await"), GeneratorType: ("gi", "yieldfrom"), AsyncGeneratorType: ("ag", "await")}


class NotComparable(Exception):
    """The message says what, by code names alone."""


@dataclass
class Standing:
    label: CodeLabel
    variables: dict[str, Any]
    hidden: list[Any]


def frame_of(suspendable: Any) -> FrameType | None:
    frame: FrameType | None = getattr(suspendable, f"{SUSPENDABLE[type(suspendable)][0]}_frame")
    return frame


def is_running(suspendable: Any) -> bool:
    return bool(getattr(suspendable, f"{SUSPENDABLE[type(suspendable)][0]}_running"))


def await_chain(suspendable: Any) -> tuple[list[FrameType], Any]:
    """The frames, outermost first, and what the last one waits on."""
    frames = []
    while type(suspendable) in SUSPENDABLE and (frame := frame_of(suspendable)):
        frames.append(frame)
        suspendable = getattr(suspendable, "_".join(SUSPENDABLE[type(suspendable)]))
    return frames, suspendable


def where_tasks_stand(tasks: list[Any], first_party: FirstParty) -> list[Position]:
    stacks = (reversed(await_chain(each.get_coro())[0]) for each in tasks)
    return [position for frames in stacks if (position := first_party.standing_at(frames))]


def code_label(code: CodeType, file: str) -> CodeLabel:
    last = None
    if code.co_name == "<lambda>":
        last = max((line or 0, column or 0) for _, line, _, column in code.co_positions())
    return CodeLabel(file, code.co_firstlineno, code.co_name, last)


@functools.cache
def _instruction(code: CodeType, offset: int) -> tuple[str, int, int]:
    """The name of the instruction under way, and where its source ends."""
    while dis.opname[code.co_code[offset]] in ("CACHE", "RESUME") and offset:
        offset -= 2
    _, line, _, column = next(islice(code.co_positions(), offset // 2, None))
    return dis.opname[code.co_code[offset]], line or 0, column or 0


def has_started(frame: FrameType) -> bool:
    return frame.f_lasti >= 0 and _instruction(frame.f_code, frame.f_lasti)[0] not in ("RETURN_GENERATOR", "POP_TOP")


def standing(frames: list[FrameType], index: int, first_party: FirstParty) -> Standing:
    """Of `frames[index]`, together with the comprehension frames that follow it."""
    frame = frames[index]
    code = frame.f_code
    label, variables = code_label(code, str(first_party.relative(code.co_filename))), dict(frame.f_locals)
    if not has_started(frame):
        return Standing(label, variables, [])
    while index + 1 < len(frames) and frames[index + 1].f_code.co_name in COMPREHENSION_FRAMES:
        index += 1
        variables |= frames[index].f_locals
    inner, below = frames[index], frames[index + 1] if index + 1 < len(frames) else None
    name, line, column = _instruction(inner.f_code, inner.f_lasti)
    sites = first_party.sites.get(code.co_filename, {})
    kinds = ("Call",) if "CALL" in name else ("Await", "Yield") if name in ("SEND", "YIELD_VALUE") else ()
    threshold = KEEPER.held.get((address(frame), THRESHOLD))
    keys = [each for each in ([threshold] if threshold else [(kind, line, column) for kind in kinds]) if each in sites]
    where = f"{code.co_qualname} waits at {label.file}:{inner.f_lineno} in"
    if len(keys) != 1 or not (site := sites[keys[0]]) or (below and below.f_code.co_name == "__anext__"):
        raise NotComparable(f"{where} something other than a plain call, await or with")
    try:
        hidden, subject = [KEEPER.value(frame, slot) for slot in site.hidden], KEEPER.value(frame, site.subject)
    except KeyError:
        raise NotComparable(f"{where} something other than a plain call, await or with") from None
    if keys[0][0] == "Call" and not _runs_directly(subject, first_party):
        raise NotComparable(f"{where} a library call that calls back")
    if keys[0][0] == "Await" and type(subject) not in SUSPENDABLE:
        hidden.append(subject)
    return Standing(label._replace(site=keys[0]), variables, hidden)


def _runs_directly(callee: Any, first_party: FirstParty) -> bool:
    """False for `map`, `sorted` and the like, whose progress no frame shows."""
    while isinstance(callee, functools.partial | MethodType):
        callee = callee.func if isinstance(callee, functools.partial) else callee.__func__
    return inspect.isfunction(callee) or (
        not isinstance(callee, type) and first_party.file_of(type(callee)) is not None
    )
