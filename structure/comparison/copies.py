"""A copy of a class has the digest of the original, and yet `isinstance`, `except` and `is` tell the two apart."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from structure.comparison.files import FileChanges
from structure.manifest import Workflow


class Copy(NamedTuple):
    name: str
    file: str

    @property
    def summary(self) -> str:
        return f"{self.name} is defined in more than one file, and the builds do not use the same ones"


def copies(files: FileChanges, old: Workflow, new: Workflow) -> Iterator[Copy]:
    """A class that has moved is none, since its old file no longer defines it."""
    before, after = _files_by_name(old), _files_by_name(new)
    for name in sorted(each for each in before.keys() & after.keys() if before[each] != after[each]):
        places = before[name] | after[name]
        if any(sum(name in side.get(each).members for each in places) > 1 for side in (files.old, files.new)):
            yield Copy(name, min(after[name] - before[name] or places))


def _files_by_name(workflow: Workflow) -> dict[str, set[str]]:
    found = defaultdict(set)
    for read in (each for body in workflow.bodies for each in body.reads):
        found[read.name.partition(".")[0]].add(read.file)
    return found
