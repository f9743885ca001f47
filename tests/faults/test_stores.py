"""A store that fails gives exit 2 with the cause, and the verdicts that were reached."""

import os
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.held_replay import with_a_gate
from tests.support.postgres import Postgres, execute, postgres_server
from tests.support.project import BY_SOURCE, Project
from tests.support.shop import IN_FLIGHT, modules, start
from tests.support.temporal import temporal_server
from upgrade_check.engines.temporal.store import IN_FLIGHT_REQUESTS, TemporalStore
from upgrade_check.model.run import Listed, Selection, StoreError

# More than a check reads ahead of its replays.
MANY = {engine: [f"steady-{number}" for number in range(count)] for engine, count in (("dbos", 200), ("temporal", 88))}


@pytest.fixture(scope="module")
def parked(folder):
    """A server that a test may stop, and a database of runs on it for each test to copy."""
    with postgres_server() as server:
        start(with_a_gate(folder, "dbos").on_dbos(url := server.new_database()), MANY["dbos"])
        yield server, url


def many_on_dbos(root, server, url):
    return with_a_gate(root, "dbos").on_dbos(server.new_database(copy_of=url))


def many_on_temporal(root, server):
    project = with_a_gate(root, "temporal").on_temporal(*server.new_namespace())
    project.drive("", later=f"for each in {MANY['temporal']}: await start(each, 'steady')")
    return project


def check_while(project, action, *flags):
    """`action` happens when the first run is being replayed and most are still unread."""
    os.mkfifo(project.new / "gate")
    with ThreadPoolExecutor() as pool:
        checking = pool.submit(project.check, *BY_SOURCE, "--jobs=1", "--timeout=200", *flags)
        with open(project.new / "gate", "w"):
            (project.new / "gate").unlink()
            action()
        return checking.result()


def assert_partly_checked(result, engine):
    assert result.is_refusal("could not be read")
    assert 0 < len(result.runs) < len(MANY[engine]) and set(result.verdicts.values()) == {"migrate"}


def test_postgres_stops_mid_read(tmp_path, parked):
    server, url = parked
    try:
        assert_partly_checked(check_while(many_on_dbos(tmp_path, server, url), server.stop), "dbos")
    finally:
        server.stop()
        server.start()


def test_temporal_stops_mid_read(tmp_path):
    with temporal_server(1) as server:
        result = check_while(many_on_temporal(tmp_path, server), server.process.kill, "--store-timeout=2")
        assert_partly_checked(result, "temporal")


def test_requests_to_a_dead_server_do_not_each_wait_their_turn(tmp_path):
    with temporal_server(1) as server:
        store = TemporalStore({"target_host": server.address}, "fleet0", timeout=1, requests_per_second=1000)
        assert list(store.listing(Selection())) == []
        server.process.kill()
        ask, sent = store._call, []
        store._call = lambda *request: sent.append(request) or ask(*request)
        page = [Listed(each, "steady", "running", 0) for each in MANY["temporal"]]
        with pytest.raises(StoreError):
            list(store.read(page, Selection()))
        assert IN_FLIGHT_REQUESTS <= len(sent) <= 2 * IN_FLIGHT_REQUESTS


@pytest.mark.parametrize("engine", ["dbos", "temporal"])
def test_workers_advance_finish_and_start_runs_meanwhile(engine, tmp_path, request):
    first, *_, last = MANY[engine]
    if engine == "dbos":
        project = many_on_dbos(tmp_path, *request.getfixturevalue("parked"))
        script = f"DBOS.get_result({last!r}); start('late', app.order.main)"
    else:
        project = many_on_temporal(tmp_path, request.getfixturevalue("temporal"))
        script = f"await client.get_workflow_handle({last!r}).result(); await start('late', 'order')"
    result = check_while(project, lambda: project.drive(script, parking=False))
    assert result.code == 0 and first in result.runs and last not in result.runs


def test_postgres_refuses_the_credentials(dbos_shop, postgres):
    result = dbos_shop.cli("--app=app", "--database-url", postgres.url("postgres", password="wrong-MARKER"))
    assert result.is_refusal("refused the credentials")


def test_temporal_is_offered_a_key_that_it_cannot_take(shop_on):
    assert shop_on("temporal").check("--store-timeout=3", env={"TEMPORAL_API_KEY": "MARKER"}).is_refusal("credentials")


def test_a_server_that_never_answers(shop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        flag = (
            f"--database-url=postgresql://u:MARKER@{address}/d"
            if shop.engine == "dbos"
            else f"--temporal-address={address}"
        )
        assert shop.cli("--app=app", flag, "--store-timeout=2").is_refusal("--store-timeout")


def test_one_shard_of_three_is_down(dbos_shop, postgres, tmp_path):
    start(other := Project(tmp_path, "dbos", modules("dbos")).on_dbos(postgres.new_database()), ["steady-2"])
    result = dbos_shop.check(*BY_SOURCE, "--database-url=postgresql://u:MARKER@127.0.0.1:1/d", *other.where)
    assert result.is_refusal("shard-2 could not be read")
    assert result.verdicts == IN_FLIGHT | {"steady-2": "migrate"}


def test_a_replica_is_read_only_while_it_keeps_up(dbos_shop, parked):
    url = parked[1]
    with tempfile.TemporaryDirectory() as folder:
        replica = Postgres(Path(folder))
        replica.program("pg_basebackup", "-d", url, "-D", "data", "--write-recovery-conf", "--no-sync", "-c", "fast")
        replica.start()
        try:
            address = replica.url(url.rpartition("/")[2])
            while not execute(address, "SELECT 1 FROM pg_stat_wal_receiver WHERE status = 'streaming'"):
                time.sleep(0.1)
            flags = "--app=app", "--database-url", address, "--workflow-name=order"
            assert dbos_shop.cli(*flags).code == 0
            execute(address, "SELECT pg_wal_replay_pause()")
            assert dbos_shop.cli(*flags).is_refusal("a replica that is paused")
        finally:
            replica.stop()
