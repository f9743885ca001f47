"""Files that users supply, cut, bloated and fuzzed. FUZZ_ROUNDS sets the length of the fuzzing."""

import json
import os
import shutil
import tomllib
from random import Random

import pytest
import tomli_w

from structure.cli import harvest_verify
from structure.common.console import run
from tests.packaging.formats import ROOT
from tests.support.project import checked
from upgrade_check.cli import upgrade_check

SAMPLES = ROOT / "fixtures/1"
ODD_VALUES = [None, True, -1, 2**70, 1.5, "", "\x00\ud800", "../x", [], [[]], {}, {"": None}]
READERS = {
    "structure.json": lambda path: (harvest_verify, "diff", SAMPLES / "structure.json", path),
    "report.json": lambda path: (upgrade_check, "report", path, "--format=html"),
    "./report.json": lambda path: (upgrade_check, "plan", path),
    "shapes.json": lambda path: (upgrade_check, "shapes", "check", SAMPLES / "dbos-bundle", "--baseline", path),
    "accept.toml": lambda to: (upgrade_check, "accept", cause(), "--report=report.json", "--reason=x", "--file", to),
    "dbos-bundle/harvest-*": lambda path: (upgrade_check, "shapes", "check", path.parent, "--baseline=shapes.json"),
    "dbos-bundle/run-*": lambda path: alone(path),
    "temporal-bundle/run-*": lambda path: alone(path),
}  # fmt: skip


def cause():
    return next(
        each["id"]
        for each in json.loads((SAMPLES / "report.json").read_text())["causes"]
        if each["verdict"] == "review"
    )


def alone(path):
    """With no manifest, whose hashes would refuse it first."""
    (path.parent / "harvest-sample-manifest.json").unlink(missing_ok=True)
    return upgrade_check, "shapes", "freeze", path.parent, "--min-samples=1", "--baseline=out.json"


@pytest.fixture(params=READERS)
def reader(request, tmp_path, capsys, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.disable", lambda: None)

    def read(content=None):
        if content is not None:
            read.path.write_bytes(content)
        command, *arguments = READERS[request.param](read.path)
        return checked(run(command, "test", list(map(str, arguments))), *capsys.readouterr())

    read.path = min(tmp_path.glob(request.param))
    read.whole = read.path.read_bytes()
    return read


def test_cut_nested_newer_or_oversized(reader):
    assert reader().code in (0, 1)
    assert reader(reader.whole[: reader.whole.rindex(b'"')]).is_refusal("is not valid")
    assert reader(b"a=" * (reader.path.suffix == ".toml") + b"[" * 200_000).is_refusal("is not valid")
    assert reader(reader.whole.replace(b'/1"', b'/2"')).is_refusal("newer format")
    os.truncate(reader.path, 2**30)
    assert reader().is_refusal("larger than the limit")


def test_as_editors_and_shells_save_it(reader):
    clean, text = reader(), reader.whole.decode()
    assert reader(text.replace("\n", "\r\n").encode("utf-8-sig")) == clean
    if reader.path.suffix == ".json":
        assert reader(text.encode("utf-16")) == clean


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def test_fuzz(reader):
    random, is_toml, codes = Random(1), reader.path.suffix == ".toml", set()
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 100))):
        data = (tomllib if is_toml else json).loads(reader.whole.decode())
        holder, key = random.choice(list(places_in(data)))
        if random.random() < 0.3:
            del holder[key]
        else:
            holder[key] = random.choice([each for each in ODD_VALUES if not is_toml or "None" not in str(each)])
        codes.add(reader((tomli_w if is_toml else json).dumps(data).encode(errors="replace")).code)
    assert 2 in codes
