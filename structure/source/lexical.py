"""Python's strings, comments and brackets by regular expression, for where parsing every file is too slow.

Groups are atomic, and never possessive, which is faulty before Python 3.11.5.
"""

import re
from functools import cached_property

DEEPEST = 16  # brackets in brackets. Past it, the outer ones are not seen as such.

_STRING = "|".join(
    rf"{q}{q}{q}(?>(?:[^{q}\\]++|\\[\s\S]|{q}(?!{q}{q}))*){q}{q}{q}|{q}(?>(?:[^{q}\\\n]++|\\[\s\S])*){q}" for q in "\"'"
)
_NOT_CODE = re.compile(rf"{_STRING}|#.*|\\\n")
_LAYOUT = re.compile(rf"({_STRING})|[ \t]*#.*|\n(?=[ \t]*[#\n])")
_FROM_A_BRACE = re.compile(r"\{.*")
_MIRROR = str.maketrans("()[]{}", ")(][}{")

BRACKETED = r"[(\[{](?>(?:[^()\[\]{}]++|" * DEEPEST + "(?!)" + r")*)[)\]}]" * DEEPEST


def mirrored(code: str) -> str:
    """A pattern can then start at an `=` or a `(`, which is quick to find, and read what stands before it."""
    return code[::-1].translate(_MIRROR)


class Text:
    def __init__(self, whole: str) -> None:
        self.whole = whole
        self.code = "\n" + _NOT_CODE.sub(" ", whole)
        self.backwards = mirrored(self.code)

    @cached_property
    def formatted(self) -> "Text":
        """The ends of lines that may call something inside an f-string, read as code."""
        lines = ";".join(each for each in _FROM_A_BRACE.findall(self.whole) if "(" in each)
        return Text(re.sub("[\"'#]", " ", lines))


def without_comments(text: str) -> str:
    return _LAYOUT.sub(r"\1", f"\n{text}\n")
