"""The peer is DBOS's own recovery, timed until every run is back at its frontier."""

from functools import partial
from time import sleep

from tests.benchmark.tables import OTHER, PROOF
from tests.benchmark.timing import beside_the_peer, check, medians, partitioned, stopwatch, timed
from tests.support.dialects import module_in
from tests.support.postgres import execute, postgres_server
from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, edited, git
from tests.support.shop import export

PARKED = 1_000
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
START = "for n in range({}): start(f'run-{{n}}', app.main, app.Order(n, [str(n)] * (n % 5)))\n"
# Polling the database for each run, as the tests' worker does, would take longer than the work.
UNTIL_PARKED = "started.clear()\nwhile len(sys.modules['kit'].stopped) < {}: time.sleep(0.05)"
COPY = """
CREATE TEMPORARY TABLE copies AS SELECT original.*, n FROM dbos.{0} original, generate_series(2, {1}) n;
UPDATE copies SET workflow_uuid = workflow_uuid || '-{2}' || n;
ALTER TABLE copies DROP COLUMN n;
INSERT INTO dbos.{0} SELECT * FROM copies; ANALYZE
"""
TRANSACTIONS = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = '{}'"
LARGE_STATE = "    order.items = [{'id': n, 'name': str(n)} for n in range(100_000)]\n    await stop(total)"


def _module(dialect, steps, name="main", source=SOURCE):
    module = module_in(dialect, name, source.replace("main(order: Order)", "main()").replace("STEPS", str(steps)))
    return module.replace("main()", "main(order: Order)")


def parked(folder, url, dialect, runs, source=SOURCE, steps=10):
    """The candidate changes an argument that is in every history, so only the frontier proof clears the runs."""
    module = _module(dialect, steps, source=source)
    project = Project(folder, "dbos", {"app.py": module}, {"app.py": edited(module, '"v1"', '"v2"')}).on_dbos(url)
    project.drive(START.format(runs) + UNTIL_PARKED.format(runs), seconds=900)
    project.emit_manifests()
    return project


def multiply(project, times, mark):
    for table in ("workflow_status", "workflow_input", "workflow_output", "operation_outputs"):
        execute(project.url, COPY.format(table, times, mark))


def _recovery(project, server, runs):
    copy = server.new_database(copy_of=project.url)
    with stopwatch() as timing:
        project.drive(UNTIL_PARKED.format(runs), system_database_url=copy, seconds=1800)
    return timing


def _checks(project, runs):
    flags = [*project.where, f"--limit={runs}"]
    return [
        partial(check, project, *flags, *builds, verdict=verdict, runs=runs)
        for builds, verdict in ((BY_MANIFESTS, "review"), (BY_SOURCE, "migrate"))
    ]


def _against_the_peer(project, server, dialect, runs, steps, rounds):
    what, peer = f"DBOS, {runs:,} {dialect} runs of {steps} steps", partial(_recovery, project, server, runs)
    return beside_the_peer(what, rounds, peer, *_checks(project, runs))


def _proved(project, dialect, runs):
    timing = _checks(project, runs)[1]()
    return PROOF, f"DBOS, {runs:,} {dialect} runs", timing, timing.memory, timing.own_memory


def _fleets(folder, server, dialect, rounds):
    """Returns the last, made ten times as large."""
    for runs, steps in ((100, 10), (100, 100), (PARKED, 10)):
        project = parked(folder / f"{runs}-{steps}", server.new_database(), dialect, runs, steps=steps)
        yield _against_the_peer(project, server, dialect, runs, steps, rounds)
    multiply(project, 10, "x")
    yield _proved(project, dialect, 10_000)
    return project


def _transactions(server, project):
    sleep(1)  # a backend reports its counts as it ends
    return execute(server.url("postgres"), TRANSACTIONS.format(project.url.rpartition("/")[2]))[0][0]


def sync_fleet(folder, rounds):
    with postgres_server() as server:
        project = yield from _fleets(folder, server, "sync", rounds)
        requests = partial(_transactions, server, project)
        yield from partitioned("DBOS, 10,000 runs", project, project.where, 10_000, requests)
        multiply(project, 10, "y")
        yield _proved(project, "sync", 100_000)


def million(folder, _):
    """From manifests, which gives each run a finding to keep, and takes a third of the proof's time."""
    with postgres_server() as server:
        project = parked(folder, server.new_database(), "sync", PARKED)
        for runs, mark in ((10_000, "x"), (100_000, "y"), (1_000_000, "z")):
            multiply(project, 10, mark)
            timing = _checks(project, runs)[0]()
            yield OTHER, f"DBOS, {runs:,} runs in review", f"{timing}, {timing.memory}, {timing.own_memory} its own"


def async_fleet(folder, rounds):
    with postgres_server() as server:
        yield from _fleets(folder, server, "async", rounds)


def small_fleets(folder, rounds):
    with postgres_server() as server:
        project = parked(folder / "ten", server.new_database(), "sync", 10)
        helped, imported, by_manifests, by_source = medians(
            rounds,
            partial(timed, folder, "-m", "upgrade_check", "--help"),
            partial(timed, project.new, "-c", "import app"),
            *_checks(project, 10),
        )
        yield OTHER, "`--help`", helped
        measured = f"{by_manifests} with manifests, {by_source} with source"
        yield OTHER, f"10 DBOS runs, of an application that imports in {imported}", measured
        yield OTHER, "The same by `--baseline-ref`, with 1 GB of assets", _with_assets(project).memory
        source = edited(SOURCE, "    await stop(total)", LARGE_STATE)
        large = _checks(parked(folder / "large", server.new_database(), "sync", 1, source), 1)[1]()
        yield OTHER, "One run whose state is 100,000 small dicts", f"{large}, {large.memory}"


def _with_assets(project):
    for number in range(4):
        with (project.old / f"film{number}.bin").open("wb") as file:
            file.truncate(250_000_000 + number)
    for arguments in (["init"], ["add", "."], ["commit", "--message=v1"]):
        git(project.old, *arguments)
    (project.new / "app.py").replace(project.old / "app.py")
    project.new = project.old
    return check(project, *project.where, "--baseline-ref=HEAD", "--baseline-build=v1", verdict="migrate", runs=10)


def fixtures(folder, rounds):
    """Two workflows, since a bundle takes at most 500 runs of one."""
    files = {f"{name}.py": _module("sync", 998, name) for name in ("odd", "even")} | {"app.py": "import odd, even"}
    script = "for each in (app.odd, app.even): start(each.__name__, each.main, each.Order(1, [])).get_result()"
    with postgres_server() as server:
        project = Project(folder, "dbos", files).on_dbos(server.new_database())
        project.drive(script, parking=False)
        multiply(project, 500, "x")
        export(project, "finished", "--payload-policy=full", "--per-workflow=500", command="export-batch")
    timing = check(project, "replay-verify", "--fixtures-dir=finished", verdict="migrate", runs=1000)
    yield OTHER, "`replay-verify`, 1,000 DBOS runs of 1,000 steps", timing
