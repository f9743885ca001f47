"""The application has environments of its own, with its engine and without upgrade-check."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys

import kubernetes_validate
import pytest
import yaml

from tests.packaging.formats import ROOT
from tests.support.project import BY_SOURCE, checked, write
from tests.support.shop import IN_FLIGHT

JOBS = list(yaml.safe_load_all((ROOT / "docs/recipes/kubernetes-check.yml").read_text()))
WORKER = (
    "import app, only_here\nfrom dbos import DBOS\nDBOS(config={'name': 'shop', 'executor_id': 'v1'})\nDBOS.launch()\n"
)
CHECK_FILE = "import only_here\nfrom upgrade_check import UpgradeCheck\ncheck = UpgradeCheck.dbos(modules=['app'])\n"


@pytest.fixture(scope="module")
def images(shop_on, folder):
    """The /app of each."""
    for build in (shop_on("dbos").old, shop_on("dbos").new):
        environment = shutil.copytree(build, folder / build.name) / ".venv"
        subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, environment], check=True)
        install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", environment]
        subprocess.run([*install, f"dbos=={importlib.metadata.version('dbos')}", "pydantic"], check=True)
        write(next(environment.glob("lib/*/site-packages")), {"only_here.py": ""})
        write(folder / build.name, {"worker.py": WORKER, "check_file.py": CHECK_FILE})
    return folder / "v1", folder / "v2"


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job["metadata"]["name"])
def test_the_recipe_fits_kubernetes_schema(job):
    assert kubernetes_validate.validate(job, kubernetes_validate.latest_version(), strict=True)


def test_the_recipes_commands(dbos_shop, images, tmp_path):
    def run(container, image, **variables):
        places = {"app": image, "baseline": tmp_path / "baseline", "reports": tmp_path}
        command = [
            re.sub("/(app|baseline|reports)\\b", lambda m: str(places[m[1]]), each) for each in container["command"]
        ]
        variables |= {"DBOS_SYSTEM_DATABASE_URL": dbos_shop.url}
        done = subprocess.run(command, cwd=image, env=os.environ | variables, capture_output=True, text=True)
        return checked(done.returncode, done.stdout, done.stderr)

    parts, merge = (each["spec"]["template"]["spec"] for each in JOBS)
    assert run(parts["initContainers"][0], images[0]).code == 0
    for index in range(JOBS[0]["spec"]["completions"]):
        part = run(parts["containers"][0], images[1], JOB_COMPLETION_INDEX=str(index))
        assert part.code == 0, part.err
    merged = run(merge["containers"][0], images[1])
    assert (
        merged.code == 1
        and f"Checked {len(IN_FLIGHT)} runs" in merged.out
        and "1 migrate, 4 review, 1 pin" in merged.out
    )


def test_a_missing_module_suggests_the_environment(dbos_shop, images, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    result = dbos_shop.check(*BY_SOURCE, app="check_file:check", folder=images[1])
    assert result.is_refusal("no module named only_here") and "add --python .venv/bin/python" in result.err


def test_an_engine_that_is_too_old(dbos_shop, tmp_path):
    write(tmp_path, {"dbos/__init__.py": "", "dbos-2.4.0.dist-info/METADATA": "Name: dbos\nVersion: 2.4.0\n"})
    result = dbos_shop.check(env={"PYTHONPATH": str(tmp_path)})
    assert result.is_refusal("its dbos is 2.4.0, which is too old: a replay needs 2.30")
