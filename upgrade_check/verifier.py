"""The offline gates as a library, for a test suite."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from upgrade_check.api import UpgradeCheck
from upgrade_check.builds.launches import app_named
from upgrade_check.gates.replay import Gate
from upgrade_check.model.report import Report
from upgrade_check.options import Options
from upgrade_check.own_analyser import own_analyser
from upgrade_check.reports.text import render


class GateResult:
    def __init__(self, report: Report) -> None:
        self.report, self.runs, self.exit_code = report, report.runs, report.exit_code

    def __bool__(self) -> bool:
        return self.exit_code == 0

    def __repr__(self) -> str:
        return render(self.report)

    def assert_passed(self) -> None:
        if not self:
            raise AssertionError(repr(self))


class ReplayVerifier:
    """`ReplayVerifier(check).verify("fixtures/finished").assert_passed()`"""

    def __init__(
        self,
        app: UpgradeCheck | str,
        *,
        build_id: str | None = None,
        allow_unregistered: bool = False,
        overrides: dict[str, Any] | None = None,
        allow_connect: Sequence[str] = (),
        jobs: int | None = None,
        timeout: float | None = None,
    ) -> None:
        """`overrides` replace settings of the worker, to ask what they would have changed."""
        options = Options.of({"build_id": build_id, "allow_connect": allow_connect, "jobs": jobs, "timeout": timeout})
        self._gate = Gate(app_named(app) if isinstance(app, str) else app.app(), options, allow_unregistered, overrides)

    @own_analyser()
    def verify(self, fixtures_dir: str | Path, *, expect: Sequence[str] = (), minimum_rate: float = 1.0) -> GateResult:
        """`replay-verify`: finished runs, strictly."""
        expected = [expect] if isinstance(expect, str) else expect
        return GateResult(self._gate.verify(Path(fixtures_dir), expect=expected, minimum_rate=minimum_rate))

    @own_analyser()
    def drift_gate(
        self, bundle: str | Path, *, allow_empty_bundle: bool = False, require_complete_coverage: bool = False
    ) -> GateResult:
        """`replay-drift-gate`: runs in flight, up to their frontier."""
        return GateResult(
            self._gate.drift(
                Path(bundle), allow_empty_bundle=allow_empty_bundle, require_complete_coverage=require_complete_coverage
            )
        )
