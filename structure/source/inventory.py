"""Every file of a build with its hash, and for Python, digests that say which of its parts changed."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from structure.common.progress import with_progress
from structure.manifest import File
from structure.source.file_parts import TOP_LEVEL
from structure.source.folders import Folder, text_hash
from structure.source.readings import Kind, reading

ABSENT = "submodule at "
LONGEST_SHOWN = 2**18  # bytes


class Inventory:
    """A file is taken apart only when it is asked for."""

    def __init__(self, folder: Folder | None, written: Mapping[str, File] | None = None) -> None:
        """`written` is from a manifest. The folder's files win over it, since those are what runs."""
        self.folder, self._files = folder, dict(written or {})

    @cached_property
    def hashes(self) -> dict[str, str]:
        written = {path: each.hash for path, each in self._files.items()}
        return written | (self.folder.hashes() if self.folder else {}) | self.absent_submodules

    @cached_property
    def absent_submodules(self) -> dict[str, str]:
        """Each stands in the inventory as one file."""
        if self.folder:
            return {path: ABSENT + commit for path, commit in self.folder.absent_submodules.items()}
        return {path: each.hash for path, each in self._files.items() if each.hash.startswith(ABSENT)}

    def get(self, path: str) -> File:
        """A file that the build lacks is like an empty one."""
        if path not in self.hashes:
            return File(hash="", functions={})
        known = self._files.get(path)
        if self.folder and not (known and known.hash == self.hashes[path] and known.functions is not None):
            self._files[path] = self._take_apart(self.folder, path)
        return self._files[path]

    def imports(self, path: str) -> list[str]:
        folder = self.folder
        if not folder or path in self._files or path not in self.hashes or not path.endswith(".py"):
            return self.get(path).imports
        return list(self._reading("imports", folder, path))

    def _take_apart(self, folder: Folder, path: str) -> File:
        if not path.endswith(".py"):
            return File(hash=self.hashes[path])
        return File(hash=self.hashes[path], **self._reading("parts", folder, path))

    def _reading(self, kind: Kind, folder: Folder, path: str) -> Any:
        name = self.hashes.get(path) or text_hash(folder.read([path])[0])
        return reading(kind, name, lambda: folder.read([path])[0])

    def readers(self, path: str, names: set[str]) -> list[str]:
        """The parts of a file that mention one of the names. If its source is not at hand, the top level may."""
        if not (self.folder and self.folder.has(path)):
            return [TOP_LEVEL]
        content = self.folder.read([path])[0]
        if content.isascii() and not any(name.lstrip("'").encode() in content for name in names):
            return []
        if not (found := self.mentions(path)):
            return [TOP_LEVEL]
        return [part for part, mentioned in found.items() if mentioned & names and part[:1] != "#"]

    def mentions(self, path: str) -> dict[str, set[str]]:
        """The names in each part of a file. There are none if it cannot be read."""
        folder = self.folder
        return dict(self._reading("readers", folder, path)) if folder and folder.has(path) else {}

    def lines(self, path: str) -> list[str] | None:
        """None if its text is not at hand."""
        content = self.folder.read([path])[0] if self.folder else None
        if content is None or len(content) > LONGEST_SHOWN:
            return None
        return content.decode("utf-8-sig", "replace").splitlines()

    def whole(self) -> dict[str, File]:
        """Tests are many and seldom loaded. If one is, any change to it counts as a change to all its parts."""
        return {
            path: File(hash=each) if "tests" in path.split("/") else self.get(path)
            for path, each in with_progress(self.hashes.items(), len(self.hashes), "Listing files")
        }
