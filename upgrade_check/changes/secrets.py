"""Source as a report may show it: without a value that is named as a secret, has the form of one, or looks random."""

import ast
import io
import re
import tokenize
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise

MASK, LONGEST_TEXT = "***", 2000
PASSWORD_WORDS = re.compile(r"\w*(?:secrets?|passwords?|passwd|passphrase|passcode)|pass|pwd?|pin")  # may be numbers
SECRET_WORDS = re.compile(
    rf"(?:api|access|private|secret)?keys?|\w*tokens?|credentials?|auth|authorization|sig|cookies?|session(?:id)?|{PASSWORD_WORDS.pattern}"
)
# A text may hold its own names and values, as a connection string, a query, a header or JSON does.
NAMED_IN_A_TEXT = re.compile(
    r"""(?<![\w-])([\w-]+)(\\?["']?\s*[:=]\s*(?:\\?["'])?)((?<=["'])[^"'\\{\n]+|[^\s&;,"'\\{}]+)"""
)
BEFORE_A_HOST = re.compile(
    r"""(://[^\s/:@"']*:(?!\d+/)|(?<![\w/:.-])\w+/(?=[^\s/]+@[\w.-]+:\d))[^\s"'{}]+(?=@)"""
    r"""|(://)[^\s/:"'{}]+(?=@)"""
)
# The word that follows one of these, in a command line, in markup, in SQL or in prose.
AFTER_A_WORD = re.compile(
    r"""((?:Bearer|Basic) (?=\S{6})|(?<=\s)-p(?=\S{4})|(?i:--[\w-]*(?:password|secret|token|key) +"""
    r"""|<(?:password|secret)>|(?:password|identified by) +(?:\\?["']|(?:is|was) +)))[^\s"'\\{<]+"""
)
WHOLE_TEXT = re.compile(r"""(?<=["'])[^\s"'\\{}()\[\]/]{8,}(?=["']$)""")
WORD = re.compile(r"(?<![\\\w])[A-Za-z0-9][\w+/=-]{11,}")
TEXT_TOKENS = {tokenize.STRING, tokenize.COMMENT, getattr(tokenize, "FSTRING_MIDDLE", tokenize.STRING)}


@cache
def _known_forms() -> list[re.Pattern[str]]:
    """The rules of detect-secrets. Its check of a find against the service, over the network, is never called."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: Iterable[type] = get_mapping_from_secret_type_to_class().values()
    return [rule for each in detectors if "IP" not in each.__name__ for rule in getattr(each, "denylist", ())]


def _looks_random(word: str) -> bool:
    """Names and paths keep to one kind of character for longer."""
    kinds = [each.isdigit() + 2 * each.isupper() for each in word if each.isalnum()]
    turns = sum(first != second for first, second in pairwise(kinds) if (first, second) != (2, 0))
    is_unsayable = word.isalpha() and sum(each in "aeiouy" for each in word.lower()) < len(word) / 8
    return is_unsayable or turns >= max(4, len(kinds) / 5)


def _is_made_like_a_password(text: str) -> bool:
    return all(re.search(kind, text) for kind in ("[A-Z]", "[a-z]", r"\d", "[!#$&?]"))


def masked_text(text: str) -> str:
    """Of a string, a comment or a line of data. Quotation marks and line breaks stay."""

    def unless_harmless(match: re.Match[str]) -> str:
        rest = MASK if _is_secret(match[1]) else NAMED_IN_A_TEXT.sub(unless_harmless, match[3])
        return f"{match[1]}{match[2]}{rest}"

    text = AFTER_A_WORD.sub(rf"\1{MASK}", BEFORE_A_HOST.sub(rf"\1\2{MASK}", text))
    text = WHOLE_TEXT.sub(lambda whole: MASK if _is_made_like_a_password(whole[0]) else whole[0], text)
    for rule in _known_forms() if len(text) > 12 else ():
        text = rule.sub(
            lambda found: re.sub(r"""[^\s"'\\]+""", MASK, found[0]) if MASK not in found[0] else found[0], text
        )
    text = NAMED_IN_A_TEXT.sub(unless_harmless, text[:LONGEST_TEXT]) + re.sub(r"\w+", MASK, text[LONGEST_TEXT:])
    return WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], text)


