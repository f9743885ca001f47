"""What `--fix` writes and refuses, with no engine."""

import re

import pytest

from structure.engines import TABLES
from structure.fixing.retiring import retired
from structure.fixing.sources import ByHand
from structure.program import Program
from structure.source.folders import Folder
from tests.fix.cases import BARRED, LEFT_ALONE, MENDED, RETIRED, Row
from tests.support.project import edited, write


def spelled_out(texts):
    return [each.replace("RUN(", "workflow.execute_activity(") for each in texts]


def builds_of(row, folder):
    write(folder, {"old/flows.py": row.source, "new/flows.py": edited(row.source, *spelled_out(row.edits))})
    return folder / "new/flows.py"


@pytest.mark.parametrize("name", MENDED)
def test_a_breaking_edit_is_put_behind_a_patch_once(name, diff, tmp_path):
    file = builds_of(MENDED[name], tmp_path)
    code, out = diff("--fix")
    assert code == 0 and "mends it" in out, out
    patch, written = re.search(r"Patch (\S+)", out)[1], file.read_text()
    shown = (written + out).replace(f'"{patch}"', "ID").replace(patch.replace("-", "_"), "NAME")
    assert [each for each in spelled_out(MENDED[name].expected) if each not in shown] == [], shown
    assert diff("--fix")[0] == 0 and file.read_text() == written


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_what_cannot_be_proved_is_left_alone(name, diff, tmp_path):
    authors = (file := builds_of(LEFT_ALONE[name], tmp_path)).read_text()
    code, out = diff("--fix")
    assert code == 1 and all(each in out for each in LEFT_ALONE[name].expected), out
    assert file.read_text() == authors


@pytest.mark.parametrize("name", BARRED)
def test_diff_knows_where_a_patch_cannot_work(name, diff, tmp_path):
    builds_of(BARRED[name], tmp_path)
    (answer, *words), out = BARRED[name].expected, diff()[1]
    assert f"  {answer}: " in out and all(each in out for each in words), out


@pytest.mark.parametrize("name", RETIRED)
def test_a_patch_is_deprecated_and_then_deleted(name, tmp_path):
    dialect, body, *stages = RETIRED[name]
    write(tmp_path, {"flows.py": Row(dialect, body, (), ()).source})
    program, table = Program(Folder(tmp_path)), TABLES["temporal" if dialect == "temporal" else "dbos"]
    if not stages[0]:
        with pytest.raises(ByHand, match="does not always ask for it first"):
            retired(program, table, "p", deletes=False)
    for deletes, expected in enumerate(filter(None, stages)):
        program, edits = retired(program, table, "p", deletes=bool(deletes))
        assert edits["flows.py"].decode() == Row(dialect, expected, (), ()).source
