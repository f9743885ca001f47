"""Python's strings, comments and brackets by regular expression, for where parsing every file is too slow.

Groups are atomic, and never possessive, which is faulty before Python 3.11.5.
"""

import re

DEEPEST = 16  # brackets in brackets. Past it, the outer ones are not seen as such.

_STRING = "|".join(
    rf"{q}{q}{q}(?>(?:[^{q}\\]++|\\[\s\S]|{q}(?!{q}{q}))*){q}{q}{q}|{q}(?>(?:[^{q}\\\n]++|\\[\s\S])*){q}" for q in "\"'"
)
_NOT_CODE = re.compile(rf"{_STRING}|#.*|\\\n")
_LAYOUT = re.compile(rf"({_STRING})|[ \t]*#.*|\n(?=[ \t]*[#\n])")

BRACKETED = r"[(\[{](?>(?:[^()\[\]{}]++|" * DEEPEST + "(?!)" + r")*)[)\]}]" * DEEPEST


def only_code(text: str) -> str:
    return _NOT_CODE.sub(" ", text)


def without_comments(text: str) -> str:
    return _LAYOUT.sub(r"\1", f"\n{text}\n")
