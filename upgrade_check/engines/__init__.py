"""One folder for each engine. Nothing outside them imports an engine.

Each has the modules `store` (reads runs), `bundle` (a run in a bundle), `plan` (the
operator's commands), and for replay workers `private_api` (applied as the engine is imported) and `replayer`.
"""

import pkgutil
import sys
from importlib import import_module
from types import ModuleType

from upgrade_check.model.app import Imported, Settings
from upgrade_check.replay.import_hook import after_import
from upgrade_check.replay.session import Replayer, Session, Unsupported

PACKAGES = {"dbos": "dbos", "temporal": "temporalio"}


def part(engine: str, name: str) -> ModuleType:
    return import_module(f"{__name__}.{engine}.{name}")


def prepare(session: Session) -> None:
    for engine, package in PACKAGES.items():
        after_import(package, lambda _, engine=engine: part(engine, "private_api").apply(session))  # type: ignore[misc]


def recognise(session: Session) -> Settings:
    """For an application given as a bare module."""
    found = [
        settings
        for engine, package in PACKAGES.items()
        if package in sys.modules and (settings := part(engine, "replayer").discover(session))
    ]
    if len(found) != 1:
        raise Unsupported(
            "it defines workflows of both engines. Name an UpgradeCheck, as module:attribute"
            if found
            else "importing it defines no DBOS or Temporal workflow. Name the module that does"
        )
    only: Settings = found[0]
    return only


def replayer(session: Session, settings: Settings) -> Replayer:
    import_module(PACKAGES[settings.engine])
    overrides = {
        name: pkgutil.resolve_name(each.name) if isinstance(each, Imported) else each
        for name, each in session.setup.overrides.items()
    }
    made: Replayer = part(settings.engine, "replayer").Replayer(session, settings.options | overrides)
    return made
