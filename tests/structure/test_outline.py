"""The lexical index against the parser, on source that was not written to suit either."""

import ast
import sysconfig
from importlib.util import decode_source
from pathlib import Path
from random import Random

import pytest

from structure.source.outline import outline
from structure.writes.targets import MUTATOR

LIBRARY = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))


def _changed(node):
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return node
    is_method_call = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    return node.func.value if is_method_call and MUTATOR.match(node.func.attr) else None


def _names(target):
    if isinstance(target, ast.Attribute | ast.Subscript):
        return _names(target.value) + ([target.attr] if isinstance(target, ast.Attribute) else [])
    return [target.id if isinstance(target, ast.Name) else None]


def _called(function):
    return getattr(function, "attr", None) or getattr(function, "id", None)


def unindexed(text):
    """What the file imports, calls, derives from, or changes through one of its globals, and its outline lacks."""
    module, found = ast.parse(text), {use: set(names.split()) for use, names in outline(text).items()}
    nodes = list(ast.walk(module))
    imported = {each.asname or each.name.partition(".")[0] for each in nodes if isinstance(each, ast.alias)} - {"*"}
    shared = imported | {getattr(each, "name", "") for each in module.body}
    shared |= {_names(target)[0] for each in module.body if isinstance(each, ast.Assign) for target in each.targets}
    chains = [_names(target) for target in map(_changed, nodes) if target]
    bases = [_names(base) for each in nodes if isinstance(each, ast.ClassDef) for base in each.bases]
    expected = {
        "imported": imported,
        "written": {name for chain in chains if chain[0] in shared - {None} for name in chain},
        "called": {name for each in nodes if isinstance(each, ast.Call) and (name := _called(each.func))},
        "bases": {name for chain in bases for name in chain if name},
    }
    return {use: names - found[use] for use, names in expected.items() if names - found[use]}


@pytest.mark.parametrize("path", Random(1).sample(LIBRARY, 25), ids=lambda path: path.name)
def test_the_outline_never_names_too_little(path):
    assert unindexed(decode_source(path.read_bytes())) == {}
