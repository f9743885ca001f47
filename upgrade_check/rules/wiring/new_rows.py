"""A table that has rows for an enum's new members, which no open run holds."""

from itertools import compress

from upgrade_check.model.observation import MEMBER, HeapNode


def without_new_rows(old: list[HeapNode], new: list[HeapNode], index: int) -> int | None:
    """Adds to `new` a copy of the global at that index, less those rows. None if it is no dict that has any."""
    table = new[new[index].edges[0][1]] if new[index].kind == "global" else None
    if not (table and table.label == "object" and new[table.edges[0][1]].label == "builtins.dict"):
        return None
    if (content := new[table.edges[1][1]]).label != "rows":
        return None
    (name, at), *rows = content.edges
    keys = [str(new[each].label) for _, each in new[at].edges]
    if not any(each.startswith(MEMBER) for each in keys):
        return None
    known = {f"{MEMBER}{each.label[1]}.{name[1:]}" for each in old if each.kind == "class" for name, _ in each.edges}
    are_kept = [each in known or not each.startswith(MEMBER) for each in keys]
    if all(are_kept):
        return None
    new.append(new[at]._replace(edges=tuple(compress(new[at].edges, are_kept))))
    new.append(content._replace(edges=((name, len(new) - 1), *compress(rows, are_kept))))
    new.append(table._replace(edges=(table.edges[0], ("#content", len(new) - 1))))
    new.append(new[index]._replace(edges=(("", len(new) - 1),)))
    return len(new) - 1
