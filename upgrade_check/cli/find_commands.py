"""Finds the commands that start a project's workers, in the files that deploy it. It runs none of them."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from structure.common.errors import InputError
from structure.common.files import read_toml
from structure.comparison.files import FileChanges
from structure.program import Program
from structure.source.file_parts import MAIN
from upgrade_check.builds.commands import command_of

SEPARATORS = re.compile(r"&&|\|\||;|\s&\s*$")


class Found(NamedTuple):
    command: str
    source: str  # the file that gives it


def _as_text(command: Any) -> str:
    return shlex.join(map(str, command)) if isinstance(command, list) else str(command or "")


def _joined(entrypoint: str, command: str) -> str:
    """An entry point that is a shell script, or an init process, ends by running the command."""
    return command if command.strip() and entrypoint.endswith((".sh", "--")) else f"{entrypoint} {command}"


def _in_a_dockerfile(lines: list[str]) -> Iterator[str]:
    given: dict[str, str] = {}
    for word, rest in re.findall(r"(?im)^\s*(CMD|ENTRYPOINT)\s+(.*)", "\n".join(lines)):
        try:
            given[word.upper()] = _as_text(json.loads(rest))
        except ValueError:
            given[word.upper()] = rest
    yield _joined(given.get("ENTRYPOINT", ""), given.get("CMD", ""))


def _in_yaml(node: Any, depth: int = 0) -> Iterator[str]:
    """A compose file's services, a pod's containers and dbos-config.yaml's `start`."""
    if isinstance(node, dict):
        yield _joined(_as_text(node.get("entrypoint")), f"{_as_text(node.get('command'))} {_as_text(node.get('args'))}")
        yield from map(str, node["start"] if isinstance(node.get("start"), list) else ())
    if isinstance(node, dict | list) and depth < 8:
        for each in node.values() if isinstance(node, dict) else node:
            yield from _in_yaml(each, depth + 1)


def _in_file(path: str, lines: list[str]) -> Iterator[str]:
    name, joined = posixpath.basename(path), "\n".join(lines).replace("\\\n", " ").splitlines()
    if name.startswith("Procfile"):
        yield from (each.partition(":")[2] for each in joined if not each.lstrip().startswith("#"))
    elif "Dockerfile" in name:
        yield from _in_a_dockerfile(joined)
    elif name.endswith(".sh") or name == "Makefile":
        yield from (each.strip().lstrip("@") for each in joined if not each.lstrip().startswith("#"))
    else:
        try:
            yield from (each for document in yaml.safe_load_all("\n".join(lines)) for each in _in_yaml(document))
        except (yaml.YAMLError, RecursionError):
            return


def _single_commands(line: str) -> Iterator[str]:
    """Out of `sh -c`, and out of a chain."""
    inner = re.fullmatch(r"""\s*\S*sh\s+-\w*c\s+(["'])(.*)\1\s*""", line, re.DOTALL)
    yield from (" ".join(each.split()).removeprefix("exec ") for each in SEPARATORS.split(inner[2] if inner else line))


# The nearer a file is to production, the more it is believed.
DEPLOYING = (
    r"Procfile[^/]*|dbos-config\.ya?ml",
    r"(docker-)?compose[^/]*\.ya?ml",
    r"[^/]*Dockerfile[^/]*",
    r"[^/]*\.ya?ml",
    r"[^/]*\.sh|Makefile",
)


class Finder:
    def __init__(self, program: Program) -> None:
        self._program, self._files = program, FileChanges(program.inventory, program.inventory)
        tables = read_toml(path) if (path := program.tree.folder.base / "pyproject.toml").is_file() else {}
        poetry = tables.get("tool", {}).get("poetry", {}) if isinstance(tables.get("tool"), dict) else {}
        self._scripts = poetry.get("scripts", {}) | tables.get("project", {}).get("scripts", {})
        self._written = [self._from(each) for each in DEPLOYING]

    def _from(self, pattern: str) -> list[Found]:
        paths = (each for each in sorted(self._files.new.hashes) if re.fullmatch(pattern, posixpath.basename(each)))
        return [
            Found(command, path)
            for path in paths
            for line in _in_file(path, self._files.new.lines(path) or [])
            for command in _single_commands(line)
        ]

    def _files_run_by(self, text: str) -> set[str]:
        try:
            command = command_of(text)
        except InputError:
            return set()
        if command.kind == "program" and isinstance(entry := self._scripts.get(command.target), str):
            return set(self._files.files_of(entry.partition(":")[0]))
        is_a_server = command.target in ("uvicorn", "fastapi", "hypercorn", "flask")
        named = command.arguments if is_a_server else [command.target] * (command.kind in ("script", "module"))
        modules = [each.partition(":")[0] for each in named]
        found = {path for each in modules for name in (each, f"{each}.__main__") for path in self._files.files_of(name)}
        return found | {posixpath.normpath(each) for each in modules}

    def _by_hand(self, file: str) -> Found:
        module, folder = self._program.names.modules.module_name(file), posixpath.dirname(file)
        is_in_a_package = posixpath.join(folder, "__init__.py") in self._files.new.hashes and folder
        text = f"python -m {module.removesuffix('.__main__')}" if is_in_a_package else f"python {shlex.quote(file)}"
        return Found(text, file)

    def commands_for(self, launcher: str) -> list[Found]:
        """Those that run the file, or else the nearest that import it."""
        rings, seen = [{launcher}], {launcher}
        while ring := {each for file in rings[-1] for each in self._files.importers[file]} - seen:
            rings.append(ring)
            seen |= ring
        entry_points = [Found(name, "pyproject.toml") for name in self._scripts]
        for ring in rings:
            for source in (*self._written, entry_points):
                if found := {each.command: each for each in source if self._files_run_by(each.command) & ring}:
                    return list(found.values())
            if scripts := [each for each in sorted(ring) if self._is_a_script(each)]:
                return [self._by_hand(scripts[0])]
        return [self._by_hand(launcher)]

    def _is_a_script(self, file: str) -> bool:
        return MAIN in (self._files.new.get(file).functions or ()) or file.endswith("__main__.py")
