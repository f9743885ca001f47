"""How each build's replay workers are started."""

import dataclasses
import os
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from structure.common.errors import InputError
from structure.source.folders import is_outside, repository_of
from upgrade_check.builds import Build
from upgrade_check.builds.allowances import confinement_of
from upgrade_check.builds.commands import own_commands
from upgrade_check.builds.interpreters import interpreter, likely_python
from upgrade_check.engines import ENGINES
from upgrade_check.engines.options import StoreOptions
from upgrade_check.model.app import App, WorkerSetup
from upgrade_check.options import WorkerOptions
from upgrade_check.pool.process import Launch

START_UP_TIMEOUTS = 4  # a command may take so many times --timeout to start


def app_named(text: str) -> App:
    module, _, attribute = text.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), attribute or "none")):
        raise InputError("--app must be an importable module, such as shop.flows, or module:attribute.")
    return App(module, attribute or None)


def _source_roots(root: Path, build: Build | None) -> list[str]:
    """The working folder, and those that the manifest's module names are relative to."""
    sources = build.manifest.sources if build else {}
    inside = {
        file.removesuffix(".py").removesuffix("/__init__").removesuffix(each.module.replace(".", "/"))
        for file, each in sources.items()
    }
    # In a tree of several applications, the others' folders must not shadow this one's modules.
    is_single = len({each for each in inside if each and not is_outside(each)}) <= 1
    roots = [each for each in sorted(inside) if is_single or Path(each).name in ("src", "lib")]
    return list(dict.fromkeys(os.path.normpath(root / each) for each in ("", *roots, "src") if (root / each).is_dir()))


def candidate_launch(
    app: App,
    options: WorkerOptions,
    stores: StoreOptions,
    key: bytes,
    build: Build | None = None,
    watched: set[str] | None = None,
    changed: frozenset[str] = frozenset(),
    overrides: dict[str, Any] | None = None,
) -> Launch:
    root = Path.cwd().resolve()
    own, *others = _source_roots(root, None if app.commands else build)  # a command finds its own modules
    python = interpreter(options.python, "--python")
    inherited = [os.path.abspath(each) for each in python.search_path if each]
    setup = WorkerSetup(
        app,
        str(root),
        [own, *inherited, *others],
        key,
        _sources(build),
        build.watched(watched or set()) if build else {},
        options.build_id,
        overrides or {},
        str(repository_of(root)),
        changed,
        harmless_log_hooks=_harmless_log_hooks(build),
        confinement=confinement_of(options.allow_connect, stores),
        start_up_seconds=START_UP_TIMEOUTS * options.timeout if app.commands else 0,
    )
    withheld = (each for engine in ENGINES.values() for each in engine.withheld(stores).items())
    environment = {name: stand_in for name, stand_in in withheld if name in os.environ}
    other = None if options.python else likely_python()
    hint = f" If its packages are in another environment, add --python {other}." if other else ""
    name = "the worker" if app.commands else "the application"
    return Launch(name, setup, options.timeout, options.memory_limit * 2**20, python.path, environment, hint)


def launch_of_another(candidate: Launch, name: str, build: Build, build_id: str | None, watched: set[str]) -> Launch:
    """The launch of the working tree, moved to the tree of a baseline or of a commit."""
    assert build.program
    folder, here, top = build.program.tree.folder, Path(candidate.setup.root), Path(candidate.setup.top)
    root = folder.base
    inside = [each for each in candidate.setup.search_path if Path(each).is_relative_to(top)]
    moved = [os.path.normpath(root / os.path.relpath(each, here)) for each in inside]
    mapped = (*moved, *_source_roots(root, None if candidate.setup.app.commands else build))
    path = [each for each in mapped if "site-packages" not in each and Path(each).is_relative_to(folder.top)]
    outside = [
        each for each in candidate.setup.search_path if each not in inside and build.python.path == candidate.python
    ]
    setup = dataclasses.replace(
        candidate.setup,
        app=_app_in(candidate.setup.app, here, root, path, candidate.setup.search_path),
        root=str(root),
        search_path=path + outside,
        sources=_sources(build),
        watched=build.watched(watched),
        harmless_log_hooks=_harmless_log_hooks(build),
        build_id=build_id,
        top=str(folder.top),
        foreign=(str(here), str(top)) if here != root else None,
    )
    return dataclasses.replace(candidate, name=name, setup=setup, python=build.python.path)


def _harmless_log_hooks(build: Build | None) -> frozenset[str]:
    return frozenset((build and build.manifest.harmless_log_hooks) or ())


def _sources(build: Build | None) -> dict[str, tuple[str, str]]:
    return {file: (each.module, each.digest) for file, each in build.manifest.sources.items()} if build else {}


def _file_of(module: str, search_path: list[str]) -> str | None:
    """Without importing anything."""
    places, origin = search_path, None
    for name in module.split("."):
        spec = PathFinder.find_spec(name, places)
        if spec is None:
            return None
        places, origin = [os.path.join(each, name) for each in places], spec.origin
    return origin and os.path.realpath(origin)


def _app_in(app: App, here: Path, root: Path, path: list[str], candidate_path: list[str]) -> App:
    """The baseline's own check script if it has one. Else the candidate's is borrowed."""
    if app.commands:
        return own_commands(app, root)
    if (
        app.script
        and Path(app.script).is_relative_to(here)
        and (own := root / Path(app.script).relative_to(here)).is_file()
    ):
        return dataclasses.replace(app, script=str(own))
    if app.module and app.attribute and not _file_of(app.module, path):
        return dataclasses.replace(app, script=_file_of(app.module, candidate_path))
    return app
