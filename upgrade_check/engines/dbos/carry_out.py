"""Carries out a plan on DBOS's system databases."""

import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import sqlalchemy as sa

IN_FLIGHT = ("PENDING", "ENQUEUED", "DELAYED", "SUSPENDED")
OWN_QUEUE = "_dbos_internal_queue"
PROBE = "upgrade-check-probe"
WAIT_SECONDS = float(os.environ.get("PLAN_WAIT_SECONDS", 30))  # a worker polls each second
LIMITS = ("concurrency", "worker_concurrency", "partition_concurrency", "partition_worker_concurrency")


class Stop(Exception):
    """A precondition fails."""


class Database:
    """Its tables are read as they are, since their columns differ between versions of dbos."""

    def __init__(self, variable: str, schema: str, application: str | None, cleanup: ExitStack) -> None:
        if variable not in os.environ:
            raise Stop(f"set {variable} to the database's URL")
        url = sa.make_url(os.environ[variable])
        is_sqlite = url.drivername.startswith("sqlite")
        # A prepared statement would outlive its transaction behind PgBouncer, and clash with the next run's.
        settings = {} if is_sqlite else {"prepare_threshold": None}
        engine = sa.create_engine(url if is_sqlite else url.set(drivername="postgresql+psycopg"), connect_args=settings)
        self.sql, self._application = cleanup.enter_context(engine.connect()), application
        self._variable, self._schema = variable, None if is_sqlite else schema
        self.runs, self._steps = self._table("workflow_status"), self._table("operation_outputs")

    def _table(self, name: str) -> sa.TableClause:
        columns = sa.inspect(self.sql).get_columns(name, self._schema)
        return sa.table(name, *(sa.column(each["name"]) for each in columns), schema=self._schema)

    def _ours(self, table: sa.TableClause) -> sa.ColumnElement[bool]:
        if self._application is None or "application_name" not in table.c:
            return sa.true()
        return sa.func.coalesce(table.c.application_name, self._application) == self._application

    def unmet(self, checked: list[str], holds: list[tuple[str, str]], new: str | None) -> Iterator[str]:
        """Yields each precondition that fails. `new` is None if no run is to move."""
        found = sa.select(self.runs.c.workflow_uuid).where(self.runs.c.workflow_uuid.in_(checked[:500])).limit(1)
        if checked and self.sql.execute(found).first() is None:
            yield f"the database in {self._variable} has none of the runs that were checked"
            return
        for old in {build for run_id, build in holds if self.sql.scalar(self._count(*self._unclaimed(run_id)))}:
            if not self._has_a_live_worker(old):
                yield f"runs must stay, and no worker of the old version {old!a} is running"
        if new is None:
            return
        table = self._table("application_versions")
        query = sa.select(table.c.version_name).where(self._ours(table)).order_by(table.c.version_timestamp.desc())
        versions: list[str] = list(self.sql.scalars(query))
        if new not in versions:
            yield f"no worker has launched as version {new!a}. Start one. The newest are {versions[:3]!a}"
        elif new != versions[0]:
            yield (
                f"version {versions[0]!a} is newer than {new!a}. To go back to {new!a}, call "
                "DBOS.set_latest_application_version"
            )
        elif not self._has_a_live_worker(new):
            yield f"no worker of version {new!a} is running. Start one, unless that version was rolled back"

    def _has_a_live_worker(self, build: str) -> bool:
        """DBOS keeps no heartbeat. So this enqueues a run of no workflow, which only a live worker can take."""
        runs, now, run_id = self.runs.c, int(time.time() * 1000), f"{PROBE}-{uuid.uuid4()}"
        probe = self._known(
            workflow_uuid=run_id,
            name=PROBE,
            status="ENQUEUED",
            queue_name=OWN_QUEUE,
            application_version=build,
            application_name=self._application,
            created_at=now,
            updated_at=now,
            priority=0,
            recovery_attempts=0,
        )
        self.sql.execute(self.runs.insert().values(probe))
        deadline, is_taken = time.monotonic() + WAIT_SECONDS, False
        while not is_taken and time.monotonic() < deadline:
            self.sql.commit()
            time.sleep(0.1)
            is_taken = bool(self.sql.scalar(self._count(runs.workflow_uuid == run_id, runs.status != "ENQUEUED")))
        self.sql.execute(self.runs.delete().where(runs.name == PROBE))  # also those of a plan that was killed
        self.sql.commit()
        return is_taken

    def _count(self, *conditions: sa.ColumnElement[bool]) -> sa.Select[Any]:
        return sa.select(sa.func.count()).where(*conditions)

    def _unclaimed(self, run_id: str) -> list[sa.ColumnElement[bool]]:
        return [self.runs.c.workflow_uuid == run_id, self.runs.c.application_version.is_(None), self._ours(self.runs)]

    def begin(self) -> None:
        """All that follows is one transaction."""
        self.sql.commit()
        if self._schema is None:
            self.sql.exec_driver_sql("BEGIN IMMEDIATE")

    def hold(self, run_id: str, build: str) -> None:
        self.sql.execute(self.runs.update().where(*self._unclaimed(run_id)).values(application_version=build))

    def move(self, moves: list[tuple[str, str, int]], new: str) -> dict[str, list[str]]:
        """The runs' ids, by what became of them."""
        runs, outcomes, started = self.runs.c, dict[str, list[str]](), []
        for run_id, build, length in moves:
            row = self.sql.execute(sa.select(self.runs).where(runs.workflow_uuid == run_id).with_for_update()).first()
            recorded = self._count(self._steps.c.workflow_uuid == run_id)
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

    def _known(self, **values: Any) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name in self.runs.c}

    def _update(self, run_id: str, **values: Any) -> str:
        self.sql.execute(self.runs.update().where(self.runs.c.workflow_uuid == run_id).values(self._known(**values)))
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
            for number, database in enumerate(opened):
                to_hold = [each[1:] for each in holds if each[0] == number]
                checked = [each[0] for each in to_hold] + [each[1] for each in moves if each[0] == number]
                if unmet := list(database.unmet(checked, to_hold, None if only_holds else new)):
                    raise Stop(". Also, ".join(unmet))
            for number, database in enumerate(opened):
                database.begin()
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
