"""`[tool.harvest-verify]` in pyproject.toml."""

from structure.common.files import Reason, Strict, parse_toml, validate
from structure.source.folders import Folder


class Declared(Strict):
    """A workflow whose registration the source does not show."""

    name: str
    engine: str
    target: str


class Allowed(Strict):
    """A determinism finding or boundary that the team has judged harmless."""

    body: str
    what: str
    reason: Reason


class Config(Strict):
    roots: list[str] = []
    exclude: list[str] = []
    include: list[str] = []
    trusted: list[str] = []
    workflows: list[Declared] = []
    allow: list[Allowed] = []


def read_config(folder: Folder) -> Config:
    if "pyproject.toml" not in folder.paths:
        return Config()
    tools = parse_toml(folder.read(["pyproject.toml"])[0], "pyproject.toml").get("tool")
    table = tools.get("harvest-verify", {}) if isinstance(tools, dict) else {}
    return validate(Config, table, "[tool.harvest-verify] in pyproject.toml")
