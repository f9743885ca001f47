"""Writes a gate file and the table in pyproject.toml, from the worker that the analyser finds."""

import re
from collections import Counter
from pathlib import Path

import tomli_w

from structure.common.console import inert
from structure.common.errors import InputError
from structure.common.files import read_toml, write_whole
from structure.engines import TABLES
from structure.engines.table import EngineTable
from structure.names.origins import Expression
from structure.program import Program, open_program
from structure.syntax.nodes import is_main_guard, walk
from structure.workflows.spelling import Unspellable
from upgrade_check.check.interpreters import likely_python

GATE, PYPROJECT, MARK = Path("upgrade_gate.py"), Path("pyproject.toml"), "TODO"


class Gate:
    def __init__(self, program: Program, table: EngineTable, worker_file: str | None) -> None:
        self._program, self._table, self._workers = program, table, program.workers[table.name]
        self._spelling, self._imports, self._lines = self._workers.spelling(), set[str](), list[str]()
        self._worker = self._main_worker(worker_file)

    def _main_worker(self, file: str | None) -> Expression | None:
        """The one with the most workflows."""
        if not self._table.listing_settings:
            return None
        sizes = {(each.file, each.line): len(each.workflows or ()) for each in self._program.manifest.workers}
        calls = [
            call for call, _ in self._workers.given(self._table.listing_settings[0]) if file in (None, call.scope.file)
        ]
        if file and not calls:
            raise InputError(f"{file} starts no worker with workflows. Give --worker a path from this folder.")
        calls.sort(key=lambda each: -sizes.get((each.scope.file, each.node["line"]), 0))
        if others := ", ".join(map(_place, calls[1:6])):
            self._mark(f"this follows {_place(calls[0])}. Each other worker needs a check of its own: {others}")
        return next(iter(calls), None)

    def _mark(self, text: str) -> None:
        self._lines.append(f"# {MARK}: {inert(text)}.")

    def _value(self, name: str) -> str | None:
        """As the worker and its client are given it. Another worker's settings do not count."""
        given = list(self._workers.given(name))
        if worker := self._worker:
            given = [each for each in given if each[0].node is worker.node or not self._workers.is_worker(each[0])]
            given = [each for each in given if each[0].scope.file == worker.scope.file] or given
        texts: dict[str, set[str]] = {}
        for call, value in given:
            try:
                text, imports = self._spelling.of(value)
                texts[text] = imports
            except (Unspellable, SyntaxError) as error:
                needs = error if isinstance(error, Unspellable) else "a newer Python to read"
                self._mark(f"give {name}= as {_place(call)} does. It needs {needs}")
                return None
        if len(texts) > 1 and not name.endswith("s"):
            self._mark(f"give {name}=, which differs between {', '.join(_place(call) for call, _ in given)}")
            return None
        self._imports.update(*texts.values())
        return f"[{', '.join(f'*{each}' for each in texts)}]" if len(texts) > 1 else next(iter(texts), None)

    def _listed(self) -> None:
        workflows = [each for each in self._program.entries if each.workflow.engine == self._table.name]
        if not self._table.listing_settings:
            self._lines.append(f"modules={sorted({each.reach.definition.module.qualname for each in workflows})},")
            return
        essential, *others = self._table.listing_settings
        if listed := self._worker and self._value(essential):
            self._lines.append(f"{essential}={listed},")
        else:
            found = [each.reach.definition for each in workflows]
            self._imports.update(f"from {each.module.qualname} import {each.name}" for each in found)
            self._mark("these are all the workflows in the source. Keep those that the worker runs")
            self._lines.append(f"{essential}=[{', '.join(each.name for each in found)}],")
        self._lines += [f"{name}={value}," for name in others if self._worker and (value := self._value(name))]

    def _set_by_main(self) -> list[str]:
        """The values that workflows read, and that only a script's main block binds."""
        reads = {
            (read.file, read.name)
            for each in self._program.manifest.workflows
            for body in each.bodies
            for read in body.reads
            if read.name in (re.split("[.=]", name)[0] for name in body.names)
        }
        return [
            f"{name} in {file}"
            for file, name in sorted(reads)
            for guard in filter(is_main_guard, self._program.names.module(file).statements)
            if any(each["kind"] == "Store" and each["id"] == name for each in walk(guard))
        ]

    def text(self) -> str:
        self._listed()
        settings = {name: value for name in self._table.replay_settings if (value := self._value(name))}
        if holder := next(filter(None, self._table.setting_takers.values()), None):
            settings = (
                {holder: f"{{{', '.join(f'{name!r}: {each}' for name, each in settings.items())}}}"} if settings else {}
            )
        self._lines += [f"{name}={each}," for name, each in settings.items()]
        if unset := ", ".join(self._set_by_main()):
            self._mark(f"give start_up=, a function that sets {unset}")
        imports = "".join(f"{each}\n" for each in sorted(self._imports))
        return (
            '"""The application as its worker runs it, for upgrade-check."""\n\n'
            f"from upgrade_check import UpgradeCheck\n{imports and chr(10) + imports}\n"
            f"check = UpgradeCheck.{self._table.name}(\n{''.join(f'    {each}{chr(10)}' for each in self._lines)})\n"
        )


def _place(call: Expression) -> str:
    return f"{call.scope.file}:{call.node['line']}"


def init(worker_file: str | None) -> str:
    """What was done."""
    tools = read_toml(PYPROJECT).get("tool", {}) if PYPROJECT.exists() else {}
    told = []
    if GATE.exists() or GATE.is_symlink():
        told.append(f"{GATE} exists, and was left as it is.")
    else:
        program = open_program([])
        program.require_workflows()
        [(engine, _)] = Counter(each.engine for each in program.manifest.workflows).most_common(1)
        write_whole(GATE, text := Gate(program, TABLES[engine], worker_file).text())
        marks = text.count(f"# {MARK}")
        told.append(f"Wrote {GATE}." + f" See to the lines marked {MARK} in it: {marks}." * bool(marks))
    table = {"app": f"{GATE.stem}:check"} | ({"python": python} if (python := likely_python()) else {})
    if isinstance(tools, dict) and "upgrade-check" in tools:
        told.append(
            f"{PYPROJECT} has a [tool.upgrade-check] table, which was left as it is. It needs app = {table['app']!r}."
        )
    else:
        _append(f"[tool.upgrade-check]\n{tomli_w.dumps(table)}")
        told.append(f"Added [tool.upgrade-check] to {PYPROJECT}.")
    return "\n".join([*told, "Next: upgrade-check --baseline-ref REF, with the commit that is deployed.", ""])


def _append(table: str) -> None:
    before = PYPROJECT.read_bytes() if PYPROJECT.exists() else b""
    text = f"\n{table}" if before.endswith(b"\n") else f"\n\n{table}" if before else table
    try:
        with PYPROJECT.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write to {PYPROJECT}: {error.strerror}. Add this to it:\n{table}") from None
