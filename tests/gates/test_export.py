import hashlib
import json
import shutil

import pytest

from tests.support.project import BY_SOURCE, MARKER
from tests.support.shop import HOSTILE, IN_FLIGHT, export

MANIFEST = "harvest-sample-manifest.json"


def manifest_of(folder):
    return json.loads((folder / MANIFEST).read_text())


def sampled(folder):
    return {each["workflow_name"]: each["sampled_execution_ids"] for each in manifest_of(folder)["per_workflow"]}


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


def test_a_full_bundle_is_private_and_accounts_for_every_file(shop):
    manifest = manifest_of(shop.bundle)
    assert (manifest["status"], manifest["sampled_total"], manifest["in_flight_total"]) == ("complete", 6, 6)
    assert {name: each["sha256"] for name, each in manifest["files"].items()} == {
        name: hashlib.sha256(content).hexdigest() for name, content in contents(shop.bundle).items() if name != MANIFEST
    }
    assert {each.stat().st_mode & 0o777 for each in shop.bundle.iterdir()} == {0o600}
    assert all(name.replace("-", "").replace(".json", "").isalnum() for name in manifest["files"])


def test_a_bundle_gives_the_verdicts_of_its_fleet(shop):
    offline = shop.cli("--app=app", "--bundle", shop.bundle, *BY_SOURCE, "--format=json")
    assert offline.verdicts == IN_FLIGHT
    assert offline.json["runs"] == json.loads(shop.report.read_text())["runs"]


@pytest.mark.parametrize(("order", "first"), [("oldest", "order-1"), ("newest", HOSTILE)])
def test_a_sample_is_redacted_and_says_that_it_is_a_sample(shop, tmp_path, order, first):
    result = export(shop, tmp_path, "--per-workflow=1", "--order", order)
    assert result.code == 0 and "only a sample" in result.out and "no gate can replay" in result.err
    assert sampled(tmp_path) == {"order": [first], "refund": ["refund-1"], "steady": ["steady-1"]}
    for each in tmp_path.glob("run-*"):
        assert list(json.loads(each.read_text())["history"]) == ["commands"] and MARKER not in each.read_text()


def test_the_sample_is_counted_over_all_shards(dbos_shop, tmp_path):
    for each in dbos_shop.root.glob("runs.sqlite*"):
        shutil.copy(each, tmp_path)
    second = ["--database-url", f"sqlite:///{tmp_path}/runs.sqlite"]
    assert export(dbos_shop, tmp_path / "both", *second, "--per-workflow=3", "--workflow-name=order").code == 0
    assert [manifest_of(tmp_path / "both")[name] for name in ("sampled_total", "in_flight_total")] == [3, 8]
    assert export(dbos_shop, tmp_path / "one", *second, "--shard-id=2").code == 0
    assert manifest_of(tmp_path / "one")["inspected_shards"] == ["shard-2"]


@pytest.mark.parametrize("cap", ["--max-bytes", "--max-total-bytes"])
def test_what_a_cap_drops_is_recorded(dbos_shop, tmp_path, cap):
    assert export(dbos_shop, tmp_path, cap, "10").is_refusal(f"over {cap}")
    manifest = manifest_of(tmp_path)
    assert (manifest["status"], manifest["truncated_by_size"], len(manifest["export_failures"])) == ("partial", True, 6)
    assert sampled(tmp_path) == {"order": [], "refund": [], "steady": []}


def test_a_second_export_replaces_only_the_bundle(dbos_shop, tmp_path):
    folder, outside = shutil.copytree(dbos_shop.bundle, tmp_path / "bundle"), tmp_path / "kept.json"
    outside.write_text("{}")
    (folder / "notes.txt").write_text("mine")
    (folder / "link.json").symlink_to(outside)
    assert export(dbos_shop, folder, "--workflow-name=steady").code == 0
    assert set(contents(folder)) == {MANIFEST, "notes.txt", *manifest_of(folder)["files"]}
    assert sampled(folder) == {"steady": ["steady-1"]} and outside.read_text() == "{}"


@pytest.mark.parametrize("has_linked_manifest", [False, True])
def test_a_folder_of_other_json_is_refused(dbos_shop, tmp_path, has_linked_manifest):
    (tmp_path / "package.json").write_text("{}")
    if has_linked_manifest:
        (tmp_path / MANIFEST).symlink_to(dbos_shop.bundle / MANIFEST)
    before = contents(tmp_path)
    assert export(dbos_shop, tmp_path).is_refusal("is not a bundle")
    assert contents(tmp_path) == before


def test_an_export_that_reads_nothing_leaves_the_old_bundle(dbos_shop, tmp_path):
    folder = shutil.copytree(dbos_shop.bundle, tmp_path / "bundle")
    result = dbos_shop.cli("history", "export-sample", "--database-url=sqlite:///missing", "--output-dir", folder)
    assert result.is_refusal("shard-1 could not be read")
    assert contents(folder) == contents(dbos_shop.bundle)


def test_the_sample_size_has_a_limit(dbos_shop, tmp_path):
    assert export(dbos_shop, tmp_path, "--per-workflow=501").is_refusal("--per-workflow")


def test_one_run_in_any_state(shop):
    assert shop.cli("history", "export", "quick-1", *shop.where).json["workflow_name"] == "quick"
    assert shop.cli("history", "export", HOSTILE, *shop.where).json["execution_id"] == HOSTILE
    assert shop.cli("history", "export", "nobody", *shop.where).is_refusal("No run has that id")
