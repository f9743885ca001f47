"""Whether two builds run on another Python minor version, or another version of the engine."""

import re

from structure.source.dependencies import Environment
from upgrade_check.builds import Baseline, Build

PYTHON = "Python"
DECLARING = (".python-version", "runtime.txt", "Dockerfile")
VERSION = re.compile(r"(?m)(?:^|python[-:@]?)(3\.\d+)")


def _declared_python(build: Build) -> str | None:
    files = build.inventory
    texts = ("\n".join(files.lines(path) or ()) for path in DECLARING if path in files.hashes)
    return next((found[1] for each in texts if (found := VERSION.search(each))), None)


def _locked_engine(build: Build, package: str) -> str | None:
    return ", ".join(
        sorted({each.engines[package] for each in build.manifest.locks.values() if package in each.engines})
    )


def platform_upgrades(baseline: Baseline, candidate: Build, package: str) -> dict[str, tuple[str, str]]:
    """As installed, if the baseline has a Python of its own, and else as the builds' files say."""
    builds = baseline.build, candidate
    said = [
        (PYTHON, list(map(_declared_python, builds))),
        (package, [_locked_engine(each, package) for each in builds]),
    ]
    if baseline.build.python.path != candidate.python.path:
        said += [
            (PYTHON, [each.python.minor_version for each in builds]),
            (package, [Environment(each.python.search_path).identity(package) for each in builds]),
        ]
    return {name: (old, new) for name, (old, new) in said if old and new and old != new}
