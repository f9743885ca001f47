"""When a worker's start-up is over, and what is said when it never is."""

import os
import socket
import threading

import psutil
import pytest

from tests.support.project import command, write
from tests.support.workers import has, outcome
from upgrade_check import UpgradeCheck
from upgrade_check.check.checker import QUICK_FILES

W, WAIT, BEFORE, AFTER = "worker.py", "threading.Event().wait()", "pass  # before", "pass  # after"
OTHER_FEE = "rates.py", "fee=1", "fee=2"
ORDINARY = """
import http.server, multiprocessing, pathlib, socket, sqlite3, subprocess, tempfile, urllib.request
from dbos import DBOSClient

def before():
    assert os.environ["UPGRADE_CHECK"] == "1"
    os.makedirs("var/cache", exist_ok=True)
    logging.basicConfig(filename="var/worker.log")
    pathlib.Path("var/cache/rates").write_text("1")
    assert [each.read_text() for each in pathlib.Path("var/cache").iterdir()] == ["1"] and "var" in os.listdir()
    sqlite3.connect("shop.db").execute("create table orders (id)")
    app.SPOOL = tempfile.gettempdir()
    metrics = http.server.HTTPServer(("", int(sys.argv[1])), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=metrics.serve_forever, daemon=True).start()
    threading.Thread(target=report, daemon=True).start()
    multiprocessing.Lock()
    assert subprocess.check_output(["echo", "v1"]) == b"v1\\n"
    try:
        urllib.request.urlopen("http://flags.example.invalid")
    except OSError:
        pass

def report():
    while True:
        time.sleep(0.001)
        try:
            socket.create_connection(("127.0.0.1", int(sys.argv[1])))
        except OSError:
            pass

def after():
    DBOS.start_workflow(app.order, "at start-up").get_result()
    app.order("at start-up"), app.hold("at start-up")
    DBOSClient(system_database_url="postgresql://db.example.invalid/shop").list_workflows()
    time.sleep(20)

def main():"""
SERVED = """
import contextlib, worker
from starlette.applications import Starlette

@contextlib.asynccontextmanager
async def lifespan(_):
    await worker.asyncio.sleep(3)
    await worker.asyncio.to_thread(worker.main)
    yield

app = Starlette(lifespan=lifespan)
"""
BY_UVICORN = W, WAIT, "pass", "web.py", None, SERVED
UVICORN = "--worker", "uvicorn web:app --port 8000 --workers 4"


def test_ordinary_start_up_needs_no_flag_and_leaves_nothing(on_dbos):
    both = W, "def main():", ORDINARY, W, BEFORE, "before()", W, AFTER, "after()"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = "--worker", f"python worker.py {taken.getsockname()[1]}"
        result = on_dbos.judge(W, "    rates.load()", "    print('up')\n    rates.load()", both=both, flags=flags)
    assert outcome(result) == ("migrate", [])
    assert {"queue": "orders", "workflows": ["order"], "activities": ["hold", "ship"]} in [
        each | {"activities": [name for name in each["activities"] if name in ("hold", "ship")]}
        for each in result.json["workers"]
    ]
    assert not [each for name in ("var", "shop.db") for each in on_dbos.root.glob(f"*/{name}")]


def test_what_is_set_after_a_sleep_and_on_a_timer_is_seen(on_dbos):
    timer = W, "rates.load()", "threading.Timer(2, rates.load).start()"
    both = *timer, W, AFTER, "time.sleep(5)", W, WAIT, "while True: time.sleep(1)"
    assert has(on_dbos.judge(*OTHER_FEE, both=both), "review", "wiring-changed: RATES")


def test_a_lifespan_under_uvicorn(on_dbos):
    assert has(on_dbos.judge(*OTHER_FEE, both=BY_UVICORN, flags=UVICORN), "review", "wiring-changed: RATES")
    failed = on_dbos.judge("rates.py", "fee=1", "fee={}['MARKER']", both=BY_UVICORN, flags=UVICORN)
    assert failed.is_refusal("raised KeyError at rates.py:4")


