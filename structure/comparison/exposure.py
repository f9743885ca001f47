"""What the changed parts of a file can set outside themselves, followed by name through the inventories."""

from collections.abc import Callable, Iterable
from functools import cache

from structure.common.graphs import reachable
from structure.comparison.files import FileChanges
from structure.manifest import Touches
from structure.source.file_parts import TOP_LEVEL
from structure.source.touches import OWN

Part = tuple[str, str]  # a file, and a function, a binding (`=name`), its top level or its main block


class Exposure:
    def __init__(self, files: FileChanges) -> None:
        self._files = files
        self._touches, self._parts_of = cache(self._find_touches), cache(self._find_parts)
        self._named, self.of = cache(self._find_named), cache(self._of)
        self._changed_parts, self._users = cache(self._find_changed_parts), cache(self._find_users)
        self._mentions = cache(files.new.mentions)
        self._importers = cache(lambda file: frozenset(reachable([file], files.importers.__getitem__)))

    def _find_touches(self, file: str, part: str) -> list[Touches]:
        sides = (self._files.old, self._files.new) if file in self._files.paths else (self._files.new,)
        return [found for side in sides if (found := side.get(file).touches.get(part))]

    def _find_parts(self, file: str) -> set[str]:
        return {*self._files.new.get(file).touches, *self._files.old.get(file).touches}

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
        parts = ((file, part) for file in files for part in self._parts_of(file))
        name, is_a_value = _name_of(used[1]), used[1].startswith("=")  # which code may test without handing it on
        return [
            each
            for each in parts
            if any(name in one.uses for one in self._touches(*each))
            or (is_a_value and name in self._mentions(each[0]).get(each[1], ()))
        ]

    def _find_named(self, name: str, file: str) -> list[Part]:
        """The parts that the name may mean in that file."""
        return [
            (each, part) for each in self._files.near(file) for part in self._parts_of(each) if _name_of(part) == name
        ]

    def _called_by(self, caller: Part) -> list[Part]:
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
    owner, _, name = part.removeprefix("=").rpartition(".")
    return owner.rpartition(".")[2] if name in ("__init__", "__init_subclass__") else name


def overlap(touched: Touches, exposed: Touches, *, by_handing_on: bool = False) -> list[str]:
    altered = {*touched.writes, *touched.uses} if by_handing_on else {*touched.writes}
    libraries = (f"the state of {each}" for each in touched.libraries if each in exposed.libraries)
    return [*sorted({*touched.binds} & {*exposed.binds} | altered & {*exposed.writes}), *libraries]
