"""Reads the command that starts a worker. No shell ever runs it."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from structure.common.errors import InputError
from structure.common.files import read_toml
from upgrade_check.model.app import App, Command

PYTHON = re.compile(r"(python|pypy)[\d.]*(\.exe)?|py")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
PLAIN_WORD = re.compile(r"[\w./-]+(:[A-Za-z_][\w.]*)?")
# They only choose an environment, which --python does here, and then run the rest.
RUNNERS = (("exec",), ("env",), *((each, "run") for each in ("uv", "poetry", "pdm", "pipenv", "hatch")))
RUNNER_FLAGS = ("--no-sync", "--frozen", "--locked", "--no-dev", "--quiet", "-q", "--")
SHELLS = ("sh", "bash", "zsh", "dash")
OPERATORS = re.compile(r"[;&|]+|\d?[<>]{1,2}(&\d)?")
EXAMPLE = 'such as --worker "python worker.py" or --worker "uvicorn shop.main:app"'


def _words(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError:
        raise InputError("--worker has a quotation mark that is not closed. Quote it as for a shell.") from None
    if any(OPERATORS.fullmatch(each) for each in words):
        raise InputError(f"--worker takes one command, with no shell operator. Give only the worker's, {EXAMPLE}.")
    return words


def command_of(text: str) -> Command:
    words, environment = _words(text), []
    while words:
        if assignment := ASSIGNMENT.fullmatch(words[0]):
            environment.append((assignment[1], assignment[2]))
            del words[0]
        elif runner := next((each for each in RUNNERS if tuple(words[: len(each)]) == each), None):
            del words[: len(runner)]
        elif words[0] in RUNNER_FLAGS:
            del words[0]
        else:
            break
    if not words or words[0].startswith("-") or Path(words[0]).name in SHELLS:
        raise InputError(f"--worker needs the Python command that starts the worker, {EXAMPLE}.")
    (program, *rest), folder = words, Path(words[0]).parent
    is_installed = folder.name in ("bin", "Scripts") and (folder / "python").exists()
    kind: Literal["script", "module", "code", "program"]
    if PYTHON.fullmatch(Path(program).name):
        flags, kind, rest = _after_python(rest)
        python = program if folder.name else None
    else:
        flags, python = [], str(folder / "python") if is_installed else None
        kind = "script" if program.endswith(".py") else "program"
        rest = [Path(program).name if is_installed else program, *rest]
    label = rest[0] if kind != "code" and PLAIN_WORD.fullmatch(rest[0]) else "the command"
    return Command(text, label, kind, rest[0], tuple(rest[1:]), tuple(environment), python, tuple(flags))


def _after_python(words: list[str]) -> tuple[list[str], Literal["script", "module", "code"], list[str]]:
    flags: list[str] = []
    while words and words[0].startswith("-"):
        flag, *words = words
        if match := re.fullmatch(r"(-[bBuO]*)([mc])(.*)", flag, re.DOTALL):
            flags += [match[1]] * (match[1] != "-")
            if words := [match[3], *words] if match[3] else words:
                return flags, "module" if match[2] == "m" else "code", words
        elif flag in ("-W", "-X"):
            flags, words = [*flags, flag, *words[:1]], words[1:]
        elif re.fullmatch(r"-[bBuOPsq]+|-[WX].+", flag):
            flags.append(flag)
        else:
            raise InputError("--worker gives Python a flag that a check cannot pass on. Leave it out.")
    if not words:
        raise InputError(f"--worker names Python and nothing to run. Give the whole command, {EXAMPLE}.")
    return flags, "script", words


def app_started_by(texts: Iterable[str], *, is_from_pyproject: bool = False) -> App:
    return App(commands=tuple(map(command_of, dict.fromkeys(texts))), is_from_pyproject=is_from_pyproject)


def python_named_by(app: App) -> str | None:
    first, *others = dict.fromkeys(each.python for each in app.commands if each.python) or [None]
    if others:
        raise InputError("The commands name different Pythons, and one check has one. Check each apart.")
    return first


def own_commands(app: App, root: Path) -> App:
    """A baseline's, if its pyproject.toml has them, since a worker's file or arguments may be what has changed."""
    path = root / "pyproject.toml"
    tools = read_toml(path).get("tool") if app.is_from_pyproject and path.is_file() else None
    table = tools.get("upgrade-check") if isinstance(tools, dict) else None
    own = table.get("worker") if isinstance(table, dict) else None
    return app_started_by(map(str, own if isinstance(own, list) else [own])) if own else app
