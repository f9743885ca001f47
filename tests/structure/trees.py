"""Source trees written as one text, where a line `#: path` begins a file."""

import re
import textwrap

from structure.comparison.diff import diff
from structure.comparison.files import FileChanges
from structure.program import Program
from structure.source.folders import Folder
from tests.support.project import write

DBOS = "from dbos import DBOS\n"
TEMPORAL = "from temporalio import activity, workflow\n"


def files_in(text):
    _, *parts = re.split(r"(?m)^#: (.*)\n", textwrap.dedent(text))
    bodies = (each.replace("@DBOS@", DBOS).replace("@TEMPORAL@", TEMPORAL) for each in parts[1::2])
    return dict(zip(parts[::2], bodies, strict=True))


def write_tree(folder, text):
    write(folder, files_in(text))
    return folder


def compared(folder, old, new):
    """What `harvest-verify diff` finds between two texts."""
    before, after = (Program(Folder(write_tree(folder / name, text))) for name, text in (("old", old), ("new", new)))
    return diff(before.manifest, after.manifest, FileChanges(before.inventory, after.inventory))


def manifest_of(folder, text):
    return Program(Folder(write_tree(folder, text))).manifest
