"""The published schemas, and the samples that every later release must open."""

import json
import tomllib

import jsonschema
import pytest

from structure.common.files import validate
from tests.packaging.formats import MODELS, ROOT, schema_of, schema_path
from tests.support.project import command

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
