"""A Python script that moves runs to the new application version."""

from upgrade_check.model.plan import Plan, comment

CAVEATS = (
    "DBOS has no public call that changes a live run's version, "
    "so this sets application_version by SQL and then resumes "
    "the run. The run keeps its id and its pending messages, which forking or rewinding would lose.",
    "A step that is executing when its run is moved executes again on the new build. "
    "Resuming clears a run's deadline and "
    "deduplication id, and takes it out of its queue's limits. "
    "Before dbos 3.9 an old worker is not fenced off: stop the "
    "old workers first, and start them again afterwards for the runs that stay.",
    "A run that has recorded anything since the check is left where it is, and reported.",
)
MOVER = """

def act(url, moves, holds):
    database = sa.make_url(url)
    is_sqlite = database.drivername.startswith("sqlite")
    engine = sa.create_engine(database if is_sqlite else database.set(drivername="postgresql+psycopg"))
    schema = None if is_sqlite else SCHEMA
    columns = map(sa.column, ("workflow_uuid", "status", "application_version"))
    runs = sa.table("workflow_status", *columns, schema=schema)
    steps = sa.table("operation_outputs", sa.column("workflow_uuid"), schema=schema)
    client = DBOSClient(system_database_url=url, dbos_system_schema=SCHEMA)
    with engine.begin() as connection:
        for run_id, build in holds:  # a run with no version would go to the newest
            unclaimed = sa.and_(runs.c.workflow_uuid == run_id, runs.c.application_version.is_(None))
            connection.execute(runs.update().where(unclaimed).values(application_version=build))
    stale = 0
    for run_id, build, length in moves:
        recorded = sa.select(sa.func.count()).select_from(steps).where(steps.c.workflow_uuid == run_id)
        as_checked = sa.and_(runs.c.workflow_uuid == run_id, runs.c.application_version == build,
                             recorded.scalar_subquery() == length,
                             runs.c.status.in_(["PENDING", "ENQUEUED", "DELAYED", "SUSPENDED"]))
        with engine.begin() as connection:
            move = runs.update().where(as_checked).values(application_version=NEW_BUILD)
            status = connection.scalar(move.returning(runs.c.status))
        if status == "PENDING":
            client.resume_workflow(run_id)
        stale += status is None
        print("moved" if status else "left, as it has moved on since the check:", ascii(run_id))
    client.destroy()
    return stale


sys.exit(bool(sum([act(os.environ[variable], *work) for variable, work in WORK.items()])))
"""


def script(plan: Plan) -> str:
    report = plan.report
    builds = sorted({run.build for run in report.runs if run.build} or report.baseline_builds)
    if plan.all_pass and len(builds) <= 1:
        version = f"application_version set to {builds[0]!r}" if builds else "the baseline's application_version"
        return comment(
            *plan.notes[:1],
            f"Every run passes. Declare the builds compatible by deploying the candidate with {version}, in its "
            "DBOS config or DBOS__APPVERSION. Stop the old workers first, and if any run has moved on, check again: "
            "new workers "
            "then take over every run, and no old worker need stay.",
            plan.notes[-1],
        )
    old = report.baseline_builds[0] if report.baseline_builds else None
    lines = [
        "import os",
        "import sys",
        "",
        "import sqlalchemy as sa",
        "from dbos import DBOSClient",
        "",
        f"NEW_BUILD = {plan.new_build!a}" if plan.new_build else 'NEW_BUILD = os.environ["NEW_BUILD"]',
        f"SCHEMA = {report.schema_name or 'dbos'!a}",
        "# For each database's variable: the runs to move (id, build, recorded commands), and those to hold.",
        "WORK = {",
    ]
    for number, shard in enumerate(report.shards, 1):
        runs = [run for run in report.runs if run.shard == shard]
        lines += [
            f"    {'DBOS_SYSTEM_DATABASE_URL' + f'_{number}' * (len(report.shards) > 1)!r}: ([",
            *(
                f"        {(run.execution_id, run.build, run.history_length)!a},"
                for run in runs
                if run.passes and run.build
            ),
            "    ], [",
            *(f"        {(run.execution_id, old)!a}," for run in runs if not run.passes and not run.build and old),
            "    ]),",
        ]
    unheld = [
        "WARNING: some runs that do not pass have no version, and the newest build will take them. "
        "Check again with --baseline-build."
    ]
    steps = (
        "Steps: 1. Stop new starts on the old build. 2. Run this file with Python, "
        "with each variable in WORK set to its database's URL. "
        "3. Start workers of the new build, under its own application_version. "
        "Runs that are not listed stay on their build."
    )
    warnings = unheld * (old is None and any(not run.passes and not run.build for run in report.runs))
    return (
        "#!/usr/bin/env python\n"
        + comment(*plan.notes, *warnings, steps, *CAVEATS)
        + "\n".join(["", *lines, "}"])
        + "\n"
        + MOVER
    )
