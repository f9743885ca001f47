"""The published schemas, and the samples that every later release must open."""

import json
import tomllib

import jsonschema
import pytest
import tomli_w

from structure.common.files import validate
from tests.packaging.formats import MODELS, ROOT, schema_of, schema_path
from tests.support.project import command, edited, write

SAMPLES = {
    path: tomllib.loads(path.read_text()) if path.suffix == ".toml" else json.loads(path.read_text())
    for path in sorted((ROOT / "fixtures").rglob("*"))
    if path.suffix in (".json", ".toml")
}


@pytest.mark.parametrize("format_", MODELS)
def test_each_format_has_a_current_schema_and_a_sample(format_):
    assert json.loads(schema_path(format_).read_text()) == schema_of(format_), "python -m tests.packaging.formats"
    assert any(each["format"] == format_ for each in SAMPLES.values())


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_each_sample_opens_whole(path):
    sample = SAMPLES[path]
    jsonschema.validate(sample, json.loads(schema_path(sample["format"]).read_text()))
    assert validate(MODELS[sample["format"]], sample, path).model_dump(mode="json", exclude_unset=True) == sample


@pytest.mark.parametrize("engine", ["dbos", "temporal"])
def test_the_sample_bundles_replay(engine):
    demo = ROOT / "upgrade_check/engines" / engine / "demo"
    result = command(demo, "upgrade_check", "replay-drift-gate", ROOT / f"fixtures/1/{engine}-bundle", "--app=shop")
    assert result.code == 0 and "3 clean" in result.out


@pytest.fixture
def shop(tmp_path):
    """The application that the samples were made from, and the edit that their acceptances were for."""
    source = (ROOT / "upgrade_check/engines/dbos/demo/shop.py").read_text()
    write(tmp_path, {"v1/shop.py": source, "v2/shop.py": edited(source, "item, 30", "item, 60")})
    flags = ("--app=shop", "--baseline-build=v1", "--format=json", "--bundle", ROOT / "fixtures/1/dbos-bundle")
    return tmp_path / "v2", lambda *more: command(tmp_path / "v2", "upgrade_check", *flags, *more)


@pytest.mark.parametrize("sample", ["structure.json", "structure-model-2.json"])
def test_a_manifest_of_an_earlier_release_gives_review_and_the_command_to_write_it_again(shop, sample):
    (folder, check), old = shop, ROOT / "fixtures/1" / sample
    assert command(folder, "structure", "--emit-structure", "../v2.json").code == 0
    result = check("--baseline-structure", old, "--candidate-structure=../v2.json")
    assert (result.code, set(result.verdicts.values())) == (1, {"review"}) and "--emit-structure" in result.out
    workflows = json.loads(command(folder, "structure", "diff", old, "--format=json").out)["workflows"]
    assert {(each["compatibility"], "--emit-structure" in each["why"]["fix"]) for each in workflows} == {
        ("undecided", True)
    }


def test_the_acceptances_of_earlier_releases_are_reported_as_lapsed(shop):
    first, second = (SAMPLES[ROOT / "fixtures/1" / each] for each in ("accept.toml", "accept-change.toml"))
    (file := shop[0] / "both.toml").write_text(tomli_w.dumps({**second, **first, "change": second["change"]}))
    result = shop[1]("--baseline-source=../v1", "--accept", file)
    assert result.code == 1 and len(json.loads(result.out)["unused_acceptances"]) == 2
