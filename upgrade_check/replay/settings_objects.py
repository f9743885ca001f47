"""An object off which a function only reads fields, each by its name, as in `settings.fee` or `get_settings().fee`."""

import gc
import inspect
import re
from typing import Any

from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.heap import CACHED
from upgrade_check.replay.mentions import Mention
from upgrade_check.replay.namespaces import Resolved

CLEARED = re.compile(r"([\w.]*?)\.?cache_clear")


def read_by_field(uses: list[tuple[Resolved, Mention | None]], first_party: FirstParty) -> dict[str, Any] | None:
    """Its fields. None if the function may run any code of its class, or hand it on."""
    held = uses[0][0].value
    if type(held) is CACHED:
        held = _sole_result(held)
        read = (mention.then_reads if mention and not each.rest else () for each, mention in uses)
        names = [name for each in read for name in each or [None]]
    else:
        names = [each.rest[0] if mention and each.rest and not mention.is_stored else None for each, mention in uses]
    kind: Any = type(held)
    if not (first_party.file_of(kind) and kind.__dictoffset__ and kind.__getattribute__ is object.__getattribute__):
        return None
    fields = vars(held)
    on_the_class = (vars(owner)[name] for owner in kind.__mro__ for name in names if name in vars(owner))
    is_plain = all(name in fields for name in names) and not any(
        hasattr(type(each), "__set__") for each in on_the_class
    )
    return fields if is_plain else None


def kept_by_a_getter(uses: list[tuple[Resolved, Mention | None]]) -> Any:
    """What a cached function that takes nothing has kept, if each use is a call of it. Or else None."""
    getter = uses[0][0].value
    is_only_called = all(mention and mention.is_called and not each.rest for each, mention in uses)
    takes_nothing = is_only_called and type(getter) is CACHED and not inspect.signature(getter).parameters
    return _sole_result(getter) if takes_nothing else None


def cleared_caches(first_party: FirstParty) -> list[object]:
    """What the application calls `cache_clear` on, so that it runs again. One that is no cached function may be any."""
    sources = zip(first_party.modules(), first_party.texts(), strict=True)
    return [
        vars(module).get(name) for module, text in sources if "cache_clear" in text for name in CLEARED.findall(text)
    ]


def _sole_result(getter: Any) -> object:
    """Of a call with no arguments, if start-up has made that call. So a workflow's own does not run the getter."""
    return getter() if any(type(each) is dict and [*each] == [()] for each in gc.get_referents(getter)) else None
