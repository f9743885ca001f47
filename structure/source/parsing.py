"""Parsed files, from the cache where they can be."""

from structure.common.hashing import text_digest
from structure.source import cache
from structure.syntax.nodes import Node


def syntax_of(text: str) -> Node:
    key = text_digest(text)
    node: Node | None = cache.get(key)
    if node is None:
        from structure.syntax.lowering import parse  # libcst is slow to import, and a warm run does not need it

        node = parse(text)
        cache.put(key, node)
    return node
