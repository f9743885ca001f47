"""Temporal."""

from __future__ import annotations

import os
import secrets
import sys
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from upgrade_check.engines.seam import EngineName, Flag, HistoryFormat

if TYPE_CHECKING:
    from upgrade_check.engines.options import StoreOptions
    from upgrade_check.model.app import Settings
    from upgrade_check.model.confinement import Address
    from upgrade_check.model.plan import Plan
    from upgrade_check.model.run import Run, Store
    from upgrade_check.replay.session import Replayer, Session


class Temporal:
    name: EngineName = "temporal"
    title, package, saves_histories = "Temporal", "temporalio", True
    oldest = 1, 20
    flags: tuple[Flag, ...] = (
        Flag(
            "--temporal-address", "HOST:PORT", "the server. Default: Temporal's own environment settings.", locates=True
        ),
        Flag("--namespace", "NAME", "one for each namespace.", multiple=True, is_exclusive=True),
        Flag("--requests-per-second", "N", "the most to send to each namespace. Default: 200.", type=float),
        Flag("--query", "QUERY", "only runs that match this visibility query.", is_exclusive=True, is_filter=True),
    )

    def is_implied(self, options: StoreOptions) -> bool:
        return bool(options.namespace) or any(
            name.startswith("TEMPORAL_") and name != "TEMPORAL_CLI" for name in os.environ
        )

    def open_stores(self, options: StoreOptions, scope: str | None) -> list[Store]:
        from upgrade_check.engines.temporal.store import open_stores

        return open_stores(options, scope)

    def withheld(self, options: StoreOptions) -> dict[str, str]:
        return {"TEMPORAL_API_KEY": ""}

    def addresses(self, options: StoreOptions) -> list[Address]:
        if not find_spec(self.package):
            return []
        from upgrade_check.engines.temporal.store import address_of

        return [address_of(options.temporal_address)]

    def demo_store(self, address: str | None, cleanup: ExitStack) -> tuple[list[str], list[str]]:
        from upgrade_check.engines.temporal.dev_server import dev_server

        address, queue = address or cleanup.enter_context(dev_server())[0], f"upgrade-check-demo-{secrets.token_hex(2)}"
        return [address, queue], ["--temporal-address", address, "--task-queue", queue]

    def history_format(self) -> HistoryFormat:
        from upgrade_check.engines.temporal import bundle

        return bundle

    def cut(self, run: Run, event_index: int | None) -> Run:
        from upgrade_check.engines.temporal.history import cut

        return cut(run, event_index)

    def plan(self, plan: Plan) -> str:
        from upgrade_check.engines.temporal.plan import script

        return script(plan)

    def disarm(self, session: Session) -> None:
        from upgrade_check.engines.temporal import edge, private_api

        private_api.apply()
        edge.apply(session)

    def discover(self, session: Session) -> Settings | None:
        from upgrade_check.engines.temporal import replayer

        return replayer.discover(session)

    def count_workers(self) -> int:
        return len(getattr(sys.modules.get(f"{__name__}.edge"), "workers", ()))

    def replayer(self, session: Session, options: dict[str, Any], start_up: Callable[[], None]) -> Replayer:
        from upgrade_check.engines.temporal import replayer

        return replayer.Replayer(session, options, start_up)
