"""Tables of changes. Every row is a module of one application, so a table is parked once and checked once."""

import json
import textwrap
from dataclasses import dataclass

from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, edited


@dataclass
class Row:
    name: str
    source: str
    edits: tuple[str, ...]
    expected: str  # a verdict, then kinds of finding or the proof: "pin nondeterminism", "migrate frontier"
    with_source: str | None
    says: str
    args: str
    then: str  # runs while the worker is up, once the run is at rest
    later: str  # runs when no worker is up


def row(name, source, *edits, gives, with_source=None, says="", args="", then="", later=""):
    return Row(name, textwrap.dedent(source), edits, gives, with_source, says, args, then, later)


def expect(run, expected, says=""):
    verdict, *words = expected.split()
    found = [run.get("cleared_by"), *(each["kind"] for each in run["findings"])]
    assert run["verdict"] == verdict and set(words) <= set(found), json.dumps(run)
    assert says in " ".join(each["detail"] for each in run["findings"]), run


def build(root, engine, rows, module_of, app=""):
    """`module_of(name, source)` gives a row's whole module."""
    old = {f"{each.name}.py": module_of(each.name, each.source) for each in rows}
    new = {f"{each.name}.py": module_of(each.name, edited(each.source, *each.edits)) for each in rows}
    return Project(root, engine, old | {"app.py": "".join(f"import {each.name}\n" for each in rows) + app}, new)


def _script(rows, field):
    return "".join(
        f"run, module = {each.name!r}, sys.modules[{each.name!r}]\n{getattr(each, field)}\n"
        for each in rows
        if getattr(each, field)
    )


def park(project, rows, **settings):
    if project.engine == "dbos":
        starts = "".join(f"module = app.{each.name}\nstart({each.name!r}, module.main, {each.args})\n" for each in rows)
        project.drive(
            f"DBOS.register_queue('orders', polling_interval_sec=0.1)\n{starts}rest()\n{_script(rows, 'then')}",
            **settings,
        )
        if later := _script(rows, "later"):
            project.drive(later, build="idle", **settings)
    else:
        starts = "".join(
            f"module = app.{each.name}\nawait start({each.name!r}, {each.name!r}, {each.args})\n" for each in rows
        )
        project.drive(f"{starts}await rest()\n{_script(rows, 'then')}", later=_script(rows, "later"), **settings)


def check_both_ways(project, **options):
    project.emit_manifests()
    return project.check(*BY_MANIFESTS, **options).runs, project.check(*BY_SOURCE, **options).runs
