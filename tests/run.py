"""Sets up all that the tests need under .tools/, and runs every check.

python tests/run.py                 lint, types, layers, and the tests on each Python and engine version
python tests/run.py pytest -k plan  any one command, in that set-up
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"
MAIN, PROGRAMS = TOOLS / "main", TOOLS / "programs"
OLDEST_ENGINES = ["dbos==2.31.1", "temporalio==1.30.0"]
OTHER_PYTHONS = [each for each in ("3.11", "3.12", "3.13") if each != "{}.{}".format(*sys.version_info)]
EVERY_VERSION = [
    "tests/rules/test_frontier.py",
    *(f"tests/engines/{each}/test_findings.py" for each in ("dbos", "temporal")),
]
FETCH_MICROMAMBA = """
import asyncio, sys, rattler
async def fetch():
    packages = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, sys.argv[1], show_progress=False)
asyncio.run(fetch())
"""


def run(*command):
    print("$", *(str(each).replace(f"{ROOT}/", "").strip().partition("\n")[0] for each in command), flush=True)
    if code := subprocess.run(list(map(str, command)), cwd=ROOT).returncode:
        sys.exit(code)


def install(python, *requirements):
    run(MAIN / "bin/uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", python, *requirements)


def from_conda_forge(prefix, *packages):
    if (prefix / "installed").exists():
        return
    micromamba = shutil.which("micromamba") or TOOLS / "micromamba/bin/micromamba"
    if not Path(micromamba).exists():
        install(MAIN / "bin/python", "py-rattler")
        run(MAIN / "bin/python", "-c", FETCH_MICROMAMBA, TOOLS / "micromamba")
    shutil.rmtree(prefix, ignore_errors=True)
    run(micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", *packages)
    (prefix / "installed").touch()


def set_up():
    if not (MAIN / "bin/uv").exists():
        venv.create(MAIN, with_pip=True, clear=True)
        run(MAIN / "bin/python", "-m", "pip", "install", "--quiet", "uv")
    install(MAIN / "bin/python", "--editable", ".[test]")
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[-1:]
    from_conda_forge(PROGRAMS, "temporalio-cli", "actionlint", *([] if debians else ["postgresql"]))
    from_conda_forge(TOOLS / "browser", "firefox", "geckodriver", "gtk3", "alsa-lib")
    for version, engines in zip(OTHER_PYTHONS, (OLDEST_ENGINES, [], []), strict=False):
        from_conda_forge(TOOLS / version, f"python={version}")
        install(TOOLS / version / "bin/python", "--editable", ".[dbos,temporal]", "pytest", "pytest-xdist", *engines)
    folders = [MAIN / "bin", *(each.parent for each in debians), PROGRAMS / "bin"]
    os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    os.environ["TEST_BROWSER"] = str(TOOLS / "browser")
    os.environ["TEST_OLDEST_PYTHON"] = str(TOOLS / OTHER_PYTHONS[0] / "bin/python")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def main():
    set_up()
    if sys.argv[1:]:
        return run(*sys.argv[1:])
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("mypy")
    run("lint-imports")
    in_parallel = ["--quiet", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", "--no-loadscope-reorder"]
    for version in OTHER_PYTHONS:
        run(TOOLS / version / "bin/python", "-m", "pytest", *in_parallel, *EVERY_VERSION)
    run("pytest", *in_parallel)


if __name__ == "__main__":
    main()
