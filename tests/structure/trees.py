"""Source trees written as one text, where a line `#: path` begins a file."""

import re
import textwrap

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


def manifest_of(folder, text):
    return Program(Folder(write_tree(folder, text))).manifest
