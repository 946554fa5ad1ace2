"""Loads tokenizers, and counts tokens."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from tokenizers import CompiledTokenizer, Tokenizer

_compiled: dict[bytes, CompiledTokenizer] = {}


def load_tokenizer(path: Path) -> CompiledTokenizer:
    """One that neither pads nor cuts. Models share it where they can: XLM-RoBERTa's takes 350 MB."""
    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding = tokenizer.truncation = None
    key = hashlib.sha256(tokenizer.to_str().encode()).digest()
    if key not in _compiled:
        _compiled[key] = tokenizer.compile()
    return _compiled[key]


def count_tokens(tokenizer: CompiledTokenizer, texts: Sequence[str]) -> list[int]:
    return [
        len(tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True)) for text in texts
    ]
