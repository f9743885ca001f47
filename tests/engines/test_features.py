"""No feature of an engine stands in the way of a replay, or of the frontier proof."""

import pytest

from tests.engines.dbos import feature_cases as dbos_changes
from tests.engines.dbos import finding_cases as on_dbos
from tests.engines.temporal import feature_cases as temporal_changes
from tests.engines.temporal import finding_cases as on_temporal
from tests.support import table
from tests.support.project import BY_SOURCE

DBOS_IMPORTS = "import dbos, sqlalchemy as sa\n"
TEMPORAL_IMPORTS = "from collections.abc import Sequence\nfrom temporalio.common import RawValue, RetryPolicy\n"


def checked(project, rows):
    table.park(project, rows)
    return project.check(*BY_SOURCE, folder=project.old).runs, project.check(*BY_SOURCE).runs


def expect(runs, row):
    unchanged, changed = runs
    table.expect(unchanged[row.name], "migrate unchanged")
    table.expect(changed[row.name], row.gives)


@pytest.fixture(scope="module")
def dbos_runs(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("dbos"), dbos_changes.ROWS
    project = table.build(folder, "dbos", rows, lambda *row: DBOS_IMPORTS + on_dbos.module_of(*row))
    return checked(project.on_dbos(), rows)


@pytest.fixture(scope="module")
def temporal_runs(tmp_path_factory, temporal):
    folder, rows = tmp_path_factory.mktemp("temporal"), temporal_changes.ROWS
    project = table.build(folder, "temporal", rows, lambda *row: TEMPORAL_IMPORTS + on_temporal.module_of(*row))
    return checked(project.on_temporal(*temporal.new_namespace()), rows)


@pytest.mark.parametrize("row", dbos_changes.ROWS, ids=lambda row: row.name)
def test_on_dbos(dbos_runs, row):
    expect(dbos_runs, row)


@pytest.mark.parametrize("row", temporal_changes.ROWS, ids=lambda row: row.name)
def test_on_temporal(temporal_runs, row):
    expect(temporal_runs, row)
