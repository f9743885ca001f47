"""Parsed files, from the cache where they can be."""

from structure import cache
from structure.hashing import text_digest
from structure.nodes import Node


def syntax_of(text: str) -> Node:
    key = text_digest(text)
    node: Node | None = cache.get(key)
    if node is None:
        from structure.syntax import parse  # libcst is slow to import, and a warm run does not need it

        node = parse(text)
        cache.put(key, node)
    return node
