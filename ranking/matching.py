"""Counts a goal's terms in very many texts, without working out every term of each."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ranking.terms import terms


class TermCounter:
    def __init__(self, wanted: Sequence[str]) -> None:
        self._columns = {term: column for column, term in enumerate(wanted)}
        # A stem differs from its word only in its last letters.
        self._hint = re.compile("|".join(re.escape(term[: max(3, len(term) - 2)]) for term in wanted))
        self._seen: set[str] = set()
        self._matches: dict[str, list[int]] = {}

    def count(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row for each text and a column for each term."""
        self._learn(set(" ".join(texts).split()) - self._seen)
        width, matches = len(self._columns), self._matches
        cells = [
            row * width + column
            for row, text in enumerate(texts)
            for word in filter(matches.__contains__, text.split())
            for column in matches[word]
        ]
        counts = np.bincount(np.array(cells, np.intp), minlength=len(texts) * width)
        return counts.reshape(len(texts), width).astype(np.float32)

    def _learn(self, words: set[str]) -> None:
        self._seen |= words
        for word in words:
            if self._hint.search(word.casefold()):
                columns = [self._columns[term] for term in terms(word) if term in self._columns]
                if columns:
                    self._matches[word] = columns
