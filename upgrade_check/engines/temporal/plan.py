"""A script that holds runs, promotes the new build, and then moves runs: the order that is safe."""

from dataclasses import asdict

from upgrade_check.model.plan import Plan, program, refusal
from upgrade_check.model.report import Report, RunResult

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
RAMP_STEPS = (
    "This plan ramps the new build to {0:g}% in place of promoting it, and moves no pinned run. To go on, check again, "
    "with each build that has runs as a baseline, and plan with a higher --ramp or with none. To go back, check with "
    "--candidate-ref and --build-id set to the old build: that plan holds what cannot go back, and ends the ramp."
)
STAGES = {
    (
        "step",
        "child",
        "workflow",
    ): "Deploy the baseline with only the new activities and workflows added to its workers.",
    ("marker",): "Deploy the candidate with patch_activation_callback=lambda patch: patch.patch_id not in NEW_IDS on "
    "each Worker, so that no run records a new patch yet. A run that passes one meanwhile keeps the old branch.",
}
LAST_STAGE = "Only then send the new messages, or start the new workflows."


def _what_to_do(run: RunResult) -> str:
    return (
        "hold" if not run.passes else "move" if run.is_pinned else "follow if as checked" if run.accepted else "follow"
    )


def _replacing_the_workers(report: Report) -> list[str]:
    """Any worker that polls a queue may get any of its tasks, so an old one can meet what only the new build knows."""
    workers = "workers" + f" of task queue {', '.join(report.whole_for)}" * bool(report.whole_for)
    passes = "Every run passes, and none is on a Worker Deployment."
    apart = report.not_side_by_side
    if report.rollout is not None and not apart:
        return [f"{passes} The builds are compatible: replace the {workers} as usual. They can run side by side."]
    stop_first = (
        f"{passes} Do not replace the workers in a rolling deploy, since the builds are not shown to be safe side by "
        f"side. Stop the old {workers}, check again, and only then start the new ones. Runs wait meanwhile, and lose "
        "nothing unless a timeout of theirs passes."
    )
    if not apart or not all(each.brings for each in apart):  # no order helps a payload that one build refuses
        return [stop_first]
    brings = {kind for each in apart for kind in each.brings}
    stages = [words for kinds, words in STAGES.items() if brings.intersection(kinds)]
    stages += ["Deploy the candidate as it is."] + [LAST_STAGE] * bool(brings & {"handler", "workflow"})
    numbered = " ".join(f"{number}. {each}" for number, each in enumerate(stages, 1))
    return [stop_first, f"To deploy with no pause, let each of these reach every worker before the next. {numbered}"]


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
        return plan.comment(*_replacing_the_workers(report))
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
        "current": {run.shard or "default": {"build": run.next_build} for run in runs if run.next_build}
        | {name: asdict(each[deployment]) for name, each in report.current_builds.items() if deployment in each},
        "namespaces": sorted(each or "default" for each in namespaces),
        "promote": not plan.is_partial,
        "ramp": plan.ramp,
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
    ramping = [RAMP_STEPS.format(plan.ramp)] if plan.ramp else []
    return (
        f"#!/usr/bin/env bash\n{plan.comment(*STEPS, *ramping, *not_promoted)}exec python3 - <<'END_OF_PLAN'\n"
        f"{program(__package__, settings, {'runs': rows})}END_OF_PLAN\n"
    )
