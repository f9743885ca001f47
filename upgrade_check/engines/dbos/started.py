"""A DBOS workflow in the started application."""

import sys
from collections.abc import Callable
from typing import Any

from upgrade_check.engines.dbos import private_api
from upgrade_check.model.wiring import OPTIONS
from upgrade_check.replay.heap import Described, EngineView
from upgrade_check.replay.options import as_a_root


class StartedWorkflow:
    engine = "dbos"
    view: EngineView = private_api.VIEW
    modules = sys.modules

    def __init__(self, registered: Any, config: dict[str, Any]) -> None:
        body = private_api.wrapped_by(registered)[-1]
        self.roots = {"the workflow": body, **private_api.owners_of(registered)}
        self.roots[OPTIONS] = [as_a_root(config), as_a_root(private_api.options_of(registered), "the workflow")]

    def run_import(self, importing: Callable[[], Any], managers: tuple[str, ...]) -> Any:
        return importing()

    def refusal(self, error: BaseException) -> str | None:
        return None

    def unwrap(self, value: Any) -> Any:
        return value

    def leaf(self, value: Any) -> Described | None:
        return private_api.registration_of(value)

    def runs_inline(self, value: Any) -> bool:
        return False

    def is_engines(self, module: str) -> bool:
        return module.partition(".")[0] == "dbos"
