"""Which top-level definitions changed code can have a hand in, by every name that source spells.

`Exposure` follows only what is called or handed on, which tells what is likely to be set. This follows every mention,
so that what it leaves out is sure not to be.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from pathlib import PurePosixPath

from structure.common.facts import GIVEN
from structure.common.graphs import closure
from structure.comparison.files import FileChanges
from structure.manifest import Touches
from structure.source.file_parts import MAIN, TOP_LEVEL

Definition = tuple[str, str]  # a file, and a top-level name, its top level or its main block
LOADERS = {"import_module", "__import__", "resolve_name", "locate", "run_module", "run_path", "exec", "eval"}
LOADERS |= {"spec_from_file_location", "iter_modules", "walk_packages", "entry_points"}


def top_name(part: str) -> str:
    return part.removeprefix("=").partition(".")[0].rstrip("'")


class Influence:
    def __init__(self, files: FileChanges) -> None:
        self._files = files
        self._mentions, self._in_sight = cache(self._find_mentions), cache(self._find_in_sight)
        self._named_by, self.naming = cache(self._find_named_by), cache(self._find_naming)
        self._touches, self._set_by = cache(self._find_touches), cache(self._find_set_by)
        self._handed_on_by, self._members_imported = cache(self._find_handed_on_by), cache(self._find_members_imported)
        self._meant_by = cache(self._find_meant_by)
        self._modules_held = cache(lambda file: set(self._modules_held_by(file)))

    @cached_property
    def can_tell(self) -> bool:
        """It needs the source of both builds, which a manifest does not hold."""
        files = self._files
        is_at_hand = files.old.folder and files.new.folder
        return bool(is_at_hand) and not any(files.new.get(each).functions is None for each in files.code)

    def _find_mentions(self, file: str) -> dict[str, set[str]]:
        """In either build. Workflows and steps are left out, as they are from `touches`."""
        found, files = defaultdict[str, set[str]](set), self._files
        for side in files.sides_of(file):
            registered = side.get(file).registered
            for part, names in side.mentions(file).items():
                if part[:1] not in ("#", ":") and part not in registered:
                    found[top_name(part)] |= {each.lstrip("'").rpartition(":")[2] for each in names} - {""}
        return dict(found)

    @cached_property
    def _by_mention(self) -> dict[str, list[Definition]]:
        found = defaultdict(list)
        for file in self._files.code:
            for name, mentioned in self._mentions(file).items():
                for each in mentioned:
                    found[each].append((file, name))
        return found

    @cached_property
    def _definers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file in self._files.code:
            for name in self._mentions(file):
                found[name].append(file)
        return found

    @cached_property
    def _loaders(self) -> set[str]:
        return {file for name in LOADERS for file, _ in self._by_mention.get(name, ())}

    def _find_members_imported(self, file: str) -> set[Definition]:
        names = (each.rpartition(".") for side in self._files.sides_of(file) for each in side.get(file).imports)
        above = [str(each / "__init__.py") for each in PurePosixPath(file).parents]  # for `from . import name`
        return {
            (each, name) for module, _, name in names for each in (self._files.files_of(module) if module else above)
        }

    def _modules_held_by(self, file: str) -> Iterator[str]:
        """Those that it imports whole or by `*`, and those from which it imports what may be a module."""
        files = self._files
        for dotted in (each for side in files.sides_of(file) for each in side.get(file).imports):
            yield from files.run_by_importing(dotted) if files.files_of(dotted) else ()
        for source, name in self._members_imported(file):
            if name == "*" or any(map(files.files_of, self._mentions(source).get(name, ()))):
                yield source

    def _find_in_sight(self, file: str) -> set[str]:
        """The files of which it can name anything. One that loads modules by name may see any."""
        if file in self._loaders:
            return set(self._files.code)
        spelled = {name for each in self._mentions(file).values() for name in each}
        return closure([file], self._modules_held).union(*map(self._files.files_of, spelled))

    def _can_name(self, file: str, used: Definition) -> bool:
        return used[0] in self._in_sight(file) or used in self._members_imported(file)

    def _defining(self, names: Iterable[str], file: str) -> list[Definition]:
        return [each for name in set(names) for each in self._meant_by(name, file)]

    def _find_meant_by(self, name: str, file: str) -> list[Definition]:
        return [(each, name) for each in self._definers.get(name, ()) if self._can_name(file, (each, name))]

    def _find_named_by(self, user: Definition) -> list[Definition]:
        """A file's top level may fill in what the file defines."""
        file, name = user
        filling = [(file, TOP_LEVEL)] * (name in self._mentions(file).get(TOP_LEVEL, ()))
        return self._defining(self._mentions(file).get(name, set()) - {MAIN}, file) + filling

    def _find_naming(self, used: Definition) -> list[Definition]:
        users = self._by_mention.get(used[1], ()) if used[1] != MAIN else ()
        return [each for each in users if self._can_name(each[0], used)]

    def touching(self, value: Definition) -> list[Definition]:
        """The code that may store into it, bind it or hand it on."""
        named = ((user, each) for user in self.naming(value) for each in self._touches(user))
        return [user for user, each in named if value[1] in (*each.binds, *each.writes, *each.uses)]

    def registered_naming(self, used: Collection[Definition]) -> Iterator[Definition]:
        """The workflows and steps that name one of them, in the candidate."""
        new = self._files.new
        for file in self._files.code:
            for part in new.get(file).registered:
                mentioned = new.mentions(file).get(part, set())
                if any(each[1] in mentioned and self._can_name(file, each) for each in used):
                    yield file, part

    def _find_set_by(self, setter: Definition) -> list[Definition]:
        """What it may bind or write to. A statement such as `if` binds the names that nothing else does."""
        (file, name), described = setter, self._files.new.get(setter[0])
        found = self._defining((one for each in self._touches(setter) for one in (*each.binds, *each.writes)), file)
        imported = {part for each in described.imports for part in each.split(".")}
        in_blocks = self._mentions(file).keys() - map(top_name, described.touches) - {*described.metadata, *imported}
        return found + [(file, each) for each in in_blocks if name == TOP_LEVEL]

    def _find_touches(self, of: Definition) -> list[Touches]:
        sides = self._files.sides_of(of[0])
        return [each for side in sides for part, each in side.get(of[0]).touches.items() if top_name(part) == of[1]]

    def _find_handed_on_by(self, user: Definition) -> list[Definition]:
        handed = self._defining((name for each in self._touches(user) for name in each.uses), user[0])
        return [(file, name) for file, name in handed if f"={name}" in self._files.new.get(file).touches]

    @cached_property
    def _users_of_libraries(self) -> dict[str, set[Definition]]:
        found, files = defaultdict[str, set[Definition]](set), self._files
        own = {part for each in files.code for part in each.removesuffix(".py").split("/")}
        for file in files.code:
            for parts in (each.split(".") for each in files.new.get(file).imports):
                users = (name for name, each in self._mentions(file).items() if not each.isdisjoint(parts))
                found[parts[0]].update((file, name) for name in users if parts[0] not in own)
        return found

    def _altered_by(self, in_hand: set[Definition]) -> set[Definition]:
        touches = [each for one in in_hand for each in self._touches(one)]
        found = {each for one in in_hand for each in self._set_by(one)}
        if any(GIVEN in each.writes for each in touches):
            found.update(each for one in in_hand for each in self._handed_on_by(one))
        libraries = {name for each in touches for name in each.libraries}
        return found.union(*(self._users_of_libraries.get(each, ()) for each in libraries))

    def spread(self, changed: set[Definition], told: set[Definition]) -> Iterator[tuple[set[Definition], ...]]:
        """Yields the definitions that may act otherwise, and those that they can lay hands on, as both grow.

        The changes to those that are `told` are known, so they count only through the code that names them.
        """
        affected: set[Definition] = set()
        while not changed <= affected:
            affected = closure(affected | changed, self.naming)
            yield affected, (in_hand := closure(affected - told, self._named_by))
            run = {each for each in in_hand if each in affected or each[1] in self._files.new.get(each[0]).metadata}
            changed = self._altered_by(run)  # a module's statements run whoever reads their values
