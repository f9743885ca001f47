"""Which files are worth parsing with libcst, for a question about a name.

It may name too many, and must never name too few. Whatever it suggests is confirmed on the parsed file.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache as memo
from functools import cached_property

from structure.common.graphs import reachable
from structure.source import cache
from structure.source.name_uses import Use, name_uses
from structure.source.tree import Tree
from structure.syntax.nodes import last_name, walk

_IDENTIFIER = re.compile(r"[\w\x80-\U0010ffff]+")


class Index:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._all_words = memo(self._words)
        self._uses = memo(self._read)
        self._renamings = memo(self._find_renamings)
        self.names_for = memo(self._names_for)

    def _words(self, path: str) -> set[str]:
        return set(_IDENTIFIER.findall(unicodedata.normalize("NFKC", self._tree.text(path))))

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._tree.searched:
            for word in self._words(path):
                found[word].append(path)
        return found

    def naming(self, name: str) -> list[str]:
        return self._by_word.get(name, [])

    def _read(self, path: str) -> dict[Use, set[str]] | None:
        return cache.kept(f"uses-{self._tree.digest(path)}", lambda: name_uses(self._tree.text(path)))

    def used(self, path: str, use: Use) -> set[str]:
        """A file in newer syntax than this Python's may use any of its words in any way."""
        uses = self._uses(path)
        return self._all_words(path) | {"*"} if uses is None else uses[use]

    def mentioning(self, name: str, *uses: Use) -> list[str]:
        return [path for path in self.naming(name) if any(name in self.used(path, use) for use in uses)]

    def _names_for(self, name: str) -> list[str]:
        """The name, and every alias that some file may give what has it."""
        return reachable([name], self._aliases)

    def _aliases(self, name: str) -> list[str]:
        pairs = (pair for path in self.naming(name) for pair in self._renamings(path))
        return sorted(pair.partition("=")[2] for pair in pairs if pair.startswith(f"{name}="))

    def _find_renamings(self, path: str) -> set[str]:
        """Each as `name=alias`. libcst finds them in a file that this Python cannot parse."""
        if (uses := self._uses(path)) is not None:
            return uses["aliases"]
        module = self._tree.syntax(path)
        imports = {(node["member"], node["binds"]) for node in walk(module) if "member" in node}
        assigned = {
            (last_name(node["value"]), last_name(target))
            for node in walk(module["body"], into_scopes=False)
            if node["kind"] in ("Assign", "AnnAssign") and "value" in node
            for target in node.get("targets") or [node["target"]]
        }
        return {f"{name}={alias}" for name, alias in imports | assigned if alias}
