"""The rounds of `watch`, in this process, which is that of the command less its loop."""

from contextlib import ExitStack, chdir, contextmanager
from time import perf_counter

import psutil

from tests.benchmark import on_dbos
from tests.benchmark.tables import OTHER
from tests.benchmark.timing import Timing, resident
from tests.support.postgres import execute, postgres_server
from upgrade_check.model.app import App
from upgrade_check.options import Options
from upgrade_check.reports import render
from upgrade_check.watch.rounds import Rounds

TABLES = ("workflow_status", "workflow_input", "workflow_output", "operation_outputs")
ARRIVE = """
CREATE TEMPORARY TABLE copies AS SELECT * FROM dbos.{0} WHERE workflow_uuid ~ '^run-[0-9]{{1,2}}$';
UPDATE copies SET workflow_uuid = workflow_uuid || '-round{1}';
INSERT INTO dbos.{0} SELECT * FROM copies
"""
LEAVE = "DELETE FROM dbos.workflow_status WHERE workflow_uuid LIKE '%-round{}'"


def _round(rounds, runs):
    started = perf_counter()
    report = rounds.next()
    render(report, "json")
    assert report.migrate == len(report.runs) == runs
    return Timing(perf_counter() - started)


@contextmanager
def _watching(folder):
    with postgres_server() as server:
        project = on_dbos.parked(folder, server.new_database(), "sync", 100)
        given = {"database_url": project.url, "baseline_source": project.old, "baseline_build": "v1"}
        with chdir(project.new), ExitStack() as cleanup:
            yield project, Rounds(App("app"), Options.of(given), cleanup)


def memory(folder, _rounds):
    sizes = []
    with _watching(folder) as (project, watch):
        for number in range(200):
            execute(project.url, LEAVE.format(number - 1))
            for table in TABLES:
                execute(project.url, ARRIVE.format(table, number))
            _round(watch, 200)
            sizes.append((psutil.Process().memory_info().rss, resident(psutil.Process())))
    for index, what in enumerate(["its own process", "with its workers"]):
        most = (max(each[index] for each in sizes[at : at + 50]) / 1e6 for at in range(0, 200, 50))
        title = f"`watch`, with 100 runs coming and 100 going in each round: the peak of each 50 rounds, {what}"
        yield OTHER, title, ", ".join(f"{each:.0f}" for each in most) + " MB"


def unmoved(folder, rounds):
    with _watching(folder) as (project, watch):
        on_dbos.multiply(project, 100, "x")
        first, *later = (_round(watch, 10_000) for _ in range(rounds + 1))
    median = sorted(later)[rounds // 2]
    measured = f"{first} and {median} ({median.seconds / first.seconds:.1%})"
    yield OTHER, "`watch`, 10,000 DBOS runs: the first round, and one with none moved", measured
