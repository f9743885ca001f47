"""A script that holds runs, promotes the new build, and then moves runs: the order that is safe."""

from dataclasses import astuple

from upgrade_check.model.plan import Plan, program, refusal
from upgrade_check.model.report import RunResult

STEPS = (
    "Start workers of the new build, and keep the old ones. Then run this file with bash. It needs python3, and the "
    "temporal CLI, set up for your server by TEMPORAL_ADDRESS or a profile. It can be stopped, and run again.",
    "It first checks its preconditions, and waits to see the workers poll, which can take a minute. It holds the "
    "auto-upgrade runs that do not pass, or that were not checked and whose workflow changed. It promotes the new "
    "build. It then moves the pinned runs that pass, unless they have moved on, and frees those that an earlier plan "
    "held.",
    "A moved run keeps an override, and hands it to its children and continued runs, until it has had a task on the "
    "new build. Run this file again later to take those overrides off.",
)


def _what_to_do(run: RunResult) -> str:
    return (
        "hold" if not run.passes else "move" if run.is_pinned else "follow if as checked" if run.accepted else "follow"
    )


def script(plan: Plan) -> str:
    report, deployment = plan.report, plan.deployment
    names = sorted({name for each in report.current_builds.values() for name in each})
    if names and not (deployment or plan.runs):
        return refusal(
            plan,
            f"No run is open, so none shows whether your workers are on a Worker Deployment ({', '.join(names)}). If "
            "they are, the new build must be promoted: plan with --deployment. If not, replace the workers as usual.",
        )
    if not (deployment or plan.held or plan.is_partial):
        which = f" of task queue {', '.join(report.whole_for)}" if report.whole_for else ""
        return plan.comment(
            "Every run passes, and none is on a Worker Deployment. The builds are compatible: "
            f"replace the workers{which} as usual."
        )
    if not deployment:
        return refusal(
            plan,
            f"Some runs {'must stay on the baseline' if plan.held else 'were not checked'}, and Temporal can hold "
            "a run only on a Worker Deployment version. "
            + (
                "Hold the deploy until they finish, or put the change behind workflow.patched(). "
                if plan.held
                else "Check all the runs of the worker's task queue. "
            )
            + "If that queue does have versioned workers, check with --baseline-build and plan with --deployment.",
        )
    runs = plan.runs
    namespaces = {run.shard for run in runs if run.deployment or not run.passes} or set(report.shards)
    settings = {
        "deployment": deployment,
        "new_build": plan.new_build,
        "baselines": [
            each.removeprefix(f"{deployment}:").removeprefix(f"{deployment}.") for each in report.baseline_builds
        ],
        "current": {run.shard or "default": (run.next_build, "") for run in runs if run.next_build}
        | {name: astuple(each[deployment]) for name, each in report.current_builds.items() if deployment in each},
        "namespaces": sorted(each or "default" for each in namespaces),
        "promote": not plan.is_partial,
        "unchanged": report.unchanged_workflows,
    }
    rows = [
        (
            _what_to_do(run),
            run.shard or "default",
            run.execution_id,
            run.engine_run_id,
            run.progress or run.history_length,
        )
        for run in runs
    ]
    not_promoted = ["Promoting would take unchecked runs along, so this file leaves that step out."] * plan.is_partial
    return (
        f"#!/usr/bin/env bash\n{plan.comment(*STEPS, *not_promoted)}exec python3 - <<'END_OF_PLAN'\n"
        f"{program(__package__, settings, {'runs': rows})}END_OF_PLAN\n"
    )
