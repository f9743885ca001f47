"""Before a deploy, a verdict for each in-flight DBOS or Temporal run: migrate, review or pin."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from upgrade_check.own_analyser import own_analyser

if TYPE_CHECKING:
    from structure.common.errors import InputError
    from upgrade_check.api import UpgradeCheck, run_command
    from upgrade_check.model.report import Finding, Report, RunResult
    from upgrade_check.verifier import ReplayVerifier

__all__ = ["Finding", "InputError", "ReplayVerifier", "Report", "RunResult", "UpgradeCheck", "run_command"]

_HOMES = {
    "InputError": "structure.common.errors",
    "UpgradeCheck": "upgrade_check.api",
    "run_command": "upgrade_check.api",
    "ReplayVerifier": "upgrade_check.verifier",
}


def __getattr__(name: str) -> Any:
    # Replay workers import this package under a Python that may have only the application's dependencies.
    if name not in __all__:
        raise AttributeError(name)
    with own_analyser():
        return getattr(import_module(_HOMES.get(name, "upgrade_check.model.report")), name)
