"""One folder for each engine. Nothing outside them imports an engine, or knows more of one than `seam` says."""

from upgrade_check.engines.dbos import Dbos
from upgrade_check.engines.seam import Engine
from upgrade_check.engines.temporal import Temporal

ENGINES: dict[str, Engine] = {each.name: each for each in list[Engine]([Dbos(), Temporal()])}
