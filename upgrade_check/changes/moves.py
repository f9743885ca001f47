"""Finds the edits that only give code another place or another name."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from difflib import SequenceMatcher
from posixpath import commonpath

from upgrade_check.changes.file_edits import ADDED, CHANGED, REMOVED, Edit, FileEdits
from upgrade_check.changes.layout import IMPORTS, Layout, Part

Renames = set[tuple[str, str]]


def last_name(dotted: str | None) -> str:
    return (dotted or "").rpartition(".")[2]


def find_moves(files: FileEdits) -> dict[Edit, Edit]:
    """Marks them. Each definition that was removed is mapped to the added one that it became, which tells of both."""
    edits = [each for each in files.in_python if each.name or each.verb == CHANGED]
    gone = [each for each in edits if _is_gone(each)]
    became = _paired(gone, [each for each in edits if each.verb == ADDED])
    renames = {(last_name(old.name), last_name(new.name)) for old, new in became.items()}
    for before, after in became.items():
        after.old = before.old
    for edit in edits:
        if edit.form == "import":
            edit.is_a_move = _leads_to_the_same(edit, files)
        else:
            edit.is_a_move = _is_renaming(edit, renames) or _only_imports_what_moved(edit, renames, files)
    for before, after in became.items():
        before.is_a_move = after.is_a_move
        if before.name != after.name:
            after.subject, after.verb = before.subject, f"was renamed to {after.name}"
        else:
            after.verb = f"{'' if after.is_a_move else 'changed, and '}moved from {before.file}"
    return became


def _is_gone(edit: Edit) -> bool:
    """A definition that an import has taken the place of is gone too."""
    was_defined = edit.old is not None and any(not isinstance(each, IMPORTS) for each in edit.old.nodes)
    return was_defined and (edit.verb == REMOVED or edit.form == "import")


def _shape(edit: Edit, part: Part) -> Hashable:
    return tuple((shape, "" if name == last_name(edit.name) else name) for shape, name in part.tokens)


def _paired(gone: list[Edit], new: list[Edit]) -> dict[Edit, Edit]:
    """Each with one that has its code, or else its name and much of its code. The nearest go first."""
    by_key, options, became = defaultdict[Hashable, list[Edit]](list), [], dict[Edit, Edit]()
    for each in new:
        by_key[each.name].append(each)
        by_key[_shape(each, each.new)].append(each)
    for before in gone:
        old = before.old or Part()
        options += [(before, each) for each in by_key[_shape(before, old)]]
        options += [
            (before, each)
            for each in by_key[before.name]
            if SequenceMatcher(None, old.tokens, each.new.tokens).quick_ratio() > 0.5
        ]
    taken = set[Edit]()
    for before, after in sorted(options, key=_distance):
        if before not in became and after not in taken:
            became[before] = after
            taken.add(after)
    return became


def _distance(pair: tuple[Edit, Edit]) -> tuple[int, bool]:
    return -len(commonpath([str(each.file) for each in pair])), pair[0].name != pair[1].name


def _is_renaming(edit: Edit, renames: Renames) -> bool:
    """Whether it differs only in its local names, and in the names of what was renamed."""
    old, new = edit.old or Part(), edit.new
    if not old.nodes or [each.shape for each in old.tokens] != [each.shape for each in new.tokens]:
        return False
    pairs = {(before.name, after.name) for before, after in zip(old.tokens, new.tokens, strict=True)}
    is_consistent = len(pairs) == len(dict(pairs)) == len({after for _, after in pairs})
    return is_consistent and all(
        before == after
        or (before.lstrip("."), after.lstrip(".")) in renames
        or (before in old.local_names - new.local_names and after in new.local_names - old.local_names)
        for before, after in pairs
    )


def _only_imports_what_moved(edit: Edit, renames: Renames, files: FileEdits) -> bool:
    if edit.name or not edit.old or edit.old is not (old := files.old_layout(str(edit.file))).whole:
        return False
    new = files.new_layout(str(edit.file))
    names = {last_name(target) for _, target in old.targets.items() ^ new.targets.items()}
    return bool(names) and old.rest.tokens == new.rest.tokens and names <= {name for each in renames for name in each}


def _leads_to_the_same(edit: Edit, files: FileEdits) -> bool:
    def definitions(layout_of: Callable[[str], Layout]) -> set[object]:
        found, places = set[object](), [(str(edit.file), str(edit.name))]
        for path, name in places:
            layout = layout_of(path)
            if name in layout.definitions:
                found.add(tuple(layout.definitions[name].tokens))
            elif target := layout.targets.get(name):
                module, _, member = target.rpartition(".")
                places += sorted({(each, member) for each in files.files.files_of(module)}.difference(places))
                modules = (layout_of(each).whole for each in files.files.files_of(target))
                found |= {tuple(each.tokens) for each in modules if each.lines}
        return found

    return bool(before := definitions(files.old_layout)) and before == definitions(files.new_layout)
