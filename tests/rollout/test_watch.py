import contextlib
import json
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, chdir
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import kubernetes_validate
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.packaging.formats import ROOT
from tests.support.project import BY_SOURCE, Project, checked, processes_in
from tests.support.shop import CANDIDATE, modules, start
from upgrade_check.cli.watch import watch
from upgrade_check.model.app import App
from upgrade_check.options import Options
from upgrade_check.watch.metrics import Metrics
from upgrade_check.watch.rounds import Rounds
from upgrade_check.watch.status import Status

# One run ends, one gets a message, and one begins.
MOVES = {
    "dbos": "DBOS.cancel_workflow('order-1'); DBOS.send('order-2', 1); start('refund-1', app.refund.main)",
    "temporal": "await client.get_workflow_handle('order-1').terminate(); await signal('order-2', 'note')\n"
    "await start('refund-1', 'refund'); await rest('order-2')",
}


def fetch(port, path, **headers):
    try:
        with build_opener(ProxyHandler({})).open(Request(f"http://127.0.0.1:{port}{path}", headers=headers)) as page:
            return page.status, page.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_it_outlives_an_outage_and_never_calls_a_stale_result_safe(dbos_shop, tmp_path):
    def metrics():
        families = text_string_to_metric_families(fetch(port, "/metrics")[1])
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    with sqlite3.connect(dbos_shop.root / "runs.sqlite") as original, sqlite3.connect(tmp_path / "runs") as copy:
        original.backup(copy)
    flags = ["--app=app", *BY_SOURCE, f"--database-url=sqlite:///{tmp_path}/runs", "--workflow-name=steady", "--jobs=1"]
    output = ["--every=0.1", "--listen=0", "--format=json", f"--output={tmp_path / 'report.json'}"]
    shutil.copytree(dbos_shop.old, tmp_path / "v1")
    shutil.copytree(dbos_shop.new, tmp_path / "v2")
    command = [sys.executable, "-m", "upgrade_check", "watch", *flags, *output]
    with subprocess.Popen(command, cwd=tmp_path / "v2", stderr=subprocess.PIPE, text=True) as process:
        try:
            port = int(process.stderr.readline().split()[-1].rstrip("."))
            until(lambda: fetch(port, "/healthz")[0] == 200)
            assert metrics()["upgrade_check_safe",] == metrics()["upgrade_check_runs", "v1", "migrate", "steady"] == 1
            assert "steady-1" in fetch(port, "/")[1]
            assert fetch(port, "/", Host="shop.example.invalid:80")[0] == 403

            (tmp_path / "runs").rename(tmp_path / "away")
            until(lambda: json.loads((tmp_path / "report.json").read_text())["exit_code"] == 2)
            stale = json.loads(fetch(port, "/report.json")[1])
            assert re.search("is stale: (the schedules of )?shard-1 could not be read", stale["incomplete"][0])
            assert "Not safe" in stale["answer"]
            assert fetch(port, "/healthz")[0] == 503
            assert (metrics()["upgrade_check_safe",], metrics()["upgrade_check_stale",]) == (0, 1)

            (tmp_path / "away").rename(tmp_path / "runs")
            until(lambda: metrics()["upgrade_check_safe",])
        finally:
            process.send_signal(signal.SIGTERM)
        assert checked(process.wait(), "", process.stderr.read()).code == 0
    assert processes_in(tmp_path) == []


@pytest.mark.parametrize("engine", list(MOVES))
def test_a_round_judges_only_the_runs_that_are_new_or_have_moved(engine, tmp_path, temporal):
    project = Project(tmp_path, engine, modules(engine), modules(engine, **CANDIDATE))
    project.on_dbos() if engine == "dbos" else project.on_temporal(*temporal.new_namespace())
    start(project, ["order-1", "order-2"])
    store = dict(zip((each[2:].replace("-", "_") for each in project.where[::2]), project.where[1::2], strict=True))
    options = Options.of(store | {"baseline_source": project.old, "baseline_build": "v1", "jobs": 1})
    with chdir(project.new), ExitStack() as cleanup:
        rounds = Rounds(App("app"), options, cleanup)
        first = rounds.next()
        assert rounds.next() == first and rounds.runs_judged == 2
        project.drive(MOVES[engine], **{"executor_id": "other"} if engine == "dbos" else {})
        verdicts = {each.execution_id: each.verdict for each in rounds.next().runs}
        assert verdicts == {"order-2": "review", "refund-1": "pin"} and rounds.runs_judged == 4


def test_a_deadline_ends_even_a_round_that_is_under_way(dbos_shop):
    flags = ["--app=app", *BY_SOURCE, *dbos_shop.where, "--jobs=1"]
    result = dbos_shop.cli("watch", "--until-safe", "--deadline=0.5", *flags)
    assert result.code == 2 and "The deadline has passed" in result.err


@pytest.mark.parametrize("dropped", [0, 1])
def test_a_deadline_is_told_though_a_library_wraps_or_drops_its_interrupt(monkeypatch, capsys, dropped):
    def wrapping(_):
        for _ in range(dropped):
            with contextlib.suppress(KeyboardInterrupt):
                time.sleep(30)
        try:
            time.sleep(30)
        except KeyboardInterrupt as error:
            raise RuntimeError from error
        pytest.fail("it was not interrupted")

    monkeypatch.setattr(Rounds, "next", wrapping)
    flags = ["--app=app", "--database-url=sqlite:///runs.sqlite", "--until-safe", "--deadline=0.5"]
    assert watch.main(flags, standalone_mode=False) == 2
    assert "The deadline has passed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--deadline=5"], "Give both"), (["--listen=everywhere"], "takes a port"), (["--bundle=."], "ever moves")],
)
def test_bad_flags_are_refused(dbos_shop, flags, words):
    assert dbos_shop.cli("watch", "--app=app", *flags).is_refusal(words)


def test_the_recipe_fits_kubernetes_and_names_only_flags_and_metrics_that_exist():
    deployment, _, rules = yaml.safe_load_all((ROOT / "docs/recipes/kubernetes-watch.yml").read_text())
    assert kubernetes_validate.validate(deployment, kubernetes_validate.latest_version(), strict=True)
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    assert watch.make_context("watch", container["command"][2:]).params["every"] == 60
    named = {name for each in rules["spec"]["groups"][0]["rules"] for name in re.findall(r"upgrade_\w+", each["expr"])}
    assert len(named) == 2 and named <= {each.name for each in Metrics(Status(1)).collect()}
