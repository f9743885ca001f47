"""Start-up sets the state of the process otherwise. It counts for each workflow that may feel it, by whatever way."""

import pytest

from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE, edited, write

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


# What a workflow reads, what start-up does, and the edit to that.
SETTINGS = {
    "folder": ("pathlib.Path('rate').read_text()", "os.chdir('north')", "north", "south"),
    "arguments": ("argparse.ArgumentParser().parse_known_args()[1]", "sys.argv.append('one')", "one", "two"),
    "alias": ("importlib.import_module('maths').floor(1.5)", "sys.modules['maths'] = math", "= math", "= cmath"),
    "codec": ("'€'.encode('ascii', 'edi')", "codecs.register_error('edi', codecs.ignore_errors)", "ignore", "replace"),
    "collection": ("isinstance(Crate(), Sized)", "Sized.register(app.Crate)", "Sized", "collections.abc.Set"),
    "virtual": ("isinstance(Crate(), Cargo)", "app.Cargo.register(app.Crate)", "app.Crate", "int"),
    "level": ("logging.getLevelName(35)", "logging.addLevelName(35, 'NOTE')", "NOTE", "ALERT"),
    "warning": ("warnings.warn('heavy')", "warnings.filterwarnings('ignore', 'heavy')", "ignore", "error"),
    "depth": ("1", "sys.setrecursionlimit(3000)", "3000", "1200"),
    "digits": ("int('7' * 2000)", "sys.set_int_max_str_digits(5000)", "5000", "1000"),
    "field": ("list(csv.reader(['x' * 5000]))", "csv.field_size_limit(9000)", "9000", "4000"),
}
IMPORTS = """\
import abc, argparse, cmath, codecs, collections.abc, csv, importlib, logging, math, os, pathlib, sys, warnings
from collections.abc import Sized
"""
CLASSES = "class Crate: pass\nclass Cargo(abc.ABC): pass\n"


def _start_up(edited_ones):
    calls = {name: edited(*each[1:]) if name in edited_ones else each[1] for name, each in SETTINGS.items()}
    return {f"set_{name}.py": f"{IMPORTS}import read_{name} as app\n{each}\n" for name, each in calls.items()}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    sources = {
        f"read_{name}": f"{IMPORTS}{CLASSES}async def main():\n    await stop()\n    await b({each[0]})\n"
        for name, each in SETTINGS.items()
    }
    rows = [table.Row(name, each, each, "migrate unchanged") for name, each in sources.items()]
    app = "".join(f"import set_{name}\n" for name in SETTINGS)
    project = table.build(
        tmp_path_factory.mktemp("settings"), "dbos", rows, lambda *each: module_in("sync", *each), app
    )
    for each in (project.old, project.new):
        write(each, _start_up([]) | {"north/rate": "1", "south/rate": "2"})
    table.park(project.on_dbos(), rows)
    return project


@pytest.fixture(scope="module")
def held(settings):
    write(settings.new, _start_up(SETTINGS))
    return settings.check(*BY_SOURCE).runs


# Some settings hold every run, so each is known by its words.
WORDS = {
    "folder": "the working folder",
    "arguments": "the command line",
    "alias": "maths",
    "codec": "the private state of codecs",
    "collection": "Crate",
    "virtual": "Cargo",
    "level": "a log level's name",
    "warning": "a filter of warnings",
    "depth": "the recursion limit",
    "digits": "the limit on digits",
    "field": "csv",
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_of_the_process_holds_the_run_that_feels_it(held, name):
    run = held[f"read_{name}"]
    details = [each["detail"] for each in run["findings"]]
    assert run["verdict"] == "review" and any(WORDS[name] in each for each in details), details


def test_start_up_that_leaves_the_settings_as_they_were_holds_none(settings):
    write(settings.new, _start_up([]))
    write(settings.new, {"set_depth.py": edited(_start_up([])["set_depth.py"], "3000", "3 * 1000")})
    assert set(settings.check(*BY_SOURCE).verdicts.values()) == {"migrate"}


def test_a_filter_that_raises_nothing_counts_for_a_run_that_records_warnings(tmp_path):
    body = "await stop()\n    with warnings.catch_warnings(record=True) as seen:\n        warnings.warn('heavy')"
    source = f"import warnings\nasync def main():\n    {body}\n    await b(len(seen))\n"
    rows = [table.Row("recording", source, source, "migrate unchanged")]
    project = table.build(tmp_path, "dbos", rows, lambda *each: module_in("sync", *each), "import start\n").on_dbos()
    for build, action in ((project.old, "ignore"), (project.new, "always")):
        write(build, {"start.py": f"import warnings\nwarnings.filterwarnings({action!r}, 'heavy')\n"})
    table.park(project, rows)
    assert project.check(*BY_SOURCE).verdicts == {"recording": "review"}
