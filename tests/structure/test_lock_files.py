import json

import pytest

from structure.program import Program
from structure.source.folders import Folder
from structure.source.lock_files import read_lock
from tests.support.project import write

A, B = "a" * 40, "b" * 40
URL = "https://example.com/rules.git"
PINNED_TO_A_COMMIT = {
    "poetry.lock": '[[package]]\nname = "rules"\nversion = "1"\n[package.source]\n'
    'type = "git"\nresolved_reference = "@"',
    "pdm.lock": f'[[package]]\nname = "rules"\nversion = "1"\ngit = "{URL}"\nrevision = "@"',
    "uv.lock": f'[[package]]\nname = "rules"\nversion = "1"\nsource = {{ git = "{URL}?rev=main#@" }}',
    "pylock.toml": f'[[packages]]\nname = "rules"\n[packages.vcs]\ntype = "git"\nurl = "{URL}"\ncommit-id = "@"',
    "Pipfile.lock": json.dumps({"default": {"rules": {"git": URL, "ref": "@"}}}),
    "requirements.txt": f"-e git+{URL}%40@#egg=rules",
}


def packages(name, files):
    return read_lock(name, files.__getitem__, set()).packages


@pytest.mark.parametrize("name", PINNED_TO_A_COMMIT)
def test_a_commit_is_part_of_a_packages_identity(name):
    texts = (PINNED_TO_A_COMMIT[name].replace("@", each).replace("%40", "@") for each in (A, B))
    assert [packages(name, {name: each.encode()})["rules"][-12:] for each in texts] == [A[:12], B[:12]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_as_people_save_them(encoding):
    files = {
        "requirements.txt": "# Für alle\r\n-r deps/base.in\r\nPy_YAML[fast] == 6.0 \\\r\n  --hash=sha256:00\r\n",
        "deps/base.in": f"-r ../requirements.txt\r\nrules @ git+{URL}@{A}\r\n",
    }
    encoded = {name: each.encode(encoding) for name, each in files.items()}
    assert packages("requirements.txt", encoded) == {"py-yaml": "6.0", "rules": A[:12]}


@pytest.mark.parametrize(
    ("name", "content"),
    [("Pipfile.lock", b"[]"), ("uv.lock", b"<<<<<<< HEAD"), ("requirements.txt", b"-r gone.txt")],
)
def test_one_that_cannot_be_read_is_known_by_its_hash(name, content):
    first, second = (read_lock(name, {name: each}.__getitem__, set()) for each in (content, content + b"\n\n"))
    assert first.packages is None and first.hash != second.hash


def test_a_password_in_a_url_is_not_kept():
    found = packages("requirements.txt", {"requirements.txt": b"rules @ https://me:MARKER@example.com/rules.whl"})
    assert found["rules"] and "MARKER" not in found["rules"]


FLOWS = "import yaml\nfrom dbos import DBOS\n@DBOS.workflow()\ndef order():\n    return yaml.safe_load('1')\n"
PIN = "PyYAML==VERSION"
PLACES = {
    **dict.fromkeys(
        ("requirements-docker.txt", "requirements/latest.txt", "deploy/prod/requirements.txt"), (PIN, True)
    ),
    "pyproject.toml": (f'[project]\ndependencies = ["{PIN}"]', True),
    "deploy/pyproject.toml": (f'[project.optional-dependencies]\nworker = ["{PIN}"]', True),
    "ops/pyproject.toml": ('[tool.poetry.group.main.dependencies]\npyyaml = { version = "VERSION" }', True),
    "Dockerfile": (f"FROM python:3.12\nRUN pip install -r requirements.txt {PIN}", True),
    "setup.cfg": (f"[options]\ninstall_requires =\n    {PIN}", True),
    "Pipfile": ('[packages]\npyyaml = "==VERSION"', True),
    "environment.yml": ("dependencies:\n  - pyyaml=VERSION", True),
    **dict.fromkeys(("requirements-dev.txt", "docs/requirements.txt", "other/requirements.txt"), (PIN, False)),
}


@pytest.mark.parametrize(("path", "text", "counts"), [(path, *each) for path, each in PLACES.items()], ids=PLACES)
def test_which_files_pin_a_workflows_packages(tmp_path, path, text, counts):
    write(tmp_path, {"flows.py": FLOWS, "other/main.py": "", path: text.replace("VERSION", "0.7")})
    [workflow] = Program(Folder(tmp_path)).manifest.workflows
    assert (workflow.dependencies.get("yaml") == "0.7") == counts
