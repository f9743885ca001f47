"""What the changed parts of a file can set outside themselves, followed by name through the inventories."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

from structure.common.graphs import reachable
from structure.comparison.files import FileChanges
from structure.manifest import Touches
from structure.source.file_parts import TOP_LEVEL
from structure.source.touches import ENVIRON, OWN

Part = tuple[str, str]  # a file, and a function, a binding (`=name`), its top level or its main block


class Exposure:
    def __init__(self, files: FileChanges) -> None:
        self._files = files
        self._touches, self._parts_of = cache(self._find_touches), cache(self._find_parts)
        self._named, self.of = cache(self._find_named), cache(self._of)
        self._changed_parts, self._users = cache(self._find_changed_parts), cache(self._find_users)
        self._mentions, self._parts_using = cache(files.new.mentions), cache(self._find_parts_using)
        self._called_by = cache(self._find_called_by)
        self._importers = cache(lambda file: frozenset(reachable([file], files.importers.__getitem__)))

    def _find_touches(self, file: str, part: str) -> list[Touches]:
        return [found for side in self._files.sides_of(file) if (found := side.get(file).touches.get(part))]

    def _find_parts(self, file: str) -> dict[str, list[Part]]:
        """By the name that other code has for each."""
        found = defaultdict(list)
        for part in {part for side in self._files.sides_of(file) for part in side.get(file).touches}:
            found[_name_of(part)].append((file, part))
        return found

    def _find_parts_using(self, file: str, is_a_value: bool) -> dict[str, list[Part]]:
        """By the name that they use. Code may test a value without handing it on."""
        found = defaultdict(list)
        for part in (each for parts in self._parts_of(file).values() for each in parts):
            handed = {name for each in self._touches(*part) for name in each.uses}
            for name in handed.union(self._mentions(file).get(part[1], ()) if is_a_value else ()):
                found[name].append(part)
        return found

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
        name, is_a_value = _name_of(used[1]), used[1].startswith("=")
        return [each for file in files for each in self._parts_using(file, is_a_value).get(name, ())]

    def _find_named(self, name: str, file: str) -> list[Part]:
        """The parts that the name may mean in that file."""
        return [part for each in self._files.near(file) for part in self._parts_of(each).get(name, ())]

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
    owner, _, name = part.removeprefix("=").rpartition(".")
    return owner.rpartition(".")[2] if name in ("__init__", "__init_subclass__") else name


def overlap(touched: Touches, exposed: Touches, *, by_handing_on: bool = False) -> list[str]:
    altered = {*touched.writes, *touched.uses} if by_handing_on else {*touched.writes}
    altered |= {each.partition("[")[0] for each in altered}  # one variable is a part of the whole environment
    altered |= {each for each in exposed.writes if each.startswith(f"{ENVIRON}[") and ENVIRON in touched.writes}
    libraries = (f"the state of {each}" for each in touched.libraries if each in exposed.libraries)
    return [*sorted({*touched.binds} & {*exposed.binds} | altered & {*exposed.writes}), *libraries]
