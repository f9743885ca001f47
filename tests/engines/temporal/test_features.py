"""No feature of Temporal stands in the way of a replay, or of the frontier proof."""

import pytest

from tests.engines.temporal.feature_cases import ROWS
from tests.engines.temporal.finding_cases import module_of
from tests.support import table
from tests.support.project import BY_SOURCE

IMPORTS = "from collections.abc import Sequence\nfrom temporalio.common import RawValue, RetryPolicy\n"


@pytest.fixture(scope="module")
def project(folder, temporal):
    project = table.build(folder, "temporal", ROWS, lambda *row: IMPORTS + module_of(*row))
    table.park(project.on_temporal(*temporal.new_namespace()), ROWS)
    project.unchanged = project.check(*BY_SOURCE, folder=project.old).runs
    project.changed = project.check(*BY_SOURCE).runs
    return project


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_with_and_without_the_change(project, row):
    table.expect(project.unchanged[row.name], "migrate unchanged")
    table.expect(project.changed[row.name], row.gives)
