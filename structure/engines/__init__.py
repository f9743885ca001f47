"""One table for each engine."""

from structure.engines.dbos import DBOS
from structure.engines.temporal import TEMPORAL

TABLES = {table.name: table for table in (DBOS, TEMPORAL)}
