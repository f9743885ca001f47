"""Start-up sets a variable otherwise. It counts for each workflow that may read it, however that is spelled."""

import pytest

from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import edited, write

ABOVE = "import os\nNAME = 'rate'\ndef read(get=os.getenv, env=None):\n    return get('shop_' + NAME)\n"
SET = "import os\nos.environ.setdefault('shop_rate', '1')\n"
READS = {
    "by_a_literal": "os.environ['shop_rate']",
    "by_get": "os.environ.get('shop_rate')",
    "by_getenv": "os.getenv('shop_rate')",
    "by_a_computed_name": "os.environ['shop_' + NAME]",
    "by_a_computed_getenv": "os.getenv(f'shop_{NAME}')",
    "by_a_prefix": "[value for name, value in os.environ.items() if name.startswith('shop_')]",
    "by_a_copy": "dict(os.environ).get('shop_' + NAME)",
    "by_a_default": "read()",
    "as_bytes": "os.environb[b'shop_rate']",
    "by_a_library": "os.path.expandvars('$shop_rate')",
}
OTHERS = {
    "another_by_a_literal": "os.environ['PATH']",
    "another_by_get": "os.environ.get('shop_name', 'shop_rate')",
    "another_by_getenv": "os.getenv('shop_name')",
}


@pytest.fixture(scope="module")
def both_ways(folder):
    sources = {
        name: f"{ABOVE}async def main():\n    await stop()\n    await b({each})\n"
        for name, each in (READS | OTHERS).items()
    }
    rows = [table.Row(name, each, each, "migrate unchanged") for name, each in sources.items()]
    project = table.build(folder, "dbos", rows, lambda *each: module_in("sync", *each), app="import start\n").on_dbos()
    write(project.old, {"start.py": SET})
    write(project.new, {"start.py": edited(SET, "'1'", "'2'")})
    table.park(project, rows)
    return table.check_both_ways(project)


@pytest.mark.parametrize("name", READS)
def test_a_run_that_may_read_it_is_held(both_ways, name):
    assert [each[name]["verdict"] for each in both_ways] == ["review", "review"]


@pytest.mark.parametrize("name", OTHERS)
def test_a_run_that_reads_another_is_not(both_ways, name):
    assert both_ways[1][name]["verdict"] == "migrate"
