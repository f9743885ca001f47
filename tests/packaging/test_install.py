"""What a new user does first."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.packaging.formats import ROOT
from tests.support.project import checked, command

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def run(folder, *arguments):
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return checked(0, done.stdout, done.stderr).out


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    run(ROOT, "uv", "build", "--wheel", "--out-dir", tmp_path)
    run(tmp_path, "uv", "venv", "--python", sys.executable, "env")
    run(tmp_path, "uv", "pip", "install", "--python", "env/bin/python", f"{next(tmp_path.glob('*.whl'))}[dbos]")
    output = run(tmp_path, "env/bin/upgrade-check", "demo")
    assert "$ upgrade-check --app shop" in output and output.endswith("1 migrate, 1 review, 1 pin\n")
    assert "<html" in run(
        tmp_path,
        "env/bin/python",
        "-c",
        "from upgrade_check import *; from upgrade_check.reports import render; print(render(Report(runs=[]), 'html'))",
    )


def test_the_demo_on_temporal(tmp_path):
    result = command(tmp_path, "upgrade_check", "demo", "--engine=temporal", fresh=True)
    assert result.code == 0 and result.out.endswith("1 migrate, 1 review, 1 pin\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_commands_parse_and_their_links_lead_somewhere(page):
    from structure.cli import harvest_verify
    from upgrade_check.cli import upgrade_check

    text = page.read_text().replace("\\\n", "")
    scripts = "\n".join(re.findall(r"(?s)```sh(.*?)```", text))
    for line in re.findall(r"(?m)^ *((?:upgrade-check|harvest-verify)\b[^#>\n]*)", scripts):
        name, *arguments = shlex.split(line)
        chosen = {"upgrade-check": upgrade_check, "harvest-verify": harvest_verify}[name]
        while hasattr(chosen, "commands"):
            chosen = chosen.commands[arguments.pop(0) if arguments and arguments[0] in chosen.commands else "default"]
        chosen.make_context(name, arguments)
    links = re.findall(r"\]\(([^)#:]+)[)#]", text)
    assert [each for each in links if not (page.parent / each).exists()] == []
