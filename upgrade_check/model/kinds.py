"""Every kind of finding about a run, by its verdict."""

from typing import Literal, get_args

Verdict = Literal["migrate", "review", "pin"]
Pin = Literal[
    "workflow-not-registered",
    "activity-not-registered",
    "queue-not-served",
    "history-undecodable",
    "payload-schema-violation",
    "message-lost",
    "nondeterminism",
    "replay-failed",
    "result-differs",
]
Review = Literal[
    "root-changed",
    "step-not-passed",
    "value-drift",
    "input-drift",
    "wiring-changed",
    "breaks-ahead",
    "wedges-if-passed",
    "rehearsal-differs",
    "extra-command",
    "child-not-cleared",
    "unknown-boundary",
    "dependency-changed",
    "structure-unavailable",
    "already-broken",
    "payload-lossy",
    "payload-unchecked",
    "payload-offloaded",
    "replay-timed-out",
    "effect-blocked",
    "unfinished-fixture",
]
Kind = Pin | Review
# All that these say is that the run will act as the new code has it.
OF_BEHAVIOUR = ("root-changed", "step-not-passed", "value-drift", "input-drift", "wiring-changed", "child-not-cleared")
# Accepting a change covers these. Any other kind that follows from it must be named, with --despite.
OF_AN_EDIT = (*OF_BEHAVIOUR, "unknown-boundary", "dependency-changed")
Risk = Literal["behaviour", "breakage"]
FailOn = Literal["review", "breakage", "pin"]


def verdict_of(kind: str) -> Verdict:
    return "pin" if kind in get_args(Pin) else "review"


def gravity(kind: str) -> tuple[bool, int]:
    """Sorts the gravest first, and what a replay showed before what the source only suggests."""
    order = (*get_args(Pin), "input-drift", *get_args(Review), kind)
    return kind in OF_AN_EDIT, order.index(kind)
