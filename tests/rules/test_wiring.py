import pytest

from tests.rules.wiring_cases import ROWS
from tests.structure.trees import files_in
from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE, Project, edited, write

FLOW = "async def main():\n    await a()\n    await stop()\n    await b(parts.get())\n"
IMPORTS = {
    "sync": "from {} import parts\n",
    "temporal": "with workflow.unsafe.imports_passed_through():\n    from {} import parts\n",
}


def files_of(row, text, dialect):
    package = f"{row.name}_package"
    files = {f"{package}/{name}": each for name, each in files_in(text.replace("PKG", package)).items()}
    flow = module_in(dialect, row.name, IMPORTS[dialect].format(package) + FLOW)
    return files | {f"{package}/__init__.py": "", f"{row.name}.py": flow}


TABLES = {"dbos": ROWS, "temporal": ROWS[::8]}  # the walk is the same, but for the sandbox
EACH_ROW = pytest.mark.parametrize(
    ("both_ways", "row"),
    [pytest.param(engine, each, id=f"{engine}-{each.name}") for engine, rows in TABLES.items() for each in rows],
    indirect=["both_ways"],
    scope="module",
)


@pytest.fixture(scope="module")
def both_ways(request, tmp_path_factory):
    engine, old, new = request.param, {}, {}
    dialect = "sync" if engine == "dbos" else engine
    for row in TABLES[engine]:
        old |= files_of(row, row.files, dialect)
        new |= files_of(row, edited(row.files, row.old, row.new), dialect)
    app = "".join(f"import {each.name}, {each.name}_package.start\n" for each in TABLES[engine])
    project = Project(tmp_path_factory.mktemp(engine), engine, old | {"app.py": app}, new)
    project.on_dbos() if engine == "dbos" else project.on_temporal(*request.getfixturevalue("temporal").new_namespace())
    table.park(project, [table.Row(each.name, "", "", each.gives) for each in TABLES[engine]])
    return table.check_both_ways(project)


@EACH_ROW
def test_from_manifests(both_ways, row):
    table.expect(both_ways[0][row.name], row.gives)


@EACH_ROW
def test_with_the_baselines_source(both_ways, row):
    table.expect(both_ways[1][row.name], row.with_source or row.gives, row.says)
    assert row.risk in (None, both_ways[1][row.name].get("risk"))


def test_a_refactoring_does_not_hide_what_start_up_sets(tmp_path):
    parts = "class Terms:\n    rate, name = 1, 'a'\nnow = Terms()\ndef rate():\n    return now.rate\n"
    parts += "def name():\n    return now.name\ndef get():\n    return name(), rate()\n"
    start = "import parts, flow\nimport sys\nsys.modules['par' + 'ts'].Terms.rate = 2\n"
    old = {"parts.py": parts, "app.py": start, "flow.py": module_in("sync", "flow", f"import parts\n{FLOW}")}
    project = Project(tmp_path, "dbos", old, {"parts.py": edited(parts, ", rate()", ", now.rate")}).on_dbos()
    project.drive("start('run', app.flow.main)")
    assert project.check(*BY_SOURCE).runs["run"]["cleared_by"] == "same-behaviour"
    write(project.new, {"app.py": edited(start, "= 2", "= 3")})
    assert project.check(*BY_SOURCE).verdicts == {"run": "review"}
