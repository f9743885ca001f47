"""Whatever a candidate does costs one run's verdict."""

import pytest

from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import BY_MANIFESTS, processes_in
from tests.support.table import row

SOURCE = """
import mischief
async def main():
    await a()
    await stop()
"""
MISCHIEF = """
import os, signal, sys, time
def spins():
    while True:
        pass
def sleeps():
    time.sleep(1000)
def hoards():
    return [b"x" * 2**20 for _ in range(2000)]
def exits():
    os._exit(0)
def quits():
    sys.exit(0)
def crashes():
    os.kill(os.getpid(), signal.SIGSEGV)
def floods():
    for _ in range(20_000):
        os.write(1, b"MARK" b"ER" * 200)
        os.write(2, b"MARK" b"ER" * 200)
"""
VERDICTS = {
    "spins": "review replay-timed-out root-changed",
    "sleeps": "review replay-timed-out root-changed",
    "hoards": "review replay-timed-out root-changed",
    "exits": "pin replay-failed root-changed",
    "quits": "pin replay-failed root-changed",
    "crashes": "pin replay-failed root-changed",
    "floods": "review root-changed",
}
ROWS = [
    each
    for name, verdict in VERDICTS.items()
    for each in (
        row(name, source=SOURCE, old="await a()", new=f"mischief.{name}(); await a()", gives=verdict),
        row(f"after_{name}", source=SOURCE, gives="migrate unchanged"),
    )
]


def module_of(dialect, name, source):
    module = module_in(dialect, name, source)
    passed_through = "with workflow.unsafe.imports_passed_through():\n    import mischief"
    return module.replace("import mischief", passed_through) if dialect == "temporal" else module


@pytest.mark.parametrize("dialect", ["sync", "temporal"])
def test_the_other_runs_keep_their_verdicts(dialect, tmp_path, request):
    engine = "dbos" if dialect == "sync" else dialect
    project = table.build(tmp_path, engine, ROWS, lambda *each: module_of(dialect, *each))
    for folder in (project.old, project.new):
        (folder / "mischief.py").write_text(MISCHIEF)
    project.on_dbos() if engine == "dbos" else project.on_temporal(*request.getfixturevalue("temporal").new_namespace())
    table.park(project, ROWS)
    project.emit_manifests()
    runs = project.check(*BY_MANIFESTS, "--timeout=5", "--memory-limit=600").runs
    for each in ROWS:
        table.expect(runs[each.name], each.gives)
    assert processes_in(tmp_path) == []
