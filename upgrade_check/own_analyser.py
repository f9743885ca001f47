"""An application may have a package of its own that is called `structure`, as our analyser is."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

_FILE = Path(__file__).parents[1] / "structure/__init__.py"
_ours: dict[str, ModuleType] = {}


def _take_out() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "structure"}


@contextmanager
def own_analyser(*, then_forget: bool = False) -> Iterator[None]:
    """Inside it, `structure` is ours. Outside it the name is the application's, if it has one or may yet."""
    found = find_spec("structure")
    if found and found.origin == str(_FILE) and not then_forget:
        yield
        return
    theirs = _take_out()
    sys.modules.update(_ours)
    if not _ours:
        spec = spec_from_file_location("structure", _FILE)
        assert spec
        sys.modules["structure"] = module_from_spec(spec)  # its `__init__` is empty
    try:
        yield
    finally:
        _ours.update(_take_out())
        sys.modules.update(theirs)
