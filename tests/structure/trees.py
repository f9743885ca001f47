"""Source trees written as one text, where a line `#: path` begins a file."""

import re
import textwrap

from structure.program import Program
from structure.source.folders import Folder
from tests.support.project import write

DBOS = "from dbos import DBOS\n"
TEMPORAL = "from temporalio import activity, workflow\n"


def write_tree(folder, text):
    _, *parts = re.split(r"(?m)^#: (.*)\n", textwrap.dedent(text))
    write(
        folder,
        {
            name: body.replace("@DBOS@", DBOS).replace("@TEMPORAL@", TEMPORAL)
            for name, body in zip(parts[::2], parts[1::2], strict=True)
        },
    )
    return folder


def manifest_of(folder, text):
    return Program(Folder(write_tree(folder, text))).manifest
