"""Data that generators ship as JavaScript, or compressed."""

import re
import zlib
from typing import Any

from pydantic_core import from_json

MAX_INFLATED_BYTES = 50 * 1024 * 1024

_ESCAPE = re.compile(r"\\([\\'\"`$])")


def json_object(body: bytes) -> Any:
    """The one object in a script such as `var data = {...};`."""
    return from_json(body[body.index(b"{") : body.rindex(b"}") + 1])


def unquoted(literal: str) -> str:
    """The content of a string literal that holds JSON. Other escapes mean the same in both languages."""
    return _ESCAPE.sub(r"\1", literal)


def inflate(packed: bytes) -> bytes:
    """Unpacks zlib or gzip data."""
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    data = unpacker.decompress(packed, MAX_INFLATED_BYTES)
    if unpacker.unconsumed_tail:
        raise ValueError("over 50 MB")
    return data
