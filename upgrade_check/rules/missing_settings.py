"""The worker has a plugin, a converter or an interceptor that the check was not given."""

from structure.manifest import Manifest
from upgrade_check.model.app import Loaded
from upgrade_check.model.report import LACKS

ADVICE = "Add that to the UpgradeCheck that --app names. `upgrade-check init` writes one"


def missing_settings(manifest: Manifest, loaded: Loaded) -> str | None:
    missing = {}
    for each in manifest.settings:
        given = loaded.settings.get(each.name)
        absent = [name for name in each.classes if name not in (given or ())]
        if given is None or (absent and given):
            missing[f"{each.name}={', '.join(absent)}" if absent else each.name] = f"{each.file}:{each.line}"
    named = " and ".join(f"{name}, which {place} gives" for name, place in list(missing.items())[:3])
    return f"{LACKS} {named}. {ADVICE}" if named else None
