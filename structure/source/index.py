"""Which files are worth a full analysis, for a question about a name.

It may name too many, and must never name too few. Whatever it suggests is confirmed on the parsed file.
"""

import copy
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache as memo
from functools import cached_property
from typing import cast

from structure.common.graphs import reachable
from structure.source.folders import text_hash
from structure.source.name_uses import Use
from structure.source.readings import reading
from structure.source.tree import Answers, Tree
from structure.syntax.nodes import last_name, walk

_IDENTIFIER = re.compile(r"[\w\x80-\U0010ffff]+")


class Index:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._all_words = memo(self._words)
        self._uses = memo(self._read)
        self._renamings = memo(self._by_original)
        self.names_for = memo(self._names_for)

    def _words(self, path: str) -> set[str]:
        return set(_IDENTIFIER.findall(unicodedata.normalize("NFKC", self._tree.text_to_search(path))))

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._tree.searched:
            for word in self._words(path):
                found[word].append(path)
        return found

    def naming(self, name: str) -> list[str]:
        return self._tree.ask(self.find_word, name)

    def find_word(self, name: str) -> list[str]:
        return self._by_word.get(name, [])

    def _read(self, path: str) -> dict[Use, set[str]] | None:
        content = self._tree.content(path)
        return cast(dict[Use, set[str]] | None, reading("uses", text_hash(content), lambda: content))

    def _used(self, path: str, use: Use) -> set[str]:
        """A file in newer syntax than this Python's may use any of its words in any way."""
        uses = self._uses(path)
        return self._all_words(path) | {"*"} if uses is None else uses[use]

    def mentioning(self, name: str, *uses: Use) -> list[str]:
        return self._tree.ask(self.find_use, name, uses)

    def find_use(self, name: str, uses: tuple[Use, ...]) -> list[str]:
        return [path for path in self.find_word(name) if any(name in self._used(path, use) for use in uses)]

    def may_import(self, path: str, name: str) -> bool:
        self._tree.consulted.add(path)
        return not self._used(path, "imported").isdisjoint((name, "*"))

    def find_alias(self, name: str) -> list[str]:
        return [path for path in self.find_word(name) if name in self._renamings(path)]

    def brought_up_to_date(self, answers: Answers, changed: list[str]) -> Answers:
        """Those of an earlier tree, with only the files that are new or `changed` searched again."""
        tree, places = copy.copy(self._tree), {path: at for at, path in enumerate(self._tree.searched)}
        tree.searched, index, same = changed, Index(tree), places.keys() - changed
        searches: list[Callable[..., list[str]]] = [tree.find_text, index.find_word, index.find_use, index.find_alias]
        by_name = {each.__name__: each for each in searches}
        return {
            (name, terms): sorted({*same.intersection(found), *by_name[name](*terms)}, key=places.__getitem__)
            for (name, terms), found in answers.items()
        }

    def _names_for(self, name: str) -> list[str]:
        """The name, and every alias that some file may give what has it."""
        return reachable([name], self._aliases)

    def _aliases(self, name: str) -> list[str]:
        self._tree.consulted.update(paths := self._tree.ask(self.find_alias, name))
        return sorted(alias for path in paths for alias in self._renamings(path)[name])

    def _by_original(self, path: str) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, _, alias in (each.partition("=") for each in self._find_renamings(path)):
            found[name].append(alias)
        return found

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
