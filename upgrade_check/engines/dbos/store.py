"""Reads runs from a DBOS system database. It never writes, and does not need dbos installed."""

import contextlib
import os
import sys
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from structure.common.errors import InputError
from upgrade_check.engines.dbos.carry_out import PROBE
from upgrade_check.engines.dbos.history import (
    FINISHED,
    IN_FLIGHT,
    RESUMABLE,
    Child,
    Message,
    Record,
    Row,
    about_to_start,
    run_of,
)
from upgrade_check.engines.deadline import within
from upgrade_check.engines.options import StoreOptions
from upgrade_check.model.run import CurrentBuild, Listed, Run, Selection, Store, StoreError

LISTING_PAGE, MARKS_PAGE = 20_000, 5_000
MAX_PAGE, ROWS_A_PAGE = 400, 20_000
STATUS_COLUMNS = (
    "workflow_uuid",
    "status",
    "name",
    "class_name",
    "config_name",
    "object_name",
    "object_id",
    "authenticated_user",
    "authenticated_roles",
    "assumed_role",
    "queue_name",
    "queue_partition_key",
    "application_version",
    "parent_workflow_id",
    "application_name",
    "executor_id",
    "recovery_attempts",
    "serialization",
)
LISTED_COLUMNS = ("workflow_uuid", "name", "status", "created_at", "queue_name", "application_version")
FILTER_COLUMNS = {"workflow name": "name", "task queue": "queue_name", "application": "application_name"}
# Only a role with pg_read_all_stats sees when the last message came. A primary sends one at least every 30 s.
REPLICATION = sa.text("""
    SELECT pg_is_wal_replay_paused() AS is_paused,
           EXISTS (SELECT FROM pg_stat_wal_receiver
                   WHERE coalesce(last_msg_receipt_time, now()) > now() - interval '60 s') AS is_receiving,
           coalesce(pg_last_wal_receive_lsn() - '0/0', 0) AS received, pg_last_wal_replay_lsn() - '0/0' AS applied
""")
SCHEDULES, VERSIONS = "workflow_schedules", "application_versions"
NEEDED_TABLES = ("workflow_status", "operation_outputs", "notifications")
PAYLOAD_TABLES = ("workflow_input", "workflow_output")
SCHEMAS = sa.text("""
    SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = 'workflow_status' ORDER BY 1
""")
# The tables in which security is on for this role, less those whose policies plainly show it everything.
HIDES_ROWS = sa.text("""
    WITH policy AS (
        SELECT polrelid, polpermissive, coalesce(pg_get_expr(polqual, polrelid) = 'true', false) AS shows_all
        FROM pg_policy
        WHERE polcmd IN ('r', '*')
          AND EXISTS (SELECT FROM unnest(polroles) AS role
                      WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END)
    )
    SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = :schema AND relname = ANY(:names) AND row_security_active(pg_class.oid)
      AND (NOT EXISTS (SELECT FROM policy WHERE polrelid = pg_class.oid AND polpermissive AND shows_all)
           OR EXISTS (SELECT FROM policy WHERE polrelid = pg_class.oid AND NOT polpermissive AND NOT shows_all))
    ORDER BY 1
""")
CAUSES = {
    "password authentication failed": "the server refused the credentials. Check the user and password",
    "no password supplied": "the server refused the credentials. Check the user and password",
    "permission denied": "the role may not read DBOS's tables. Grant it USAGE on the schema and SELECT on its tables",
    "does not exist": "the database, role or a table does not exist. Check the URL",
    "timeout": "the server did not answer in time. Check the host, or raise --store-timeout",
    "not a database": "the file is not a SQLite database. Check the path",
    "malformed": "the SQLite file is damaged. Copy it again",
    "unable to open": "the SQLite file cannot be opened. Check that it is there",
    "locked": "the SQLite file is locked. Try again",
}
UNREACHABLE = "the connection failed or was lost. Check the URL, and that the server is up"


def _of_the_application(table: sa.TableClause, selection: Selection) -> list[Any]:
    """What no application has claimed may be taken by this one."""
    if selection.application is None or (owner := table.c.get("application_name")) is None:
        return []
    return [sa.or_(owner == selection.application, owner.is_(None))]


def _listed(row: sa.Row[Any]) -> Listed:
    name, build = sys.intern(row.name or ""), row.application_version and sys.intern(row.application_version)
    return Listed(row.workflow_uuid, name, sys.intern(row.status), row.created_at, build=build)


