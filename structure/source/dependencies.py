"""The identities of third-party packages: from the build's lock files, or else from its environment."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from importlib import metadata
from posixpath import basename, dirname, relpath

from structure.common.graphs import reachable
from structure.engines import ENGINE_PACKAGES
from structure.manifest import Lock
from structure.source.lock_files import FOR_DEVELOPMENT, LOCK_FILE, name_in, normal_name, read_lock
from structure.source.tree import Tree

# Each engine keeps old histories replayable, and the replay itself runs on the candidate's version.
ENGINES = {"upgrade_check", *ENGINE_PACKAGES}
DEPLOYING = ("deploy", "deployment", "docker", "infra", "ops")  # whose scripts make no project of it
DISTRIBUTIONS = {
    "yaml": "pyyaml",
    "dateutil": "python-dateutil",
    "PIL": "pillow",
    "jwt": "pyjwt",
    "attr": "attrs",
    "dotenv": "python-dotenv",
    "google.protobuf": "protobuf",
    "sklearn": "scikit-learn",
    "bs4": "beautifulsoup4",
}


def _prefixes(dotted: str) -> list[str]:
    """The name and each package that it lies in, the longest first."""
    parts = dotted.split(".")
    return [".".join(parts[:end]) for end in range(len(parts), 0, -1)]


class Environment:
    """What is installed on one import path."""

    def __init__(self, search_path: list[str]) -> None:
        self._search_path = search_path
        self._identity = cache(self._find_identity)
        self._distribution = cache(lambda name: next(iter(metadata.distributions(name=name, path=search_path)), None))
        self.asked: dict[str, None] = {}

    def identity(self, name: str) -> str | None:
        self.asked[name] = None
        return self._identity(name)

    def _find_identity(self, name: str) -> str | None:
        if not (found := self._distribution(name)):
            return None
        commit = json.loads(found.read_text("direct_url.json") or "{}").get("vcs_info", {}).get("commit_id", "")
        return f"{found.version} {commit[:12]}".strip()

    def requires(self, name: str) -> list[str]:
        needs = (found.requires or []) if (found := self._distribution(name)) else []
        return [name_in(each) for each in needs if "extra ==" not in each]

    def distributions_under(self, modules: Iterable[str]) -> set[str]:
        """Those that provide the modules, and all that these require."""
        nearest = (next(filter(None, map(self.providers.get, _prefixes(each))), ()) for each in modules)
        return set(reachable((name for names in nearest for name in names), self.requires))

    @cached_property
    def providers(self) -> dict[str, set[str]]:
        """The distributions with files under each package, to a depth that tells namespaces apart. It is slow."""
        found = defaultdict(set)
        for each in metadata.distributions(path=self._search_path):
            files = (line.partition(",")[0] for line in (each.read_text("RECORD") or "").splitlines())
            modules = {
                ".".join(path.partition(".")[0].split("/")[:3]) for path in files if path.endswith((".py", ".so"))
            }
            name = normal_name(each.metadata["Name"] or "")
            for module in {prefix for one in modules for prefix in _prefixes(one)}:
                found[module].add(name)
        return found


class Dependencies:
    def __init__(self, tree: Tree, search_path: list[str]) -> None:
        self._tree, self.environment = tree, Environment(search_path)
        exempt = (*ENGINES, *tree.config.trusted)
        self._exempt = {normal_name(DISTRIBUTIONS.get(each, each)) for each in exempt}
        self.lock = cache(self._read_lock)
        self.locks_for = cache(self._locks_for)
        self._package = cache(self._find_package)

    def package_of(self, external: str) -> str | None:
        package = external.partition(".")[0]
        is_exempt = package in sys.stdlib_module_names or package in ENGINES or package in self._tree.config.trusted
        return None if is_exempt or not package else package

    def _read_lock(self, path: str) -> Lock:
        def read(file: str) -> bytes:
            if file not in self._tree.paths:
                raise KeyError(file)
            return self._tree.folder.read([file])[0]

        return read_lock(path, read, self._exempt)

    @cached_property
    def _lock_files(self) -> dict[str, str]:
        """Maps each lock file to the folder that it speaks for."""
        found = (match for path in self._tree.folder.paths if (match := LOCK_FILE.search(path)))
        return {
            each.string: each.string[: each.start()] for each in found if not FOR_DEVELOPMENT.search(each[1].lower())
        }

    def _project_of(self, folder: str) -> str | None:
        """That a folder such as deploy/ belongs to. None if it is for development, or has code to speak for."""
        inside = (path for path in self._tree.folder.paths if path.startswith(f"{folder}/"))
        is_a_project = any(path.endswith((".py", "/pyproject.toml")) for path in inside)
        if (is_a_project and basename(folder) not in DEPLOYING) or FOR_DEVELOPMENT.search(basename(folder).lower()):
            return None
        parent = dirname(folder)
        further = self._project_of(parent) if parent.strip("./") else None
        return parent if further is None else further

    def _locks_for(self, file: str) -> list[str]:
        """Those in its folder and in each above it, up to the repository's root, and then those that lie aside."""
        base = self._tree.folder.base

        def above(folders: dict[str, str]) -> list[str]:
            ways = {path: relpath(base / folder, base / dirname(file)) for path, folder in folders.items()}
            near = (path for path, way in ways.items() if not way.strip("./"))
            return sorted(near, key=lambda path: (len(ways[path]), path.endswith("pyproject.toml")))

        return list(dict.fromkeys([*above(self._lock_files), *above(self._lying_aside)]))

    @cached_property
    def _lying_aside(self) -> dict[str, str]:
        projects = {path: self._project_of(folder) for path, folder in self._lock_files.items() if folder.strip("./")}
        return {path: each for path, each in projects.items() if each is not None}

    def identities(self, externals: Iterable[str], used_from: str) -> dict[str, str]:
        """Of the packages that these names belong to, by import name, and of all that those require."""
        paths = tuple(self.locks_for(used_from))
        locks = list(map(self.lock, paths))
        direct = dict(self._package(each, paths) for each in sorted(externals) if self.package_of(each))

        def identity(name: str) -> str:
            locked = dict.fromkeys(each.packages[name] for each in locks if each.packages and name in each.packages)
            return ", ".join(locked) or self.environment.identity(name) or ""

        def requires(name: str) -> list[str]:
            needs = [need for each in locks for need in each.requires.get(name, [])] or self.environment.requires(name)
            return sorted(set(needs) - self._exempt)

        found = {package: ", ".join(filter(None, map(identity, names))) for package, names in direct.items()}
        used = [name for names in direct.values() for name in names]
        for name in reachable(used, requires):
            if name not in used:
                found.setdefault(name, identity(name))
        return {name: each for name, each in found.items() if each}

    def _find_package(self, external: str, paths: tuple[str, ...]) -> tuple[str, list[str]]:
        """The part of the name that a package is imported by, and its distributions."""
        locks = [self.lock(path).packages or {} for path in paths]
        guesses = [
            (module, name)
            for module in _prefixes(external)
            for name in (
                normal_name(DISTRIBUTIONS.get(module, module)),
                f"python-{normal_name(module)}",
                re.sub(r"-v\d\w*$", "", normal_name(module)),
            )
        ]
        for module, name in guesses:
            if any(name in each for each in locks):
                return module, [name]
        if self.environment.identity(name := normal_name(DISTRIBUTIONS.get(top := _prefixes(external)[-1], top))):
            return top, [name]
        providers = self.environment.providers
        known = [module for module in _prefixes(external) if module in providers] or [top]
        module = next((each for each in reversed(known) if len(providers.get(each, ())) <= 1), known[0])
        return module, sorted(providers.get(module, ()))
