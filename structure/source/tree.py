"""The Python files of a build: their texts, and their syntax, which is parsed on demand."""

import re
from collections.abc import Callable, Hashable
from fnmatch import fnmatch
from functools import cache as memo
from functools import cached_property
from importlib.util import decode_source

from structure.common.errors import InputError
from structure.common.hashing import text_digest
from structure.source import cache
from structure.source.config import read_config
from structure.source.folders import Folder, is_hidden, is_under
from structure.syntax.node_types import Node

TEST_CODE = re.compile(r"(^|/)(tests?/|test_[^/]*\.py$|[^/]*_test\.py$|conftest\.py$|build/lib/)")
IMPORT = re.compile(r"(?m)^[ \t]*(?:from (\w[\w.]*) )?import (\([^)]*|.*)")
WORKER = re.compile(rb"Worker\(|DBOS\(")
DEFINES_MORE = re.compile(rb"Worker\(|DBOS[(.]|\.defn\b|(?m:^class )")

Question = tuple[str, tuple[Hashable, ...]]  # the name of a search, and its terms
Answers = dict[Question, list[str]]


def is_gate(content: bytes) -> bool:
    """It only repeats the worker's settings for the check, so where the worker itself is in sight, it adds nothing."""
    return b"UpgradeCheck." in content and not DEFINES_MORE.search(content)


class Tree:
    def __init__(self, folder: Folder, roots: list[str]) -> None:
        self.folder = folder
        self.config = read_config(folder)
        self.paths = set(folder.paths)
        self.roots = [
            root.strip("/").removeprefix("./").removesuffix(".") for root in roots or self.config.roots or [""]
        ]
        self.python = [path for path in folder.paths if path.endswith(".py") and not is_hidden(path)]
        for root in self.roots:
            if root and not any(is_under(path, root) for path in self.python):
                raise InputError(f"There is no Python file under {root}. Check the source roots.")
        self.searched = [path for path in self.python if self._is_searched(path)]
        self._content = dict(zip(self.searched, folder.read(self.searched), strict=True))
        if any(WORKER.search(each) for each in self._content.values()):
            self.searched = [path for path in self.searched if not is_gate(self._content[path])]
        self.text_to_search = memo(self._text)
        self.digest_to_search = memo(lambda path: text_digest(self.text_to_search(path)))
        self.holds = memo(lambda path, needle: needle in self.text(path))
        # All that an analysis has learned of the searched files is in these two.
        self.consulted: set[str] = set()
        self.answers: Answers = {}
        self.recalled: Answers = {}  # from an earlier analysis, and true of this tree

    def text(self, path: str) -> str:
        self.consulted.add(path)
        return self.text_to_search(path)

    def digest(self, path: str) -> str:
        self.consulted.add(path)
        return self.digest_to_search(path)

    def ask(self, search: Callable[..., list[str]], *terms: Hashable) -> list[str]:
        """Notes the answer. A search lists files, and judges each by that file's own text alone."""
        if (question := (search.__name__, terms)) not in self.answers:
            self.answers[question] = self.recalled[question] if question in self.recalled else search(*terms)
        return self.answers[question]

    def containing(self, *needles: str, patterns: tuple[str, ...] = ("",)) -> list[str]:
        """Files with one of the needles and one of the patterns. A pattern is quick only if it starts with text."""
        return self.ask(self.find_text, needles, patterns)

    def _is_searched(self, path: str) -> bool:
        """Other files can still be imported, but are not searched for workflows, subclasses or uses of a name."""

        def matches(patterns: list[str]) -> bool:
            return any(fnmatch(path, pattern) or is_under(path, pattern.rstrip("/")) for pattern in patterns)

        inside = [path.removeprefix(root) for root in self.roots if is_under(path, root)]
        if not inside or matches(self.config.exclude):
            return False
        return matches(self.config.include) or not all(map(TEST_CODE.search, inside))

    def content(self, path: str) -> bytes:
        return self._content[path] if path in self._content else self.folder.read([path])[0]

    def _text(self, path: str) -> str:
        content = self.content(path)
        try:
            return decode_source(content)
        except (SyntaxError, ValueError):
            return "\0" + content.decode("latin-1")  # searchable, and as unparsable as Python finds it

    def syntax(self, path: str) -> Node:
        return cache.kept(self.digest(path), lambda: _parse(self.text(path)))

    @cached_property
    def imported(self) -> set[str]:
        """Dotted names that some file may import, by the look of its lines."""
        found = {each for path in self.searched for each in IMPORT.findall(self.text(path))}
        return {f"{start}.{name}".strip(".") for start, names in found for name in re.findall(r"[\w.]+", names)}

    def find_text(self, needles: tuple[str, ...], patterns: tuple[str, ...]) -> list[str]:
        texts = list(map(self.text_to_search, self.searched))
        found = sorted({index for needle in needles for index, text in enumerate(texts) if needle in text})
        return [self.searched[index] for index in found if any(re.search(each, texts[index]) for each in patterns)]


def _parse(text: str) -> Node:
    from structure.syntax.parsing import parse  # libcst is slow to import, and a warm run does not need it

    return parse(text)
