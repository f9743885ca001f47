"""Each generated tree at two sizes, to show how the time of `harvest-verify` grows."""

import os
import shutil
from functools import partial

from tests.benchmark.tables import TREES
from tests.benchmark.timing import medians, timed
from tests.support.project import write

ROOT = "from dbos import DBOS\nfrom helpers import f0\n@DBOS.workflow()\ndef flow(x):\n    return f0(x)\n"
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
    "One file of {:,} lines, all reached": (_one_file, 25_000),
    "A call chain {:,} deep": (_chain, 2_000),
    "An `elif` of {:,} branches": (_branches, 500),
    "{:,} files of 200 lines": (_files, 3_000),
}


def cold(tree, *arguments):
    shutil.rmtree(os.environ["HARVEST_VERIFY_CACHE"], ignore_errors=True)
    return timed(tree, *arguments)


def growth(folder, rounds):
    for title, (make, full) in SHAPES.items():
        small, large = (folder / f"{make.__name__}{size}" for size in (full // 10, full))
        write(small, make(full // 10) | {"flows.py": ROOT})
        write(large, make(full) | {"flows.py": ROOT})
        steps = (partial(how, tree, "-m", "structure") for how, tree in ((cold, small), (cold, large), (timed, large)))
        yield TREES, title.format(full), *medians(rounds, *steps)
