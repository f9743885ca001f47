"""Source as a report may show it: without a URL's password, or a value that is named as a secret."""

import ast
import re
from collections.abc import Iterable, Iterator

MASK = "***"
SECRET_WORDS = re.compile(
    r"(?:api|access|private|secret)?keys?|\w*(?:tokens?|secrets?|passwords?|passwd|passphrase)|pass|pwd|credentials?|authorization"
)
IN_ANY_TEXT = re.compile(
    r"""(://[^\s/:@"']*:)[^\s"']+(?=@)"""
    r"""|((?i:[?&;\s"'][\w-]*(?:key|token|secret|password|sig)=|Bearer ))[^\s&;"'{(]{6,}(?=["'&; ]|$)"""
)


def _is_secret(name: object) -> bool:
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name) if isinstance(name, str) else []
    return any(SECRET_WORDS.fullmatch(each.lower()) for each in words)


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


def _texts(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)):
        yield node
    else:
        yield from (text for each in ast.iter_child_nodes(node) for text in _texts(each))


def masked(lines: list[str]) -> list[str]:
    """Line for line. Of source that does not parse, nothing is shown."""
    try:
        tree = ast.parse("\n".join(lines))
    except (SyntaxError, ValueError, RecursionError):
        return [MASK] * len(lines)
    spans = {
        (text.lineno - 1, text.col_offset, (text.end_lineno or 0) - 1, text.end_col_offset)
        for node in ast.walk(tree)
        for names, value in _named_values(node)
        if value and any(map(_is_secret, names))
        for text in _texts(value)
    }
    encoded = [each.encode(errors="replace") for each in lines]  # columns count bytes
    for first, start, last, end in sorted(spans, reverse=True):
        head, tail = encoded[first][:start] + f'"{MASK}"'.encode(), encoded[last][end:]
        encoded[first : last + 1] = [head + tail] if first == last else [head, *[b""] * (last - first - 1), tail]
    return [IN_ANY_TEXT.sub(rf"\1\2{MASK}", each.decode(errors="replace")) for each in encoded]
