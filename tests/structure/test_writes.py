import ast
from textwrap import indent

import pytest

from structure.source.touches import Toucher
from tests.structure.trees import compared, manifest_of
from tests.structure.write_cases import CFG, FILES, STATEMENTS


def _rows():
    for read, statements in STATEMENTS.items():
        for each in statements:
            yield read, each
            yield read, f"def go():\n{indent(each, '    ')}\ngo()"
            yield read, f"def hook():\n    first = 1\n{indent(each, '    ')}"
    for read, files in FILES.items():
        yield from ((read, each) for each in files)


def _status(folder, read, other):
    source = (
        "#: app/__init__.py\n#: app/flows.py\n@DBOS@import os\nfrom app import cfg\n"
        f"@DBOS.workflow()\ndef flow(x):\n    return {read}\n"
        f"#: app/cfg.py\n{CFG}\n#: app/other.py\nfrom app import cfg\n{other}\n"
    )
    return compared(folder, source, source.replace("777", "778")).workflows[0].status


@pytest.mark.parametrize(("read", "other"), list(_rows()))
def test_a_write_is_found_however_it_is_spelled(tmp_path, read, other):
    assert _status(tmp_path, read, other) == "changed"


@pytest.mark.parametrize(
    "worker",
    [
        "from temporalio.worker import Worker\nWorker(None, workflow_failure_exception_types = [{}])",
        "from house import Worker\nWorker(None, workflow_failure_exception_types=[{}])",
    ],
)
def test_a_workers_setting_is_found_however_it_is_spelled(tmp_path, worker):
    flow = "#: flows.py\n@TEMPORAL@@workflow.defn\nclass Flow:\n    @workflow.run\n    async def run(self): ...\n"
    source = f"{flow}#: house.py\nfrom temporalio.worker import Worker\n#: serve.py\n{worker}\n"
    assert compared(tmp_path, source.format("KeyError"), source.format("OSError")).workflows[0].status == "changed"


def test_a_house_decorator_is_found_through_a_commented_import(tmp_path):
    house = "#: house.py\n@DBOS@def other(): ...\ndef durable(function):\n    return DBOS.workflow()(function)\n"
    user = (
        "#: flows.py\nfrom house import (\n    other,  # see other()\n    durable as kept,\n)\n@kept\ndef flow(): ...\n"
    )
    assert [each.name for each in manifest_of(tmp_path, house + user).workflows] == ["flow"]


@pytest.mark.parametrize(
    "other",
    [
        "def go(tag):\n    tag.R = 777",
        "def go():\n    return dict(a=cfg.R, b=777)",
        "def go():\n    mine = dict(cfg.H)\n    mine[2] = 777",
        "def go():\n    '''cfg.R = 777'''",
    ],
)
def test_what_only_looks_like_a_write_is_none(tmp_path, other):
    assert _status(tmp_path, "cfg.R, cfg.H, os.environ['RATE']", other) == "unchanged"


@pytest.mark.parametrize(
    "other",
    [
        """text = f"{cfg.H["'"]}"; cfg.R = 777; text = "'" """,
        "type Rate = int\nfrom app.cfg import H as alias\ndef go[T]():\n    alias[1] = 777\ngo()",
        "cfg.\N{FULLWIDTH LATIN CAPITAL LETTER R} = 777",
    ],
    ids=["after nested quotes", "in newer syntax", "by a name that Python normalises"],
)
def test_a_write_is_found_whatever_the_files_syntax(tmp_path, other):
    assert _status(tmp_path, "cfg.R, cfg.H", other) == "changed"


@pytest.mark.parametrize("template", ['t"{x} costs {777:>{x}}"', 't"{x!r} 777"', 't"{x=} {777}"'])
def test_a_template_string_is_code(tmp_path, template):
    assert _status(tmp_path, template, "") == "changed"


@pytest.mark.parametrize(
    ("taken", "is_written"),
    [("FEES.get(kind, 0)", False), ("FEES[kind]", False), ("FLAT", False), ("FEES", True), ("NESTED[kind]", True)],
)
def test_adding_to_a_literal_that_a_table_gave_alters_no_table(taken, is_written):
    tables = "FEES = {'a': 1}\nNESTED = {'a': [1]}\nFLAT = 2\n"
    module = ast.parse(f"{tables}def price(kind, more):\n    fee = {taken}\n    fee += more")
    assert bool(Toucher(module).of(module.body[-1:])["writes"]) == is_written
