"""What the changed parts of a file can set outside themselves, followed by name through the inventories."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from structure.common.graphs import reachable
from structure.comparison.files import FileChanges
from structure.manifest import Touches
from structure.source.file_parts import TOP_LEVEL
from structure.source.touches import ENVIRON, OWN

Part = tuple[str, str]  # a file, and a function, a binding (`=name`), its top level or its main block


class _PartsByName:
    """A file is read when a search first covers it, so a search costs as much as it finds."""

    def __init__(self, names_in: Callable[[str], Iterable[tuple[str, Part]]]) -> None:
        self._names_in, self._parts = names_in, defaultdict[str, list[Part]](list)
        self._read, self._covered = set[str](), set[frozenset[str]]()

    def find(self, name: str, files: frozenset[str]) -> list[Part]:
        if files not in self._covered:
            for found, part in (each for file in files - self._read for each in self._names_in(file)):
                self._parts[found].append(part)
            self._read |= files
            self._covered.add(files)
        return [each for each in self._parts.get(name, ()) if each[0] in files]


class Exposure:
    def __init__(self, files: FileChanges) -> None:
        self._files = files
        self._touches, self._parts_of = cache(self._find_touches), cache(self._find_parts)
        self._named, self.of = cache(self._find_named), cache(self._of)
        self._changed_parts, self._users = cache(self._find_changed_parts), cache(self._find_users)
        self._mentions, self._near = cache(files.new.mentions), cache(lambda file: frozenset(files.near(file)))
        self._defining = _PartsByName(lambda file: ((_name_of(each[1]), each) for each in self._parts_of(file)))
        self._using = {each: _PartsByName(partial(self._uses_in, is_a_value=each)) for each in (False, True)}
        self._called_by = cache(self._find_called_by)
        self._importers = cache(lambda file: frozenset(reachable([file], files.importers.__getitem__)))

    def _find_touches(self, file: str, part: str) -> list[Touches]:
        return [found for side in self._files.sides_of(file) if (found := side.get(file).touches.get(part))]

    def _find_parts(self, file: str) -> set[Part]:
        return {(file, part) for side in self._files.sides_of(file) for part in side.get(file).touches}

    def _uses_in(self, file: str, is_a_value: bool) -> Iterator[tuple[str, Part]]:
        """Code may test a value without handing it on."""
        for part in self._parts_of(file):
            handed = {name for each in self._touches(*part) for name in each.uses}
            yield from (
                (name, part) for name in handed.union(self._mentions(file).get(part[1], ()) if is_a_value else ())
            )

    def changed_parts(self, path: str, near: Iterable[str] = (), less: frozenset[Part] = frozenset()) -> set[Part]:
        """With those that use one of them, in that file or in one that is `near`, and what it newly imports."""
        return self._changed_parts(path, self._importers(path).intersection(near), less)

    def _find_changed_parts(self, path: str, near: frozenset[str], less: frozenset[Part]) -> set[Part]:
        own = {(path, each) for each in self._files.parts(path).names} - less
        old, new = self._files.imported_by(path)
        imported = {(file, TOP_LEVEL) for file in {*old} ^ {*new}}
        return own | imported | {user for each in own for user in self._users(each, near | {path})}

    def with_their_users(self, starts: Iterable[Part], among: Callable[[Part], bool]) -> list[Part]:
        """A caller may store what they give."""
        return reachable(starts, lambda used: filter(among, self._users(used, self._importers(used[0]))))

    def _find_users(self, used: Part, files: frozenset[str]) -> list[Part]:
        return self._using[used[1].startswith("=")].find(_name_of(used[1]), files)

    def _find_named(self, name: str, file: str) -> list[Part]:
        """The parts that the name may mean in that file."""
        return self._defining.find(name, self._near(file))

    def _find_called_by(self, caller: Part) -> list[Part]:
        names = (name for each in self._touches(*caller) for name in each.uses)
        return [each for name in names for each in self._named(name, caller[0]) if each[1][0] != "="]

    def _of(self, starts: frozenset[Part]) -> Touches:
        """Of those parts, and all that they call. Writing to what a function gives writes to all that it hands on."""
        binds, writes, libraries, uses = (set[str]() for _ in range(4))
        for file, part in reachable(starts, self._called_by):
            for each in self._touches(file, part):
                binds.update(each.binds)
                libraries.update(each.libraries)
                uses.update(each.uses)
                given = (
                    one for name in each.writes for named in self._named(name, file) for one in self._touches(*named)
                )
                writes.update(each.writes, *(one.uses for one in given))
                if {*OWN} & {*each.writes} and not part.endswith(".__init__"):
                    writes.add(part.rpartition(".")[0])  # an instance of that class
        return Touches(binds=sorted(binds), writes=sorted(writes), libraries=sorted(libraries), uses=sorted(uses))


def exposure_of(files: FileChanges) -> Exposure:
    return files.kept(Exposure)


def _name_of(part: str) -> str:
    """The one that other code has for it."""
    owner, _, name = part.removeprefix("=").rpartition(".")
    return owner.rpartition(".")[2] if name in ("__init__", "__init_subclass__") else name


def overlap(touched: Touches, exposed: Touches, *, by_handing_on: bool = False) -> list[str]:
    altered = {*touched.writes, *touched.uses} if by_handing_on else {*touched.writes}
    altered |= {each.partition("[")[0] for each in altered}  # one variable is a part of the whole environment
    altered |= {each for each in exposed.writes if each.startswith(f"{ENVIRON}[") and ENVIRON in touched.writes}
    libraries = (f"the state of {each}" for each in touched.libraries if each in exposed.libraries)
    return [*sorted({*touched.binds} & {*exposed.binds} | altered & {*exposed.writes}), *libraries]
