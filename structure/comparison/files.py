"""Which files differ between two inventories, and which parts of the Python ones."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property

from structure.common.errors import InputError
from structure.source.inventory import Inventory
from structure.source.tree import TEST_CODE


@dataclass
class ChangedParts:
    is_unread: bool  # so any part may have changed
    functions: set[str]
    bindings: set[str]
    metadata: set[str]
    effects: bool
    # The classes that differ only in plain methods and in fields that the constructor fills in, with those names.
    members: dict[str, set[str]] = field(default_factory=dict)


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
        self.parts, self.imports = cache(self._parts), cache(self._imports)

    @cached_property
    def paths(self) -> set[str]:
        """Changed, added or removed."""
        return _differing(self.old.hashes, self.new.hashes)

    @cached_property
    def added_or_removed(self) -> set[str]:
        return self.old.hashes.keys() ^ self.new.hashes.keys()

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
        names = (name for side in (self.old, self.new) for name in side.get(file).imports)
        return {path for name in names for path in self.run_by_importing(name)} - {file}

    @cached_property
    def importers(self) -> defaultdict[str, set[str]]:
        """Of each file, among the candidate's that are not tests."""
        found = defaultdict[str, set[str]](set)
        for file in (each for each in self.new.hashes if each.endswith(".py") and not TEST_CODE.search(each)):
            for path in self.imports(file):
                found[path].add(file)
        return found
