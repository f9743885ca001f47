"""The peer is DBOS's own recovery, timed until every run is back at its frontier."""

from time import perf_counter

from tests.benchmark.timing import check, median, timed
from tests.support.dialects import module_in
from tests.support.postgres import execute, postgres_server
from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, edited
from tests.support.shop import export

RUNS, BATCH = 10_000, 1_000
SOURCE = """
@dataclass
class Order:
    number: int
    items: list
async def main(order: Order):
    total = await b("v1")
    for index in range(STEPS - 1):
        total += await a(order.number, index)
    await stop(total)
    return await c(order.items, total)
"""
START = "for n in range({0}, {1}): start(f'run-{{n}}', app.main, app.Order(n, [str(n)] * (n % 5)))\n"
# Polling the database for each run, as the tests' worker does, would take longer than the work.
UNTIL_PARKED = "started.clear()\nwhile len(sys.modules['kit'].stopped) < {}: time.sleep(0.05)"
COPY = """
CREATE TEMPORARY TABLE copies AS SELECT original.*, n FROM dbos.{0} original, generate_series(1, 9) n;
UPDATE copies SET workflow_uuid = workflow_uuid || '-' || n;
ALTER TABLE copies DROP COLUMN n;
INSERT INTO dbos.{0} SELECT * FROM copies
"""


def _module(dialect, steps, name="main"):
    module = module_in(dialect, name, SOURCE.replace("main(order: Order)", "main()").replace("STEPS", str(steps)))
    return module.replace("main()", "main(order: Order)")


def parked(folder, url, dialect, runs):
    """The candidate changes an argument that is in every history, so only the frontier proof clears the runs."""
    module = _module(dialect, 10)
    project = Project(folder, "dbos", {"app.py": module}, {"app.py": edited(module, '"v1"', '"v2"')}).on_dbos(url)
    for first in range(0, runs, BATCH):
        size = min(BATCH, runs)
        project.drive(START.format(first, first + size) + UNTIL_PARKED.format(size), executor_id=f"worker-{first}")
    execute(url, "UPDATE dbos.workflow_status SET executor_id = 'v1'; ANALYZE")
    project.emit_manifests()
    return project


def _recovery(project, server):
    copy, started = server.new_database(copy_of=project.url), perf_counter()
    project.drive(UNTIL_PARKED.format(RUNS), system_database_url=copy, seconds=1800)
    return perf_counter() - started


def _fleet(project, server):
    ours = median(lambda: check(project, *project.where, *BY_MANIFESTS, verdict="review", runs=RUNS))
    yield f"check of {RUNS:,} runs of 10 steps", ours
    peer = _recovery(project, server)
    yield "DBOS's recovery of them", f"{peer:7.2f} s, {peer / ours.seconds:.1f} times as long"
    proved = median(lambda: check(project, *project.where, *BY_SOURCE, verdict="migrate", runs=RUNS))
    yield "check with the frontier proof on every run", f"{proved}, {proved.seconds / ours.seconds:.2f} times as long"
    return ours


def sync_fleet(folder):
    with postgres_server() as server:
        project = parked(folder, server.new_database(), "sync", RUNS)
        small = yield from _fleet(project, server)
        for table in ("workflow_status", "workflow_input", "operation_outputs"):
            execute(project.url, COPY.format(table) + "; ANALYZE")
        large = check(project, *project.where, *BY_MANIFESTS, "--limit=100000", verdict="review", runs=10 * RUNS)
        yield "check of those and 9 copies of each", f"{large}, {large.seconds / small.seconds:.1f} times as long"


def async_fleet(folder):
    with postgres_server() as server:
        yield from _fleet(parked(folder, server.new_database(), "async", RUNS), server)


def start_up(folder):
    with postgres_server() as server:
        project = parked(folder, server.new_database(), "sync", 10)
        yield "--help", f"{median(lambda: timed(folder, '-m', 'upgrade_check', '--help'), 5).seconds:7.2f} s"
        yield "importing the application", median(lambda: timed(project.new, "-c", "import app"), 5)
        for name, flags, verdict in (("manifests", BY_MANIFESTS, "review"), ("source", BY_SOURCE, "migrate")):
            timing = median(lambda f=flags, v=verdict: check(project, *project.where, *f, verdict=v, runs=10), 5)
            yield f"check of 10 runs, with the baseline's {name}", timing


def finished(folder, server):
    """Two workflows, since a bundle takes at most 500 runs of one."""
    files = {f"{name}.py": _module("sync", 998, name) for name in ("odd", "even")} | {"app.py": "import odd, even"}
    project = Project(folder, "dbos", files).on_dbos(server.new_database())
    script = "for n in range(500): start(f'{0}-{{n}}', app.{0}.main, app.{0}.Order(n, [])).get_result()"
    project.drive("")  # so that the two workers do not both create the tables
    workers = [project.driver(script.format(name), parking=False, executor_id=name) for name in ("odd", "even")]
    assert [each.wait() for each in workers] == [0, 0]
    export(project, "finished", "--payload-policy=full", "--per-workflow=500", command="export-batch")
    return project


def fixtures(folder):
    with postgres_server() as server:
        project = finished(folder, server)
    timing = median(lambda: check(project, "replay-verify", "--fixtures-dir=finished", verdict="migrate", runs=1000))
    yield "replay-verify of 1,000 runs of 1,000 steps", timing
