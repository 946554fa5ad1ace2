"""Compares a goal with very many short texts, working each distinct word out once."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ranking.models.static import Vectors, bundled_table, bundled_tokenizer, token_ids, unit_rows
from ranking.text.terms import terms

DIMENSIONS = 128  # the table is trained so that its first columns can stand alone
MAX_WORDS = 40  # of one text, for its vector
BATCH_TEXTS = 2000

_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]{1,30}")


def pieces(text: str) -> list[str]:
    """The runs of letters: `ThreadPool.max_workers` has four."""
    return _PIECE.findall(text)


class TermCounter:
    def __init__(self, wanted: Sequence[str]) -> None:
        self._columns = {term: column for column, term in enumerate(wanted)}
        # A stem differs from its word only in its last letters.
        self._hint = re.compile("|".join(re.escape(term[: max(3, len(term) - 1)]) for term in wanted))
        self._seen: set[str] = set()
        self._matches: dict[str, list[int]] = {}

    def may_match(self, text: str) -> bool:
        return self._hint.search(text.casefold()) is not None

    def count(self, texts: Sequence[str]) -> Vectors:
        """A row for each text and a column for each term."""
        width = len(self._columns)
        cells: list[int] = []
        for row, text in enumerate(texts):
            words = text.split()
            if not self._seen.issuperset(words):
                self._learn(set(words) - self._seen)
            for word in filter(self._matches.__contains__, words):
                cells += [row * width + column for column in self._matches[word]]
        counts = np.bincount(np.array(cells, np.intp), minlength=len(texts) * width)
        return counts.reshape(len(texts), width).astype(np.float32)

    def _learn(self, words: set[str]) -> None:
        self._seen |= words
        for word in filter(self.may_match, words):
            if columns := [self._columns[term] for term in terms(word) if term in self._columns]:
                self._matches[word] = columns


class WordVectors:
    """Static embeddings by the word. For titles this is several times as fast as `embed_static`."""

    def __init__(self) -> None:
        self._tokens: dict[str, list[int]] = {}

    def sums(self, texts: Sequence[str]) -> Vectors:
        """The sum of each text's token vectors. The more a word says, the longer its vector."""
        split = [pieces(text)[:MAX_WORDS] for text in texts]
        self._learn(set(chain.from_iterable(split)).difference(self._tokens))
        tokens = [list(chain.from_iterable(map(self._tokens.__getitem__, words))) for words in split]
        lengths = np.fromiter(map(len, tokens), np.intp, len(tokens))
        ids = np.fromiter(chain.from_iterable(tokens), np.intp)
        starts = lengths.cumsum() - lengths
        table = bundled_table()[:, :DIMENSIONS]
        sums = np.zeros((len(texts), DIMENSIONS), np.float32)
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            sums[rows] = table[ids[starts[rows, None] + np.arange(length)]].sum(axis=1)
        return sums

    def units(self, texts: Sequence[str]) -> Vectors:
        """One row for each text: of unit length, or all zero for a text with no word."""
        units = np.empty((len(texts), DIMENSIONS), np.float32)
        for start in range(0, len(texts), BATCH_TEXTS):
            units[start : start + BATCH_TEXTS] = unit_rows(self.sums(texts[start : start + BATCH_TEXTS]))
        return units

    def _learn(self, words: set[str]) -> None:
        self._tokens.update({word: token_ids(bundled_tokenizer(), word.lower()) for word in words})
