"""Matches a goal's words by meaning: "folder" finds "directory", with no model run."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ranking.models.static import MAX_CHARS, Vectors, bundled_table, bundled_tokenizer, unit_rows
from ranking.models.tokens import JsonVocabulary, Vocabulary, load_vocabulary
from ranking.text.terms import UNSPACED, terms, without_stop_words

Ids = Sequence[int] | NDArray[np.intp]

MAX_WORDS = 48
CENTRE_ROWS = 3000

_FLOATS = {"F32": "<f4", "F16": "<f2"}
_WORD = re.compile(rf"([{UNSPACED}]+)|([^\W{UNSPACED}]+)")


@dataclass(frozen=True)
class TableOnDisk:
    """Read by the row. Mapped into memory, one site's words would bring in 200 MB around them."""

    path: Path
    offset: int
    dtype: np.dtype[np.floating]
    shape: tuple[int, int]

    def __getitem__(self, ids: Ids) -> NDArray[np.floating]:
        rows = np.empty((len(ids), self.shape[1]), self.dtype)
        with self.path.open("rb", buffering=0) as file:
            for row, id in zip(rows, ids, strict=True):
                file.seek(self.offset + int(id) * row.nbytes)
                file.readinto(row)
        return rows


@dataclass(frozen=True, eq=False)
class Lexicon:
    """A vector for each token of a vocabulary."""

    vocabulary: Vocabulary
    table: Vectors | TableOnDisk
    centre: Vectors | float = 0.0  # what all rows have in common

    def ids(self, text: str) -> list[int]:
        return self.vocabulary.ids(text[:MAX_CHARS])

    def rows(self, ids: Ids) -> Vectors:
        rows: Vectors = self.table[ids].astype(np.float32, copy=False) - self.centre
        return rows


def model_lexicon(folder: Path) -> Lexicon | None:
    """A transformer's input vectors, left on disk. A multilingual one's lie close to their translations."""
    path = folder / "model.safetensors"
    if not path.is_file():
        return None
    # The format: eight bytes of length, a JSON header of that length, then the tensors.
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_bytes))
    for name, tensor in header.items():
        if name.endswith("word_embeddings.weight") and tensor["dtype"] in _FLOATS:
            offset = 8 + header_bytes + tensor["data_offsets"][0]
            table = TableOnDisk(path, offset, np.dtype(_FLOATS[tensor["dtype"]]), tuple(tensor["shape"]))
            centre = table[range(min(CENTRE_ROWS, table.shape[0]))].mean(axis=0, dtype=np.float32)
            return Lexicon(load_vocabulary(folder), table, centre)
    return None


@cache
def bundled_lexicon() -> Lexicon:
    return Lexicon(JsonVocabulary(bundled_tokenizer()), bundled_table())


class WordMatcher:
    """Finds, for each word of a goal, the nearest token in each text."""

    def __init__(self, lexicon: Lexicon, texts: Sequence[str]) -> None:
        self.lexicon = lexicon
        self.words_of = [self._words(text) for text in texts]
        self.words = list(dict.fromkeys(chain.from_iterable(self.words_of)))
        self.terms = [terms(word)[0] for word in self.words]
        sums = [lexicon.rows(lexicon.ids(word)).sum(axis=0) for word in self.words]
        self._vectors = unit_rows(np.array(sums, np.float32).reshape(len(sums), lexicon.table.shape[1]))
        # Tokens are compared when they are first seen, so a large table stays on disk.
        self._cosines = np.zeros((lexicon.table.shape[0], len(self.words)), np.float32)
        self._seen = np.zeros(lexicon.table.shape[0], bool)

    def likeness(self, token_ids: Sequence[list[int]]) -> Vectors:
        """Texts × words."""
        filled = [ids or [0] for ids in token_ids]
        flat = np.fromiter(chain.from_iterable(filled), np.intp)
        new = np.unique(flat[~self._seen[flat]])
        self._cosines[new] = unit_rows(self.lexicon.rows(new)) @ self._vectors.T
        self._seen[new] = True
        starts = np.cumsum([0, *map(len, filled[:-1])])
        return np.maximum.reduceat(self._cosines.take(flat, axis=0), starts).clip(0, 1)

    def _words(self, text: str) -> list[str]:
        words: list[str] = []
        for run, word in _WORD.findall(without_stop_words(text)):
            # Only the vocabulary knows where the words of an unspaced script end.
            pieces = (self.lexicon.vocabulary.text_of(token) for token in self.lexicon.ids(run))
            words += [word] if word else pieces
        return [word for word in dict.fromkeys(words) if terms(word)][:MAX_WORDS]
