"""Lets the `ast` of Python 3.11 read the syntax of 3.12. A file that it cannot read counts as doing anything."""

import ast
import re
import warnings
from importlib.util import decode_source

_BRACKETED = r"\[(?:[^][]|\[(?:[^][]|\[[^][]*\])*\])*\]"
_GENERIC = re.compile(rf"([ \t]*)(?:type +(?=\w+ *[=[])|((?:async +)?def +|class +)(?=\w+ *\[))(\w+) *({_BRACKETED})?")


def parse(source: str | bytes) -> ast.Module:
    """What is rewritten keeps every name and literal, so two files that differ still get different digests."""
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(source)
        except SyntaxError as error:
            text = source if isinstance(source, str) else decode_source(source)
            source = _without_type_parameters(text, error.lineno or 1) or _without_formatted_strings(text)
            if source.rstrip() == text.rstrip():
                raise


def _without_type_parameters(text: str, line: int) -> str | None:
    """Those of that line move to the end of the file, as an annotation of their owner."""
    start = sum(len(each) + 1 for each in text.split("\n")[: line - 1])
    if not (found := _GENERIC.match(text, start)) or (found[2] and not found[4]):
        return None
    indent, word, name, parameters = found.groups("")
    return f"{text[:start]}{indent}{word}{name}{text[found.end() :]}\n{name}: {parameters!r}\n"


def _without_formatted_strings(text: str) -> str:
    from structure.syntax.formatted_strings import as_tuples  # libcst is slow to import

    return as_tuples(text)
