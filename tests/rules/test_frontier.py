import dataclasses
import re

import pytest

from tests.rules.frontier_cases import CONCURRENT, ROWS, TEMPORAL_ONLY
from tests.support import table
from tests.support.dialects import module_in, without_awaits
from tests.support.project import BY_SOURCE

AWAITABLE = [each for each in ROWS if each.name != "library_callback"] + CONCURRENT
# The frames are read alike everywhere, so only async DBOS takes every row.
TABLES = {
    "sync": ROWS[::2] + [each for each in ROWS[1::2] if each not in AWAITABLE],
    "async": AWAITABLE,
    "temporal": AWAITABLE[: -len(CONCURRENT) : 6] + CONCURRENT + TEMPORAL_ONLY,
}


def in_dialect(row, dialect):
    assert row.says or row.gives.startswith("migrate"), f"{row.name} must say what stops the proof"
    says = {"sync": without_awaits(row.says), "temporal": re.sub(r"\bmain\b", "run", row.says)}.get(dialect, row.says)
    if dialect == "temporal" and row.on_temporal:
        row, says = dataclasses.replace(row, gives=row.on_temporal), ""
    return dataclasses.replace(row, name=f"{row.name}_{dialect}", says=says)


NAMED = {dialect: [in_dialect(each, dialect) for each in rows] for dialect, rows in TABLES.items()}


def module_of(name, source):
    return module_in(name.rpartition("_")[2], name, source)


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory):
    rows, engine = NAMED[request.param], "temporal" if request.param == "temporal" else "dbos"
    project = table.build(tmp_path_factory.mktemp(engine), engine, rows, module_of)
    project.on_dbos() if engine == "dbos" else project.on_temporal(*request.getfixturevalue("temporal").new_namespace())
    table.park(project, rows)
    return project.check(*BY_SOURCE).runs


@pytest.mark.parametrize(
    ("runs", "row"),
    [pytest.param(dialect, each, id=f"{dialect}-{each.name}") for dialect, rows in NAMED.items() for each in rows],
    indirect=["runs"],
    scope="module",
)
def test_only_the_same_frontier_is_cleared(runs, row):
    table.expect(runs[row.name], row.gives, row.says)
