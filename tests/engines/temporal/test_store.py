"""Which runs are read, and from where."""

import subprocess
import time

import pytest

from tests.support.project import BY_SOURCE, Project, write
from tests.support.shop import IN_FLIGHT, modules

MANY = 1_050  # more than a page of the listing


@pytest.fixture(scope="module")
def project(folder, temporal):
    project = Project(folder, "temporal", modules("temporal")).on_temporal(*temporal.new_namespace())
    script = "await start('running', 'steady'); await start('paused', 'order')"
    project.drive(script, later="await start('foreign', 'unknown', task_queue='other')")
    pause = ["temporal", "workflow", "pause", "--address", *project.where[1:], "-w", "paused", "--reason=test"]
    subprocess.run(pause, check=True, capture_output=True)
    return project


def test_paused_runs_are_checked_and_other_queues_are_out_of_scope(project):
    result = project.check(*BY_SOURCE, "--task-queue=orders")
    assert result.verdicts == {"running": "migrate", "paused": "migrate"}
    assert (result.code, result.json["out_of_scope"], result.runs["paused"]["state"]) == (0, 1, "paused")
    assert project.check(*BY_SOURCE).verdicts["foreign"] == "pin"


def test_filters(project):
    assert list(project.check("--workflow-name=steady", "--workflow-name=refund").runs) == ["running"]
    assert list(project.check("--query", "WorkflowId = 'paused'").runs) == ["paused"]
    assert project.check("--query", "no such syntax").is_refusal("refused the query")
    assert project.check("--task-queue=typo").is_refusal("Check its spelling")


def test_several_namespaces_and_an_unknown_one(project, shop_on):
    result = project.check("--namespace", shop_on("temporal").where[-1], "--namespace=missing")
    assert result.runs.keys() == {"running", "paused", "foreign", *IN_FLIGHT}
    assert result.is_refusal("missing could not be read: the namespace does not exist")


def test_temporals_own_variables_and_profiles(project):
    address, namespace = project.where[1::2]
    write(project.root, {"temporal.toml": f'[profile.live]\naddress = "{address}"\nnamespace = "{namespace}"'})
    for env in (
        {"TEMPORAL_ADDRESS": address, "TEMPORAL_NAMESPACE": namespace},
        {"TEMPORAL_CONFIG_FILE": str(project.root / "temporal.toml"), "TEMPORAL_PROFILE": "live"},
    ):
        assert len(project.cli("--app=app", "--format=json", env=env).runs) == 3


def test_requests_keep_to_the_cap(project):
    started = time.monotonic()
    project.check("--requests-per-second=1")
    assert time.monotonic() - started > 5  # two counts, a listing and three histories


def test_a_listing_of_several_pages(temporal, tmp_path):
    project = Project(tmp_path, "temporal", modules("temporal")).on_temporal(*temporal.new_namespace())
    starts = "await asyncio.gather(*(start(f'{batch}-{n}', 'steady') for n in range(50)))"
    project.drive("", later=f"for batch in range({MANY // 50}): {starts}")
    assert project.check("--limit=1").is_refusal(f"holds {MANY:,} runs")
