"""What the changed parts of a file can set outside themselves, followed by name through the inventories."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from structure import effects
from structure.common.facts import CALLBACK, GIVEN
from structure.common.graphs import reachable
from structure.comparison.files import FileChanges
from structure.effects.effect import DATA, Writes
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
        self._classes, self._passes_on = _PartsByName(self._classes_in), cache(self._find_passes_on)
        self._using = {each: _PartsByName(partial(self._uses_in, is_a_value=each)) for each in (False, True)}
        self._called_by, self._only_asks = cache(self._find_called_by), cache(self._find_only_asks)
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
        called = (each for name in names for each in self._named(name, caller[0]) if each[1][0] != "=")
        decorators = {name for each in self._touches(*caller) for name in each.decorators}
        return [each for each in called if not (each[1] in decorators and self._only_registers(each))]

    def _only_registers(self, decorator: Part) -> bool:
        """It calls nothing, so it makes no wrapper that runs with the function."""
        return not any(CALLBACK in each.writes or each.lends or each.libraries for each in self._touches(*decorator))

    def _written(self, caller: Part, touches: Touches) -> set[str]:
        """Less the objects that it only asks, by methods of the project's own, and with those that a library gets."""
        called = (each.split(".") for each in touches.methods)
        altered = {name for each in called if not self._only_asks(caller, *each[-2:]) for name in each[:-1]}
        lent = (each.split(" ") for each in touches.lends)
        altered |= {name for callee, name in lent if name != GIVEN and self._passes_on(callee, caller[0])}
        return {*touches.writes} - {*touches.by_methods} | altered

    def _find_passes_on(self, callee: str, file: str) -> bool:
        """Whether the arguments of that call can get to code which is not the project's."""

        def next_calls(call: tuple[str, str]) -> Iterator[tuple[str, str]]:
            for part in self._named(*call):
                lent = (one.split(" ") for each in self._touches(*part) for one in each.lends)
                yield from ((name, part[0]) for name, argument in lent if argument == GIVEN)

        return not all(self._is_defined(*each) for each in reachable([(callee, file)], next_calls))

    def _is_defined(self, name: str, file: str) -> bool:
        functions = [each for _, each in self._named(name, file) if each[:1] not in ("=", TOP_LEVEL)]
        return bool(functions or self._classes.find(name, self._near(file)))

    def _classes_in(self, file: str) -> Iterator[tuple[str, Part]]:
        """With the workflows and steps, which are given copies, or do not run for a replay."""
        sides = [side.get(file) for side in self._files.sides_of(file)]
        return ((name, (file, name)) for each in sides for name in (*each.members, *each.registered))

    def _find_only_asks(self, caller: Part, owner: str, method: str) -> bool:
        methods = self._named(method, caller[0])
        return self._is_own(caller, owner, method) and all(map(self._only_reads, reachable(methods, self._called_by)))

    def _only_reads(self, part: Part) -> bool:
        """It writes to nothing, and hands nothing to code that is not followed."""
        touches = self._touches(*part)
        called = (name.split(".") for each in touches for name in each.methods)
        used = {name for each in touches for name in each.uses if effects.of_method(DATA, name).writes >= Writes.ITEMS}
        return (
            all({*each.writes} <= {*each.by_methods} and not each.binds for each in touches)
            and all(self._is_own(part, *each[-2:]) for each in called)
            and all(any(each[0] != "=" for _, each in self._named(name, part[0])) for name in used)
        )

    def _is_own(self, caller: Part, owner: str, method: str) -> bool:
        """Whether the owner is `self`, or a module's value that is only ever what a class with that method makes."""
        classes = {each.rpartition(".")[0] for _, each in self._named(method, caller[0])} - {""}
        if owner == "self":
            return caller[1].rpartition(".")[0] in classes
        found = self._named(owner, caller[0])
        spelled = (self._mentions(file).get(f"={owner}", set()) - {owner} for file, _ in found)
        is_made = found and all(len(each) == 1 and each <= classes for each in spelled)
        users = (part for file, _ in found for each in self._importers(file) for part in self._parts_of(each))
        return bool(is_made) and not any(owner in each.binds for part in users for each in self._touches(*part))

    def _of(self, starts: frozenset[Part]) -> Touches:
        """Of those parts, and all that they call. Writing to what a function gives writes to all that it hands on."""
        binds, writes, libraries, uses = (set[str]() for _ in range(4))
        for file, part in reachable(starts, self._called_by):
            for each in self._touches(file, part):
                binds.update(each.binds)
                libraries.update(each.libraries)
                uses.update(each.uses)
                written = self._written((file, part), each)
                given = (one for name in written for named in self._named(name, file) for one in self._touches(*named))
                writes.update(written, *(one.uses for one in given))
                if {*OWN} & written and not part.endswith(".__init__"):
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
