"""A command's name that was computed at run time can hold a payload, so no output shows it."""

import re
from collections.abc import Callable
from functools import partial

COMPUTED = "<computed name>"


def concealer(names: set[str]) -> Callable[[str], str]:
    if not names:
        return str
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return partial(re.compile(rf"(?<!\w)({longest_first})(?!\w)").sub, COMPUTED)
