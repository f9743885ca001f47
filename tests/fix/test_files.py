"""How `--fix` treats files, and how its edit is shown."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from structure.fixing import sources
from tests.fix.cases import LINE, MENDED, Row
from tests.support.project import command, edited, git, write

OLD = Row("sync", LINE, (), (), "\n# Café\n").source
NEW = edited(OLD, "    hold(item)", "    weigh('é')")
SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "Latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "tabs, and no last line end": lambda text: text.replace("    ", "\t").rstrip().encode(),
}
STEPS = "from dbos import DBOS\nRATE = 2\n@DBOS.step()\ndef insure():\n    return RATE\n"
SPREAD = {
    "old/shop/__init__.py": "",
    "old/shop/cover.py": STEPS,
    "old/shop/helpers.py": "from shop import cover\ndef prepare():\n    cover.insure()\n",
    "old/flows.py": edited(OLD, "    hold(item)", "    prepare()", "# Café", "from shop.helpers import prepare"),
    "new/shop/__init__.py": "",
    "new/shop/helpers.py": "def prepare():\n    pass\n",
}
SPREAD["new/flows.py"] = SPREAD["old/flows.py"]


def contents(folder):
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in folder.rglob("*.py")}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_keeps_its_encoding_line_ends_and_mode(way, diff, tmp_path):
    write(tmp_path, {"old/flows.py": OLD, "plain/flows.py": NEW, "new/flows.py": ""})
    (file := tmp_path / "new/flows.py").write_bytes(SAVED[way](NEW))
    file.chmod(0o751)
    shown = diff("--diff")[1].encode(errors="surrogateescape")
    assert file.read_bytes() == SAVED[way](NEW)
    assert diff("--fix")[0] == diff("--fix", builds=("old", "plain"))[0] == 0
    assert file.read_bytes() == SAVED[way]((tmp_path / "plain/flows.py").read_text()) != SAVED[way](NEW)
    assert file.stat().st_mode & 0o777 == 0o751
    subprocess.run(["git", "apply", "--reverse"], cwd=file.parent, input=shown, check=True)
    assert file.read_bytes() == SAVED[way](NEW)


def test_a_deleted_module_comes_back_and_markdown_has_the_edit(diff, tmp_path):
    write(tmp_path, SPREAD | {name.replace("new/", "applied/"): text for name, text in SPREAD.items()})
    code, markdown = diff("--format=markdown")
    edit = re.search(r"(?s)```diff\n(.*)```", markdown)[1]
    subprocess.run(["git", "apply"], cwd=tmp_path / "applied", input=edit.encode(), check=True)
    assert code == 1 and json.loads(diff("--fix", "--format=json")[1])["edit"] == edit
    assert contents(tmp_path / "new") == contents(tmp_path / "applied")
    assert (tmp_path / "new/shop/cover.py").read_text() == STEPS
    assert "from dbos import DBOS\n" in (tmp_path / "new/shop/helpers.py").read_text()


def test_no_file_is_left_written_if_another_cannot_be(diff, tmp_path, monkeypatch):
    write(tmp_path, SPREAD)
    before, write_whole = contents(tmp_path), sources.write_whole
    full = Path("/dev/full")
    monkeypatch.setattr(
        sources, "write_whole", lambda path, data: write_whole(full if path.stem == "cover" else path, data)
    )
    assert diff("--fix")[0] == 2 and contents(tmp_path) == before


def test_the_id_is_readable_stable_and_unused(diff, tmp_path):
    write(tmp_path, {"old/flows.py": OLD, "new/flows.py": NEW})
    [name] = set(re.findall(r'patch\("(.*)"\)', diff("--diff")[1]))
    assert re.fullmatch("use-weigh-[0-9a-f]{4}", name)
    write(tmp_path, {"new/flows.py": f"# More.\n{NEW}"})
    assert f'"{name}"' in diff("--diff")[1]
    write(tmp_path, {"new/other.py": f"TAKEN = {name!r}\n"})
    assert f'"{name}-2"' in diff("--diff")[1]


def test_workflows_that_share_a_helper_share_its_patch_and_one_that_cannot_be_mended_holds_none_back(diff, tmp_path):
    others = "".join(
        f"@DBOS.workflow()\ndef {each}(item):\n    prepare(item)\n" for each in ("again", "bulk", "refund")
    )
    old = (row := MENDED["in a helper"]).source + others
    write(tmp_path, {"old/flows.py": old, "new/flows.py": edited(old, *row.edits, "again(item", "again(item, why")})
    code, out = diff("--fix", "--format=json")
    answers = {each["name"]: each["compatibility"] for each in json.loads(out)["workflows"]}
    assert (code, answers) == (1, {"again": "breaking"} | dict.fromkeys(("bulk", "order", "refund"), "compatible"))
    assert (tmp_path / "new/flows.py").read_text().count("DBOS.patch(") == 1


@pytest.mark.parametrize(
    ("setting", "body", "words"),
    [
        ("", LINE, "without enable_patching"),
        ("CONFIG = {'enable_patching': True}", "DBOS.recv('approval')\nship(item)", "just before a wait"),
        ("CONFIG = {'enable_patching': True}", LINE, "NAME = DBOS.patch"),
    ],
)
def test_dbos_2_needs_its_setting_and_a_row_to_look_at(setting, body, words, diff, tmp_path):
    old = Row("sync", body, (), (), f"\n{setting}\n").source
    write(tmp_path, {"old/flows.py": old, "new/flows.py": edited(old, "    DBOS.recv", "    pack()\n    DBOS.recv")})
    write(tmp_path, dict.fromkeys(("old/requirements.txt", "new/requirements.txt"), "dbos==2.31.1\n"))
    assert words in re.sub(r"add_pack_\w+", "NAME", diff("--diff")[1]), words


def test_it_needs_source_and_edits_no_commit(diff, tmp_path):
    write(tmp_path, {"flows.py": OLD})
    for each in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path, *each)
    assert diff("--fix", builds=("HEAD", "HEAD")) == (
        2,
        "error: --fix edits a folder, and not a commit. Check the commit out, or use --diff.\n",
    )
    command(tmp_path, "structure", "--emit-structure", "old.json")
    code, error = diff("--fix", builds=("old.json", "."))
    assert code == 2 and "which a manifest lacks" in error
