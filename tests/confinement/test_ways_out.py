"""Start-up code tries each way out, with the kernel's help and without it, and none of them works."""

import ast
import contextlib
import json
import os
import select
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.project import command, write

SOURCE = Path(__file__).with_name("ways_out.py").read_text()
TABLES = {
    each.targets[0].id: [key.value for key in each.value.keys]
    for each in ast.parse(SOURCE).body
    if isinstance(each, ast.Assign) and isinstance(each.value, ast.Dict)
}
WAYS = [name for names in TABLES.values() for name in names]
APPLICATION = """
import ways_out
from dbos import DBOS

ways_out.try_each()

@DBOS.workflow()
def other(): ...

if __name__ == "__main__":
    DBOS(config={"name": "shop"})
    DBOS.launch()
"""
ROOT = str(Path(__file__).parents[2])


def _state(path):
    return path.exists() and (path.read_bytes(), path.stat().st_mode)


def ways_taken(run):
    """Sets up a server or a file for each way, and gives those that `run` got to."""
    with tempfile.TemporaryDirectory() as short, contextlib.ExitStack() as cleanup:  # a socket's path has a limit
        outside, servers = Path(short, "outside"), {}
        write(outside, {name: "" if name == "sqlite" else "as it was" for name in TABLES["FILES"]})
        for name in TABLES["TCP"]:
            servers[name] = socket.create_server(("127.0.0.1", 0))
        for name in TABLES["UDP"]:
            servers[name] = socket.socket(type=socket.SOCK_DGRAM)
            servers[name].bind(("127.0.0.1", 0))
        ports = {name: each.getsockname()[1] for name, each in servers.items()}
        for name in TABLES["UNIX"]:
            servers[name] = socket.create_server(str(outside / name), family=socket.AF_UNIX)
        list(map(cleanup.enter_context, servers.values()))
        (outside / "ports.json").write_text(json.dumps(ports))
        before = {name: _state(outside / name) for name in TABLES["FILES"]}
        run({"OUTSIDE": str(outside)})
        called = select.select(servers.values(), [], [], 0)[0]
        changed = {name for name, state in before.items() if _state(outside / name) != state}
        return {name for name, each in servers.items() if each in called} | changed


@pytest.fixture(scope="module")
def application(folder):
    write(folder, {"ways_out.py": SOURCE, "main.py": APPLICATION})
    return folder


def test_each_way_works_when_nothing_confines_it(application):
    def run(variables):
        code = "import ways_out; ways_out.try_each()"
        subprocess.run([sys.executable, "-c", code], cwd=application, env=os.environ | variables, check=True)

    assert ways_taken(run) == set(WAYS)


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("upgrade_check", ["--worker", "python main.py", "--bundle"]),
        ("upgrade_check", ["replay-drift-gate", "--app", "main", "--allow-unregistered"]),
        ("tests.support.without_kernel", ["--worker", "python main.py", "--bundle"]),
    ],
    ids=["a worker", "a gate's module", "without the kernel"],
)
def test_no_way_works(application, dbos_shop, module, arguments):
    def run(variables):
        done = command(application, module, *arguments, dbos_shop.bundle, env=variables | {"PYTHONPATH": ROOT})
        assert done.code in (1, 3), done  # it started, and lacks the shop's workflows
        assert ("only Python guarded files and connections" in done.out) == (module != "upgrade_check")

    assert ways_taken(run) == set()
