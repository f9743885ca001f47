"""Each round judges only the runs that are new or have moved, and reports on all."""

from collections.abc import Hashable
from contextlib import ExitStack

from upgrade_check.check import Check, acceptances_of
from upgrade_check.check.judge import Judged
from upgrade_check.fleet import Outage
from upgrade_check.model.app import App
from upgrade_check.model.report import Report
from upgrade_check.model.run import Key
from upgrade_check.options import Options

MAY_PASS_BY_ITSELF = ("replay-timed-out", "payload-offloaded")  # so such a run is judged again though it has not moved


class Rounds:
    def __init__(self, app: App, options: Options, cleanup: ExitStack) -> None:
        self._app, self._options, self._workers = app, options, cleanup.enter_context(ExitStack())
        self._check: Check | None = None
        self._judged, self._marks = dict[Key, Judged](), dict[Key, Hashable]()
        self.runs_judged = 0

    def next(self) -> Report:
        """It forgets no run over an outage."""
        acceptances = acceptances_of(self._options)
        check = self._check = self._check or Check(self._app, self._options, self._workers)
        fleet = check.select()
        if check.lacks_a_baseline_for(fleet):
            self._check, self._marks = None, {}
            self._workers.close()
            return self.next()
        current = fleet.unmoved(self._marks)
        fleet.leave_out(current)
        for run, judged in check.judge(fleet) if len(fleet) else ():
            is_settled = all(each.kind not in MAY_PASS_BY_ITSELF for each in judged.result.findings)
            self._judged[run.key], self._marks[run.key] = judged, run.mark if is_settled else None
            current.add(run.key)
            self.runs_judged += 1
        if not fleet.unavailable:
            for key in self._judged.keys() - current:
                del self._judged[key]
                self._marks.pop(key, None)
            report = check.report(fleet, self._judged.values(), acceptances)
        if fleet.unavailable:  # which the reading of schedules may have just shown
            raise Outage(fleet.incomplete[0])
        return report
