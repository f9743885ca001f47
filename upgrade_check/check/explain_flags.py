"""The flags with which `explain` sees what a check saw."""

import re
import shlex
from typing import Any

from upgrade_check.builds.commands import PLAIN_WORD
from upgrade_check.engines import ENGINES
from upgrade_check.model.app import App

OF_THE_BUILDS = (
    *("python", "build_id", "bundle", "baseline_ref", "baseline_source", "baseline_build", "baseline_python"),
    *("baseline_structure", "candidate_structure", "candidate_ref", "allow_connect"),
)
MAY_HOLD_A_CREDENTIAL = re.compile(r"[@?=]")


def explain_flags(app: App, given: dict[str, Any]) -> str | None:
    """For a shell. What may hold a credential is left to a variable that is named after its flag."""
    if not (app.module or app.commands):
        return None
    stores = [flag for each in ENGINES.values() for flag in each.flags if not flag.is_filter]
    addresses = {each.option for each in stores if each.locates}
    words = ["--app", ":".join(filter(None, (app.module, app.attribute)))] if app.module else []
    for number, command in enumerate(() if app.is_from_pyproject else app.commands, 1):
        is_bare = not (command.environment or command.kind == "code" or command.arguments[1:])
        is_safe = is_bare and all(PLAIN_WORD.fullmatch(each) for each in (command.target, *command.arguments))
        variable = f'"$WORKER{f"_{number}" * (len(app.commands) > 1)}"'
        words += ["--worker", shlex.quote(command.text) if is_safe else variable]
    for name in (each for each in (*OF_THE_BUILDS, *(flag.option for flag in stores)) if each in given):
        values = list(map(str, given[name] if isinstance(given[name], list) else [given[name]]))
        for number, value in enumerate(values, 1):
            variable = f'"${name.upper()}{f"_{number}" * (len(values) > 1)}"'
            is_withheld = name in addresses and MAY_HOLD_A_CREDENTIAL.search(value)
            words += [f"--{name.replace('_', '-')}", variable if is_withheld else shlex.quote(value)]
    return " ".join(words)
