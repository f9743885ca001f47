"""The worker has a plugin, a converter or an interceptor that the check was not given."""

from structure.manifest import Setting
from upgrade_check.model.app import Loaded
from upgrade_check.model.report import LACKS

ADVICE = "Check with --worker, or add that to the UpgradeCheck that --app names"


def missing_settings(settings: list[Setting], loaded: Loaded) -> str | None:
    missing = {}
    for each in settings:
        given = loaded.settings.get(each.name)
        absent = [name for name in each.classes if name not in (given or ())]
        if given is None or (absent and given):
            missing[f"{each.name}={', '.join(absent)}" if absent else each.name] = f"{each.file}:{each.line}"
    named = " and ".join(f"{name}, which {place} gives" for name, place in list(missing.items())[:3])
    return f"{LACKS} {named}. {ADVICE}" if named else None
