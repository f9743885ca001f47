"""Which of the files that differ between the builds a string can name."""

import os
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from posixpath import normpath

from structure.common.papers import is_paper, may_be_data

LONGEST_PATH = 1024


class ChangedFiles:
    def __init__(self, changed: frozenset[str], root: str, top: str, scratch: str) -> None:
        self._root, self._top, self._scratch = root, top, scratch
        # Each way to spell a file or a folder above it, from wherever a relative path may start.
        self._data, self._code = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for file in sorted(changed):
            parts = [each for each in file.split("/") if each != ".."]
            for end in range(1, len(parts) + 1):
                names = self._code if file.endswith(".py") and end < len(parts) else self._data
                for start in range(end):
                    names["/".join(parts[start:end])].append(file)
        self.code = {each for each in changed if each.endswith(".py") and not is_paper(each)}
        self.data = tuple(sorted(filter(may_be_data, changed)))

    def portable(self, text: str) -> str:
        """The same in both builds, wherever each lies."""
        text = text.replace(self._scratch, "<scratch>") if self._scratch else text
        return text.replace(self._root, "<root>").replace(self._top, "<top>") if self._top != os.sep else text

    def named_by(self, text: str) -> tuple[str, ...]:
        """As a file, or as a folder of data."""
        if not self._data or not 0 < len(text) <= LONGEST_PATH:
            return ()
        if not os.path.isabs(text):
            return tuple(self._data.get(re.sub(r"^(\.\./)+", "", normpath(text)), ()))
        if not f"{normpath(text)}/".startswith(f"{self._top}/"):
            return ()
        place = os.path.relpath(text, self._root)
        if not place.strip("./"):
            return tuple(each for each in self.data if not each.startswith("../" * (place.count("..") + 1)))
        near = self._data.get(re.sub(r"^(\.\./)+", "", place), ())
        return tuple(each for each in near if f"{each}/".startswith(f"{place}/"))

    def matching(self, pattern: str) -> tuple[str, ...]:
        """`*` stands for what code computes."""
        if "*" not in pattern:
            return self.named_by(pattern)
        if os.path.isabs(pattern):
            folder, _, rest = pattern.partition("*")
            under = self.named_by(os.path.dirname(folder))
            whole = normpath(f"{folder}*{rest}").replace("[", "[[]")
            paths = ((each, normpath(f"{self._root}/{each}")) for each in under)
            return tuple(each for each, path in paths if fnmatchcase(path, whole) or fnmatchcase(path, f"{whole}/*"))
        return self._match(self._data, pattern)

    def modules_matching(self, pattern: str) -> tuple[str, ...]:
        path = pattern.replace(".", "/")
        found = (*self._match(self._data, f"{path}.py"), *self._match(self._code, path))
        return tuple(each for each in found if each.endswith(".py"))

    def modules_holding(self, dotted: str) -> tuple[str, ...]:
        parts = re.split("[.:]", dotted)
        places = ("/".join(parts[:end]) for end in range(1, len(parts)))
        return tuple(
            each for place in places for end in (".py", "/__init__.py") for each in self._data.get(place + end, ())
        )

    @staticmethod
    def _match(names: dict[str, list[str]], pattern: str) -> tuple[str, ...]:
        pattern = re.sub(r"^(\.\./)+", "", normpath(pattern)).replace("[", "[[]")
        found = (file for name, files in names.items() if fnmatchcase(name, pattern) for file in files)
        return tuple(dict.fromkeys(found))
