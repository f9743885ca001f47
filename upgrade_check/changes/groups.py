"""Joins the edits that only make sense together, such as a new function, its import and its call."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from networkx.utils import UnionFind

from structure.common.graphs import closure
from structure.source.tree import TEST_CODE
from upgrade_check.changes.file_edits import ADDED, REMOVED, Edit, FileEdits
from upgrade_check.changes.layout import Part
from upgrade_check.changes.moves import find_moves, last_name

CALL = "a call of "  # before a name, where any edited code that spells it counts


@dataclass(eq=False)
class Group:
    edits: list[Edit]

    @property
    def is_traced(self) -> bool:
        """Whether the manifests show it to change a workflow. Any other is only suspected of that."""
        return any(each.changes or each.form == "unplaced" for each in self.edits)

    @property
    def is_a_data_file(self) -> bool:
        return self.edits[0].form == "file" and not str(self.edits[0].file).endswith(".py")

    @property
    def is_incidental(self) -> bool:
        """Whether it only moves or renames code, or is a test's."""
        return all(each.is_a_move or (_is_a_tests(each) and not each.changes) for each in self.edits)


def _is_a_tests(edit: Edit) -> bool:
    return bool(TEST_CODE.search(edit.file or ""))


class Groups:
    """They rest on source alone, so a group is the same whatever runs are open."""

    def __init__(self, files: FileEdits) -> None:
        self._files, self.became = files, find_moves(files)
        came_or_went = (each for each in files.in_python if each.verb in (ADDED, REMOVED))
        self._in_one_build = {(each.file, each.name) for each in (*came_or_went, *self.became.values())}
        self._imported = cache(lambda path: closure([path], files.files.imports))
        sets = UnionFind(files.in_python)
        for first, second in (*self.became.items(), *self._links()):
            sets.union(first, second)
        groups = defaultdict[Edit, Group](lambda: Group([]))
        self._of = {each: groups[sets[each]] for each in files.in_python}
        for edit, group in self._of.items():
            group.edits.append(edit)

    def of(self, edits: list[Edit]) -> list[Group]:
        return list(dict.fromkeys(self._of.setdefault(each, Group([each])) for each in edits))

    def _links(self) -> Iterator[tuple[Edit, Edit]]:
        """A move joins only other moves, or two unrelated edits would be one for using the same renamed helper."""
        edits, givers = [each for each in self._files.in_python if not _is_a_tests(each)], defaultdict(list)
        for each in edits:
            for name in self._gives(each) | self._module_that_came_or_went(each):
                givers[name, each.is_a_move].append(each)
        for user in edits:
            for name in self._needs(user) | self._module_that_came_or_went(user):
                yield from ((user, each) for each in givers.get((name, user.is_a_move), ()) if self._sees(user, each))

    def _sees(self, user: Edit, giver: Edit) -> bool:
        are_imports = user.form == giver.form == "import"
        return are_imports or giver.file == user.file or giver.file in self._imported(str(user.file))

    def _module_that_came_or_went(self, edit: Edit) -> set[str]:
        """All of such a file is one edit."""
        name = str(edit.file).removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        return {name} if edit.file in self._files.files.added_or_removed else set()

    def _gives(self, edit: Edit) -> set[str]:
        """The names that it brings in or takes out, as code that uses them spells them."""
        owner, _, name = (edit.name or "").rpartition(".")
        if edit.form == "import":
            return {self._files.new_layout(str(edit.file)).targets[name]}
        if name and (edit.file, edit.name) in self._in_one_build:
            return set() if (edit.file, owner) in self._in_one_build else {f".{name}", *[name] * (not owner)}
        old = edit.old or edit.new
        names = {f".{each}" for each in old.fields ^ edit.new.fields}
        called = last_name(owner) if name == "__init__" else name
        return names | ({CALL + called} if old.signature != edit.new.signature else set())

    def _needs(self, edit: Edit) -> set[str]:
        """The names that it begins or ceases to use."""
        layouts = self._files.old_layout(str(edit.file)), self._files.new_layout(str(edit.file))
        if edit.form == "import":
            targets = {each.targets.get(str(edit.name), "") for each in layouts} - {""}
            return targets | set(map(last_name, targets))
        names = (edit.old or Part()).uses ^ edit.new.uses
        names |= {last_name(each.targets[name]) for each in layouts for name in names & each.targets.keys()}
        owners = (edit.name or "").split(".")[:-1]
        return {*names, *owners, *(CALL + each.lstrip(".") for each in edit.new.uses)}
