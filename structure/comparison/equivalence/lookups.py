"""The lookups in a module's table whose key comes from the run's input, which so tells the row that they find."""

from collections.abc import Iterator

from structure.analysis.cfg import EACH_ITEM, ITEMS, Compute, Load, Node
from structure.common.facts import A_KEY, Holds, Path
from structure.comparison.equivalence.immutable_fields import is_field_read
from structure.comparison.equivalence.side import Side


def lookups_by_input(side: Side) -> Iterator[tuple[Node, Path]]:
    keys = {node: each.key for node, each in side.lookups.items()} | {
        each: _key_of(side, each) for each in side.slice.kept - side.lookups.keys()
    }
    return ((node, path) for node, key in keys.items() if key and (path := _path_of(side, key)))


def lookups_by_a_text(side: Side) -> Iterator[tuple[Node, str]]:
    """Each with the digest of its key. The table may have no such row."""
    loads = (each for each in side.slice.kept if isinstance(each.op, Load) and each.op.access == "item or default")
    return ((each, str(each.part).removeprefix(ITEMS)) for each in loads if each.operands[0].module_value)


def _key_of(side: Side, node: Node) -> Node | None:
    match node.op, node.operands:
        case Load(part, "item"), [table, key] if part == ITEMS:
            pass
        case Compute("method", "get", "", [""] | ["", ""]), [table, key, *_]:
            pass
        case Compute("operator", "In"), [key, table]:
            pass
        case _:
            return None
    return key if table.module_value or _is_in_plain_data(side, table) else None


def _is_in_plain_data(side: Side, value: Node) -> bool:
    """Whether it is a field, at any depth, of a module's value that was seen to hold no object with operators."""
    value = side.fields.stored_for(value) or value
    return _is_in_plain_data(side, value.operands[0]) if is_field_read(value) else bool(value.contents)


def _path_of(side: Side, key: Node) -> Path | None:
    """An item of a list stands for them all."""
    if not isinstance(found := side.fields.origin(key), Node):
        return found
    owner = _path_of(side, found.operands[0]) if is_field_read(found) or found.part == EACH_ITEM else None
    path = owner and side.fields.field_of(owner, str(found.part))
    return path if path and not isinstance(path, Node) else None


def misses(rows: frozenset[str], path: Path, holds: Holds) -> bool:
    return holds(path, A_KEY) and not any(holds(path, (A_KEY, each)) for each in rows)
