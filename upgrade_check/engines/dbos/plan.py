"""A Python script that moves runs to the new application version."""

from structure.common.errors import InputError
from upgrade_check.model.plan import Plan, program, refusal

PATCHING = "PATCHING_ENABLED"  # the version of every build that has enable_patching and no application_version
STEPS = (
    "Set each variable in `databases`, at the end of this file, to its database's URL. 1. Stop new starts on the old "
    "build. 2. Run `python THIS_FILE hold`, since a new worker takes any run that has no version yet. 3. Start workers "
    "of the new build, with application_version set to a version of its own. 4. Run `python THIS_FILE`.",
    "It changes nothing unless the new version is the newest in the database, and has a live worker. To find that out "
    "it enqueues a run of no workflow, upgrade-check-probe, and deletes it again. The worker that takes it logs an "
    "error. Each database is changed in one transaction, so it can be stopped, and run again. A run that has recorded "
    "anything since the check stays.",
    "DBOS has no public call that changes a live run's version, so this does by SQL what recovery does. The run keeps "
    "its id, deadline, pending messages and queue. A step that is executing when its run is moved executes again.",
    "A moved run gives up its slot in its queue and waits for one again, ahead of newer runs. So a run stays where "
    "another could take its slot first. Before dbos 3.9 an old worker is not fenced off, and would go on beside the "
    "new one: stop the old workers for step 4, and start them again for the runs that stay.",
)


def _obstacle(plan: Plan, old: str | None) -> str | None:
    held, new = plan.held, plan.new_build
    if upgrading := sorted({run.workflow_name for run in held if run.is_pinned is False}):
        return (
            f"Runs of {', '.join(upgrading)} must stay, and auto_upgrade would move them to the new version by itself. "
            "Turn it off for those workflows, in the workers that are running too, and check again."
        )
    if new and any(run.build == new for run in held):
        return (
            f"Some runs must stay, and they are on {new}, which is the new build's version too, so its workers would "
            "take them. Set another application_version, and give that as --build-id."
        )
    if old is None and any(not run.build for run in held):
        return (
            "Some runs must stay, and have no version yet, so the new build would take them. "
            "Check again with --baseline-build."
        )
    return None


def script(plan: Plan) -> str:
    if plan.ramp:
        raise InputError("--ramp is for Temporal's Worker Deployments, and DBOS cannot ramp. Leave it out.")
    report = plan.report
    builds = sorted({run.build for run in plan.runs if run.build} or report.baseline_builds)
    if not (plan.held or plan.is_partial or report.out_of_scope) and len(builds) <= 1:
        version = f"application_version set to {builds[0]!r}" if builds else "the baseline's application_version"
        return plan.comment(
            f"Every run passes. Declare the builds compatible by deploying the candidate with {version}, in its DBOS "
            "config. Stop the old workers first, and if any run has moved on, check again: new workers then take over "
            "every run, and no old worker need stay.",
            "A started run is recovered only by a worker with its own executor id. If that id changes from one deploy "
            "to the next, as a pod's name does, and Conductor does not manage the workers, give the new workers the "
            "old ids, or resume each pending run with DBOS.resume_workflow once the old workers have stopped.",
        )
    old = next(iter(report.baseline_builds or builds[: len(builds) == 1]), None)
    if why := _obstacle(plan, old):
        return refusal(plan, why)
    warning = [
        f"WARNING: with enable_patching and no application_version in its config, the new build is {PATCHING} too, "
        "whatever DBOS__APPVERSION says, and takes every run as soon as it starts. Set application_version first."
    ]
    numbers = {shard: number for number, shard in enumerate(report.shards)}
    settings = {
        "databases": ["DBOS_SYSTEM_DATABASE_URL" + f"_{each + 1}" * (len(numbers) > 1) for each in numbers.values()],
        "schema": report.schema_name or "dbos",
        "application": plan.application,
        "new_build": plan.new_build,
        "kept_builds": sorted({run.build or str(old) for run in plan.held}),
    }
    tables: dict[str, list[tuple[object, ...]]] = {
        "holds": [(numbers[run.shard], run.execution_id, old) for run in plan.held if not run.build],
        "moves": [
            (numbers[run.shard], run.execution_id, run.build, run.history_length)
            for run in plan.runs
            if run.passes and run.build
        ],
    }
    header = plan.comment(*warning * (PATCHING in builds), *STEPS)
    return f"#!/usr/bin/env python\n{header}{program(__package__, settings, tables)}"
