"""A bash script that holds runs, promotes the new build, and then moves runs: the order that is safe."""

import shlex

from upgrade_check.model.plan import Plan, comment
from upgrade_check.model.report import RunResult

GUARDS = r"""set -eu
# Prints a field of a run's description.
field() {
  temporal workflow describe --output json "${@:2}" | sed -n "s/^ *\"$1\": \"\([^\"]*\)\".*/\1/p" | head -n 1
}
is_open() {
  case "$(field status "$@")" in *RUNNING | *PAUSED | "") ;; *) return 1 ;; esac
}
is_as_checked() {
  [ "$(field historyLength "${@:2}")" = "$1" ] && return
  printf 'left, as it has moved on since the check: %q\n' "$3"
  return 1
}
"""


def _quoted(text: str) -> str:
    """On one line, with no character that a terminal would act on."""
    if text.isprintable():
        return shlex.quote(text)
    return (
        "$'"
        + "".join(
            chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}"
            for byte in text.encode(errors="replace")
        )
        + "'"
    )


def _selector(run: RunResult) -> str:
    flags = {"namespace": run.shard or "default", "workflow-id": run.execution_id, "run-id": run.engine_run_id}
    return " ".join(f"--{name}={_quoted(value)}" for name, value in flags.items() if value)


def _pin(run: RunResult, deployment: str, build: str) -> str:
    return (
        f"temporal workflow update-options {_selector(run)} --versioning-override-behavior pinned "
        f"--versioning-override-deployment-name={_quoted(deployment)} --versioning-override-build-id={build}"
    )


def script(plan: Plan) -> str:
    report = plan.report
    deployments = sorted(
        {run.deployment for run in report.runs if run.deployment} | ({plan.deployment} if plan.deployment else set())
    )
    only = plan.deployment or (deployments[0] if len(deployments) == 1 else None)
    old = report.baseline_builds[0].rpartition(":")[2] if report.baseline_builds else None
    held = [run for run in report.runs if not run.passes]
    if not deployments and plan.all_pass:
        return comment(
            *plan.notes[:1],
            "Every run passes, and none is on a Worker Deployment. The builds are compatible: "
            "replace the workers as usual.",
            plan.notes[-1],
        )
    if not deployments or any(not (run.deployment or only) or not (run.build or old) for run in held):
        return (
            comment(
                *plan.notes,
                "DO NOT DEPLOY. Some runs must stay on the baseline, "
                "and Temporal can hold a run only on a Worker Deployment version. "
                "Hold the deploy until they finish, or put the change behind workflow.patched(). "
                "If their task queue does have versioned "
                "workers, check with --baseline-build and plan with --deployment.",
            )
            + "exit 1\n"
        )
    new = _quoted(plan.new_build) if plan.new_build else '"$NEW_BUILD"'
    holds = [
        f"if is_open {_selector(run)}; then "
        f"{_pin(run, str(run.deployment or only), _quoted(str(run.build or old)))}; fi\n"
        for run in held
    ]
    places = sorted(
        {(run.shard or "default", run.deployment or only) for run in report.runs if run.deployment or only}
        or {(each, only) for each in report.shards}
    )
    promotions = [
        f"temporal worker deployment set-current-version --namespace={_quoted(namespace)} "
        f"--deployment-name={_quoted(str(name))} --build-id={new} --yes\n"
        for namespace, name in places
    ]
    moves = [
        f"if is_as_checked {run.history_length} {_selector(run)}; then {_pin(run, run.deployment, new)}; fi\n"
        for run in report.runs
        if run.passes and run.deployment and run.is_pinned
    ]
    return "".join(
        [
            "#!/usr/bin/env bash\n",
            comment(*plan.notes, "Needs the temporal CLI, set up for your server by TEMPORAL_ADDRESS or a profile."),
            GUARDS,
            "" if plan.new_build else ': "${NEW_BUILD:?set it to the build id of the new workers}"\n',
            "\n",
            comment(
                "1. Start workers of the new build, and keep the old ones. "
                "A version cannot be used until its workers have polled."
            ),
            "\n",
            comment(
                "2. Hold the runs that must stay, before anything can upgrade them."
                if held
                else "2. Every run checked passes, so none is held."
            ),
            *holds,
            "\n",
            comment(
                "3. Promote, which declares the builds compatible. "
                "Auto-upgrade runs that are not held move at their next task, even those "
                "that have moved on since the check or began after it."
                + " That would take the unchecked runs along, so it is left to you."
                * plan.is_partial
            ),
            *(f"# {each}" if plan.is_partial else each for each in promotions),
            "\n",
            comment("4. Move the pinned runs that pass. One with new events since the check is left where it is."),
            *moves,
            "\n",
            comment("5. Check again. A version shows as drained while idle auto-upgrade runs are still listed on it."),
        ]
    )
