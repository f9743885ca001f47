"""The lookups in a module's table whose key comes from the run's input, which so tells the row that they find."""

from collections.abc import Iterator

from structure.analysis.cfg import ITEMS, Compute, Load, Node
from structure.common.facts import A_KEY, Holds, Path
from structure.comparison.equivalence.side import Side


def lookups_by_input(side: Side) -> Iterator[tuple[Node, Path]]:
    for node in side.slice.kept:
        match node.op, node.operands:
            case Load(part, "item"), [table, key] if part == ITEMS:
                pass
            case Compute("method", "get", "", [""] | ["", ""]), [table, key, *_]:
                pass
            case Compute("operator", "In"), [key, table]:
                pass
            case _:
                continue
        if table.module_value and not isinstance(path := side.fields.origin(key), Node):
            yield node, path


def misses(rows: frozenset[str], path: Path, holds: Holds) -> bool:
    return holds(path, A_KEY) and not any(holds(path, (A_KEY, each)) for each in rows)
