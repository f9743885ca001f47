"""A message that is yet to be sent, and that no annotation describes, may be a pickled object of any class."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from structure.common.definitions import FUNCTIONS, spelling
from structure.common.graphs import closure
from structure.common.papers import is_paper
from structure.comparison.files import FileChanges
from structure.effects import package_of
from structure.engines import TABLES
from structure.manifest import Workflow
from structure.names.inference import TYPE_ALIASES
from structure.source.inventory import Inventory

CONSTRUCTORS = ("__init__", "__post_init__")  # which unpickling does not run
# The special methods that no unpickling, test of truth or read of an attribute runs.
NO_READ_RUNS = re.compile(r"__(repr|str|format|[lg][te]|[ri]?(add|sub|mul|truediv|floordiv)|neg|iter|call)__")
ANNOTATE = "annotate the variable that receives the message"


class Arrival(NamedTuple):
    summary: str
    file: str
    commands: frozenset[str | None]  # that wait for such a message


def may_arrive(files: FileChanges, baseline: Workflow, workflow: Workflow) -> Iterator[Arrival]:
    """The class lies in a package that the workflow or a sender imports."""
    sites = [each for each in workflow.commands if each.uses_message != "declared"]
    old, new = (
        {(side.by_id[each].file, side.by_id[each].name) for each in side.arriving} for side in (baseline, workflow)
    )
    shown = {(each.file, each.name) for each in workflow.bodies if each.role == "type"} - (old ^ new)

    def waits_that_feel(path: str, name: str) -> frozenset[str | None]:
        """A class that gains or loses an attribute which is read arrives under one build alone."""
        extents = {each.uses_message for each in sites}
        felt = {each for each in extents if (path, name) in old ^ new or _matters(files, path, name, each)}
        return frozenset(each.key for each in sites if each.uses_message in felt)

    others = (each for each in (_changed_classes(files) if sites else ()) if each not in shown)
    if not (changed := {each: waits for each in others if (waits := waits_that_feel(*each))}):
        return
    table = TABLES[workflow.engine]
    users = (each for each in files.new.hashes if table.package in map(package_of, files.new.get(each).imports))
    senders = [
        each for each in users if any(table.senders.keys() & one.uses for one in files.new.get(each).touches.values())
    ]
    packages = {each.partition("/")[0] for each in closure([*workflow.sources, *senders], files.imports)}
    for (path, name), waits in changed.items():
        if path.partition("/")[0] in packages:
            yield Arrival(f"class {name} changed, and a message that no annotation describes may hold one", path, waits)


def may_act_otherwise(files: FileChanges, path: str, name: str) -> bool:
    """Of an unpickled instance of a class that no manifest has, however the workflow uses it."""
    return files.kept(_judging_once)(path, name)


def _judging_once(files: FileChanges) -> Callable[[str, str], bool]:
    return cache(partial(_acts_otherwise, files))


def _acts_otherwise(files: FileChanges, path: str, name: str) -> bool:
    parts = files.parts(path)
    if parts.is_unread or parts.effects or _matters(files, path, name, "whole"):
        return True
    module = ast.parse("\n".join(files.new.lines(path) or ()))
    (found,) = (each for each in module.body if isinstance(each, ast.ClassDef) and each.name == name)
    declared = (each.annotation for each in ast.walk(found) if isinstance(each, ast.AnnAssign))
    in_annotations = {one for each in declared for one in ast.walk(each)}
    named = {each.id for each in ast.walk(found) if isinstance(each, ast.Name) and each not in in_annotations}
    imports = (one for each in module.body if isinstance(each, ast.Import | ast.ImportFrom) for one in each.names)
    unchanged = {each.asname or each.name.partition(".")[0] for each in imports} - parts.bindings
    return not named.isdisjoint(files.new.get(path).bindings.keys() - unchanged - {name})


def _changed_classes(files: FileChanges) -> Iterator[tuple[str, str]]:
    """In more than their constructors and their plain methods, which count by name."""
    for path in sorted(each for each in files.paths if each.endswith(".py") and not is_paper(each)):
        old, new, parts = files.old.get(path), files.new.get(path), files.parts(path)
        declared = {name for name in old.members.keys() & new.members.keys() if old.members[name] != new.members[name]}
        methods = (each.rpartition(".") for each in parts.functions & (old.functions or {}).keys() - new.members.keys())
        hooked = {owner for owner, _, name in methods if name not in CONSTRUCTORS}
        yield from ((path, each) for each in sorted(declared | hooked) if each in new.members and "." not in each)


def _matters(files: FileChanges, path: str, name: str, extent: str) -> bool:
    """A new field or member shows only to code that uses an instance whole."""
    old, new = (_parts_of(side, path, name, extent) for side in (files.old, files.new))
    if old is None or new is None or old[0] != new[0]:
        return True
    return old[1] != new[1] if extent == "whole" else extent == "items" and not {*old[1]} <= {*new[1]}


def _parts_of(side: Inventory, path: str, name: str, extent: str) -> tuple[list[str], list[str]] | None:
    """What an unpickled instance can feel of a class: its header and hooks, and its data. None without its source."""
    with suppress(SyntaxError, ValueError):
        module = ast.parse("\n".join(side.lines(path) or ()))
        (found,) = (each for each in module.body if isinstance(each, ast.ClassDef) and each.name == name)
        methods = [each for each in found.body if isinstance(each, FUNCTIONS) and each.name not in CONSTRUCTORS]
        hooks = [each for each in methods if each.name.endswith("_") or _may_run_on_a_read(each)]
        if extent == "attributes":  # a class that has one of those is in the manifest
            hooks = [each for each in hooks if each.name.endswith("_") and not NO_READ_RUNS.fullmatch(each.name)]
        data = [each for each in found.body if not isinstance(each, FUNCTIONS)]
        for each in (one for one in data if isinstance(one, ast.AnnAssign)):
            each.annotation = ast.Constant(_options_of(each.annotation) if extent == "whole" else None)
        header = [
            *found.decorator_list,
            *(each for each in found.bases if spelling(each) != ["object"]),
            *found.keywords,
        ]
        return list(map(ast.dump, [*header, *hooks])), list(map(ast.dump, data))
    return None


def _may_run_on_a_read(method: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """As a property does. A static method counts by its name, as a plain one does."""
    marks = list(map(spelling, method.decorator_list))
    return marks[:1] != [["staticmethod"]] and marks not in ([], [["classmethod"]])


def _options_of(annotation: ast.expr) -> str:
    """The same for `Optional[List[X]]` as for `list[X] | None`."""
    match annotation, spelling(getattr(annotation, "value", annotation))[-1:]:
        case ast.BinOp(left, ast.BitOr(), right), _:
            return f"{_options_of(left)}|{_options_of(right)}"
        case ast.Subscript(_, ast.Tuple(options)), ["Union"]:
            return "|".join(map(_options_of, options))
        case ast.Subscript(_, option), ["Optional"]:
            return f"{_options_of(option)}|None"
        case ast.Subscript(generic, inner), [name] if name not in ("Literal", "Annotated"):
            return f"{_options_of(generic)}[{','.join(map(_options_of, getattr(inner, 'elts', [inner])))}]"
    text = ast.unparse(annotation)
    return TYPE_ALIASES.get(f"typing.{text.removeprefix('typing.')}", text).removeprefix("builtins.")