def _is_secret(name: object, among: re.Pattern[str] = SECRET_WORDS) -> bool:
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name) if isinstance(name, str) else []
    return any(among.fullmatch(each.lower()) for each in words)


def _names_in(node: ast.AST | None) -> Iterator[object]:
    return (getattr(each, field, None) for each in ast.walk(node or ast.Pass()) for field in ("id", "attr", "value"))


def _named_values(node: ast.AST) -> Iterator[tuple[Iterable[object], ast.AST | None]]:
    match node:
        case ast.Assign():
            yield from ((_names_in(each), node.value) for each in node.targets)
        case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr():
            yield _names_in(node.target), node.value
        case ast.keyword():
            yield [node.arg], node.value
        case ast.Dict():
            yield from ((_names_in(key), value) for key, value in zip(node.keys, node.values, strict=True))
        case ast.Compare():
            yield _names_in(node.left), node.comparators[0]
        case ast.arguments():
            positional = reversed([*node.posonlyargs, *node.args])
            yield from (([name.arg], value) for name, value in zip(positional, reversed(node.defaults), strict=False))
            yield from (([name.arg], value) for name, value in zip(node.kwonlyargs, node.kw_defaults, strict=True))
        case ast.Call(args=[ast.Constant() as name, value, *_]) | ast.Tuple(elts=[ast.Constant() as name, value]):
            yield _names_in(name), value  # as in getenv("API_KEY", "...")
        case ast.List(items):  # as in ["--password", "..."]
            flags = ((list(_names_in(flag)), value) for flag, value in pairwise(items))
            yield from (each for each in flags if any(str(name).startswith("-") for name in each[0]))


def _literals(node: ast.AST, kinds: tuple[type, ...]) -> Iterator[ast.expr]:
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and type(node.value) in kinds):
        yield node
    else:
        yield from (found for each in ast.iter_child_nodes(node) for found in _literals(each, kinds))


def _hidden_whole(node: ast.AST) -> Iterator[ast.expr]:
    is_long = isinstance(node, ast.Constant) and type(node.value) is int and node.value.bit_length() > 65
    if isinstance(node, ast.Constant) and (is_long or "PRIVATE KEY" in str(node.value)):
        yield node
    for names, value in ((list(names), value) for names, value in _named_values(node)):
        if value and any(map(_is_secret, names)):
            numbers = [int] * any(_is_secret(each, PASSWORD_WORDS) for each in names)
            yield from _literals(value, (str, bytes, *numbers))


def _without_named_values(lines: list[str]) -> list[str]:
    found = (each for node in ast.walk(ast.parse("\n".join(lines))) for each in _hidden_whole(node))
    spans = {(each.lineno - 1, each.col_offset, (each.end_lineno or 0) - 1, each.end_col_offset) for each in found}
    encoded = [each.encode(errors="replace") for each in lines]  # columns count bytes
    for first, start, last, end in sorted(spans, reverse=True):
        head, tail = encoded[first][:start] + f'"{MASK}"'.encode(), encoded[last][end:]
        encoded[first : last + 1] = [head + tail] if first == last else [head, *[b""] * (last - first - 1), tail]
    return [each.decode(errors="replace") for each in encoded]


def _with_masked_texts(lines: list[str]) -> list[str]:
    lines, tokens = list(lines), tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline)
    for token in reversed([each for each in tokens if each.type in TEXT_TOKENS and "PRIVATE KEY" not in each.string]):
        if (shown := masked_text(token.string)) != token.string:
            (first, start), (last, end) = token.start, token.end
            lines[first - 1 : last] = (lines[first - 1][:start] + shown + lines[last - 1][end:]).split("\n")
    return lines


def masked(lines: list[str]) -> list[str]:
    """Line for line. Of source that does not parse, nothing is shown."""
    try:
        return _without_named_values(_with_masked_texts(lines))
    except (SyntaxError, ValueError, RecursionError, tokenize.TokenError):
        return [MASK] * len(lines)
