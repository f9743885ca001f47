"""No feature of DBOS stands in the way of a replay, or of the frontier proof."""

import pytest

from tests.engines.dbos.feature_cases import ROWS
from tests.engines.dbos.finding_cases import module_of
from tests.support import table
from tests.support.project import BY_SOURCE

IMPORTS = "import dbos, sqlalchemy as sa\n"


@pytest.fixture(scope="module")
def project(folder):
    project = table.build(folder, "dbos", ROWS, lambda *row: IMPORTS + module_of(*row))
    table.park(project.on_dbos(), ROWS)
    project.unchanged = project.check(*BY_SOURCE, folder=project.old).runs
    project.changed = project.check(*BY_SOURCE).runs
    return project


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_with_and_without_the_change(project, row):
    table.expect(project.unchanged[row.name], "migrate unchanged")
    table.expect(project.changed[row.name], row.gives)
