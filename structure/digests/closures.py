"""A value, class or interface together with all the data that it reads."""

from dataclasses import dataclass, field
from functools import cache

from structure.common.hashing import digest
from structure.digests.boundaries import DATA_FILE
from structure.digests.data_files import DataFiles
from structure.digests.definitions import Data, Definitions
from structure.digests.normal_form import Interface, Opaque, Use
from structure.names.scopes import Class, Function, Value

Digests = frozenset[tuple[Class | Value, str]]


@dataclass
class Closure:
    digest: str
    members: list[Data]
    uses: list[Use] = field(default_factory=list)  # of code, which is compared body by body
    files: list[str] = field(default_factory=list)


class Closures:
    def __init__(self, definitions: Definitions, data_files: DataFiles, digests: Digests = frozenset()) -> None:
        """`digests` stand in for those of some classes and values."""
        self.definitions, self.data_files, self.digests = definitions, data_files, dict[Data, str](digests)
        self.with_digests = cache(lambda given: Closures(definitions, data_files, given) if given else self)
        self.of = cache(self._closure)
        self.files_read_by = cache(lambda function: data_files.read_by(definitions.body(function), follow_calls=False))

    def contents_read_by(self, function: Function) -> list[str] | None:
        paths = self.files_read_by(function)
        return paths and self.data_files.contents(paths)

    def _as_data(self, use: Use, user: Data) -> Data | None:
        """A workflow's class is data only to another class."""
        target = use.target
        is_a_workflow = isinstance(target, Class) and self.definitions.registry.role(target) == "workflow"
        return target if isinstance(target, Data) and (isinstance(user, Class) or not is_a_workflow) else None

    def _closure(self, start: Data) -> Closure:
        members, numbers, parts = [start], {start: 0}, list[object]()
        near = {start}  # reached through no class: a class's code hangs from the class's own body
        uses, files = [], list[str]()
        for member in members:
            self.definitions.registry.names.budget.spend()
            normal = self.definitions.data(member)
            parts.append(self.digests.get(member, normal.digest))
            for use in normal.uses:
                data = self._as_data(use, member)
                if data and data not in numbers:
                    numbers[data] = len(members)
                    members.append(data)
                parts.append(numbers[data] if data else None)
                if member in near and data and not isinstance(data, Class):
                    near.add(data)
                elif member in near:
                    at_import = use.call is not None and not isinstance(member, Interface)
                    uses.append(use._replace(at_import=at_import, in_loop=True))
            if isinstance(member, Value | Class):
                paths = self.data_files.behind(member)
                parts.append(paths and self.data_files.contents(paths))
                files += paths or ()
                if paths is None:
                    scope = member.scope if isinstance(member, Value) else member
                    uses.append(Use(Opaque(DATA_FILE), scope, member.line))
        return Closure(digest(parts), members, uses, files)
