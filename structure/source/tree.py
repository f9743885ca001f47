"""The Python files of a build: found by import name or by what they mention, and parsed on demand."""

import re
import sys
from collections import defaultdict
from fnmatch import fnmatch
from functools import cache as memo
from functools import cached_property
from importlib.util import decode_source
from posixpath import basename, dirname, join
from typing import cast

from structure.common.errors import InputError
from structure.common.hashing import digest, text_digest
from structure.source import cache
from structure.source.config import read_config
from structure.source.folders import Folder
from structure.source.helpers import Helpers, Task
from structure.source.outline import outline
from structure.source.parsing import syntax_of
from structure.syntax.nodes import Node

_TEST_CODE = re.compile(r"(^|/)(tests?/|test_[^/]*\.py$|[^/]*_test\.py$|conftest\.py$|build/lib/)")
_IMPORT = re.compile(r"\n *+(?:from|import) (\w+)")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_PARSE = Task(syntax_of, 400_000)
_OUTLINE = Task(outline, 12_000_000)


def _under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


class Tree:
    def __init__(self, folder: Folder, roots: list[str], helpers: Helpers) -> None:
        self.folder = folder
        self.config = read_config(folder)
        self.paths = set(folder.paths)
        self.roots = [
            root.strip("/").removeprefix("./").removesuffix(".") for root in roots or self.config.roots or [""]
        ]
        python = [path for path in folder.paths if path.endswith(".py")]
        for root in self.roots:
            if root and not any(_under(path, root) for path in python):
                raise InputError(f"There is no Python file under {root}. Check the source roots.")
        self.searched = [path for path in python if self._is_searched(path)]
        self._content = dict(zip(self.searched, folder.read(self.searched), strict=True))
        self.helpers = helpers
        self._outlines_key = "outlines-" + digest(str(folder.base.resolve()))
        self._texts: dict[str, str] = {}
        self.module_name = memo(self._module_name)
        self.digest = memo(lambda path: text_digest(self.text(path)))
        self.holds = memo(lambda path, needle: needle in self.text(path))
        self._index = memo(self._files_by_name)
        self.containing = memo(self._containing)
        self._by_stem: dict[str, set[str]] = defaultdict(set)
        for path in python:
            place = path.removesuffix(".py")
            while place and place not in self._by_stem[basename(place)]:
                self._by_stem[basename(place)].add(place)
                place = dirname(place)

    def _is_searched(self, path: str) -> bool:
        """Other files can still be imported, but are not searched for workflows, subclasses or writes."""

        def matches(patterns: list[str]) -> bool:
            return any(fnmatch(path, pattern) or _under(path, pattern.rstrip("/")) for pattern in patterns)

        inside = [path.removeprefix(root) for root in self.roots if _under(path, root)]
        if not inside or matches(self.config.exclude):
            return False
        return matches(self.config.include) or not all(map(_TEST_CODE.search, inside))

    def text(self, path: str) -> str:
        if path not in self._texts:
            content = self._content[path] if path in self._content else self.folder.read([path])[0]
            try:
                self._texts[path] = decode_source(content)
            except (SyntaxError, ValueError):
                self._texts[path] = "\0" + content.decode("latin-1")  # searchable, and as unparsable as Python finds it
        return self._texts[path]

    def syntax(self, path: str) -> Node:
        return cast(Node, self.helpers.result(_PARSE, self.text(path)))

    def parse_ahead(self, paths: list[str], *, is_guess: bool) -> None:
        texts = [self.text(path) for path in paths if not cache.has(self.digest(path))]
        self.helpers.request(_PARSE, texts, is_guess=is_guess)

    def outline_ahead(self) -> None:
        known = self._known_outlines
        self.helpers.request(_OUTLINE, [self.text(path) for path in self.searched if self.digest(path) not in known])

    def _containing(self, *needles: str, patterns: tuple[str, ...] = ("",)) -> list[str]:
        """Files with one of the needles and one of the patterns. A pattern is quick only if it starts with text."""
        texts = list(map(self.text, self.searched))
        found = sorted({index for needle in needles for index, text in enumerate(texts) if needle in text})
        return [self.searched[index] for index in found if any(re.search(each, texts[index]) for each in patterns)]

    def mentioning(self, name: str, *uses: str) -> list[str]:
        return sorted({path for use in uses for path in self._index(use).get(name, [])})

    def names_for(self, name: str) -> list[str]:
        """The name, and every alias that some file may give what has it."""
        names = [name]
        for each in names:
            names += sorted(self._aliases.get(each, set()).difference(names))
        return names

    def is_imported(self, path: str) -> bool:
        """Whether some other file's import statement has its name."""
        name = re.escape(self.module_name(path).rpartition(".")[2])
        pattern = rf"(?m)^\s*(?:(?:from|import) .*\b{name}\b|{name},)"
        return any(each != path for each in self.containing(name, patterns=(pattern,)))

    def imported_names(self, path: str) -> set[str]:
        return set(self._outlines[path]["imported"].split())

    @cached_property
    def _known_outlines(self) -> dict[str, dict[str, str]]:
        return cache.get(self._outlines_key) or {}

    @cached_property
    def _outlines(self) -> dict[str, dict[str, str]]:
        known = self._known_outlines
        digests = {path: self.digest(path) for path in self.searched}
        current = {
            content: known.get(content) or self.helpers.result(_OUTLINE, self.text(path))
            for path, content in digests.items()
        }
        if current.keys() - known.keys():
            cache.put(self._outlines_key, current)
        return {path: current[content] for path, content in digests.items()}

    def _files_by_name(self, use: str) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path, uses in self._outlines.items():
            for name in uses[use].split():
                index[name].append(path)
        return index

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for uses in self._outlines.values():
            for name, _, alias in (pair.partition("=") for pair in uses["aliases"].split()):
                found[name].add(alias)
        return found

    def is_package(self, place: str) -> bool:
        return join(place, "__init__.py") in self.paths

    def file_at(self, place: str) -> str | None:
        """A place is a path without `.py`: a module, a package or a namespace folder."""
        return next((path for path in (join(place, "__init__.py"), place + ".py") if path in self.paths), None)

    def exists(self, place: str) -> bool:
        return place in self._by_stem.get(basename(place), ())

    def top_level(self, name: str, importer: str) -> list[str]:
        """The places that `import name` may mean in `importer`, the likeliest first."""
        if name in sys.stdlib_module_names:
            return []
        ranked = []
        for place in self._by_stem.get(name, ()):
            root = dirname(place)
            if self.is_package(root) and root not in self.roots:
                rank = 3 if root == dirname(importer) and place + ".py" != importer else None  # a script's sibling
            elif _under(importer, root):
                rank = 0 if self.file_at(place) and place + ".py" != importer else 2
            else:
                rank = 1 if self.is_package(place) or self._is_source_root(root) else None
            if rank is not None:
                ranked.append((rank, -len(root) if rank == 0 else len(root), place))
        return [place for *_, place in sorted(ranked)]

    def _is_source_root(self, folder: str) -> bool:
        return (
            folder in self.roots
            or basename(folder) in ("src", "lib")
            or any(join(folder, name) in self.paths for name in _PROJECT_FILES)
        )

    def source_root(self, path: str) -> str:
        """The folder that must be on `sys.path` for the file to import under its usual name."""
        folder = dirname(path)
        while folder and (self.is_package(folder) or not self._is_source_root(folder)):
            if self.is_package(folder) and not self.is_package(dirname(folder)):
                return dirname(folder)
            folder = dirname(folder)
        return folder

    def package_of(self, path: str) -> str:
        return self.module_name(path).partition(".")[0]

    @cached_property
    def _imported_together(self) -> list[set[str]]:
        """Each package with all that it imports, directly or not. Importing networkx would take longer."""
        imports = defaultdict(set)
        for path in self.searched:
            imports[self.package_of(path)].update(_IMPORT.findall("\n" + self.text(path)))
        groups = [{package} for package in imports]
        for group in groups:
            added = set(group)
            while added := {each for package in added for each in imports.get(package, ())} - group:
                group |= added
        return groups

    def unconnected(self, package: str, others: set[str]) -> frozenset[str]:
        """Those of `others` that no code imports together with `package`."""
        if not others - {package}:
            return frozenset()
        groups = [group for group in self._imported_together if package in group]
        return frozenset(others.difference(*groups) if groups else ())

    def _module_name(self, path: str) -> str:
        inside = path.removeprefix(self.source_root(path)).strip("/")
        return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
