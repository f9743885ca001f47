"""Start-up reads a table from a file. It counts by its rows, unless production may have a file that the check lacks."""

import json

import pytest

from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE, write

OPENED = "with open('NAME.json') as file:\n    FEES = json.load(file)"
ABROAD = (
    "path = pathlib.Path('/etc/shop/north.json')\nFEES = json.loads(path.read_text()) if path.exists() else {'late': 2}"
)
FEES = {"early": 1, "late": 2}
# How it is loaded, the edit to its rows or to that, and the verdict.
CASES = {
    "a_row_behind": (OPENED, {"early": 5}, "migrate"),
    "a_new_row": (OPENED, {"other": 5}, "migrate"),
    "a_row_ahead": (OPENED, {"late": 5}, "review"),
    "a_file_of_production": (ABROAD, ("north", "south"), "review"),
}


@pytest.fixture(scope="module")
def verdicts(folder):
    def as_a_row(name, loading, edit):
        source = f"import json, pathlib\n{loading.replace('NAME', name)}\n"
        source += "async def main():\n    await a(FEES.get('early'))\n    await stop()\n    await b(FEES['late'])\n"
        return table.Row(name, source, source if isinstance(edit, dict) else source.replace(*edit), "migrate frontier")

    rows = [as_a_row(name, *each[:2]) for name, each in CASES.items()]
    project = table.build(folder, "dbos", rows, lambda *each: module_in("sync", *each)).on_dbos()
    for name, (_, edit, _) in CASES.items():
        if isinstance(edit, dict):
            write(project.old, {f"{name}.json": json.dumps(FEES)})
            write(project.new, {f"{name}.json": json.dumps(FEES | edit)})
    table.park(project, rows)
    return project.check(*BY_SOURCE).verdicts


@pytest.mark.parametrize("name", CASES)
def test_only_what_the_run_can_read_counts(verdicts, name):
    assert verdicts[name] == CASES[name][2]