class DbosStore:
    engine = "dbos"

    def __init__(self, url: str, *, number: int, schema: str | None, timeout: float) -> None:
        self.out_of_scope = 0
        self._timeout, self._wanted_schema = timeout, schema
        try:
            self._url = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            raise InputError(
                f"Database URL {number} is not a URL. Write postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///PATH."
            ) from None
        backend = self._url.drivername.partition("+")[0]
        if backend not in ("sqlite", "postgres", "postgresql"):
            raise InputError(f"Database URL {number} is neither postgresql:// nor sqlite://, which are what DBOS uses.")
        self._is_sqlite = backend == "sqlite"
        # Not the host or database name: in a URL with an unescaped password, those hold part of it.
        self.label = f"shard-{number}"
        self.place = f"{self._url.host}:{self._url.port}/{os.path.basename(self._url.database or '')}"

    @cached_property
    def _engine(self) -> sa.Engine:
        if not self._is_sqlite:
            return sa.create_engine(
                self._url.set(drivername="postgresql+psycopg"),
                isolation_level="REPEATABLE READ",
                execution_options={"postgresql_readonly": True},
                connect_args={
                    "connect_timeout": max(2, int(self._timeout)),
                    "prepare_threshold": None,
                    "application_name": "upgrade-check",
                },
            )
        path = Path(self._url.database or "").resolve()
        if not path.is_file():
            raise StoreError(f"there is no SQLite file named {path.name} at that path. Check the URL")
        return sa.create_engine(
            sa.URL.create("sqlite", database=f"file:{quote(path.as_posix())}", query={"mode": "ro", "uri": "true"}),
            poolclass=sa.NullPool,  # an open connection would go on reading a file that has been deleted or replaced
        )

    @contextlib.contextmanager
    def _snapshot(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                if self._is_sqlite:
                    connection.exec_driver_sql("BEGIN")
                yield connection
        except sa.exc.SQLAlchemyError as error:
            text = str(getattr(error, "orig", "")).lower()
            raise StoreError(next((cause for sign, cause in CAUSES.items() if sign in text), UNREACHABLE)) from None

    @cached_property
    def _tables(self) -> dict[str, sa.TableClause]:
        with self._snapshot() as connection:
            self.schema = None if self._is_sqlite else self._wanted_schema or self._find_schema(connection)
            names = [*NEEDED_TABLES, *PAYLOAD_TABLES, SCHEDULES, VERSIONS]
            found = sa.inspect(connection).get_multi_columns(self.schema, filter_names=names)
            if table := not self._is_sqlite and connection.scalar(HIDES_ROWS, {"schema": self.schema, "names": names}):
                raise StoreError(
                    f"row-level security may hide rows of {table} from this role. Use a role with BYPASSRLS, "
                    "or give it a policy that shows every row"
                )
        tables = {
            name: sa.table(name, *(sa.column(each["name"]) for each in columns), schema=self.schema)
            for (_, name), columns in found.items()
        }
        if not tables.keys() >= set(NEEDED_TABLES):
            raise StoreError(
                "it has no DBOS tables. Give the system database, whose name often ends in _dbos_sys, "
                "and check --schema"
            )
        if "consumed" not in tables["notifications"].c or "serialization" not in tables["operation_outputs"].c:
            raise StoreError("its schema is from a dbos older than 2.30, which is not supported. Upgrade dbos")
        return tables

    def _find_schema(self, connection: sa.Connection) -> str:
        schemas: list[str] = list(connection.scalars(SCHEMAS))
        if len(schemas) > 1:
            raise StoreError(f"several schemas hold DBOS tables ({', '.join(schemas)}). Choose one with --schema")
        return schemas[0] if schemas else "dbos"

    def _conditions(self, selection: Selection) -> list[Any]:
        status = self._tables["workflow_status"]
        if selection.id is not None:
            return [status.c.workflow_uuid == selection.id]
        states = [each.upper() for each in selection.states] or (FINISHED if selection.finished else IN_FLIGHT)
        if not set(states) <= {*IN_FLIGHT, *RESUMABLE, *FINISHED}:
            raise InputError(f"Unknown state. DBOS has: {', '.join(IN_FLIGHT + RESUMABLE + FINISHED)}.")
        conditions: list[Any] = [status.c.status.in_(states), status.c.name.is_distinct_from(PROBE)]
        if selection.workflow_names:
            conditions.append(status.c.name.in_(selection.workflow_names))
        return [*conditions, *_of_the_application(status, selection)]

    def listing(self, selection: Selection) -> Iterable[Listed]:
        if selection.latest is not None:
            return map(_listed, within(self._timeout, self._latest, selection))
        return self._page_by_page(selection)

    def _page_by_page(self, selection: Selection) -> Iterator[Listed]:
        self.out_of_scope, after, found = 0, None, 0
        if not self._is_sqlite:
            within(2 * self._timeout, self._require_a_fresh_view)
        while True:
            page = within(self._timeout, self._listing_page, selection, after)
            wanted = [row for row in page if not selection.task_queues or row.queue_name in selection.task_queues]
            self.out_of_scope += len(page) - len(wanted)
            found += len(wanted)
            yield from map(_listed, wanted)
            if len(page) < LISTING_PAGE:
                if not (found or selection.id or selection.states or selection.finished):
                    within(self._timeout, self._confirm_idle)
                return
            after = page[-1].workflow_uuid

    def _require_a_fresh_view(self) -> None:
        """A replica must be receiving, and have applied all that it had received when the check began."""
        deadline, received = time.monotonic() + self._timeout, None
        while True:
            with self._snapshot() as connection:
                if not connection.scalar(sa.text("SELECT pg_is_in_recovery()")):
                    return
                state = connection.execute(REPLICATION).one()
            received = state.received if received is None else received
            if state.is_paused or not state.is_receiving or time.monotonic() > deadline:
                why = (
                    "is paused" if state.is_paused else "lags" if state.is_receiving else "is cut off from its primary"
                )
                raise StoreError(f"it is a replica that {why}, and may not show every run. Read the primary")
            if state.applied >= received:
                return
            time.sleep(0.1)

    def _confirm_idle(self) -> None:
        """The other way round: every run must be in a state that is known."""
        status = self._tables["workflow_status"].c.status
        unknown = sa.select(status).where(status.not_in([*IN_FLIGHT, *RESUMABLE, *FINISHED])).limit(1)
        with self._snapshot() as connection:
            if state := connection.scalar(unknown):
                raise StoreError(
                    f"it holds runs in a state that this release does not know, {state!a}. Upgrade upgrade-check"
                )

    def schedules(self, selection: Selection) -> Iterator[Run]:
        def fetch() -> list[sa.RowMapping]:
            if (table := self._tables.get(SCHEDULES)) is None:
                return []
            query = sa.select(table).where(*_of_the_application(table, selection))
            with self._snapshot() as connection:
                return list(connection.execute(query).mappings())

        for each in within(self._timeout, fetch):
            if selection.takes(each["workflow_name"]):
                yield run_of(about_to_start(each, time.time()), self.label)

    def current_builds(self) -> dict[str, CurrentBuild]:
        return {}

    def marks(self, listed: list[Listed]) -> list[Hashable]:
        def counted(column: sa.ColumnElement[Any], ids: list[str], *also: Any) -> dict[str, int]:
            query = sa.select(column, sa.func.count()).where(self._is_among(column, ids), *also).group_by(column)
            with self._snapshot() as connection:
                return {row[0]: row[1] for row in connection.execute(query)}

        def of_a_page(page: list[Listed]) -> list[Hashable]:
            ids, (_, steps, mail) = [each.id for each in page], (self._tables[name].c for name in NEEDED_TABLES)
            rows = counted(steps.workflow_uuid, ids)
            messages = counted(mail.destination_uuid, ids, mail.consumed == sa.false())
            return [(each.state, each.build, rows.get(each.id, 0), messages.get(each.id, 0)) for each in page]

        pages = (listed[at : at + MARKS_PAGE] for at in range(0, len(listed), MARKS_PAGE))
        return [mark for page in pages for mark in within(self._timeout, of_a_page, page)]

    def next_builds(self, listed: Iterable[Listed], selection: Selection) -> list[str]:
        """The newest version takes the runs that have none."""

        def newest() -> list[str]:
            if (table := self._tables.get(VERSIONS)) is None:
                return []
            query = sa.select(table.c.version_name).order_by(table.c.version_timestamp.desc())
            with self._snapshot() as connection:
                return list(connection.scalars(query.where(*_of_the_application(table, selection)).limit(1)))

        return [] if all(each.build for each in listed) else within(self._timeout, newest)

    def live_builds(self, task_queue: str) -> set[str] | None:
        return None  # DBOS keeps no heartbeat

    def has_search_attribute(self, name: str) -> bool:
        return True

    def _listing_page(self, selection: Selection, after: str | None) -> list[sa.Row[Any]]:
        ids = self._tables["workflow_status"].c.workflow_uuid
        return self._list(selection, [] if after is None else [ids > after], [ids], LISTING_PAGE)

    def _latest(self, selection: Selection) -> list[sa.Row[Any]]:
        status = self._tables["workflow_status"].c
        on_its_queues = [status.queue_name.in_(selection.task_queues)] if selection.task_queues else []
        return self._list(selection, on_its_queues, [status.created_at.desc(), status.workflow_uuid], selection.latest)

    def _list(self, selection: Selection, also: list[Any], order: list[Any], most: int | None) -> list[sa.Row[Any]]:
        columns = self._tables["workflow_status"].c
        query = sa.select(*(columns[name] for name in LISTED_COLUMNS)).where(*self._conditions(selection), *also)
        with self._snapshot() as connection:
            return list(connection.execute(query.order_by(*order).limit(most)))

    def knows(self, filter_name: str, value: str) -> bool:
        def ask() -> bool:
            column = self._tables["workflow_status"].c.get(FILTER_COLUMNS[filter_name])
            with self._snapshot() as connection:
                if column is None:
                    return False
                return connection.execute(sa.select(column).where(column == value).limit(1)).first() is not None

        return within(self._timeout, ask)

    def read(self, listed: Iterable[Listed], selection: Selection) -> Iterator[Run]:
        ids, size = (each.id for each in listed), 16
        while page := list(islice(ids, size)):
            runs = within(self._timeout, self._read_page, page, selection)
            rows_a_run = sum(len(run.record["rows"]) for run in runs) // len(page) + 1
            size = max(1, min(size * 4, MAX_PAGE, ROWS_A_PAGE // rows_a_run))
            yield from runs

    def _with_payloads(self, columns: Iterable[str], payloads: Iterable[str]) -> sa.Select[Any]:
        """dbos 3 keeps inputs and results in tables of their own, and older rows keep them in the status."""
        status = self._tables["workflow_status"]
        source: sa.FromClause = status
        selected: list[Any] = [status.c[name] for name in columns if name in status.c]
        homes = [self._tables[name] for name in PAYLOAD_TABLES if name in self._tables]
        for table in homes:
            source = source.outerjoin(table, table.c.workflow_uuid == status.c.workflow_uuid)
        selected += [
            sa.func.coalesce(*(table.c[name] for table in (*homes, status) if name in table.c), sa.null()).label(name)
            for name in payloads
        ]
        return sa.select(*selected).select_from(source)

    def _is_among(self, column: sa.ColumnElement[Any], ids: list[str]) -> sa.ColumnElement[bool]:
        """psycopg takes longer over hundreds of parameters than the server does over the query."""
        return column.in_(ids) if self._is_sqlite else column == sa.any_(sa.literal(ids, sa.ARRAY(sa.Text)))

    def _read_page(self, ids: list[str], selection: Selection) -> list[Run]:
        status, steps, mail = (self._tables[name].c for name in NEEDED_TABLES)
        wanted = self._is_among(status.workflow_uuid, ids), *self._conditions(selection)
        of_runs = self._with_payloads(STATUS_COLUMNS, ("inputs", "output", "error")).where(*wanted)
        of_steps = sa.select(steps.workflow_uuid, *(steps[name] for name in Row._fields))
        rows, messages = defaultdict(list), defaultdict(list)
        with self._snapshot() as connection:
            read_at = time.time()
            statuses = connection.execute(of_runs).mappings().all()
            for row in connection.execute(of_steps.where(self._is_among(steps.workflow_uuid, ids))).all():
                rows[row[0]].append(row[1:])
            for row in connection.execute(
                sa.select(mail.destination_uuid, *(mail[name] for name in Message._fields))
                .where(self._is_among(mail.destination_uuid, ids), mail.consumed == sa.false())
                .order_by(mail.created_at_epoch_ms)
            ):
                messages[row[0]].append(row[1:])
            children = {}
            if any(row[-1] for each in rows.values() for row in each):
                started = sa.select(steps.child_workflow_id).where(self._is_among(steps.workflow_uuid, ids))
                query = self._with_payloads(("workflow_uuid", "name", "status", "serialization"), ("output", "error"))
                children = {
                    row["workflow_uuid"]: tuple(row[name] for name in Child._fields)
                    for row in connection.execute(query.where(status.workflow_uuid.in_(started))).mappings()
                }
        runs = []
        for each in statuses:
            own, pending = sorted(rows[each["workflow_uuid"]]), messages[each["workflow_uuid"]]
            its_children = {row[-1]: children[row[-1]] for row in rows[each["workflow_uuid"]] if row[-1] in children}
            record = Record(status=dict(each), rows=own, messages=pending, read_at=read_at, children=its_children)
            runs.append(run_of(record, self.label))
        return runs

    def close(self) -> None:
        if "_engine" in vars(self):
            self._engine.dispose()


def open_stores(options: StoreOptions, names: list[str], schema: str | None) -> list[Store]:
    """`names` are the variables that hold URLs."""
    if unset := [name for name in names if not os.environ.get(name)]:
        shown = unset[0] if unset[0].isidentifier() else "<hidden>"
        raise InputError(
            f"The environment variable {shown} is not set. Set it to the system database's URL, "
            "or name another with --database-url-env."
        )
    urls = dict.fromkeys([*(os.environ[name] for name in names), *options.database_url])
    return [
        DbosStore(url, number=number, schema=options.schema_name or schema, timeout=options.store_timeout)
        for number, url in enumerate(urls, 1)
    ]
