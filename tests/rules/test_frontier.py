import dataclasses
import re

import pytest

from tests.rules.frontier_cases import CONCURRENT, ROWS, TEMPORAL_ONLY
from tests.support import table
from tests.support.dialects import module_in, without_awaits
from tests.support.project import BY_SOURCE

AWAITABLE = [each for each in ROWS if each.name != "library_callback"] + CONCURRENT
TABLES = {"sync": ROWS, "async": AWAITABLE, "temporal": AWAITABLE + TEMPORAL_ONLY}


def in_dialect(row, dialect):
    assert row.says or row.gives.startswith("migrate"), f"{row.name} must say what stops the proof"
    says = {"sync": without_awaits(row.says), "temporal": re.sub(r"\bmain\b", "run", row.says)}.get(dialect, row.says)
    if dialect == "temporal" and row.on_temporal:
        row, says = dataclasses.replace(row, gives=row.on_temporal), ""
    return dataclasses.replace(row, name=f"{row.name}_{dialect}", says=says)


NAMED = {dialect: [in_dialect(each, dialect) for each in rows] for dialect, rows in TABLES.items()}


def module_of(name, source):
    return module_in(name.rpartition("_")[2], name, source)


def checked(project, rows):
    table.park(project, rows)
    return project.check(*BY_SOURCE).runs


@pytest.fixture(scope="module")
def dbos_runs(tmp_path_factory):
    rows = NAMED["sync"] + NAMED["async"]
    return checked(table.build(tmp_path_factory.mktemp("dbos"), "dbos", rows, module_of).on_dbos(), rows)


@pytest.fixture(scope="module")
def temporal_runs(tmp_path_factory, temporal):
    project = table.build(tmp_path_factory.mktemp("temporal"), "temporal", NAMED["temporal"], module_of)
    return checked(project.on_temporal(*temporal.new_namespace()), NAMED["temporal"])


@pytest.mark.parametrize("row", NAMED["sync"] + NAMED["async"], ids=lambda row: row.name)
def test_on_dbos(dbos_runs, row):
    table.expect(dbos_runs[row.name], row.gives, row.says)


@pytest.mark.parametrize("row", NAMED["temporal"], ids=lambda row: row.name)
def test_on_temporal(temporal_runs, row):
    table.expect(temporal_runs[row.name], row.gives, row.says)
