import json

import pytest

from tests.engines.temporal.finding_cases import ROWS, module_of
from tests.support import table
from tests.support.project import BY_SOURCE, command

each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)


def export(project, name):
    bundle = project.root / name
    assert (
        project.cli("history", "export-sample", *project.where, "--output-dir", bundle, "--payload-policy=full").code
        == 0
    )
    return {each.name: json.loads(each.read_text()) for each in bundle.glob("run-*.json")}


@pytest.fixture(scope="module")
def project(folder, temporal):
    project = table.build(folder, "temporal", ROWS, module_of).on_temporal(*temporal.new_namespace())
    table.park(project, ROWS)
    project.by_manifests, project.by_source = table.check_both_ways(project)
    return project


@each_row
def test_with_manifests(project, row):
    table.expect(project.by_manifests[row.name], row.gives, row.says)


@each_row
def test_with_the_baselines_source(project, row):
    table.expect(project.by_source[row.name], row.with_source or row.gives)


def test_nothing_is_written(project):
    lengths = {each["execution_id"]: len(each["history"]["events"]) for each in export(project, "after").values()}
    checked = {name: each["history_length"] for name, each in project.by_manifests.items() if each["history_length"]}
    for each in ROWS:
        if each.later:  # the server times out the tasks that it offered to the stopped worker
            checked.pop(each.name, None)
    assert checked.items() <= lengths.items()
    assert not list(project.root.rglob("effect"))


def test_a_run_before_a_new_patch_is_told_its_id(project):
    table.expect(project.by_source["patch_not_reached"], "review root-changed", "has not passed patch rush")


def test_every_prefix_that_ends_between_tasks_migrates(project):
    (prefixes := project.root / "prefixes").mkdir()
    wanted = ("every_command", "update_unchanged", "past_signal_type", "child_unchanged", "patch_passed")
    for run in (each for each in export(project, "whole").values() if each["execution_id"] in wanted):
        events = run["history"]["events"]
        for end in range(1, len(events) + 1):
            following = json.dumps(events[end : end + 1])
            # The server writes a task's completion and its commands in one transaction.
            is_inside = any(
                sign in following for sign in ("workflowTaskCompleted", "UpdateAccepted", "UpdateCompleted")
            )
            if not is_inside:
                (prefixes / f"{run['execution_id']}-{end}.json").write_text(json.dumps({"events": events[:end]}))
    result = command(project.old, "upgrade_check", "--app=app", "--bundle", prefixes, *BY_SOURCE, "--format=json")
    assert len(result.json["runs"]) == len(list(prefixes.iterdir())) > 40
    assert [each for each in result.json["runs"] if each["verdict"] != "migrate"] == []
