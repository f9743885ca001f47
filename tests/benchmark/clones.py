"""`harvest-verify` on real repositories, beside `ast.parse` of every Python file in them."""

import os
import shutil
from functools import partial

from tests.benchmark.analyser import cold, parsing
from tests.benchmark.tables import CLONES
from tests.benchmark.timing import medians, timed
from tests.support.project import git

EMIT = ("-m", "structure", "--emit-structure", "../manifest.json")


def _after_an_edit(tree):
    """To the first file that defines a workflow."""
    files = git(tree, "grep", "-lE", r"@(workflow\.defn|.*\.workflow\()", "--", "*.py", ":!*test*").splitlines()
    with (tree / files[0]).open("a") as file:
        file.write(f"\nEDITED_{os.urandom(4).hex()} = 1\n")
    return timed(tree, *EMIT)


def real_source(repositories, folder, rounds):
    for repository in repositories:
        git(folder, "clone", "--quiet", "--shared", repository, tree := folder / "tree")
        lines = sum(each.read_bytes().count(b"\n") for each in tree.rglob("*.py"))
        parse, first, warm, diff = medians(
            rounds,
            partial(parsing, tree),
            partial(cold, tree, *EMIT),
            partial(_after_an_edit, tree),
            partial(cold, tree, "-m", "structure", "diff", "HEAD^", "HEAD", code=(0, 1)),
        )
        name = f"{repository.name} {git(tree, 'rev-parse', '--short=10', 'HEAD').strip()}"
        size = f"{(folder / 'manifest.json').stat().st_size / 1e6:.1f} MB"
        yield (
            CLONES,
            name,
            f"{lines:,}",
            parse,
            first,
            first / parse,
            first.memory,
            size,
            warm,
            diff,
            diff / parse,
            diff.memory,
        )
        shutil.rmtree(tree)
