"""Runs a command in this process, as Python would have run it."""

import importlib.metadata
import importlib.util
import os
import shutil
import sys
import sysconfig
import tomllib
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from upgrade_check.model.app import Command
from upgrade_check.replay.confinement.stand_in import wrap
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.session import Unsupported

GIVE_PYTHON = "Give --worker the Python command that it runs, such as `python -m shop.worker`"


def run_program(command: Command, first_party: FirstParty) -> None:
    for name, value in command.environment:
        os.environ[name] = os.path.expandvars(value)
        if name == "PYTHONPATH":
            sys.path[:0] = [os.path.abspath(each) for each in os.environ[name].split(os.pathsep) if each]
    sys.argv = [command.target, *map(os.path.expandvars, command.arguments)]
    main = sys.modules["__main__"] = ModuleType("__main__")
    if command.kind == "code":
        sys.argv[0] = "-c"
        exec(command.target, vars(main))
    elif command.kind == "module":
        spec = _spec_of(command.target)
        main.__spec__, main.__package__, sys.argv[0] = spec, spec.parent, str(spec.origin)
        _run_file(str(spec.origin), main, first_party)
    elif command.kind == "program" and (entry := _entry_point(command.target)):
        sys.exit(entry.load()())
    else:
        path = _script_of(command)
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
        _run_file(path, main, first_party)


def _spec_of(module: str) -> ModuleSpec:
    spec = importlib.util.find_spec(module)
    if spec and spec.submodule_search_locations is not None:
        spec = importlib.util.find_spec(f"{module}.__main__")
    if not (spec and spec.origin):
        raise Unsupported(f"there is no module {module} to run. Check --worker, and run from the project's folder")
    return spec


def _entry_point(name: str) -> importlib.metadata.EntryPoint | None:
    """The build's own pyproject.toml comes first, since what is installed is of one build only."""
    project = Path("pyproject.toml")
    table = tomllib.loads(project.read_text("utf-8-sig")) if project.is_file() else {}
    own = table.get("tool", {}).get("poetry", {}).get("scripts", {}) | table.get("project", {}).get("scripts", {})
    if isinstance(own.get(name), str):
        return importlib.metadata.EntryPoint(name, own[name], "console_scripts")
    return next(iter(importlib.metadata.entry_points(group="console_scripts", name=name)), None)


def _script_of(command: Command) -> str:
    path: str | None = command.target
    if command.kind == "program":
        path = shutil.which(command.target, path=sysconfig.get_path("scripts")) or shutil.which(command.target)
    elif os.path.isdir(command.target):
        path = os.path.join(command.target, "__main__.py")
    if not (path and os.path.isfile(path)):
        raise Unsupported(
            f"there is no {command.kind} {command.target}. Check --worker, run from the project's folder, "
            "and give --python if the worker has an environment of its own"
        )
    with open(path, "rb") as file:
        first_line = file.readline(256)
    if command.kind == "program" and not (path.endswith(".py") or b"python" in first_line.partition(b"#!")[2]):
        raise Unsupported(f"{command.target} is not a Python program. {GIVE_PYTHON}")
    return os.path.abspath(path)


def _run_file(path: str, main: ModuleType, first_party: FirstParty) -> None:
    def spec_from(make: Any, name: str, location: Any = None, **more: Any) -> Any:
        """A sandbox may load the script again, and must get the same code."""
        return first_party.spec_of_the_script(name, path) if location == path else make(name, location, **more)

    wrap(importlib.util, "spec_from_file_location", spec_from)
    main.__file__, main.__loader__ = path, first_party.spec_of_the_script("__main__", path).loader
    main.__loader__.exec_module(main)  # type: ignore[union-attr]
