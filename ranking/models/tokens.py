"""Text to a model's token ids."""

from functools import cache
from pathlib import Path
from typing import Protocol

from sentencepiece import SentencePieceProcessor
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

XLM_PIECES = 250_000


class Vocabulary(Protocol):
    def ids(self, text: str) -> list[int]:
        """The text's own tokens. A "[SEP]" on a page is only text."""

    def framed(self, text: str | tuple[str, str], max_tokens: int) -> tuple[list[int], list[int]]:
        """A text or a pair as a model reads it: the ids, special ones included, and their types."""

    def text_of(self, token: int) -> str: ...


def load_vocabulary(folder: Path) -> Vocabulary:
    pieces = folder / "sentencepiece.bpe.model"
    if pieces.is_file() and len(processor := _processor(pieces.read_bytes())) == XLM_PIECES:
        return XlmVocabulary(processor)
    return JsonVocabulary(load_tokenizer(folder / "tokenizer.json"))


def load_tokenizer(path: Path | str) -> CompiledTokenizer:
    """One that neither pads nor cuts."""
    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


class JsonVocabulary:
    def __init__(self, tokenizer: CompiledTokenizer) -> None:
        self._tokenizer = tokenizer

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids

    def framed(self, text: str | tuple[str, str], max_tokens: int) -> tuple[list[int], list[int]]:
        truncation = Truncation(max_length=max_tokens)
        encoding = self._tokenizer.encode(text, encode_special_tokens=True, truncation=truncation)
        return encoding.ids, encoding.type_ids

    def text_of(self, token: int) -> str:
        return self._tokenizer.decode([token])


class XlmVocabulary:
    """XLM-RoBERTa's, which most multilingual models use. It takes 50 MB here, and 350 in `tokenizers`."""

    START, END, UNKNOWN = 0, 2, 3  # every other id is SentencePiece's plus one

    def __init__(self, processor: SentencePieceProcessor) -> None:
        self._processor = processor

    def ids(self, text: str) -> list[int]:
        return [piece + 1 if piece else self.UNKNOWN for piece in self._processor.encode(text, out_type=int)]

    def framed(self, text: str | tuple[str, str], max_tokens: int) -> tuple[list[int], list[int]]:
        if isinstance(text, str):
            body = self.ids(text)
        else:
            body = [*self.ids(text[0])[: max_tokens // 2], self.END, self.END, *self.ids(text[1])]
        ids = [self.START, *body[: max_tokens - 2], self.END]
        return ids, [0] * len(ids)

    def text_of(self, token: int) -> str:
        return "" if token <= self.UNKNOWN else str(self._processor.decode([token - 1]))


@cache
def _processor(model: bytes) -> SentencePieceProcessor:
    """By content, so that an embedder and a reranker share it."""
    return SentencePieceProcessor(model_proto=model)
