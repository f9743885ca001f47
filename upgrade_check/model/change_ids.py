"""A change's id: a digest of its code, and two more digits that let `accept` refuse a slip or a pin with no report."""

from structure.common.hashing import digest
from upgrade_check.model.kinds import Verdict

VERDICTS: tuple[Verdict, ...] = ("review", "pin")
CODE_DIGITS = 10  # an acceptance rests on these alone, so two edits must not share them by chance


def code_of(change_id: str) -> str:
    return change_id[:CODE_DIGITS]


def id_of(code: str, verdict: Verdict = "review") -> str:
    return f"{code_of(code)}{int(digest(code_of(code))[:2], 16) ^ (verdict == 'pin') << 7:02x}"


def verdict_in(change_id: str) -> Verdict | None:
    """None if it is no change's id."""
    return next((each for each in VERDICTS if id_of(change_id, each) == change_id), None)
