"""The flags with which `explain` sees what a check saw."""

import re
import shlex

from upgrade_check.engines import ENGINES
from upgrade_check.model.app import App
from upgrade_check.options import Options

OF_THE_BUILDS = (
    *("python", "build_id", "bundle", "baseline_ref", "baseline_source", "baseline_build", "baseline_python"),
    *("baseline_structure", "candidate_structure"),
)
MAY_HOLD_A_CREDENTIAL = re.compile(r"[@?=]")


def explain_flags(app: App, options: Options) -> str | None:
    """For a shell. An address that may hold a credential is left to a variable that is named after its flag."""
    if not app.module:
        return None
    stores = [flag for each in ENGINES.values() for flag in each.flags if not flag.is_filter]
    addresses, given = (
        {each.option for each in stores if each.locates},
        options.model_dump(by_alias=True, exclude_defaults=True),
    )
    words = ["--app", ":".join(filter(None, (app.module, app.attribute)))]
    for name in (each for each in (*OF_THE_BUILDS, *(flag.option for flag in stores)) if each in given):
        values = list(map(str, given[name] if isinstance(given[name], list) else [given[name]]))
        for number, value in enumerate(values, 1):
            variable = f'"${name.upper()}{f"_{number}" * (len(values) > 1)}"'
            is_withheld = name in addresses and MAY_HOLD_A_CREDENTIAL.search(value)
            words += [f"--{name.replace('_', '-')}", variable if is_withheld else shlex.quote(value)]
    return " ".join(words)
