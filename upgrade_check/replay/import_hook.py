"""The worker's import hook: patches libraries as they load, and compiles the application's own files."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType, ModuleType
from typing import Any

_patches: dict[str, list[Callable[[Any], None]]] = defaultdict(list)


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    if name in sys.modules:
        patch(sys.modules[name])
    else:
        _patches[name].append(patch)


class _PatchingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for patch in _patches.pop(self.name, []):
            patch(module)


class _FirstPartyLoader(SourceFileLoader):
    finder: "Finder"

    def get_code(self, fullname: str) -> CodeType:
        return self.finder.code_of(self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(self.finder.extra_globals)
        exec(self.get_code(self.name), vars(module))


class Finder:
    """Temporal's sandbox imports workflow modules again for each run, so specs and code are remembered."""

    def __init__(
        self,
        is_compiled_here: Callable[[str, str], bool],
        code_of: Callable[[str], CodeType],
        extra_globals: dict[str, object],
        own_copy: Callable[[str], str],
        on_missing: Callable[[str], None],
    ) -> None:
        self._own_copy, self._on_missing = own_copy, on_missing
        self._is_compiled_here, self.code_of, self.extra_globals = is_compiled_here, code_of, extra_globals
        self._found: dict[str, tuple[str, list[str] | None]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._found:
            others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
            found = ((each, offer) for each in others if (offer := each.find_spec(name, path, target)))
            finder, spec = next(found, (None, None))
            if spec is None:
                self._on_missing(name)
            elif (
                finder is not PathFinder
                and spec.has_location
                and spec.origin
                and (own := self._own_copy(spec.origin)) != spec.origin
            ):
                spec = spec_from_file_location(name, own)
            if spec is None or type(spec.loader) is not SourceFileLoader or spec.origin is None:
                return spec
            if name in _patches:
                spec.loader = _PatchingLoader(name, spec.origin)
            if not self._is_compiled_here(name, spec.origin):
                return spec
            self._found[name] = spec.origin, spec.submodule_search_locations
        return self.spec_of(name, *self._found[name])

    def spec_of(self, name: str, origin: str, locations: list[str] | None = None) -> ModuleSpec:
        loader = _FirstPartyLoader(name, origin)
        loader.finder = self
        spec = ModuleSpec(name, loader, origin=origin)
        spec.has_location, spec.submodule_search_locations = True, locations and list(locations)
        return spec
