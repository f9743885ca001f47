"""Tables of changes. Every row is a module of one application, so a table is parked once and checked once."""

import json
import re
import textwrap
from dataclasses import dataclass

from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, edited


@dataclass
class Row:
    name: str
    source: str
    candidate: str
    gives: str  # the verdict, then its proof or every kind of finding: "migrate frontier", "review root-changed"
    with_source: str | None = None  # what it gives instead, once the baseline's source is there
    on_temporal: str | None = None  # what it gives instead there, in a table for both engines
    says: str = ""  # words of a finding, where "..." stands for any others
    args: str = ""
    then: str = ""  # runs while the worker is up, once the run is at rest
    later: str = ""  # runs when no worker is up

    def __post_init__(self):
        for each in filter(None, (self.gives, self.with_source, self.on_temporal)):
            _parsed(each)


def _parsed(expected):
    verdict, *reasons = expected.split()
    assert reasons, f"{expected!r} must name its proof, or the kind of each finding"
    return verdict, set(reasons)


def block(text):
    """Triple-quoted text, without its margin."""
    return textwrap.dedent(text).lstrip("\n")


def _changed(source, old, new):
    """Each may be a block, whose lines then take the margin of the line where `old` begins."""
    old, new = (block(each).splitlines() if "\n" in each else [each] for each in (old, new))
    line = next((each for each in source.splitlines() if old[0] in each), "")
    line_break = "\n" + re.match(" *", line)[0]
    return edited(source, line_break.join(old), line_break.join(new))


def builds_of(source, old, new):
    """`old` and `new` are one edit, or a tuple of several."""
    candidate = source
    for edit in [(old, new)] if isinstance(old, str) else zip(old, new, strict=True):
        candidate = _changed(candidate, *edit)
    return source, candidate


def row(name, *, source, old=(), new=(), above="", then="", later="", **expectations):
    """`above` is code that rows share."""
    builds = builds_of(block(above) + block(source), old, new)
    return Row(name, *builds, then=block(then), later=block(later), **expectations)


def expect(run, expected, says=""):
    reasons = {each["kind"] for each in run["findings"]} or {run["cleared_by"]}
    assert (run["verdict"], reasons) == _parsed(expected), json.dumps(run)
    words = ".*".join(map(re.escape, says.split("...")))
    assert not says or any(re.search(words, each["detail"]) for each in run["findings"]), run


def build(root, engine, rows, module_of, app=""):
    """`module_of(name, source)` gives a row's whole module."""
    old = {f"{each.name}.py": module_of(each.name, each.source) for each in rows}
    new = {f"{each.name}.py": module_of(each.name, each.candidate) for each in rows}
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
