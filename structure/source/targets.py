"""What a file's text may write to, as chains like `a.b.c`. The lexical counterpart of `mutations`."""

import re
from collections.abc import Callable, Iterator

from structure.source.lexical import BRACKETED, Text, mirrored

MUTATORS = (
    r"(?:add|append|clear|configure|discard|extend|insert|pop|register|remove|reverse|seed|set|sort|update"
    r"|__(?:set|del)(?:item|attr))\w*"
)
LOOKUPS = ("get", "setdefault", "values", "items")  # methods that hand back a part of their object
_HAND_BACK = (*LOOKUPS, "getcontext")
_AFTER_A_LOOKUP = "|".join(f"(?<={each})" for each in _HAND_BACK)
ANY_MEMBER = "__dict__"
LONGEST_TARGET = 600  # characters of code; it keeps the time linear on generated files
CALLED = "!"  # in a chain: a call, which may make a new object

# A pattern that begins with a literal is found ten times as fast, so boundaries are checked after it.
_OTHER_TARGETS = [
    re.compile(rf"del(?<!\wdel)\b((?:[^\n;(\[]|{BRACKETED})*)"),
    re.compile(rf"for(?<!\wfor)\b(?! \w+ in )([^=]{{,{LONGEST_TARGET}}}?)\bin\b"),
    re.compile(r"as(?<!\was)\b[ \t]*([(\[][^:]*|\w+[.\[][\w.]*)"),
]
_SETATTR = re.compile(r"""attr(?:__)?\((?<![hg][ae][st]attr\()(?:\s|#.*)*([\w.]+)(?:,\s*["'](\w+)["']\s*[,)])?""")
_DECORATING = re.compile(r"@\s*([\w.]+)\.\w")
_MUTATOR = re.compile(rf"\.\s*{MUTATORS}\s*\(")
_EXISTING = re.compile(
    r"=(?<![=!<>]=)[\s(]*+(?!self\b|None\b|True\b|False\b|await\b|\d)(\w[\w.]*+)"
    rf"(?:(?![(,])|{_AFTER_A_LOOKUP})"
)
_LOOP = re.compile(rf"for ([\w, ()]+?) in (\w[\w.]*+)(?:(?!\()|{_AFTER_A_LOOKUP})")
_GIVEN_TO = re.compile(r"(?:^|[;:=])\s*+(\w++)\s*+(?=(?::[^=]*+)?$)|\b(\w++)\s*+:$")

# These read the code backwards: from an `=` to the start of its statement, and from a method to its object's.
# An opening bracket on the way shows that the `=` is a keyword argument's.
_ASSIGNED = re.compile(
    r"=(?<!==)(?![=!:]|<[^<]|>[^>]| *+\w++(?:\.fles)? *+\n)"
    rf"((?>(?:[^;\n()\[\]{{}}]++|{BRACKETED})*))(\s*[)\]}}])?"
)
_RECEIVER = re.compile(rf"\s*(?>(?:[\w.]++|\s++(?=\.)|(?<=\.)\s++|{BRACKETED})*)")

_HEADER = "if|elif|else|for|while|with|try|except|finally|def|class|async|case"
_ANNOTATION = re.compile(rf"^(\s*+(?!(?:{_HEADER})\b)[^:=\[(]*):[\s\S]*")
_VARS = re.compile(r"\bvars\(\s*([\w.]+)\s*\)")
_TRAILER = re.compile(rf"(?<=[\w)\]]){BRACKETED}")
_AT_DOTS = re.compile(r"[\s)]*\.\s*")
_CHAIN = re.compile(rf"\w+[.{CALLED}][\w.{CALLED}]*")


def chains(target: str) -> list[str]:
    """`a.b..c` from `a.b[0].c`. A bare name is only bound, and gives none."""

    def collapsed(trailer: re.Match[str]) -> str:
        is_part = trailer[0][0] == "[" or trailer.string.endswith(_HAND_BACK, 0, trailer.start())
        return "." if is_part else CALLED

    if "(" in target or "[" in target:
        target = _TRAILER.sub(collapsed, _VARS.sub(rf"\1.{ANY_MEMBER}", target))
    return _CHAIN.findall(_AT_DOTS.sub(".", target))


def aliases(code: str, matters: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Each name that is given an object which exists already, or a part of one, with that object."""
    for names, container in _LOOP.findall(code):
        if matters(container):
            yield from ((name, container) for name in re.findall(r"\w+", names))
    for value in _EXISTING.finditer(code):
        if matters(value[1]):
            before = code[max(0, value.start() - LONGEST_TARGET) : value.start()].rpartition("\n")[2]
            yield from ((name[1] or name[2], value[1]) for name in _GIVEN_TO.finditer(before))


def stored(text: Text) -> Iterator[str]:
    """By an assignment, `del`, `for`, `as` or `setattr`."""
    found = [
        _ANNOTATION.sub(r"\1", mirrored(each))
        for each, bracket in _ASSIGNED.findall(text.backwards)
        if not bracket and ("." in each or "[" in each)
    ]
    found += [each for pattern in _OTHER_TARGETS for each in pattern.findall(text.code)]
    yield from (each for each in found if "." in each or "[" in each)
    yield from (f"{owner}.{name or ANY_MEMBER}" for owner, name in _SETATTR.findall(text.whole))


def mutated(text: Text) -> Iterator[str]:
    """By a method that is named like a mutator, or that decorates."""
    yield from (f"{each}." for each in _DECORATING.findall(text.code))
    for part in (text, text.formatted):
        for call in _MUTATOR.finditer(part.code):
            start = len(part.code) - call.start()
            if receiver := _RECEIVER.match(part.backwards, start, start + LONGEST_TARGET):
                yield part.code[len(part.code) - receiver.end() : call.start() + 1]
