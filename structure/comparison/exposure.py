"""What the changed parts of a file can set outside themselves, followed by name through the inventories."""

from collections.abc import Callable, Container, Iterable
from functools import cache

from structure.common.graphs import reachable
from structure.comparison.files import FileChanges
from structure.manifest import Touches, Workflow
from structure.source.file_parts import TOP_LEVEL
from structure.source.touches import OWN
from structure.source.tree import TEST_CODE

Part = tuple[str, str]  # a file, and a function, a binding (`=name`), its top level or its main block


class Exposure:
    def __init__(self, files: FileChanges) -> None:
        self._files = files
        self._touches, self._parts_of = cache(self._find_touches), cache(self._find_parts)
        self._named, self.of = cache(self._find_named), cache(self._of)
        self._changed_parts, self._users = cache(self._find_changed_parts), cache(self._find_users)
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
        parts = self._files.parts(path)
        own = {*parts.functions, *(f"={each}" for each in parts.bindings), *[TOP_LEVEL] * parts.effects}
        own = {each for each in own if (path, each) not in less}
        names = {_name_of(each) for each in own}
        users = ((file, part) for file in {path, *near} for part in self._parts_of(file))
        old, new = ({*side.get(path).imports} for side in (self._files.old, self._files.new))
        imported = {(file, TOP_LEVEL) for name in old ^ new for file in self._files.run_by_importing(name)}
        return (
            {(path, each) for each in own}
            | imported
            | {user for user in users if any(names.intersection(each.uses) for each in self._touches(*user))}
        )

    def with_their_users(self, starts: Iterable[Part], among: Callable[[Part], bool]) -> list[Part]:
        """A caller may store what they give."""
        return reachable(starts, lambda used: filter(among, self._users(used)))

    def _find_users(self, used: Part) -> list[Part]:
        parts = ((file, part) for file in self._importers(used[0]) for part in self._parts_of(file))
        return [each for each in parts if any(_name_of(used[1]) in one.uses for one in self._touches(*each))]

    def _find_named(self, name: str, file: str) -> list[Part]:
        """The parts that the name may mean in that file."""
        near = {file, *self._files.imports(file)}
        near |= {path for each in near if each.endswith("__init__.py") for path in self._files.imports(each)}
        return [(each, part) for each in near for part in self._parts_of(each) if _name_of(part) == name]

    def _of(self, starts: frozenset[Part]) -> Touches:
        """Of those parts, and all that they call. Writing to what a function gives writes to all that it hands on."""
        found, seen = list(starts), set[tuple[str, str]]()
        binds, writes, libraries, uses = (set[str]() for _ in range(4))
        for file, part in found:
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
                for name in (name for name in each.uses if (name, file) not in seen):
                    seen.add((name, file))
                    found += [one for one in self._named(name, file) if one not in found and one[1][0] != "="]
        return Touches(binds=sorted(binds), writes=sorted(writes), libraries=sorted(libraries), uses=sorted(uses))

    def sets(self, path: str, workflow: Workflow, less: Container[Part], *, by_handing_on: bool = False) -> str | None:
        """A name of the workflow's that changed code in the file can set."""
        if not path.endswith(".py") or TEST_CODE.search(path):
            return None
        exposed = workflow.exposed
        if self._files.parts(path).is_unread:
            return next(iter(exposed.writes or exposed.binds), None)
        touched = self.of(frozenset(each for each in self.changed_parts(path, workflow.sources) if each not in less))
        return next(iter(overlap(touched, exposed, by_handing_on=by_handing_on)), None)


exposure_of = cache(Exposure)


def _name_of(part: str) -> str:
    owner, _, name = part.removeprefix("=").rpartition(".")
    return owner.rpartition(".")[2] if name in ("__init__", "__init_subclass__") else name


def overlap(touched: Touches, exposed: Touches, *, by_handing_on: bool = False) -> list[str]:
    altered = {*touched.writes, *touched.uses} if by_handing_on else {*touched.writes}
    libraries = (f"the state of {each}" for each in touched.libraries if each in exposed.libraries)
    return [*sorted({*touched.binds} & {*exposed.binds} | altered & {*exposed.writes}), *libraries]
