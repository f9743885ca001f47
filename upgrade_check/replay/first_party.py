"""Which code is the application's own, and whether it is what the manifest describes."""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FrameType, ModuleType

from structure.common.hashing import source_digest
from upgrade_check.model.app import WorkerSetup
from upgrade_check.model.observation import Position
from upgrade_check.replay import hidden_state
from upgrade_check.replay.import_hook import Finder

_NOT_THE_APPLICATION = (
    sysconfig.get_path("stdlib") + os.sep,
    *(str(Path(__file__).parents[2] / package) + os.sep for package in ("structure", "upgrade_check")),
)


def _is_within(path: str, root: str) -> bool:
    is_library = "site-packages" in path.removeprefix(root) or path.startswith(_NOT_THE_APPLICATION)
    return path.startswith(root.rstrip(os.sep) + os.sep) and not is_library


class FirstParty:
    def __init__(self, setup: WorkerSetup) -> None:
        self._setup = setup
        self._described = {os.path.realpath(os.path.join(setup.root, file)): file for file in setup.sources}
        self._by_module: dict[str, list[str]] = {}
        for file, (module, _) in setup.sources.items():
            self._by_module.setdefault(module, []).append(file)
        self.sites: dict[str, hidden_state.Sites] = {}
        self.relative = cache(self._relative)
        self.digest = cache(lambda path: source_digest(Path(path).read_bytes()))
        self._mismatch: str | None = None
        self._modules_checked = 0

    def install(self) -> None:
        sys.meta_path.insert(
            0, Finder(self._is_compiled_here, cache(self._compile), {hidden_state.KEEPER_NAME: hidden_state.KEEPER})
        )

    def _is_compiled_here(self, module: str, path: str) -> bool:
        """A bytecode file can be older than its source, and the manifest speaks of the source."""
        real = os.path.realpath(path)
        files = [self._described[real]] if real in self._described else self._by_module.get(module, [])
        matching = [file for file in files if self._setup.sources[file][1] == self.digest(path)]
        if matching:
            self._described[real] = matching[0]
        elif files and (real in self._described or len(files) == 1):
            self._mismatch = self._mismatch or files[0]
        return bool(matching) or (not self._setup.sources and _is_within(real, self._setup.root))

    def _compile(self, path: str) -> CodeType:
        source = Path(path).read_bytes()
        if not self._setup.watched:
            return compile(source, path, "exec", dont_inherit=True)
        code, self.sites[path] = hidden_state.compile_with_spills(source, path)
        return code

    def _relative(self, path: str) -> str | None:
        real = os.path.realpath(path)
        if real in self._described:
            return self._described[real]
        is_own = not path.startswith("<") and _is_within(real, self._setup.root)
        return Path(real).relative_to(self._setup.root).as_posix() if is_own else None

    def file_of(self, definition: type | ModuleType) -> str | None:
        module = definition if isinstance(definition, ModuleType) else sys.modules.get(definition.__module__)
        path = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        return self.relative(path) if isinstance(path, str) else None

    def modules(self) -> list[ModuleType]:
        return [each for each in list(sys.modules.values()) if isinstance(each, ModuleType) and self.file_of(each)]

    def is_described(self, module: ModuleType) -> bool:
        return not self._setup.sources or self.file_of(module) in self._setup.sources

    def position(self, frames: Iterable[tuple[FrameType, int]]) -> Position | None:
        """The first of the frames that is the application's."""
        return next(
            (
                Position(file, line, frame.f_code.co_qualname)
                for frame, line in frames
                if (file := self.relative(frame.f_code.co_filename))
            ),
            None,
        )

    def current_position(self) -> Position | None:
        return self.position((frame, frame.f_lineno) for frame in stack(sys._getframe()))

    def check_against_manifest(self) -> None:
        """Described files that nothing has imported yet may still be, by code ahead of a run."""
        for path, file in list(self._described.items()):
            if os.path.isfile(path) and self.digest(path) != self._setup.sources[file][1]:
                self._mismatch = self._mismatch or file

    def complaint(self) -> str | None:
        if self._setup.foreign_root and len(sys.modules) != self._modules_checked:
            self._modules_checked = len(sys.modules)
            for name, module in list(sys.modules.items()):
                path = os.path.realpath(getattr(module, "__dict__", {}).get("__file__") or os.sep)
                if (
                    _is_within(path, self._setup.foreign_root)
                    and not _is_within(path, self._setup.root)
                    and path != self._setup.app.script
                ):
                    return (
                        f"it imported {name} from the candidate's files. Make sure that the baseline's tree holds that "
                        "module, or give --baseline-python an environment without the candidate installed"
                    )
        return self._mismatch and (
            f"its manifest does not match {self._mismatch} as imported. Write the manifest again from this source "
            "(harvest-verify --emit-structure), and check that no other copy of the code is installed"
        )


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    """Innermost first."""
    while frame:
        yield frame
        frame = frame.f_back
