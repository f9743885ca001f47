"""A quick lexical index of a file, which says whether it is worth parsing.

It may name too much, and must never name too little. Whatever it suggests is confirmed on the parsed file.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from structure.source.lexical import BRACKETED, Text
from structure.source.targets import ANY_MEMBER, CALLED, MUTATORS, aliases, chains, mutated, stored

STAR = "_star_"
MOST_REPLACED = 50  # aliases in one chain; it keeps the time linear on generated files

_WORD = re.compile(r"\w+")
_BLOCK = re.compile(r"\n(?=[^\s)\]}])")
_IMPORT = re.compile(r"import(?<!\wimport)\b[ \t]*(\([^)]*|[^\n;]*)")
_IMPORT_STATEMENT = re.compile(rf"(?:from [\w. ]+)?{_IMPORT.pattern}")
_FROM = re.compile(r"from\s++(\w*+)[\w.\s]*+$")
_IMPORTED = re.compile(r"([\w.*]+)(?:\s+as\s+(\w+))?")
_CLASS = re.compile(rf"class(?<!\wclass)[ \t]+(\w+)\s*((?:{BRACKETED}\s*)*)")
_FUNCTION = re.compile(r"def(?<!\wdef)[ \t]+(\w+)")
_GLOBAL = re.compile(r"global(?<!\wglobal)\b([\w, \t]*)")
_DECORATOR = re.compile(r"@\s*([\w.]+)")
_RECEIVER = re.compile(r"\b[\w.]+(?=\.\w+\()")
_RECEIVER_IN_A_STRING = re.compile(r"\{([\w.]+)\.\w+\(")
_RENAMED = re.compile(r"\n[ \t]*+(\w++)(?::[^=\n]*+)? *+= *+(?:\(\s*+)?(?:\w++\.)*(\w++)(?=[ \t)]*+(?:\n|$))")
_CALLED = re.compile(r"\)[\s(]*+(\w+)")  # read backwards
_SETTER = re.compile(rf"\n[ \t]*+(?=(\w++)[\w.]*+\()(?:[\w.]*\.|[\w.]+\(.*\)\.)?{MUTATORS}\(")


def _root(chain: str) -> str:
    return chain.partition(".")[0].partition(CALLED)[0]


def _words(texts: Iterable[str]) -> set[str]:
    return set(_WORD.findall(" ".join(texts)))


def _imports(code: str) -> Iterator[tuple[str, str, str]]:
    """The package, the name and the alias of each thing imported."""
    for statement in _IMPORT.finditer(code):
        source = _FROM.search(code, code.rfind("\n", 0, statement.start()) + 1, statement.start())
        for name, alias in _IMPORTED.findall(statement[1]):
            yield source[1] if source else name.partition(".")[0], STAR if name == "*" else name, alias


def _outside_definitions(block: str) -> str:
    is_import = block.startswith(("from ", "import ")) and ";" not in block
    if is_import or block.startswith(("def ", "async def ", "class ")):
        return ""
    return _IMPORT_STATEMENT.sub("", block) if "import" in block else block


def _receivers_in_class(block: str) -> list[str]:
    """Of the calls in a class's own statements, which run at import."""
    body = re.search(r"\n[ \t]++(?=\w)", block)
    own = re.findall(rf"{body[0]}(?!def |async )\w[^\n(]*+{BRACKETED}.*", block) if body else []
    return _RECEIVER.findall(" ".join(each for each in (block.partition("\n")[0], *own) if "." in each))


class _Names:
    """Those from which a write can start, if other code is to see it, and what each stands for."""

    def __init__(self, imports: list[tuple[str, str, str]], defined: set[str]) -> None:
        self.imported = {word for _, name, alias in imports for word in (*name.split("."), alias) if word}
        self.packages = {alias or name.partition(".")[0]: package for package, name, alias in imports}
        self._shared = self.imported | defined
        self._sources = defaultdict[str, list[str]](list)
        for _, name, alias in imports:
            if alias:
                self._sources[alias].append(name)

    def assign(self, name: str, chain: str) -> None:
        self._sources[name].append(chain)
        self._shared.add(name)
        if _root(chain) in self.imported:
            self.imported.add(name)

    def followed(self, targets: Iterable[str]) -> list[str]:
        """The chains of the targets, and again with each alias replaced."""
        near = [
            each for each in set(targets) if STAR in self._shared or not self._shared.isdisjoint(_WORD.findall(each))
        ]
        return [
            each
            for target in near
            for chain in chains(target)
            if self.is_shared(chain)
            for each in self._spellings(chain)
        ]

    def _spellings(self, chain: str) -> list[str]:
        found, replaced = [chain], set[str]()
        for each in found:
            if (root := _root(each)) not in replaced and len(replaced) < MOST_REPLACED:
                replaced.add(root)
                found += [source + each.removeprefix(root) for source in self._sources.get(root, [])]
        return found

    def is_shared(self, chain: str) -> bool:
        return _root(chain) in self._shared or STAR in self._shared


def outline(source: str) -> dict[str, str]:
    """Space-separated names, by how the file uses them.

    imported   in an import statement, or assigned something that is
    packages   it imports from them
    aliases    `name=alias`, for each other name that its importers can get something by
    at_import  outside functions and classes, in a decorator, or called on in a class's own statements
    written    it may change them
    called     it may call them, or decorate with them
    opened     it may set any of their attributes
    patched    packages: it may store into them, the environment apart, or call a setter of theirs at import
    bases      its classes may derive from them
    """
    text = Text(source)
    code = text.code
    blocks, imports, classes = _BLOCK.split(code), list(_imports(code)), _CLASS.findall(code)
    top_level = "\n".join(["", *filter(None, map(_outside_definitions, blocks))])
    decorators = _DECORATOR.findall(code)
    at_import = _words([top_level, *decorators, *_RECEIVER_IN_A_STRING.findall(source)])
    at_import |= _words(name for each in blocks if each.startswith("class ") for name in _receivers_in_class(each))
    declared = _words(_GLOBAL.findall(code))
    names = _Names(imports, {*at_import, *declared, *(name for name, _ in classes), *_FUNCTION.findall(code)})
    for name, chain in aliases(code, names.is_shared):
        names.assign(name, chain)
    stores = names.followed(stored(text))
    written = [chain for chain in (*stores, *names.followed(mutated(text))) if CALLED not in chain]
    renamed = [(alias, name.rpartition(".")[2]) for _, name, alias in imports if alias] + _RENAMED.findall(top_level)
    patched = {
        *(_root(chain) for chain in stores if "environ" not in chain and not chain.endswith(CALLED)),
        *_SETTER.findall(top_level),
    }
    called = set(_CALLED.findall(text.backwards + text.formatted.backwards))
    found = {
        "imported": names.imported,
        "packages": set(names.packages.values()),
        "aliases": {f"{name}={alias}" for alias, name in renamed},
        "at_import": at_import,
        "written": _words(written) | declared,
        "called": {each[::-1] for each in called} | _words(decorators),
        "opened": {name for chain in written for name in re.findall(rf"(\w+)\.+{ANY_MEMBER}", chain)},
        "patched": {names.packages[root] for root in patched & names.packages.keys()},
        "bases": _words(bases for _, bases in classes),
    }
    return {use: " ".join(each) for use, each in found.items()}
