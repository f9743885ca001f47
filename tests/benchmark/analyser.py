"""Each generated tree at two sizes, to show how the time and the memory of `harvest-verify` grow."""

import os
import shutil
from functools import partial

from tests.benchmark.tables import TREES
from tests.benchmark.timing import medians, timed
from tests.support.project import write

ROOT = "from dbos import DBOS\nfrom helpers import f0\n@DBOS.workflow()\ndef flow(x):\n    return f0(x)\n"
PARSE = """
import ast, contextlib, pathlib
for each in pathlib.Path().rglob("*.py"):
    with contextlib.suppress(SyntaxError, ValueError):
        ast.parse(each.read_bytes())
"""
BODY = "def f{0}(x):\n    y = x + {0}\n    if y > 3:\n        y = [each * 2 for each in range(y)]\n    return {1}\n"


def _one_file(lines):
    last = lines // 5
    calls = (" + ".join(f"f{each}(y)" for each in (2 * n + 1, 2 * n + 2) if each < last) or "y" for n in range(last))
    return {"helpers.py": "".join(BODY.format(n, each) for n, each in enumerate(calls))}


def _chain(depth):
    return {"helpers.py": "".join(BODY.format(n, f"f{n + 1}(y)" if n < depth else "y") for n in range(depth + 1))}


def _branches(count):
    branches = "".join(f"    elif x == {n}:\n        return {n}\n" for n in range(count))
    return {"helpers.py": f"def f0(x):\n    if x is None:\n        return x\n{branches}"}


def _files(count):
    text = "".join(BODY.format(n, "y") for n in range(40))
    return _chain(20) | {f"package{n // 100}/module{n}.py": f"NUMBER = {n}\n{text}" for n in range(count)}


SHAPES = {
    "One file of {:,} lines, all reached": (_one_file, 2_500),
    "A call chain {:,} deep": (_chain, 2_000),
    "An `elif` of {:,} branches": (_branches, 50),
    "{:,} files of 200 lines": (_files, 3_000),
}


def parsing(tree):
    return timed(tree, "-P", "-Wignore", "-c", PARSE)


def cold(tree, *arguments, **options):
    shutil.rmtree(os.environ["HARVEST_VERIFY_CACHE"], ignore_errors=True)
    return timed(tree, *arguments, **options)


def growth(folder, rounds):
    for title, (make, usual) in SHAPES.items():
        small, large = (folder / f"{make.__name__}{size}" for size in (usual, usual * 10))
        write(small, make(usual) | {"flows.py": ROOT})
        write(large, make(usual * 10) | {"flows.py": ROOT})
        runs = ((cold, small), (timed, small), (cold, large))
        steps = (partial(how, tree, "-m", "structure") for how, tree in runs)
        parse, first, warm, larger = medians(rounds, partial(parsing, small), *steps)
        ratio = first / parse if parse.seconds > 1 else ""  # below that, it is only the time that Python takes to start
        yield TREES, title.format(usual), first, ratio, first.memory, warm, larger, larger.memory
