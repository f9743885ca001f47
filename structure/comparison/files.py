"""Which files differ between two inventories, and which parts of the Python ones."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from posixpath import basename, dirname, join
from typing import Any, Self, TypeVar, cast

from structure.common.errors import InputError
from structure.source.file_parts import TOP_LEVEL
from structure.source.inventory import Inventory
from structure.source.modules import PROJECT_FILES
from structure.source.tree import TEST_CODE

Analysis = TypeVar("Analysis")


def is_code(path: str) -> bool:
    return path.endswith(".py") and not TEST_CODE.search(path)


@dataclass
class ChangedParts:
    is_unread: bool  # so any part may have changed
    functions: set[str]
    bindings: set[str]
    metadata: set[str]
    effects: bool
    # The classes that differ only in plain methods and in fields that the constructor fills in, with those names.
    members: dict[str, set[str]] = field(default_factory=dict)

    @property
    def names(self) -> set[str]:
        """As an inventory's `touches` has them."""
        return {*self.functions, *(f"={each}" for each in self.bindings), *[TOP_LEVEL] * self.effects}


def _differing(old: dict[str, str] | None, new: dict[str, str] | None) -> set[str]:
    return {name for name, _ in (old or {}).items() ^ (new or {}).items()}


class FileChanges:
    def __init__(self, old: Inventory, new: Inventory) -> None:
        self.old, self.new = old, new
        if moved := sorted(_differing(old.absent_submodules, new.absent_submodules)):
            raise InputError(
                f"The submodule {moved[0]} may differ between the builds, and is not checked out. "
                "Run `git submodule update --init --recursive`, or give actions/checkout `submodules: recursive`. "
                "If it is gone from that path, check the baseline out into a folder, and name that folder."
            )
        self.parts, self.imports, self.near = cache(self._parts), cache(self._imports), cache(self._near)
        self.project_of = cache(self._project_of)
        self._kept: dict[object, Any] = {}

    def kept(self, analysis: Callable[[Self], Analysis]) -> Analysis:
        """Makes each analysis of these changes once, and keeps it no longer than them."""
        if analysis not in self._kept:
            self._kept[analysis] = analysis(self)
        return cast(Analysis, self._kept[analysis])

    @cached_property
    def paths(self) -> set[str]:
        """Changed, added or removed."""
        return _differing(self.old.hashes, self.new.hashes)

    @cached_property
    def added_or_removed(self) -> set[str]:
        return self.old.hashes.keys() ^ self.new.hashes.keys()

    def sides_of(self, path: str) -> tuple[Inventory, ...]:
        """The candidate's stands for both where the file is the same."""
        return (self.old, self.new) if path in self.paths else (self.new,)

    def _parts(self, path: str) -> ChangedParts:
        if path not in self.paths:
            return ChangedParts(False, set(), set(), set(), False)
        old, new = self.old.get(path), self.new.get(path)
        members = _differing(old.members, new.members)
        owners = {name.partition(".")[0] for name in members} & old.members.keys() & new.members.keys()
        return ChangedParts(
            old.functions is None or new.functions is None,
            _differing(old.functions, new.functions),
            _differing(old.bindings, new.bindings),
            _differing(old.metadata, new.metadata),
            old.effects != new.effects,
            {
                owner: {name.removeprefix(f"{owner}.") for name in members if name.startswith(f"{owner}.")}
                for owner in owners - members
            },
        )

    @cached_property
    def _by_module(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in sorted(self.old.hashes.keys() | self.new.hashes.keys()):
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/") if path.endswith(".py") else []
            for start in range(len(parts)):
                found[".".join(parts[start:])].append(path)
        return found

    def files_of(self, module: str) -> list[str]:
        """Those that it could be, from any folder on the import path."""
        return self._by_module.get(module, [])

    def run_by_importing(self, dotted: str) -> list[str]:
        parts = dotted.split(".")
        return [path for end in range(len(parts)) for path in self.files_of(".".join(parts[: end + 1]))]

    def _imports(self, file: str) -> set[str]:
        """The files that it imports, in either build."""
        return set[str]().union(*self.imported_by(file)) - {file}

    def imported_by(self, file: str) -> list[list[str]]:
        """In order, for the baseline and for the candidate."""
        names = (side.imports(file) for side in self.sides_of(file))
        found = [list({path: None for name in each for path in self._meant_by(name, file)}) for each in names]
        return [found[0], found[-1]]

    def _meant_by(self, dotted: str, importer: str) -> list[str]:
        """Where several projects have a module of that name, a project's own hides those inside other packages."""
        found = self.run_by_importing(dotted)
        if not (project := self.project_of(importer)):
            return found
        own = {basename(each) for each in found if self.project_of(each) == project} - {"__init__.py"}
        others = (each for each in found if basename(each) in own and self.project_of(each) not in (project, ""))
        packaged = (each for each in others if dirname(each) != self.project_of(each))
        hidden = {each for each in packaged if basename(dirname(each)) not in (*dotted.split("."), "src", "lib")}
        return [each for each in found if each not in hidden]

    def _project_of(self, path: str) -> str:
        """The nearest folder above it that declares a project, or else the empty name."""
        folder = dirname(path)
        declared = (join(folder, name) for name in (*PROJECT_FILES, "requirements.txt"))
        is_one = any(each in self.old.hashes or each in self.new.hashes for each in declared)
        return folder if is_one or not folder else self.project_of(folder)

    def _near(self, file: str) -> set[str]:
        """The files whose definitions it can name."""
        found = {file, *self.imports(file)}
        return found | {path for each in found if each.endswith("__init__.py") for path in self.imports(each)}

    @cached_property
    def code(self) -> set[str]:
        """The Python files of either build that are not tests."""
        return set(filter(is_code, self.old.hashes.keys() | self.new.hashes.keys()))

    @cached_property
    def importers(self) -> defaultdict[str, set[str]]:
        """Of each file, among the candidate's that are not tests."""
        found = defaultdict[str, set[str]](set)
        for file in filter(is_code, self.new.hashes):
            for path in self.imports(file):
                found[path].add(file)
        return found
