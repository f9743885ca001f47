"""One table for each engine."""

from collections.abc import Callable, Iterable

from structure.engines.dbos import DBOS
from structure.engines.table import EngineTable
from structure.engines.temporal import TEMPORAL

TABLES = {table.name: table for table in (DBOS, TEMPORAL)}
ENGINE_PACKAGES = {table.package for table in TABLES.values()}
IMPORT_WRAPPERS = tuple(each for table in TABLES.values() for each in table.import_wrappers)
ENGINE_TITLES = " or ".join(table.title for table in TABLES.values())


def from_every_table(field: Callable[[EngineTable], Iterable[str]]) -> tuple[str, ...]:
    return tuple(each for table in TABLES.values() for each in field(table))
