"""One report model, and one file for each format."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from upgrade_check.model.report import Report

ACCEPTANCE_FILE = "upgrade-check.accept.toml"  # where a printed command writes, unless it names another
FORMATS = ("text", "json", "markdown", "github", "junit", "html")


def render(report: "Report", format_: str, *, verbose: bool = False) -> str:
    renderer = import_module(f"{__name__}.{format_}").render
    return str(renderer(report, verbose=True) if verbose and format_ == "text" else renderer(report))
