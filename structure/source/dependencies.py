"""Versions of third-party packages: from the build's lock file, or else from this environment."""

import re
import sys
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from posixpath import dirname, join

from structure.common.files import parse_json, parse_toml
from structure.engines import TABLES
from structure.source.tree import Tree

LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock", "requirements.txt")
# Each engine keeps old histories replayable, and the replay itself runs on the candidate's version.
ENGINES = {"upgrade_check", *(table.package for table in TABLES.values())}
DISTRIBUTIONS = {
    "yaml": "pyyaml",
    "dateutil": "python-dateutil",
    "PIL": "pillow",
    "jwt": "pyjwt",
    "attr": "attrs",
    "dotenv": "python-dotenv",
    "google": "protobuf",
    "sklearn": "scikit-learn",
    "bs4": "beautifulsoup4",
}
_PINNED = re.compile(r"(?m)^([\w.-]+)(?:\[.*?\])? *== *([^\s;\\]+)")
_DOWNLOAD = re.compile(rb'(?m)^ +\{ ?(?:url|file) = ".*\},$')  # most of a lock file, and slow to parse


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def _installed_distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


class Dependencies:
    def __init__(self, tree: Tree, search_path: list[str]) -> None:
        self._tree = tree
        self._search_path = search_path
        self.from_environment: dict[str, str | None] = {}
        self._locked = cache(self._read_lock)

    def installed(self, name: str) -> str | None:
        if name not in self.from_environment:
            found = metadata.distributions(name=name, path=self._search_path)
            self.from_environment[name] = next((each.version for each in found), None)
        return self.from_environment[name]

    def package_of(self, external: str) -> str | None:
        package = external.partition(".")[0]
        is_exempt = package in sys.stdlib_module_names or package in ENGINES or package in self._tree.config.trusted
        return None if is_exempt or not package else package

    def version(self, package: str, used_from: str) -> str | None:
        locked = self._locked(dirname(used_from))
        name = _normal(DISTRIBUTIONS.get(package, package))
        if found := locked.get(name) or locked.get(f"python-{name}") or (not locked and self.installed(name)):
            return found
        is_installed = package in sys.modules or find_spec(package)
        providers = _installed_distributions() if is_installed else {}  # slow, so only where it can tell
        names = sorted(map(_normal, providers.get(package, [name])))
        return ", ".join(filter(None, (locked.get(each) or self.installed(each) for each in names))) or None

    def _read_lock(self, folder: str) -> dict[str, str]:
        for name in LOCK_FILES:
            if (path := join(folder, name)) in self._tree.paths and (
                versions := _versions(path, self._tree.folder.read([path])[0])
            ):
                return versions
        return self._locked(dirname(folder)) if folder else {}


def _versions(path: str, content: bytes) -> dict[str, str]:
    if path.endswith("requirements.txt"):
        pairs = _PINNED.findall(content.decode("utf-8-sig", "replace"))
    elif path.endswith("Pipfile.lock"):
        pairs = [
            (name, entry.get("version", "").lstrip("="))
            for name, entry in parse_json(content, path).get("default", {}).items()
        ]
    else:
        lock = parse_toml(_DOWNLOAD.sub(b"", content), path)
        pairs = [
            (
                entry.get("name", ""),
                f"{entry.get('version', '')} {entry.get('source', {}).get('git', '').partition('#')[2]}".strip(),
            )
            for entry in lock.get("package") or lock.get("packages") or []
        ]
    versions: dict[str, set[str]] = {}
    for name, version in pairs:
        versions.setdefault(_normal(name), set()).add(version)
    return {name: ", ".join(sorted(each)) for name, each in versions.items()}
