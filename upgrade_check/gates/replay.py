"""The two gates that replay a folder of runs: one for runs in flight, one for finished runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from upgrade_check.bundles.store import Bundle
from upgrade_check.changes.causes import Causes
from upgrade_check.changes.conclusion import conclude
from upgrade_check.check.checker import Checker
from upgrade_check.check.judge import add_findings, in_order, result_of
from upgrade_check.check.replay import Examined, Replays
from upgrade_check.check.select import select
from upgrade_check.model.app import App
from upgrade_check.model.report import Report, RunResult
from upgrade_check.options import FleetOptions, Options
from upgrade_check.rules.case import RawFinding

UNJUDGED = {
    "history-undecodable": "Give the gate the worker's codec or serializer, with --worker",
    "payload-offloaded": "Give the gate the worker's external storage, with --worker",
    "workflow-not-registered": "Import it in the application, or skip its runs with --allow-unregistered",
    "replay-timed-out": "Look for an endless loop, or raise --timeout",
    "unfinished-fixture": "Use replay-drift-gate for runs in flight",
}
NEEDS_MANIFESTS = ("structure-unavailable", "payload-unchecked")


@dataclass
class Gate:
    app: App
    options: Options
    allow_unregistered: bool = False
    overrides: dict[str, Any] | None = None

    def _replay(
        self,
        bundle: Bundle,
        gate: Literal["replay-drift-gate", "replay-verify"],
        findings_of: Callable[[Examined], list[RawFinding]],
        outcome_of: Callable[[Examined, list[RawFinding]], str],
    ) -> Report:
        causes, results, unjudged = Causes(), list[RunResult](), dict[str, None]()
        with ExitStack() as cleanup:
            checker = Checker(self.app, self.options, cleanup, self.overrides)
            for each in Replays(checker).of_fleet(select(checker, FleetOptions(limit=2**62), bundle.stores())):
                found, result = (
                    findings_of(each),
                    result_of(each, "migrate", causes),
                )  # a gate's word for a clean replay
                blocking = next((raw for raw in found if raw.kind in UNJUDGED), None)
                if blocking and blocking.kind == "workflow-not-registered" and self.allow_unregistered:
                    result.outcome, result.verdict, found = "skipped", "review", []
                elif blocking:
                    result.outcome, found = "unjudged", [blocking]
                    reason = f"Runs of {result.workflow_name} cannot be judged: {blocking.summary}"
                    unjudged[f"{reason}. {UNJUDGED[blocking.kind]}"] = None
                else:
                    result.outcome = outcome_of(each, found)
                add_findings(result, [causes.finding(raw, result.workflow_name) for raw in found])
                results.append(result)
            engine = checker.pool.loaded().engine
        runs = in_order(results)
        return Report(
            gate=gate,
            engine=engine,
            runs=runs,
            causes=causes.of(runs),
            coverage=bundle.coverage,
            incomplete=[*bundle.problems, *unjudged],
            notes=list(bundle.notes),
            candidate_build=self.options.build_id,
        )

    def drift(
        self, folder: Path, *, allow_empty_bundle: bool = False, require_complete_coverage: bool = False
    ) -> Report:
        bundle = Bundle(folder)
        # With no manifests, other arguments than the history's may well be the baseline's too.
        report = self._replay(
            bundle,
            "replay-drift-gate",
            lambda each: [g for g in each.judgement.findings if g.kind not in (*NEEDS_MANIFESTS, "input-drift")],
            lambda _, found: "diverged" if found else "clean",
        )
        outcomes = {run.outcome for run in report.runs}
        is_empty = not outcomes - {"skipped"} and not (allow_empty_bundle and not bundle.missed_shards)
        failures = {
            2: report.incomplete,
            1: "diverged" in outcomes,
            3: is_empty,
            4: require_complete_coverage and bundle.gaps,
        }
        report.exit_code = next((code for code, applies in failures.items() if applies), 0)
        if report.exit_code == 3:
            report.notes.append(
                "Nothing was verified. Check the export and --worker or --app, or if the fleet is really idle, "
                "pass --allow-empty-bundle."
            )
        report.notes += [f"{each}." for each in bundle.gaps]
        return conclude(report)

    def verify(self, folder: Path, *, expect: Sequence[str] = (), minimum_rate: float = 1.0) -> Report:
        bundle, used = Bundle(folder), set[str]()

        def outcome(examined: Examined, found: list[RawFinding]) -> str:
            declared = [{examined.run.workflow_name, *raw.commands} & set(expect) for raw in found]
            used.update(*declared)
            return "equivalent" if not found else "diverged_expected" if all(declared) else "diverged_unexpected"

        report = self._replay(bundle, "replay-verify", lambda each: list(_strictly(each)), outcome)
        report.coverage = None
        judged = [run for run in report.runs if run.outcome != "skipped"]
        if not judged and not report.incomplete:
            report.incomplete.append(
                "No fixture was verified. Export some with `upgrade-check history export-batch`, "
                "and check --worker or --app"
            )
        passed = sum(run.passes for run in judged)
        report.exit_code = 2 if report.incomplete else int(passed / len(judged) < minimum_rate)
        report.notes += [f"--expect {name} matched no difference." for name in expect if name not in used]
        return conclude(report)


def _strictly(examined: Examined) -> Iterator[RawFinding]:
    run, observation = examined.run, examined.observation
    if not run.finished:
        yield RawFinding("unfinished-fixture", "a fixture is of a run that has not finished")
        return
    found = [each for each in examined.judgement.findings if each.kind not in NEEDS_MANIFESTS]
    yield from (each for each in found if each.commands or each.kind != "input-drift")
    kinds, has_a_result = {each.kind for each in found}, observation.recorded_ending in ("completed", "continued")
    if observation.is_cut_short or not has_a_result or "nondeterminism" in kinds:
        return
    position = next(iter(observation.stands), None)
    ends_otherwise = observation.ending != observation.recorded_ending or observation.result_differs
    if observation.ending is None and observation.waiting_for:
        yield RawFinding(
            "effect-blocked",
            f"the code issues {examined.conceal(observation.waiting_for[0])}, which has no recording "
            "(ERR_REPLAY_UNRECORDED)",
            file=position and position.file,
            line=position and position.line,
            commands=(observation.waiting_for[0],),
        )
    elif ends_otherwise and "replay-failed" not in kinds:
        yield RawFinding("result-differs", "the code ends with another result than the recorded one")
