"""Compares a goal with very many short texts, working each distinct word out once."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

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
        self._rows: dict[str, int] = {}
        self._sums = np.zeros((0, DIMENSIONS), np.float32)  # of each word's token vectors

    def sums(self, texts: Sequence[str]) -> Vectors:
        """The sum of each text's token vectors. The more a word says, the longer its vector."""
        words, lengths = self._split(texts)
        return _reduce(np.add, self._sums, words, lengths)

    def compare(self, texts: Sequence[str], targets: Vectors) -> tuple[Vectors, Vectors]:
        """Each text's unit vector, and how near its nearest word is to each target. Zeros without a word."""
        words, lengths = self._split(texts)
        distinct, positions = np.unique(words, return_inverse=True)
        nearness = unit_rows(self._sums[distinct]) @ targets.T
        sums = _reduce(np.add, self._sums, words, lengths)
        return unit_rows(sums), _reduce(np.maximum, nearness, positions, lengths)

    def _split(self, texts: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows of all the texts' words, and how many each text has."""
        split = [pieces(text)[:MAX_WORDS] for text in texts]
        if new := sorted(set(chain.from_iterable(split)).difference(self._rows)):
            tokens = [token_ids(bundled_tokenizer(), word.lower()) for word in new]
            sums = _reduce(np.add, bundled_table()[:, :DIMENSIONS], *_flattened(tokens))
            self._rows.update({word: row for row, word in enumerate(new, len(self._rows))})
            self._sums = np.concatenate([self._sums, sums])
        return _flattened([list(map(self._rows.__getitem__, words)) for words in split])


def _flattened(lists: Sequence[Sequence[int]]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return np.fromiter(chain.from_iterable(lists), np.intp), np.fromiter(map(len, lists), np.intp, len(lists))


def _reduce(combine: np.ufunc, table: Vectors, rows: NDArray[np.intp], lengths: NDArray[np.intp]) -> Vectors:
    """Combines the table's rows in runs of the given lengths. Runs of one length are done together."""
    starts = lengths.cumsum() - lengths
    results = np.zeros((len(lengths), table.shape[1]), np.float32)
    for length in np.unique(lengths[lengths > 0]):
        runs = np.flatnonzero(lengths == length)
        for batch in np.split(runs, range(BATCH_TEXTS, len(runs), BATCH_TEXTS)):
            results[batch] = combine.reduce(table[rows[starts[batch, None] + np.arange(length)]], axis=1)
    return results
