"""What a plan says. The engines' own folders carry plans out."""

from tests.support.project import BY_SOURCE
from tests.support.shop import export


def test_when_all_pass_the_builds_are_declared_compatible(shop, tmp_path):
    one_queue = ["--task-queue=orders"] * (shop.engine == "temporal")
    shop.check(*BY_SOURCE, *one_queue, "--output", tmp_path / "same.json", folder=shop.old)
    script = shop.cli("plan", tmp_path / "same.json").out
    assert "compatible" in script and all(line.startswith("#") for line in script.splitlines())
    assert ("its own executor id" in script.replace("\n#", "")) == (shop.engine == "dbos")


def test_a_sample_is_called_a_sample(dbos_shop, tmp_path):
    export(dbos_shop, tmp_path / "bundle", "--payload-policy=full", "--per-workflow=1")
    dbos_shop.cli(
        "--app=app", "--bundle", tmp_path / "bundle", *BY_SOURCE, "--format=json", "--output", tmp_path / "r.json"
    )
    assert "covers only a sample" in dbos_shop.cli("plan", tmp_path / "r.json").out


def test_runs_that_temporal_cannot_hold_stop_the_deploy(shop_on):
    shop = shop_on("temporal")
    assert "DO NOT DEPLOY" in shop.cli("plan", shop.report).out


def test_a_new_version_that_held_runs_are_on_stops_the_deploy(dbos_shop):
    assert (
        "DO NOT DEPLOY. Some runs must stay, and they are on v1"
        in dbos_shop.cli("plan", dbos_shop.report, "--build-id=v1").out
    )
