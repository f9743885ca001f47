"""The cache may change how long an analysis takes, and nothing else."""

import os
import shutil
import sys

import pytest

from structure.program import Program
from structure.source import cache, readings
from structure.source.folders import Folder, text_hash
from tests.structure.trees import write_tree
from tests.support.project import command, edited

FLOW = "#: a.py\n@DBOS@@DBOS.workflow()\ndef flow(): return 'answer'\n"


@pytest.fixture
def entries(monkeypatch, tmp_path):
    folder = tmp_path / "cache" / ("a" * 20)
    monkeypatch.setattr(cache, "_folder", lambda: folder)
    return folder


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda _: b"\0 not ours",
        lambda whole: whole.replace(b"kind", b"kine").replace(b"flow", b"flaw"),
    ],
)
def test_a_damaged_cache_is_made_again(entries, tmp_path, damage):
    tree = write_tree(tmp_path / "tree", FLOW)
    manifest = Program(Folder(tree)).manifest
    assert any(entries.iterdir())
    for each in entries.iterdir():
        each.write_bytes(damage(each.read_bytes()))
    assert Program(Folder(tree)).manifest == manifest


def test_the_oldest_entries_make_room_and_other_files_stay(entries, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 250)
    earlier_release, foreign = entries.with_name("b" * 20), entries.with_name("photos")
    for age, path in enumerate([entries / "new", earlier_release / "old", entries / "older", foreign / "oldest"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(100))
        os.utime(path, (1000 - age, 1000 - age))
    cache.put("newest", 1)
    assert {each.name for each in entries.parent.glob("*/*")} == {"newest", "new", "old", "oldest", cache.TAG}


@pytest.mark.parametrize("home", ["missing", "unreadable"])
def test_no_home_folder_is_needed(tmp_path, monkeypatch, home):
    for name in ("HARVEST_VERIFY_CACHE", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    if home == "unreadable":  # by anyone, root too
        (tmp_path / "home").symlink_to("home")
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
    # As for a container's user, whom the password file does not list.
    (tmp_path / "sitecustomize.py").write_text("import pwd\npwd.getpwuid = {}.__getitem__")
    tree = write_tree(tmp_path / "tree", FLOW)
    result = command(tree, "structure", env={"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])})
    assert result.code == 0 and "1 clean" in result.out
    assert [each.name for each in tree.iterdir()] == ["a.py"]


SEARCHED = """
#: a.py
@DBOS@from rates import RATES
@DBOS.workflow()
def flow(): return RATES["low"]
#: rates.py
RATES = {"low": 1}
#: other.py
def greet(): print("hello")
"""


@pytest.mark.parametrize(
    ("old", "new", "is_reused"),
    [
        ('"hello"', '"hi"', True),
        ('"low": 1', '"low": 2', False),
        ('print("hello")', "import rates; rates.RATES.clear()", False),
        ('print("hello")', "from rates import RATES as TABLE", False),
        ("#: other.py", "#: more.py\nimport rates\nrates.RATES.clear()\n#: other.py", False),
        ("#: other.py", "#: another.py", False),
        ("def greet", "@DBOS@@DBOS.workflow()\ndef greet", False),
    ],
)
def test_a_manifest_is_reused_only_if_no_search_would_find_the_edit(
    entries, tmp_path, monkeypatch, old, new, is_reused
):
    assert Program(Folder(write_tree(tmp_path / "old", SEARCHED))).manifest
    program = Program(Folder(write_tree(tmp_path / "new", edited(SEARCHED, old, new))))
    manifest = program.manifest
    assert ("entries" not in vars(program)) == is_reused
    monkeypatch.setattr(cache, "get", lambda _: None)
    assert manifest == Program(Folder(tmp_path / "new")).manifest


@pytest.mark.parametrize("place", ["beside", "second/.cache"])
def test_a_restored_cache_is_warm_in_another_checkout(entries, tmp_path, monkeypatch, place):
    first = Program(Folder(write_tree(tmp_path / "first", SEARCHED)))
    made = first.manifest, first.inventory.whole()
    write_tree(tmp_path / "second", SEARCHED)
    restored = shutil.copytree(entries, tmp_path / place / entries.name, copy_function=shutil.copyfile)
    monkeypatch.setattr(cache, "_folder", lambda: restored)
    monkeypatch.setattr(cache, "put", lambda key, _: pytest.fail(f"{key} was made again"))
    second = Program(Folder(tmp_path / "second"))
    assert (second.manifest, second.inventory.whole()) == made


def test_an_analysis_that_was_freed_is_made_again_and_still_noticed_what_it_read(entries, tmp_path):
    program = Program(Folder(write_tree(tmp_path / "old", SEARCHED)))
    program.keeps_analysis = False
    assert program.manifest and "entries" not in vars(program)
    assert [each.workflow for each in program.entries] == program.manifest.workflows
    new = Program(Folder(write_tree(tmp_path / "new", edited(SEARCHED, '"low": 1', '"low": 2'))))
    assert new.manifest.workflows != program.manifest.workflows


def test_a_second_process_fills_the_cache_with_what_this_one_would_read(monkeypatch, tmp_path):
    monkeypatch.setenv("HARVEST_VERIFY_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_folder", cache._folder.__wrapped__)
    monkeypatch.setattr(readings, "available_cores", lambda: 2)
    monkeypatch.setattr(readings, "WORTH_A_PROCESS", 100)
    monkeypatch.setattr(readings, "_helpers", helpers := [])
    files = [b"import os\nos.environ['A'] = 'b'\n", b"def f(:", "NAME = 'caf\xe9'\n".encode("latin-1")]
    readings.read_ahead(readings.READERS, files)
    assert helpers[0].wait() == 0
    for kind, read in readings.READERS.items():
        assert all(cache.has(f"{kind}-{text_hash(each)}") for each in files)
        assert [cache.get(f"{kind}-{text_hash(each)}") for each in files] == list(map(read, files))
    readings.read_ahead(readings.READERS, files)
    assert len(helpers) == 1
