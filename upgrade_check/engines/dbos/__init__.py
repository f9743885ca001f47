"""DBOS Transact."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from upgrade_check.engines.seam import EngineName, Flag, HistoryFormat
from upgrade_check.model.confinement import WITHHELD_HOST, Address

if TYPE_CHECKING:
    from upgrade_check.engines.options import StoreOptions
    from upgrade_check.model.app import Settings
    from upgrade_check.model.plan import Plan
    from upgrade_check.model.run import Run, Store
    from upgrade_check.replay.session import Replayer, Session

URL_VARIABLE = "DBOS_SYSTEM_DATABASE_URL"
NO_DATABASE = f"postgresql://{WITHHELD_HOST}/none"  # an application may read the variable at import


def _variables(options: StoreOptions) -> tuple[str, ...]:
    return *options.database_url_env, URL_VARIABLE, "DBOS_DATABASE_URL"


class Dbos:
    name: EngineName = "dbos"
    title, package, saves_histories = "DBOS", "dbos", False
    oldest = 2, 30
    flags: tuple[Flag, ...] = (
        Flag(
            "--database-url-env",
            "NAME",
            "a variable that holds a system database's URL. One for each shard.",
            multiple=True,
            locates=True,
        ),
        Flag("--database-url", "URL", f"the URL itself. Default: ${URL_VARIABLE}.", multiple=True, locates=True),
        Flag("--schema", "NAME", "the PostgreSQL schema, if several hold DBOS tables."),
        Flag(
            "--application",
            "NAME",
            "only this application's runs, in a shared database.",
            is_exclusive=True,
            is_filter=True,
        ),
    )

    def is_implied(self, options: StoreOptions) -> bool:
        return URL_VARIABLE in os.environ

    def open_stores(self, options: StoreOptions, scope: str | None) -> list[Store]:
        from upgrade_check.engines.dbos.store import open_stores

        return open_stores(options, options.database_url_env or ([] if options.database_url else [URL_VARIABLE]), scope)

    def withheld(self, options: StoreOptions) -> dict[str, str]:
        return dict.fromkeys(_variables(options), NO_DATABASE) | {"PGPASSWORD": ""}

    def addresses(self, options: StoreOptions) -> list[Address]:
        from upgrade_check.engines.dbos.urls import addresses_in

        urls = (*options.database_url, *(os.environ.get(name, "") for name in _variables(options)))
        return [address for each in urls for address in addresses_in(each)]

    def demo_store(self, address: str | None, cleanup: ExitStack) -> tuple[list[str], list[str]]:
        url = "sqlite:///../runs.sqlite"
        return [url], ["--database-url", url, "--baseline-build", "v1"]

    def history_format(self) -> HistoryFormat:
        from upgrade_check.engines.dbos import bundle

        return bundle

    def cut(self, run: Run, event_index: int | None) -> Run:
        from upgrade_check.engines.dbos.history import cut

        return cut(run, event_index)

    def plan(self, plan: Plan) -> str:
        from upgrade_check.engines.dbos.plan import script

        return script(plan)

    def disarm(self, session: Session) -> None:
        from upgrade_check.engines.dbos import private_api

        private_api.apply(session)

    def discover(self, session: Session) -> Settings | None:
        from upgrade_check.engines.dbos import replayer

        return replayer.discover(session)

    def count_workers(self) -> int:
        return int(getattr(sys.modules.get(f"{__name__}.private_api"), "is_launched", False))

    def replayer(self, session: Session, options: dict[str, Any], start_up: Callable[[], None]) -> Replayer:
        from upgrade_check.engines.dbos import replayer

        return replayer.Replayer(session, options, start_up)
