"""The exit table, cell by cell."""

import json
import shutil

import pytest

from tests.support.project import command, write
from tests.support.shop import export

MANIFEST = "harvest-sample-manifest.json"
COMPLETE = "--require-complete-coverage"


def gate(shop, folder, *flags, build=None):
    return command(build or shop.old, "upgrade_check", "replay-drift-gate", folder, "--app=app", *flags)


def a_file(folder, name="steady"):
    return next(folder.glob(f"run-{name}*"))


def change_manifest(folder, change):
    manifest = json.loads((folder / MANIFEST).read_text())
    change(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))


@pytest.fixture
def copy(dbos_shop, tmp_path):
    return shutil.copytree(dbos_shop.bundle, tmp_path / "bundle")


@pytest.fixture
def only_quick(shop, tmp_path):
    write(build := shutil.copytree(shop.old, tmp_path / "build"), {"app.py": "import quick"})
    return build


def test_0_clean_with_coverage(shop):
    result = gate(shop, shop.bundle, COMPLETE)
    assert result.code == 0 and "covers 6 of 6 runs" in result.out


def test_1_names_the_event_and_what_the_code_did(shop):
    result = gate(shop, shop.bundle, "--format=json", build=shop.new)
    [diverged] = [each for each in result.json["runs"] if each["outcome"] != "clean"]
    assert (result.code, diverged["execution_id"]) == (1, "refund-1")
    assert diverged["findings"][0]["event_index"] and "where the code issues" in diverged["findings"][0]["detail"]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda folder: a_file(folder).write_text("{"), "not valid JSON"),
        (lambda folder: (folder / MANIFEST).write_text("[]"), "is not a harvest-sample-manifest file"),
        (lambda folder: a_file(folder).unlink(), "missing runs: steady-1"),
        (lambda folder: shutil.copy(a_file(folder), folder / "extra.json"), "unexpected files: extra.json"),
        (lambda folder: a_file(folder).write_text(a_file(folder).read_text() + " "), "another hash"),
        (lambda folder: change_manifest(folder, lambda m: m.update(sampled_total=7)), "another total"),
        (lambda folder: change_manifest(folder, lambda m: m["per_workflow"][0].update(sampled=9)), "count for: order"),
    ],
)
def test_2_wins_over_1_when_the_folder_is_damaged(dbos_shop, copy, damage, words):
    damage(copy)
    assert gate(dbos_shop, copy, build=dbos_shop.new).is_refusal(words)


def test_2_also_for_the_full_check(dbos_shop, copy):
    a_file(copy).unlink()
    assert dbos_shop.cli("--app=app", "--bundle", copy).is_refusal("missing runs: steady-1")


def test_2_redacted(shop, tmp_path):
    export(shop, tmp_path)
    assert gate(shop, tmp_path).is_refusal("--payload-policy full")


def test_2_an_export_that_dropped_runs(dbos_shop, tmp_path):
    export(dbos_shop, tmp_path, "--payload-policy=full", "--max-total-bytes=2000")
    assert gate(dbos_shop, tmp_path).is_refusal("The export dropped runs")


def test_2_unregistered_and_3_if_all_are_skipped(shop, only_quick):
    assert gate(shop, shop.bundle, build=only_quick).is_refusal("--allow-unregistered")
    skipped = gate(shop, shop.bundle, "--allow-unregistered", build=only_quick)
    assert skipped.code == 3 and "6 skipped" in skipped.out


def test_3_empty_unless_allowed(shop, tmp_path):
    assert export(shop, tmp_path, "--workflow-name=quick").code == 0
    assert gate(shop, tmp_path).code == 3
    assert gate(shop, tmp_path, "--allow-empty-bundle").code == 0


def test_3_even_if_allowed_when_a_shard_was_missed(dbos_shop, tmp_path):
    assert export(dbos_shop, tmp_path, "--workflow-name=quick", "--database-url=sqlite:///missing").code == 2
    assert gate(dbos_shop, tmp_path, "--allow-empty-bundle").code == 3


def test_4_a_shard_was_missed(dbos_shop, tmp_path):
    assert "lower bound" in export(dbos_shop, tmp_path, "--payload-policy=full", "--database-url=sqlite:///missing").out
    assert [gate(dbos_shop, tmp_path, *flags).code for flags in ([], [COMPLETE])] == [0, 4]


def test_4_no_manifest(dbos_shop, copy):
    (copy / MANIFEST).unlink()
    assert [gate(dbos_shop, copy, *flags).code for flags in ([], [COMPLETE])] == [0, 4]


def test_4_a_type_has_no_sample(dbos_shop, copy):
    unsampled = {"workflow_name": "rare", "sampled": 0, "in_flight_total": 1, "sampled_execution_ids": []}
    change_manifest(copy, lambda manifest: manifest["per_workflow"].append(unsampled))
    result = gate(dbos_shop, copy, COMPLETE)
    assert result.code == 4 and "no sample: rare" in result.out
