import json
import shutil

import pytest

from tests.support.project import BY_SOURCE, write


@pytest.fixture(scope="module")
def parts(shop_on, tmp_path_factory):
    shop, folder = shop_on("dbos"), tmp_path_factory.mktemp("parts")
    for number in (1, 2):
        shop.check(*BY_SOURCE, f"--partition={number}/2", "--output", folder / f"{number}.json")
    shop.check(*BY_SOURCE, "--partition=2/2", "--output", folder / "other.json", folder=shop.old)
    write(data := folder / "data", {each.name: each.read_text() for each in shop.new.glob("*.py")} | {"fees.csv": "2"})
    shop.check(*BY_SOURCE[2:], f"--baseline-source={shop.old}", "--partition=2/2", "--output=../data.json", folder=data)
    copy = shutil.copy(shop.root / "runs.sqlite", folder / "copy.sqlite")
    flags = "--app=app", *BY_SOURCE, "--partition=2/2", "--format=json", "--output", folder / "store.json"
    shop.cli(*flags, f"--database-url=sqlite:///{copy}")
    return folder


def test_the_parts_merge_into_the_whole(dbos_shop, parts):
    assert all(json.loads((parts / name).read_text())["runs"] for name in ("1.json", "2.json"))
    merged = dbos_shop.cli("report", parts / "1.json", parts / "2.json", "--format=json")
    assert merged.json | {"builds": ""} == json.loads(dbos_shop.report.read_text()) | {"builds": ""}


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["1"], "Part 2 of 2 is missing"),
        (["1", "2", "2"], "given 2 times"),
        *((["1", each], "different builds") for each in ("other", "data", "store")),
    ],
)
def test_anything_else_is_incomplete(dbos_shop, parts, names, words):
    assert dbos_shop.cli("report", *(parts / f"{each}.json" for each in names)).is_refusal(words)
