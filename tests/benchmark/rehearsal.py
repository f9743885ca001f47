"""What a rehearsal adds to a check, beside the cost of as many open runs with the proof."""

from functools import partial

from tests.benchmark import on_dbos, on_temporal
from tests.benchmark.tables import OTHER
from tests.benchmark.timing import check, medians
from tests.support.postgres import postgres_server
from tests.support.project import BY_SOURCE, edited, write
from tests.support.temporal import temporal_server

RUNS = 500
FINISH = {
    "dbos": f"for n in range({RUNS}): start(f'done-{{n}}', app.main, app.Order(n, [])).get_result()",
    "temporal": f"""
for first in range(0, {RUNS}, 50):
    numbers = range(first, first + 50)
    runs = [await start(f"done-{{n}}", "Flow", app.Order(n, 4, []), start_signal="approve") for n in numbers]
    await asyncio.gather(*(each.result() for each in runs))
""",
}


def _costs(project, title, rounds, *flags):
    def checked(most_open, rehearsed):
        given = [*project.where, *flags, *BY_SOURCE, f"--rehearse={rehearsed}", f"--partition=1/{RUNS // most_open}"]
        return partial(check, project, *given, verdict="migrate")

    few, proved, rehearsed = medians(rounds, checked(10, 0), checked(RUNS, 0), checked(10, RUNS))
    proof, rehearsal = (each.seconds - few.seconds for each in (proved, rehearsed))
    yield (
        OTHER,
        f"{title}: {RUNS} finished runs that all differ, and {RUNS} open ones",
        f"{rehearsal:.1f} s and {proof:.1f} s",
    )
    source = (project.old / "app.py").read_text()
    write(project.new, {"app.py": edited(source, "import ", "import  ")})
    few, rehearsed = medians(rounds, checked(10, 0), checked(10, RUNS))
    yield OTHER, f"{title}: {RUNS} finished runs of which none differs", f"{rehearsed.seconds - few.seconds:.1f} s"
    write(project.new, {"app.py": source, "tool.py": "print(1)"})
    few, rehearsed = medians(rounds, checked(10, 0), checked(10, RUNS))
    yield (
        OTHER,
        f"{title}: a commit that changes nothing loaded, with `--rehearse 0` and without",
        f"{few} and {rehearsed}",
    )


def costs(folder, rounds):
    with postgres_server() as server:
        project = on_dbos.parked(folder / "dbos", server.new_database(), "sync", RUNS)
        project.drive(FINISH["dbos"], parking=False, executor_id="other")
        yield from _costs(project, "DBOS", rounds)
    with temporal_server(1) as server:
        project = on_temporal.parked(folder / "temporal", server, RUNS, 4)
        project.drive(FINISH["temporal"], seconds=900)
        yield from _costs(project, "Temporal", rounds, on_temporal.UNCAPPED)
