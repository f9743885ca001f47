"""Changes to start-up code, where no pair of imports shows what they did."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import takewhile
from pathlib import PurePosixPath
from posixpath import dirname
from typing import NamedTuple

from structure.common.graphs import closure, reachable
from structure.common.papers import may_be_data
from structure.comparison.files import ChangedParts, FileChanges
from structure.effects import package_of
from structure.source.file_parts import TOP_LEVEL
from upgrade_check.model.wiring import METADATA, VARIABLES, StartUp
from upgrade_check.rules.wiring.facts import Difference, Reached

REFLECTING = ("vars", "dir", "getattr", "getmembers", "__dict__")
GIVE_SOURCE = "the baseline's source would settle it (--baseline-ref)"
GIVE_WORKER = "check with --worker, which runs it"


class _Exposure(NamedTuple):
    """The files whose values some changed code could set, from the nearest, and the packages that it imports."""

    as_modules: set[str]
    in_hand: set[str]
    within_reach: set[str]
    packages: set[str]


def _constructors_that_only_fill_in(parts: ChangedParts) -> set[str]:
    return {f"{owner}.__init__" for owner in parts.members}


class StartUpChanges:
    """Of one baseline against the candidate, by what the candidate did as it started."""

    def __init__(self, files: FileChanges, notes: StartUp) -> None:
        self.files, self.notes = files, notes
        self._spread, self.naming = cache(self._spread_bindings), cache(self._find_naming)
        self._acting_otherwise, self._exposure = cache(self._find_acting_otherwise), cache(self._find_exposure)

    @cached_property
    def read(self) -> dict[str, set[str]]:
        """The changed files that it opened, listed or looked for, each with the files whose code did."""
        files, notes = self.files, self.notes
        seen = [(path, notes.opened.get(path)) for path in files.paths]
        for path in files.added_or_removed:
            # A file can make its folders exist. A listing shows only what lies directly in a folder.
            folders = (each.as_posix() for each in PurePosixPath(path).parents if each.name not in ("", ".."))
            for each in (path, *takewhile(lambda folder: folder not in self._shared_folders, folders)):
                seen += [(path, notes.listed.get(dirname(each) or ".")), (path, notes.opened.get(each))]
        for module, importers in notes.missed.items():
            seen += [(path, importers) for path in files.added_or_removed.intersection(files.files_of(module))]
        data = list(filter(may_be_data, files.paths))
        for file in notes.loaded if data else ():
            if notes.in_c.intersection(map(package_of, files.new.get(file).imports)):
                seen += [(path, {file}) for path in data]
        found: dict[str, set[str]] = {}
        for path, actors in seen:
            if actors is not None:
                found.setdefault(path, set()).update(actors)
        return found

    @cached_property
    def _shared_folders(self) -> set[str]:
        sides = (set(map(dirname, each.hashes)) for each in (self.files.old, self.files.new))
        old, new = ({above.as_posix() for each in side for above in PurePosixPath(each, "_").parents} for side in sides)
        return old & new

    @cached_property
    def touched_files(self) -> list[str]:
        """Every changed file that had a part in start-up. With none, the two builds start alike."""
        return sorted({*self.read, *(self.files.paths & self.notes.loaded.keys())})

    @cached_property
    def never_loaded(self) -> set[str]:
        """The changed modules that start-up did not load, and that no module which it did load can import."""
        importable = closure(self.notes.loaded, self.files.imports)
        return {each for each in self.files.paths if each.endswith(".py") and each not in importable}

    def _find_naming(self, data: str) -> set[tuple[str, str]]:
        """The parts of the loaded files that spell the name of a data file, or of its folder."""
        words = {f"'{each}" for each in data.split("/")[-2:]}
        return {(file, part) for file in self.notes.loaded for part in self.files.new.readers(file, words)}

    def has_run(self, file: str, part: str) -> bool:
        return file in self.notes.loaded and (
            part == TOP_LEVEL or part.startswith("=") or (file, part) in self.notes.ran
        )

    def _effects_imported(self, names: list[str]) -> list[str]:
        """The files with effects that these imports run, in order."""
        first = (path for name in names for path in self.files.run_by_importing(name))
        found = reachable(first, lambda path: sorted(self.files.imports(path)))
        entries = {path: (self.files.old.get(path), self.files.new.get(path)) for path in found}
        return [
            path for path, sides in entries.items() if any(each.effects or each.functions is None for each in sides)
        ]

    def imports_other_effects(self, path: str) -> bool:
        old, new = (side.get(path).imports for side in (self.files.old, self.files.new))
        return old != new and self._effects_imported(old) != self._effects_imported(new)

    def _spread_bindings(self, with_metadata: bool) -> tuple[dict[str, set[tuple[str, str]]], dict[str, set[str]]]:
        """By changed file: the bindings that its own lead to, and the files whose start-up code reads one."""
        bindings, readers = {}, dict[str, set[str]]()
        signs = ("=", ":") if with_metadata else "="
        for origin in sorted(self.files.paths & self.notes.loaded.keys()):
            parts = self.files.parts(origin)
            owners = [each.partition(".")[::2] for each in parts.metadata] if with_metadata else []
            metadata = {owner for owner, member in owners if member not in parts.members.get(owner, ())}
            bindings[origin], readers[origin] = {(origin, name) for name in parts.bindings | metadata}, set()
            users = closure([origin], self._importers.__getitem__) & self.notes.loaded.keys()
            # Making an instance feels no new method or field. Only code that names one does, or that lists them all.
            names = (parts.bindings - parts.members.keys()) | metadata
            names |= {name for each in parts.members.values() for name in (*each, *REFLECTING)}
            while names:
                found = {(file, part) for file in users for part in self.files.new.readers(file, names)}
                readers[origin] |= {file for file, part in found if part[:1] != "=" and self.has_run(file, part)}
                bound = {(file, part.removeprefix("=")) for file, part in found if part.startswith(signs)}
                names = {name.lstrip(":").partition(".")[0] for _, name in bound - bindings[origin]}
                bindings[origin] |= bound
        return bindings, readers

    def is_rebound(self, file: str, name: str) -> bool:
        """Whether what defines it reads a binding that changed, as a default value may."""
        return any((file, name) in each for each in self._spread(False)[0].values())

    def has_new_metadata(self, file: str, name: str) -> bool:
        """Whether its docstring or annotations changed, or a name in those did."""
        is_indirect = any((file, f":{name}") in each for each in self._spread(True)[0].values())
        return is_indirect or name in self.files.parts(file).metadata

    @cached_property
    def _importers(self) -> defaultdict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for file, loaders in self.notes.loaded.items():
            found[file] |= loaders
            for path in self.files.imports(file):
                found[path].add(file)
        return found

    def acting_otherwise(self, reached: Reached) -> dict[str, set[str]]:
        """The changed files that may make start-up do something else, each with the files whose code then would."""
        return self._acting_otherwise(METADATA in reached.granted)

    def _find_acting_otherwise(self, with_metadata: bool) -> dict[str, set[str]]:
        found = {path: set(openers) for path, openers in self.read.items()}
        for path, readers in self._spread(with_metadata)[1].items():
            parts, (old, new) = self.files.parts(path), (self.files.old.get(path), self.files.new.get(path))
            if (
                parts.is_unread
                or parts.effects
                or self.imports_other_effects(path)
                or ({*old.wrapped} ^ {*new.wrapped}) & {*old.imports} & {*new.imports}  # it gets another copy of one
                or any(self.has_run(path, each) for each in parts.functions - _constructors_that_only_fill_in(parts))
            ):
                readers = readers | {path}
            if readers:
                found.setdefault(path, set()).update(readers)
        return found

    def unseen(self, reached: Reached, *, holds_anything: bool) -> Iterator[Difference]:
        """From manifests alone. A library's workflow or plugin holds what it was built from, under no name."""
        rebound = {path: set[str]() for path, each in self._spread(False)[0].items() if each and holds_anything}
        for path, actors in sorted((rebound | self.acting_otherwise(reached)).items()):
            if value := "what the workflow was built from" if holds_anything else self._could_have_set(actors, reached):
                summary = f"start-up code in {path} changed"
                summary = summary if path.endswith(".py") else f"{path} changed, and start-up reads it"
                yield Difference(
                    "wiring-changed", summary, f"it may have set {value}; {GIVE_SOURCE}", path, files=(path,)
                )
        for path, bindings in self._spread(False)[0].items():
            for label, (name, reader) in reached.undescribed.items():
                if bindings.intersection(label.holders):
                    summary = f"{name} changed, and the workflow comes to {reader.qualname}(), which reads it"
                    yield Difference("wiring-changed", summary, file=path, files=(path,))

    def options_unseen(self, setters: set[str]) -> Iterator[Difference]:
        """From manifests alone: changed code that ran, and may have given the worker other options."""
        for path, actors in sorted(self._acting_otherwise(False).items()):
            if setters and (not actors or setters & closure(actors, self._importers.__getitem__)):
                summary = f"{path} changed, and had a part in the worker's start-up"
                yield Difference(
                    "wiring-changed", summary, f"it may have set any option; {GIVE_SOURCE}", path, files=(path,)
                )

    def _has_effects(self, path: str) -> bool:
        entry = self.files.new.get(path)
        return bool(entry.effects) or entry.functions is None

    def _find_exposure(self, actors: frozenset[str]) -> _Exposure:
        inventory, imports = self.files.new, defaultdict[str, set[str]](set)
        # Whoever imports changed code may hand it anything, or put what it returns anywhere.
        actors = actors | set(filter(self._has_effects, closure(actors, self._importers.__getitem__)))
        for file in {*self.notes.loaded, *self.files.paths}:
            imports[file] = self.files.imports(file) if file.endswith(".py") else set()
        in_hand = closure(actors, imports.__getitem__)
        within_reach = closure(in_hand, self._importers.__getitem__)
        in_hand |= set(filter(self._has_effects, within_reach))
        names = {name for each in actors for side in (self.files.old, inventory) for name in side.get(each).imports}
        as_modules = {*actors, *(path for name in names for path in self.files.files_of(name))}
        return _Exposure(as_modules, in_hand, within_reach, {name.partition(".")[0] for name in names})

    def _could_have_set(self, actors: set[str], reached: Reached) -> str | None:
        as_modules, in_hand, within_reach, packages = self._exposure(frozenset(actors))
        for label, name in reached.globals.items():
            files = {file for file, _ in label.holders}
            if label.kind == "literal":
                is_exposed = bool(files & as_modules)
            else:  # an importer may have made it from what was set, but not if it only borrows it from elsewhere
                is_exposed = bool(files & (within_reach if label.is_interned else in_hand)) or files <= within_reach
            if is_exposed and label.kind not in ("code", "library"):
                return name
        classes = (name for file, name in reached.classes_with_data if file in within_reach)
        libraries = sorted(reached.libraries_with_settings & {*packages, VARIABLES})
        return next(classes, None) or next((f"the state of {each}" for each in libraries), None)
