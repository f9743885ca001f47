"""A quick lexical index of a file, which says whether it is worth parsing.

It may name too much. Whatever it suggests is confirmed on the parsed file.
"""

import re

MUTATORS = r"(?:add|append|clear|configure|discard|extend|insert|pop|register|remove|reverse|set|sort|update)\w*"

_WORD = re.compile(r"\w+")
_TOP_LEVEL_BLOCK = re.compile(r"\n(?=[^\s)\]#])")
_LINE_OF_INTEREST = re.compile(
    rf"""\n[ \t]++(?!self\b)(?:
        (?P<decorator>@[\w.]+)
      | (?=\w++[.\[])
        (?P<write>\w++(?:(?:\.\w++)++(?:\[.*\])?|\[.*\])\ *[-+*|]?=(?!=) | [\w.]+(?:\[.*\])?(?=\.{MUTATORS}\())
      | (?P<call>(?:await\ |return\ |\w++\ =\ )?[\w.]++)\(
    )""",
    re.VERBOSE,
)
_BASES = re.compile(r"class \w+(?:\[.*?\])?\(([^:]*)")
_IMPORT = re.compile(r"import(?<!\wimport)\b[ \t]*(\((?:[^)#]++|#.*)*+|(?:.*\\\n)*.*)")
_IMPORT_STATEMENT = re.compile(r"(?m)^[ \t]*(?:from [\w.]+ )?import (?:\([\w\s,]*\)|[\w., ]*)")
_SUBSCRIPT = re.compile(r"\[[^\[\]]*\]")
_RENAMED = re.compile(r"(\w+) as \w")
# Apart, because a pattern that begins with a literal is found ten times as fast.
_OTHER_WRITES = [re.compile(f"{each}(.*)") for each in (r"setattr\(", "global ", r"del (?<=\sdel )")]
_ANNOTATED = re.compile(r"\A(?!else|try|except|finally)\w+:[^=;\n]*")  # `a: list[B] = []` writes to no `B`
_TOP_LEVEL_WRITE = re.compile(r"@[\w.]+(?=\.\w)|\b\w++(?=[.\[])(?:\.\w++)*+(?:\[.*\](?:\.\w++)*+)? *[-+*|]?=(?!=)")


def outline(text: str) -> dict[str, str]:
    """Space-separated names that the file imports, and may change, call, use at import, or derive from."""
    at_import, called, imported = [], [], []
    written = [line for each in _OTHER_WRITES for line in each.findall(text)]
    for block in _TOP_LEVEL_BLOCK.split(text):
        if not block.startswith(("def ", "async def ", "class ", '"""')):
            at_import += _RENAMED.findall(block) if " as " in block else []
            at_import.append(_IMPORT_STATEMENT.sub("", block) if "import " in block else block)
            written += _TOP_LEVEL_WRITE.findall(_ANNOTATED.sub("", block)) if "." in block or "[" in block else []
    for decorator, write, call in _LINE_OF_INTEREST.findall(text):
        if call:
            called.append(call)
        elif write:
            written.append(_SUBSCRIPT.sub(" ", write) if "[" in write else write)
        else:
            at_import.append(decorator)
    for block in _IMPORT.findall(text):
        imported += [block, "_star_"] if "*" in block else [block]
    found = {
        "imported": imported,
        "at_import": at_import,
        "written": written,
        "called": called,
        "bases": _BASES.findall(text),
    }
    return {use: " ".join(set(_WORD.findall(" ".join(parts)))) for use, parts in found.items()}
