"""Sets up all that the tests need under .tools/, and runs every check.

python tests/run.py                 lint, types, layers, and the tests on each Python and engine version
python tests/run.py fast            the tests that need no server
python tests/run.py pytest -k plan  any one command, in that set-up
"""

import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"
INSTALLER, MAIN, PROGRAMS = TOOLS / "installer", TOOLS / "main", TOOLS / "programs"
OLDEST_ENGINES = ["dbos==2.31.1", "temporalio==1.20.0"]
# All are conda-forge's, whose optimised builds start a worker sooner than one that pyenv has compiled.
MAIN_PYTHON, OTHER_PYTHONS = "3.11", ["3.12", "3.13"]
# The frontier reads frames and heaps, and the guard and DBOS's pickles lean on the interpreter too.
ON_THE_NEWEST_PYTHON = ["tests/rules/test_frontier.py", "-k", "async-"]
WITH_NO_SERVER = ["tests/structure", "tests/compatibility/test_payloads.py", "tests/rules/test_workers.py"]
WITH_NO_SERVER += ["tests/fix/test_tables.py", "tests/fix/test_files.py"]
LEFT_TO_THAT = "--deselect=tests/rules/test_frontier.py::test_only_the_same_frontier_is_cleared[async-"
# The rehearsed application does not set enable_patching, so on DBOS 2 its patch would raise.
NOT_ON_THE_OLDEST = "not postgres and not (rehearsal and (temporal or dbos-patched))"
ON_THE_OLDEST_ENGINES = [
    *(f"tests/engines/{each}/test_findings.py" for each in ("dbos", "temporal")),
    "tests/rehearsal/test_rehearsal.py::test_finished_runs_show_what_an_edit_would_have_done",
]
FETCH_MICROMAMBA = """
import asyncio, sys, rattler
async def fetch():
    packages = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, sys.argv[1], show_progress=False)
asyncio.run(fetch())
"""


def shown(command):
    return " ".join(["$", *(str(each).replace(f"{ROOT}/", "").strip().partition("\n")[0] for each in command)])


def run(*command):
    print(shown(command), flush=True)
    if code := subprocess.run(list(map(str, command)), cwd=ROOT).returncode:
        sys.exit(code)


def run_side_by_side(*commands):
    """As many at a time as there are cores. Each one's output is printed whole."""

    def finished(command):
        return subprocess.run(
            list(map(str, command)), cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done in pool.map(finished, commands):
            print(shown(done.args), done.stdout, sep="\n", end="", flush=True)
            if done.returncode:
                sys.exit(done.returncode)


def install(python, *requirements):
    run(INSTALLER / "bin/uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", python, *requirements)


def from_conda_forge(prefix, *packages):
    if (prefix / "installed").exists():
        return
    micromamba = shutil.which("micromamba") or TOOLS / "micromamba/bin/micromamba"
    if not Path(micromamba).exists():
        install(INSTALLER / "bin/python", "py-rattler")
        run(INSTALLER / "bin/python", "-c", FETCH_MICROMAMBA, TOOLS / "micromamba")
    shutil.rmtree(prefix, ignore_errors=True)
    run(micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", *packages)
    (prefix / "installed").touch()


def set_up():
    if not (INSTALLER / "bin/uv").exists():
        venv.create(INSTALLER, with_pip=True, clear=True)
        run(INSTALLER / "bin/python", "-m", "pip", "install", "--quiet", "uv")
    from_conda_forge(TOOLS / MAIN_PYTHON, f"python={MAIN_PYTHON}")
    if not (MAIN / "bin/python").resolve().is_relative_to((TOOLS / MAIN_PYTHON).resolve()):
        run(TOOLS / MAIN_PYTHON / "bin/python", "-m", "venv", "--clear", "--without-pip", MAIN)
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[-1:]
    with ThreadPoolExecutor(1) as beside:
        packages = beside.submit(install, MAIN / "bin/python", "--editable", ".[test]")
        from_conda_forge(PROGRAMS, "temporalio-cli", "actionlint", "jq", *([] if debians else ["postgresql"]))
        from_conda_forge(TOOLS / "browser", "firefox", "geckodriver", "gtk3", "alsa-lib")
        for version in OTHER_PYTHONS:
            from_conda_forge(TOOLS / version, f"python={version}")
        packages.result()
    for version, engines in zip(OTHER_PYTHONS, (OLDEST_ENGINES, []), strict=True):
        install(TOOLS / version / "bin/python", "--editable", ".[dbos,temporal]", "pytest", *engines)
    run(MAIN / "bin/python", "-m", "compileall", "-q", "structure", "upgrade_check")  # replay workers write no bytecode
    folders = [MAIN / "bin", *(each.parent for each in debians), PROGRAMS / "bin"]
    os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    os.environ["TEST_BROWSER"] = str(TOOLS / "browser")
    os.environ["TEST_OLDEST_PYTHON"] = str(TOOLS / OTHER_PYTHONS[0] / "bin/python")
    os.environ["GOGC"] = "400"  # Temporal's server and CLI then collect less often
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def main():
    set_up()
    if sys.argv[1:] == ["fast"]:
        return run("pytest", "--quiet", "--numprocesses=auto", *WITH_NO_SERVER)
    if sys.argv[1:]:
        return run(*sys.argv[1:])
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("lint-imports")
    oldest, *others = ([TOOLS / each / "bin/python", "-m", "pytest", "--quiet"] for each in OTHER_PYTHONS)
    run_side_by_side(
        ["pytest", "--quiet", "--numprocesses=4", "--dist=loadfile", "--no-loadscope-reorder", LEFT_TO_THAT],
        ["mypy"],
        [*oldest, *ON_THE_OLDEST_ENGINES, "-k", NOT_ON_THE_OLDEST],
        *([*each, *ON_THE_NEWEST_PYTHON] for each in others),
    )


if __name__ == "__main__":
    main()
