"""The latest result of a watch, which is shown as stale, and never as safe, once it can no longer be trusted."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from upgrade_check.model.report import Report
from upgrade_check.reports.answer import answer

GRACE = 60  # seconds that a round may be late by, beyond twice the time of the slowest


@dataclass
class Status:
    every: float
    latest: Report | None = None
    at: float = 0  # when that round began
    slowest: float = 0
    failure: str | None = "the first round has not ended"
    failed_rounds: int = 0

    def succeeded(self, report: Report, began: float) -> None:
        report.checked_at = datetime.fromtimestamp(began, UTC).isoformat(timespec="seconds")
        self.slowest = max(self.slowest, time.time() - began)
        self.latest, self.at, self.failure = report, began, None

    def failed(self, why: str) -> None:
        self.failure, self.failed_rounds = why.removesuffix("."), self.failed_rounds + 1

    @property
    def why_stale(self) -> str | None:
        is_late = time.time() > self.at + self.every + 2 * self.slowest + GRACE
        return self.failure or ("the round after it has not ended" if is_late else None)

    @property
    def report(self) -> Report:
        latest, why = self.latest, self.why_stale
        if latest and not why:
            return latest
        reason = f"This result of {latest.checked_at} is stale: {why}" if latest else f"There is no result yet: {why}"
        stale = (latest or Report(runs=[])).model_copy(update={"exit_code": 2, "by_build": []})
        stale.incomplete = [reason, *stale.incomplete]
        stale.answer = answer(stale)
        return stale
