from functools import partial

import pytest

from tests.rules.helper_cases import ON_TEMPORAL, ROWS
from tests.support import table
from tests.support.dialects import module_in, with_direct_activities
from tests.support.project import BY_MANIFESTS


def temporal_module(name, source):
    activities = {"a": "one", "b": "two", "c": "three", "stop": "parked"}
    return with_direct_activities(module_in("temporal", name, source), activities)


def checked(project, rows):
    table.park(project, rows)
    project.emit_manifests()
    return project.check(*BY_MANIFESTS).runs


@pytest.fixture(scope="module")
def dbos_runs(folder):
    return checked(table.build(folder, "dbos", ROWS, partial(module_in, "sync")).on_dbos(), ROWS)


@pytest.fixture(scope="module")
def temporal_runs(tmp_path_factory, temporal):
    project = table.build(tmp_path_factory.mktemp("temporal"), "temporal", ON_TEMPORAL, temporal_module)
    return checked(project.on_temporal(*temporal.new_namespace()), ON_TEMPORAL)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_on_dbos(dbos_runs, row):
    table.expect(dbos_runs[row.name], row.gives, row.says)


@pytest.mark.parametrize("row", ON_TEMPORAL, ids=lambda row: row.name)
def test_on_temporal(temporal_runs, row):
    table.expect(temporal_runs[row.name], row.on_temporal or row.gives, row.says)
