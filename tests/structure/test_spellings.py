from textwrap import indent

import pytest

from structure.diff import diff
from tests.structure.spellings import CFG, FILES, STATEMENTS
from tests.structure.trees import manifest_of


def _rows():
    for read, statements in STATEMENTS.items():
        for each in statements:
            yield read, each
            yield read, f"def go():\n{indent(each, '    ')}\ngo()"
            yield read, f"def hook():\n    first = 1\n{indent(each, '    ')}"
    for read, files in FILES.items():
        yield from ((read, each) for each in files)


def _status(folder, read, other):
    source = (
        "#: app/__init__.py\n#: app/flows.py\n@DBOS@import os\nfrom app import cfg\n"
        f"@DBOS.workflow()\ndef flow(x):\n    return {read}\n"
        f"#: app/cfg.py\n{CFG}\n#: app/other.py\nfrom app import cfg\n{other}\n"
    )
    old, new = (manifest_of(folder / number, source.replace("777", number)) for number in ("777", "778"))
    return diff(old, new).workflows[0].status


@pytest.mark.parametrize(("read", "other"), list(_rows()))
def test_a_write_is_found_however_it_is_spelled(tmp_path, read, other):
    assert _status(tmp_path, read, other) == "changed"
