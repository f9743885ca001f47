"""Which code is the application's own, and whether it is what the manifest describes."""

import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, FrameType, ModuleType

from structure.common.hashing import source_digest
from upgrade_check.model.app import WorkerSetup
from upgrade_check.model.observation import Position
from upgrade_check.replay import hidden_state
from upgrade_check.replay.changed_files import ChangedFiles
from upgrade_check.replay.import_hook import Finder

_NOT_THE_APPLICATION = (
    sysconfig.get_path("stdlib") + os.sep,
    *(str(Path(__file__).parents[2] / package) + os.sep for package in ("structure", "upgrade_check")),
)


def _is_within(path: str, root: str) -> bool:
    is_library = "site-packages" in path.removeprefix(root) or path.startswith(_NOT_THE_APPLICATION)
    return f"{path}{os.sep}".startswith(root.rstrip(os.sep) + os.sep) and not is_library


_real_folder = cache(os.path.realpath)


def _real(path: str) -> str:
    """As `os.path.realpath`, which would look at every folder again for each of the thousands of modules."""
    folder, name = os.path.split(path)
    if not os.path.isabs(path) or name in ("", os.curdir, os.pardir) or os.path.islink(path):
        return os.path.realpath(path)
    return os.path.join(_real_folder(folder), name)


