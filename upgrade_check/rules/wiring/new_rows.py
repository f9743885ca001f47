"""A table that has rows for an enum's new members, which no open run holds."""

from upgrade_check.model.observation import MEMBER, HeapNode


def without_new_rows(old: list[HeapNode], new: list[HeapNode], index: int) -> int | None:
    """Adds to `new` a copy of the global at that index, less those rows. None if it is no dict that has any."""
    table = new[new[index].edges[0][1]] if new[index].kind == "global" else None
    if not (table and table.label == "object" and new[table.edges[0][1]].label == "builtins.dict"):
        return None
    if (content := new[table.edges[1][1]]).label != "content":
        return None
    factory, *parts = content.edges
    rows = list(zip(parts[::2], parts[1::2], strict=True))
    keys = {key: str(new[key[1]].label) for key, _ in rows}
    if not any(each.startswith(MEMBER) for each in keys.values()):
        return None
    known = {f"{MEMBER}{each.label[1]}.{name[1:]}" for each in old if each.kind == "class" for name, _ in each.edges}
    kept = [part for row in rows if keys[row[0]] in known or not keys[row[0]].startswith(MEMBER) for part in row]
    if len(kept) == len(parts):
        return None
    new.append(content._replace(edges=(factory, *kept)))
    new.append(table._replace(edges=(table.edges[0], ("#content", len(new) - 1))))
    new.append(new[index]._replace(edges=(("", len(new) - 1),)))
    return len(new) - 1
