"""Writes the table in pyproject.toml, with the commands that start the project's workers."""

from collections import Counter
from pathlib import Path
from typing import Any

import tomli_w

from structure.common.console import inert
from structure.common.errors import InputError
from structure.common.files import read_toml
from structure.program import Program, open_program
from structure.source.tree import TEST_CODE
from upgrade_check.builds.interpreters import likely_python
from upgrade_check.cli.find_commands import Finder, Found

PYPROJECT = Path("pyproject.toml")


def _commands(program: Program, worker_file: str | None) -> list[Found]:
    [(engine, _)] = Counter(each.engine for each in program.manifest.workflows).most_common(1)
    launchers = sorted(each for each in program.manifest.launchers(engine) if not TEST_CODE.search(each))
    if worker_file and worker_file not in launchers:
        raise InputError(f"{worker_file} starts no worker. Give --worker a path from this folder.")
    finder = Finder(program)
    found = (each for file in ([worker_file] if worker_file else launchers) for each in finder.commands_for(file))
    return list({each.command: each for each in found}.values())


def init(worker_file: str | None) -> str:
    """What was done."""
    tools = read_toml(PYPROJECT).get("tool", {}) if PYPROJECT.exists() else {}
    program = open_program([])
    program.require_workflows()
    if not (found := _commands(program, worker_file)):
        raise InputError(
            "No code here is seen to start a worker. Put the command that does in pyproject.toml, "
            'under [tool.upgrade-check], as worker = "python worker.py".'
        )
    commands = [each.command for each in found]
    table: dict[str, Any] = {"worker": commands if commands[1:] else commands[0]}
    told = [f"Found a worker's command, from {inert(each.source)}." for each in found]
    if isinstance(tools, dict) and "upgrade-check" in tools:
        told.append(f"{PYPROJECT} has a [tool.upgrade-check] table, which was left as it is. It needs:")
        told += map(inert, tomli_w.dumps(table).splitlines())
    else:
        table |= {"python": python} if (python := likely_python()) else {}
        _append(f"[tool.upgrade-check]\n{tomli_w.dumps(table)}")
        told.append(f"Added [tool.upgrade-check] to {PYPROJECT}. Make sure that `worker` is what production runs.")
    return "\n".join([*told, "Next: upgrade-check --baseline-ref REF, with the commit that is deployed.", ""])


def _append(table: str) -> None:
    before = PYPROJECT.read_bytes() if PYPROJECT.exists() else b""
    text = f"\n{table}" if before.endswith(b"\n") else f"\n\n{table}" if before else table
    try:
        with PYPROJECT.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write to {PYPROJECT}: {error.strerror}. Add this to it:\n{table}") from None