class FirstParty:
    def __init__(self, setup: WorkerSetup) -> None:
        self._setup, self._top = setup, setup.top or setup.root
        self._described = {os.path.realpath(os.path.join(setup.root, file)): file for file in setup.sources}
        self._by_module: dict[str, list[str]] = {}
        for file, (module, _) in setup.sources.items():
            self._by_module.setdefault(module, []).append(file)
        self._installed: dict[str, str] = {}  # a described package that is imported from elsewhere -> its folder here
        self._files: dict[str, str] = {}  # by module, since a sandbox keeps its own out of `sys.modules`
        self.sites: dict[str, hidden_state.Sites] = {}
        self.relative = cache(self._relative)
        self.digest = cache(lambda path: source_digest(Path(path).read_bytes()))
        self.changed = ChangedFiles(setup.changed, setup.root, self._top, setup.confinement.scratch)
        self._mismatch: str | None = None
        self._modules_checked = 0
        self.script: str | None = None

    def install(self, on_missing: Callable[[str], None]) -> None:
        extra: dict[str, object] = {hidden_state.KEEPER_NAME: hidden_state.KEEPER}
        self._finder = Finder(self._is_compiled_here, cache(self._compile), extra, self._own_copy, on_missing)
        sys.meta_path.insert(0, self._finder)

    def spec_of_the_script(self, name: str, path: str) -> ModuleSpec:
        """For the file that a command runs, which no import finds."""
        self._is_compiled_here(name, path)
        self.script = path
        return self._finder.spec_of(name, path)

    def names_of(self, module: str) -> list[str]:
        """Those that it may be loaded under. The script has its own, and an engine may load it under another."""
        is_script = self.script and self.relative(self.script) in self._by_module.get(module, ())
        return [*(name for name in self._files if name.endswith("main__") and is_script), module]

    def _own_copy(self, path: str) -> str:
        """An editable install leads to the candidate's files, whichever build is being imported."""
        if not (self._setup.foreign and self._is_foreign(path)):
            return path
        own = os.path.normpath(os.path.join(self._setup.root, os.path.relpath(path, self._setup.foreign[0])))
        return own if os.path.isfile(own) and _is_within(own, self._top) else path

    def _is_compiled_here(self, module: str, path: str) -> bool:
        """A bytecode file can be older than its source, and the manifest speaks of the source."""
        real = _real(path)
        files = [self._described[real]] if real in self._described else self._by_module.get(module, [])
        matching = [file for file in files if self._setup.sources[file][1] == self.digest(path)]
        if matching:
            self._described[real] = matching[0]
            self._note_installed(module, real, matching[0])
        elif files and (real in self._described or len(files) == 1):
            self._mismatch = self._mismatch or files[0]
        if file := self._relative(path):
            self._files[module] = file
        return bool(matching) or file in self._setup.changed or bool(file and not self._setup.sources)

    def _note_installed(self, module: str, path: str, file: str) -> None:
        depth = module.count(".") + path.endswith("__init__.py")
        if depth and not _is_within(path, self._top) and len(Path(file).parents) >= depth:
            self._installed[str(Path(path).parents[depth - 1]) + os.sep] = Path(file).parents[depth - 1].as_posix()
            self.relative.cache_clear()

    def _compile(self, path: str) -> CodeType:
        source = Path(path).read_bytes()
        if not self._setup.watched:
            return compile(source, path, "exec", dont_inherit=True)
        code, self.sites[path] = hidden_state.compile_with_spills(source, path)
        return code

    def _relative(self, path: str) -> str | None:
        """Where a file lies makes it the application's. A link in the build counts as what it leads to."""
        if path.startswith("<"):
            return None
        real = _real(path)
        if real in self._described:
            return self._described[real]
        for place in (os.path.abspath(path), real):
            if _is_within(place, self._top):
                return Path(os.path.relpath(place, self._setup.root)).as_posix()
        copies = (
            f"{here}/{real.removeprefix(there)}" for there, here in self._installed.items() if real.startswith(there)
        )
        return next(copies, None)

    def file_of(self, definition: type | ModuleType) -> str | None:
        if not issubclass(type(definition), ModuleType):
            module = sys.modules.get(definition.__module__)
            if module and issubclass(type(module), ModuleType):
                return self.file_of(module)
            return self._files.get(definition.__module__)
        path = vars(definition).get("__file__")
        return self.relative(path) if isinstance(path, str) else None

    def has_package(self, name: str) -> bool:
        return any(module.partition(".")[0] == name for module in self._files)

    def modules(self) -> list[ModuleType]:
        return [
            each for each in list(sys.modules.values()) if issubclass(type(each), ModuleType) and self.file_of(each)
        ]

    def texts(self) -> list[str]:
        return [Path(str(each.__file__)).read_text(errors="replace") for each in self.modules()]

    def is_described(self, module: ModuleType) -> bool:
        return not self._setup.sources or self.file_of(module) in self._setup.sources

    def position(self, frames: Iterable[tuple[FrameType, int]]) -> Position | None:
        """The first of the frames that is the application's."""
        for frame, line in frames:
            if file := self.relative(frame.f_code.co_filename):
                return Position(file, line, frame.f_code.co_qualname)
        return None

    def standing_at(self, frames: Iterable[FrameType]) -> Position | None:
        lines = ((frame, frame.f_lineno) for frame in frames)
        if position := self.position(lines):
            above = ((self.relative(frame.f_code.co_filename), line) for frame, line in lines)
            return position._replace(callers=tuple((file, line) for file, line in above if file))
        return None

    def raised_at(self, error: BaseException) -> Position | None:
        return self.position(reversed(list(traceback.walk_tb(error.__traceback__))))

    def current_position(self) -> Position | None:
        return self.standing_at(stack(sys._getframe()))

    def check_against_manifest(self) -> None:
        """Described files that nothing has imported yet may still be, by code ahead of a run."""
        for path, file in list(self._described.items()):
            if os.path.isfile(path) and self.digest(path) != self._setup.sources[file][1]:
                self._mismatch = self._mismatch or file

    def _is_foreign(self, path: str) -> bool:
        root, top = self._setup.foreign or ("", "")
        in_its_root = _is_within(path, root) and not _is_within(path, self._setup.root)
        return in_its_root or (_is_within(path, top) and not _is_within(path, self._top))

    def complaint(self) -> str | None:
        if self._setup.foreign and len(sys.modules) != self._modules_checked:
            self._modules_checked = len(sys.modules)
            for name, module in list(sys.modules.items()):
                path = _real(getattr(module, "__dict__", {}).get("__file__") or os.sep)
                if self._is_foreign(path) and path != self._setup.app.script:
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
