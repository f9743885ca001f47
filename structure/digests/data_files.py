"""Data files that code reads, found from the file names that it spells out."""

from collections import defaultdict
from functools import cache, cached_property
from posixpath import basename

from structure.common.hashing import digest
from structure.common.papers import may_be_data
from structure.digests.definitions import Definitions
from structure.digests.normal_form import NormalForm
from structure.names.scopes import Function, Value
from structure.source.folders import is_ours, is_outside, text_hash

OPENERS = (
    "builtins.open",
    "io.open",
    "pkgutil.get_data",
    "importlib.resources",
    "pandas.read_",
    "configparser.",
    "dotenv.dotenv_values",
    "numpy.load",
    "jinja2.FileSystemLoader",
)
READING_METHODS = {"read_text", "read_bytes", "open"}
LISTING_METHODS = {"glob", "rglob", "iterdir", "listdir", "scandir", "walk"}
DATA_SUFFIXES = (
    ".json",
    ".yaml",
    ".yml",
    ".toml",
    ".csv",
    ".tsv",
    ".txt",
    ".ini",
    ".cfg",
    ".xml",
    ".sql",
    ".j2",
    ".md",
)


class DataFiles:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions, self._tree = definitions, definitions.registry.tree
        self._digests, self._idle = dict[str, str](), set[str]()
        self.behind = cache(lambda data: self.read_by(definitions.data(data)))

    def contents(self, paths: list[str]) -> list[str]:
        """Digests of the files."""
        unread = [path for path in paths if path not in self._digests]
        for path, content in zip(unread, self._tree.folder.to_compare(unread), strict=True):
            self._digests[path] = digest(basename(path), text_hash(content))
            self._idle.update([path] * (not content or is_ours(path, content)))
        return [self._digests[path] for path in paths]

    @cached_property
    def everything(self) -> list[str]:
        """The digest of every data file, less the project's papers and our own manifests, reports and bundles."""
        paths = [path for path in self._tree.folder.paths if may_be_data(path) and not is_outside(path)]
        return [each for path, each in zip(paths, self.contents(paths), strict=True) if path not in self._idle]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._tree.folder.paths:
            if "." in basename(path) and not path.endswith(".py") and not is_outside(path):
                found[basename(path)].append(path)
        return found

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._tree.folder.paths:
            for folder in path.split("/")[:-1] if not path.endswith(".py") and not is_outside(path) else ():
                found[folder].append(path)
        return found

    def read_by(self, start: NormalForm, *, follow_calls: bool = True) -> list[str] | None:
        """The paths, or None if it reads one that cannot be told."""
        if not follow_calls and not _opens_files(start):
            return []
        forms, seen = [start], set()
        for normal in forms:
            self._definitions.registry.names.budget.spend()
            for use in normal.uses:
                target, kind = use.target, Function if follow_calls and use.call else Value
                if isinstance(target, kind) and target not in seen and not self._definitions.registry.role(target):
                    seen.add(target)
                    forms.append(self._definitions.of(target))
        texts = {text for normal in forms for text in normal.strings}
        named = {(text, path) for text in texts for path in self._by_name.get(basename(text), [])}
        if not any(map(_opens_files, forms)):  # a library may still read a file that it is given
            given = {path for text, path in named if path.endswith(DATA_SUFFIXES) and path.endswith(text.lstrip("./"))}
            return sorted(given)
        paths = sorted({path for _, path in named})
        is_listed = any(normal.attributes & LISTING_METHODS for normal in forms)
        if paths and not is_listed and not any("Join" in normal.tokens for normal in forms):
            return paths
        # A name is computed, so it may be that of any file in a folder which the code spells.
        folders = {text.rpartition("/")[0] or text for text in texts}
        inside = {path for folder in folders for path in self._by_folder.get(basename(folder), [])}
        return sorted({*paths, *inside}) if inside or (paths and not is_listed) else None


def _opens_files(normal: NormalForm) -> bool:
    return bool(normal.attributes & READING_METHODS) or any(name.startswith(OPENERS) for name in normal.externals)
