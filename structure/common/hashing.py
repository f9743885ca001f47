"""Content digests."""

import hashlib
from importlib.util import decode_source


def digest(*parts: object) -> str:
    return text_digest(repr(parts))


def text_digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=10).hexdigest()


def source_digest(content: bytes) -> str:
    """The same for a Python file whatever its line endings and byte-order mark."""
    return text_digest(decode_source(content))
