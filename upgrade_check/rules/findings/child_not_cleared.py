"""A run is only as safe as its open children."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from upgrade_check.rules.case import RawFinding


def child_not_cleared(
    open_children: dict[int, dict[str, str]],
    ids: list[str],
    is_cleared: list[bool],
    has_changed: Callable[[int, str], bool],
) -> Iterator[tuple[int, RawFinding]]:
    """Runs are numbered. `open_children` maps a parent to its children's ids and workflow names."""
    checked = set(ids)
    parents = defaultdict(list)
    doubtful = [run for run, cleared in enumerate(is_cleared) if not cleared]
    for parent, children in open_children.items():
        for child, name in children.items():
            parents[child].append((parent, name))
            if child not in checked and has_changed(parent, name):
                doubtful.append(parent)
                summary = f"an open child, {name}, was not checked, and its workflow changed"
                yield parent, RawFinding("child-not-cleared", summary, child, child_workflow=name)
    told = set()
    for run in doubtful:
        if ids[run] not in told:
            told.add(ids[run])
            for parent, name in parents[ids[run]]:
                doubtful.append(parent)
                summary = f"an open child, {name}, does not get migrate"
                yield parent, RawFinding("child-not-cleared", summary, ids[run], child_run=ids[run])