FAILURES = {
    "raises": ("raise ValueError('MARKER')", "it raised ValueError at main.py:2"),
    "exits": ("sys.exit(3)", "it exits with status 3 at main.py:2"),
    "returns": ("pass", "it returns with no worker"),
    "waits": ("threading.Event().wait()", "it waits at main.py:2 with no worker"),
    "spins": ("while True: pass", "still starting at main.py:2 after 2 s"),
    "needs a server": (
        "socket.create_connection(('vault.invalid', 8200))",
        "main.py:2. If it needs that, add --allow-connect vault.invalid:8200",
    ),
    "retries for ever": ("while True: connect()", "add --allow-connect db.invalid:5432"),
    "lacks a module": ("import absent", "(no module named absent) at main.py:2"),
    "lacks a variable": ("os.environ['API_KEY']", "(the variable API_KEY is not set) at main.py:2"),
    "loses an error in a task": ("lose_an_error()", "with no worker, after it raised KeyError at retrying.py"),
    "is always killed": ("os.kill(os.getpid(), 9)", "was killed, twice"),
}
RETRYING = """
import asyncio, socket, time

def connect():
    try:
        socket.create_connection(("db.invalid", 5432))
    except OSError:
        time.sleep(30)

def lose_an_error():
    async def fail():
        {}["MARKER"]

    async def main():
        task = asyncio.create_task(fail())
        await asyncio.Event().wait()

    asyncio.run(main())
"""


@pytest.mark.parametrize(("line", "words"), FAILURES.values(), ids=FAILURES)
def test_a_bad_worker_fails_before_any_analysis(on_dbos, line, words):
    main = f"import os, socket, sys, threading; from retrying import *\n{line}\n"
    folder = on_dbos.build("main.py", None, main, "retrying.py", None, RETRYING)
    write(folder, {f"large/{number}.py": "" for number in range(QUICK_FILES)})
    flags = "--worker", "python main.py MARKER", "--baseline-ref", "no-such-ref", "--timeout", "0.5"
    assert on_dbos.cli(*flags, *on_dbos.where, folder=folder).is_refusal(words)


def test_one_that_is_killed_as_it_starts_is_tried_again(on_dbos):
    """It asks a server of the test's, which kills it the first time."""

    def answer():
        with server.accept()[0] as first:
            psutil.Process(int(first.recv(16))).kill()
        with server.accept()[0] as second:
            second.recv(16)

    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        ask = f"with __import__('socket').create_connection({address}) as c: c.send(b'%d' % os.getpid()); c.recv(1)"
        folder = on_dbos.build(W, "import app, rates", f"{ask}\nsys.exit(7)")
        threading.Thread(target=answer, daemon=True).start()
        flags = "--worker", "python worker.py", "--allow-connect", f"localhost:{address[1]}"
        assert on_dbos.cli(*flags, *on_dbos.where, folder=folder).err.count("exits with status 7") == 1


LOOKUP = """
import app
fee = 1

def apply():
    next(iter([app])).RATES.update(fee=fee)

def load():
    try:
        __import__("socket").create_connection(("rates.example.invalid", 443))
        apply()
    except OSError:
        pass
"""


def test_an_edit_behind_a_refused_lookup_counts(on_dbos):
    result = on_dbos.judge("rates.py", "fee = 1", "fee = 2", both=("rates.py", None, LOOKUP))
    assert has(result, "review", "start-up code in rates.py changed, and the check did not run it")


def test_from_manifests_an_edit_to_what_ran_counts(on_dbos):
    old, new = on_dbos.build(), on_dbos.build(W, '"v1"', '"blue"')
    for each in (old, new):
        assert command(each, "structure", f"--emit-structure={each}.json").code == 0
    flags = f"--baseline-structure={old}.json", f"--candidate-structure={new}.json", "--baseline-build=v1"
    result = on_dbos.cli("--worker", on_dbos.command, *on_dbos.where, *flags, "--format=json", folder=new)
    assert has(result, "review", "worker.py changed")


def test_the_library_and_a_console_script_of_the_projects_own(on_dbos, monkeypatch):
    script = "pyproject.toml", None, "[project.scripts]\nshop-worker = 'worker:main'\n"
    baseline = on_dbos.build(*script)
    monkeypatch.chdir(on_dbos.build(*script, *OTHER_FEE))
    report = UpgradeCheck.worker("shop-worker").run(
        database_url=on_dbos.url, baseline_source=baseline, baseline_build="v1"
    )
    assert [each.verdict for each in report.runs] == ["review"] and "UPGRADE_CHECK" not in os.environ
