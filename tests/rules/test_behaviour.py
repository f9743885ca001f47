import dataclasses

import pytest

from tests.rules.behaviour_cases import ON_TEMPORAL, ROWS
from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE

TABLES = {"async": ROWS, "temporal": ROWS[::5] + ON_TEMPORAL}  # the analysis is the same on both engines
NAMED = {
    dialect: [dataclasses.replace(each, name=f"{each.name}_{dialect}") for each in rows]
    for dialect, rows in TABLES.items()
}


def module_of(name, source):
    code, _, members = source.replace("NAME", name).partition("    #MEMBERS\n")
    module = module_in(name.rpartition("_")[2], name, code) + members
    return module.replace("def main():", "def main(order):").replace("def run(self):", "def run(self, order):")


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory):
    rows, engine = NAMED[request.param], request.param.replace("async", "dbos")
    project = table.build(tmp_path_factory.mktemp(engine), engine, rows, module_of)
    if engine == "dbos":
        project.on_dbos()
    else:
        project.on_temporal(*request.getfixturevalue("temporal").new_namespace())
    table.park(project, rows)
    return project.check(*BY_SOURCE).runs


@pytest.mark.parametrize(
    ("runs", "row"),
    [pytest.param(dialect, each, id=each.name) for dialect, rows in NAMED.items() for each in rows],
    indirect=["runs"],
    scope="module",
)
def test_only_what_does_the_same_is_cleared(runs, row):
    run = runs[row.name]
    run["findings"] = [each for each in run["findings"] if each["kind"] != "wedges-if-passed"]
    table.expect(run, (row.name.endswith("temporal") and row.on_temporal) or row.gives)
