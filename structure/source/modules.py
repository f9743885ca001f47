"""Which file an import means, and which name a file is imported by."""

import sys
from collections import defaultdict
from functools import cache, cached_property
from posixpath import basename, dirname, join

from structure.common.graphs import reachable
from structure.engines import ENGINE_PACKAGES
from structure.source.folders import is_under
from structure.source.tree import Tree

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Modules:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.module_name, self.source_root = cache(self._module_name), cache(self._source_root)
        self._by_stem: dict[str, set[str]] = defaultdict(set)
        for path in tree.python:
            place = path.removesuffix(".py")
            while place and place not in self._by_stem[basename(place)]:
                self._by_stem[basename(place)].add(place)
                place = dirname(place)

    def is_package(self, place: str) -> bool:
        return join(place, "__init__.py") in self._tree.paths

    def file_at(self, place: str) -> str | None:
        """A place is a path without `.py`: a module, a package or a namespace folder."""
        return next((path for path in (join(place, "__init__.py"), place + ".py") if path in self._tree.paths), None)

    def exists(self, place: str) -> bool:
        return place in self._by_stem.get(basename(place), ())

    def top_level(self, name: str, importer: str) -> list[str]:
        """The places that `import name` may mean in `importer`, the likeliest first."""
        if name in ENGINE_PACKAGES:  # a vendored copy is still the engine
            return []
        if name in sys.stdlib_module_names:  # only a file at the head of the import path hides one of those
            places = [join(root, name) for root in self._tree.roots if name not in sys.builtin_module_names]
            return [place for place in places if self.file_at(place) not in (None, importer)]
        ranked = []
        for place in self._by_stem.get(name, ()):
            root = dirname(place)
            if self.is_package(root) and root not in self._tree.roots:
                rank = 3 if root == dirname(importer) and place + ".py" != importer else None  # a script's sibling
            elif is_under(importer, root):
                rank = 0 if self.file_at(place) and place + ".py" != importer else 2
            else:
                rank = 1 if self.is_package(place) or self._is_source_root(root) else None
            if rank is not None:
                ranked.append((rank, -len(root) if rank == 0 else len(root), place))
        return [place for *_, place in sorted(ranked)]

    def _is_source_root(self, folder: str) -> bool:
        return (
            folder in self._tree.roots
            or basename(folder) in ("src", "lib")
            or any(join(folder, name) in self._tree.paths for name in PROJECT_FILES)
        )

    def _source_root(self, path: str) -> str:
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
        """Each package with all that it imports, directly or not."""
        imports = {self.package_of(path): set[str]() for path in self._tree.searched}
        for package in filter(str.isidentifier, imports):
            for path in self._tree.containing(package, patterns=(rf"(?m)^ *(?:from|import) {package}\b",)):
                imports[self.package_of(path)].add(package)
        return [set(reachable([package], lambda each: imports.get(each, ()))) for package in imports]

    def unconnected(self, package: str, others: set[str]) -> frozenset[str]:
        """Those of `others` that no code imports together with `package`."""
        if not others - {package}:
            return frozenset()
        groups = [group for group in self._imported_together if package in group]
        return frozenset(others.difference(*groups) if groups else ())

    def _module_name(self, path: str) -> str:
        inside = path.removeprefix(self.source_root(path)).strip("/")
        return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
