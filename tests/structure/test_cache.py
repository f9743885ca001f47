"""Helper processes and the cache may change how long an analysis takes, and nothing else."""

import os
import time

import psutil
import pytest

from structure.program import Program
from structure.source import cache, helpers
from structure.source.folders import Folder
from structure.source.helpers import Helpers, Task
from tests.structure.trees import write_tree

WHO = Task(eval, speed=1)
ASK = "__import__('os').getpid()"


@pytest.fixture
def cores(monkeypatch):
    return lambda count: monkeypatch.setattr(helpers, "available_cores", lambda: count)


@pytest.fixture
def fresh_cache(monkeypatch, tmp_path):
    def use(name):
        monkeypatch.setattr(cache, "_folder", lambda: tmp_path / name)
        return tmp_path / name

    return use


def _until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_a_helper_does_the_work_and_ends_with_the_block(cores, tmp_path):
    cores(2)
    done = tmp_path / "done"
    # The second is sent only once the first has come back.
    later = f"open({str(done)!r}, 'w').close()"
    with (pool := Helpers()).working():
        pool.request(WHO, [later, ASK])
        _until(done.exists)
        helper = pool.result(WHO, ASK)
    assert helper != os.getpid() and not psutil.pid_exists(helper)


@pytest.mark.parametrize("fate", ["os._exit(1)", "time.sleep(600)", "1 / 0"])
def test_the_caller_does_what_a_helper_fails_to(cores, tmp_path, fate):
    cores(2)
    taken = tmp_path / "taken"
    job = (
        f"(lambda os, time: 7 if os.getpid() == {os.getpid()} else (open({str(taken)!r}, 'w').close(), {fate}))"
        "(__import__('os'), __import__('time'))"
    )
    with (pool := Helpers()).working():
        pool.request(WHO, [job])
        _until(taken.exists)
        assert pool.result(WHO, job) == 7


def test_one_core_starts_no_helper(cores):
    cores(1)
    before = set(psutil.Process().children())
    with (pool := Helpers()).working(eager=True):
        pool.request(WHO, [ASK])
        assert set(psutil.Process().children()) <= before


def _large_tree(folder):
    body = "def f{0}(x):\n    return [each + {0} for each in x]\n"
    helpers_ = "".join(map(body.format, range(150)))
    flow = "#: flow{0}.py\n@DBOS@{1}@DBOS.workflow()\ndef flow{0}(x):\n    return f{0}(x)\n"
    return write_tree(folder, "".join(flow.format(number, helpers_) for number in range(30)))


def test_the_manifest_is_the_same_on_any_number_of_cores(cores, fresh_cache, tmp_path):
    tree, manifests = _large_tree(tmp_path / "tree"), []
    for count in (1, 3):
        cores(count)
        fresh_cache(f"cache{count}")
        manifests.append(Program(Folder(tree)).manifest)
    assert manifests[0] == manifests[1] and len(manifests[0].workflows) == 30


@pytest.mark.parametrize("damage", [lambda _: b"", lambda whole: whole[: len(whole) // 2], lambda _: b"\0 not ours"])
def test_a_damaged_cache_is_made_again(fresh_cache, tmp_path, damage):
    tree = write_tree(tmp_path / "tree", "#: a.py\n@DBOS@@DBOS.workflow()\ndef flow(): return 1\n")
    folder, manifest = fresh_cache("cache"), Program(Folder(tree)).manifest
    assert any(folder.iterdir())
    for each in folder.iterdir():
        each.write_bytes(damage(each.read_bytes()))
    assert Program(Folder(tree)).manifest == manifest
