"""Carries out a plan on DBOS's system databases."""

import os
import sys
from contextlib import ExitStack
from typing import Any

import sqlalchemy as sa

IN_FLIGHT = ("PENDING", "ENQUEUED", "DELAYED", "SUSPENDED")
OWN_QUEUE = "_dbos_internal_queue"
LIMITS = ("concurrency", "worker_concurrency", "partition_concurrency", "partition_worker_concurrency")


class Stop(Exception):
    """A precondition fails."""


class Database:
    """In one transaction. Its tables are read as they are, since their columns differ between versions of dbos."""

    def __init__(self, variable: str, schema: str, application: str | None, cleanup: ExitStack) -> None:
        if variable not in os.environ:
            raise Stop(f"set {variable} to the database's URL")
        url = sa.make_url(os.environ[variable])
        is_sqlite = url.drivername.startswith("sqlite")
        # A prepared statement would outlive its transaction behind PgBouncer, and clash with the next run's.
        settings = {} if is_sqlite else {"prepare_threshold": None}
        engine = sa.create_engine(url if is_sqlite else url.set(drivername="postgresql+psycopg"), connect_args=settings)
        self.sql, self._application = cleanup.enter_context(engine.connect()), application
        if is_sqlite:
            self.sql.exec_driver_sql("BEGIN IMMEDIATE")
        self._schema = None if is_sqlite else schema
        self.runs, self._steps = self._table("workflow_status"), self._table("operation_outputs")

    def _table(self, name: str) -> sa.TableClause:
        columns = sa.inspect(self.sql).get_columns(name, self._schema)
        return sa.table(name, *(sa.column(each["name"]) for each in columns), schema=self._schema)

    def _ours(self, table: sa.TableClause) -> sa.ColumnElement[bool]:
        if self._application is None or "application_name" not in table.c:
            return sa.true()
        return sa.func.coalesce(table.c.application_name, self._application) == self._application

    def require_newest(self, build: str) -> None:
        table = self._table("application_versions")
        query = sa.select(table.c.version_name).where(self._ours(table)).order_by(table.c.version_timestamp.desc())
        versions: list[str] = list(self.sql.scalars(query))
        if build not in versions:
            raise Stop(f"no worker has launched as version {build!a}. Start one. The newest are {versions[:3]!a}")
        if build != versions[0]:
            raise Stop(
                f"version {versions[0]!a} is newer than {build!a}, whose workers may be gone. If they are not, call "
                "DBOS.set_latest_application_version"
            )

    def require_one_of(self, run_ids: list[str], variable: str) -> None:
        found = sa.select(self.runs.c.workflow_uuid).where(self.runs.c.workflow_uuid.in_(run_ids[:500])).limit(1)
        if run_ids and self.sql.execute(found).first() is None:
            raise Stop(f"the database in {variable} has none of the runs that were checked")

    def hold(self, run_id: str, build: str) -> None:
        runs = self.runs.c
        unclaimed = (runs.workflow_uuid == run_id, runs.application_version.is_(None), self._ours(self.runs))
        self.sql.execute(self.runs.update().where(*unclaimed).values(application_version=build))

    def move(self, moves: list[tuple[str, str, int]], new: str) -> dict[str, list[str]]:
        """The runs' ids, by what became of them."""
        runs, outcomes, started = self.runs.c, dict[str, list[str]](), []
        for run_id, build, length in moves:
            row = self.sql.execute(sa.select(self.runs).where(runs.workflow_uuid == run_id).with_for_update()).first()
            recorded = sa.select(sa.func.count()).where(self._steps.c.workflow_uuid == run_id)
            if row is None or row.status not in IN_FLIGHT:
                outcome = "it has moved on, and ended"
            elif row.application_version == new:
                outcome = "on the new build already"
            elif row.application_version != build or self.sql.scalar(recorded) != length:
                outcome = "left, as it has moved on since the check"
            elif row.status == "PENDING":
                started.append(row)
                continue
            else:
                outcome = self._update(run_id, application_version=new)
            outcomes.setdefault(outcome, []).append(run_id)
        overtaken = {row.workflow_uuid for row in started if self._could_lose_its_slot(row, new)}
        for row in started:
            outcome = (
                "left, as a waiting run would take its slot in its queue"
                if row.workflow_uuid in overtaken
                else self._update(
                    row.workflow_uuid,
                    application_version=new,
                    status="ENQUEUED",
                    queue_name=row.queue_name or OWN_QUEUE,
                    owner_xid=None,
                    started_at_epoch_ms=None,
                    recovery_attempts=0,
                )
            )
            outcomes.setdefault(outcome, []).append(row.workflow_uuid)
        return outcomes

    def _update(self, run_id: str, **values: Any) -> str:
        known = {name: value for name, value in values.items() if name in self.runs.c}
        self.sql.execute(self.runs.update().where(self.runs.c.workflow_uuid == run_id).values(known))
        return "moved"

    def _could_lose_its_slot(self, run: Any, new: str) -> bool:
        """A worker takes the runs of its own version, by priority and then by age."""
        if run.queue_name in (None, OWN_QUEUE):
            return False
        runs, queues = self.runs.c, self._table("queues")
        stored = self.sql.execute(sa.select(queues).where(queues.c.name == run.queue_name)).mappings().first()
        if stored and all(stored.get(each) is None for each in LIMITS):
            return False
        is_ahead = sa.tuple_(runs.priority, runs.created_at) < sa.tuple_(run.priority, run.created_at)
        rivals = sa.select(runs.workflow_uuid).where(
            runs.queue_name == run.queue_name,
            runs.status == "ENQUEUED",
            sa.or_(runs.application_version != new, is_ahead),
        )
        return self.sql.execute(rivals.limit(1)).first() is not None


def main(
    *,
    databases: list[str],
    schema: str,
    application: str | None,
    new_build: str | None,
    kept_builds: list[str],
    holds: list[tuple[int, str, str]],
    moves: list[tuple[int, str, str, int]],
) -> str | int:
    """A hold is a database's number, a run's id and its build. A move also has the number of recorded commands."""
    new, only_holds, left = new_build or os.environ.get("NEW_BUILD", ""), sys.argv[1:] == ["hold"], False
    try:
        with ExitStack() as cleanup:
            if sys.argv[1:] and not only_holds:
                raise Stop("the only argument that this takes is `hold`")
            if new in kept_builds or not (new or only_holds):
                raise Stop("set NEW_BUILD to the new workers' application_version, which no run that stays may have")
            opened = [Database(each, schema, application, cleanup) for each in databases]
            for number, each in enumerate(opened):
                checked = [row[1] for row in holds if row[0] == number] + [row[1] for row in moves if row[0] == number]
                each.require_one_of(checked, databases[number])
            for each in () if only_holds else opened:
                each.require_newest(new)
            for number, database in enumerate(opened):
                for _, run_id, build in (each for each in holds if each[0] == number):
                    database.hold(run_id, build)
                outcomes = {} if only_holds else database.move([each[1:] for each in moves if each[0] == number], new)
                database.sql.commit()
                sys.stdout.writelines(f"{what}: {each!a}\n" for what, ids in outcomes.items() for each in ids)
                left |= any(each.startswith("left") for each in outcomes)
    except Stop as error:
        return f"Stopped: {error}. Nothing was changed."
    except sa.exc.SQLAlchemyError as error:
        return f"Stopped: a database failed ({type(error).__name__}). No run is stranded. Run this file again."
    return int(left)
