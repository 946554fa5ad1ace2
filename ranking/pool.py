"""Every candidate of a goal, with the scores that are cheap enough to give them all."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ranking.bm25 import idf, saturate
from ranking.language import is_english
from ranking.passages import Candidate, Corpus
from ranking.static import embed_static
from ranking.terms import goal_terms, terms

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Page:
    candidates: list[Candidate]
    digests: list[bytes]
    weights: Scores  # candidates × the goal's terms
    cosines: Scores  # candidates × the goal's parts
    english: bool


class Pool:
    def __init__(self, parts: Sequence[str], keywords: Sequence[str], corpus: Corpus | None) -> None:
        queries = [" ".join((part, *keywords)) for part in parts]
        wanted = [[*goal_terms(part), *terms(" ".join(keywords))] for part in parts]
        self._terms = list(dict.fromkeys(term for part in wanted for term in part))
        self._asked = np.array([[term in part for part in wanted] for term in self._terms], float)
        self._asked.shape = len(self._terms), len(parts)
        self._vectors = embed_static(queries)
        self._corpus = corpus
        self._pages: dict[str, Page] = {}

    def add(self, candidates: Iterable[Candidate]) -> None:
        by_url: dict[str, dict[int, Candidate]] = {}
        for candidate in candidates:
            by_url.setdefault(candidate.url, {})[candidate.ordinal] = candidate
        for url, found in by_url.items():
            self._pages[url] = self._score([found[ordinal] for ordinal in sorted(found)])
        self.__dict__.pop("table", None)

    def remove(self, url: str) -> None:
        self._pages.pop(url, None)
        self.__dict__.pop("table", None)

    def __len__(self) -> int:
        return len(self._pages)

    @cached_property
    def table(self) -> "Table":
        pages = list(self._pages.values())
        weights = np.concatenate([page.weights for page in pages])
        rarity = self._rarity(weights)[:, None] * self._asked
        return Table(
            candidates=[candidate for page in pages for candidate in page.candidates],
            digests=[digest for page in pages for digest in page.digests],
            lexical=(weights @ rarity / np.maximum(rarity.sum(axis=0), 1e-9)).T,
            static=np.concatenate([page.cosines for page in pages]).T,
            english=2 * sum(len(page.candidates) for page in pages if page.english) > len(weights),
        )

    def _rarity(self, weights: Scores) -> Scores:
        total, frequencies = len(weights), np.count_nonzero(weights, axis=0).tolist()
        if self._corpus:
            total = self._corpus.total
            frequencies = [
                self._corpus.frequencies.get(t, n) for t, n in zip(self._terms, frequencies, strict=True)
            ]
        return np.array([idf(frequency, total) for frequency in frequencies])

    def _score(self, candidates: list[Candidate]) -> Page:
        texts = [candidate.search_text for candidate in candidates]
        weights = np.zeros((len(texts), len(self._terms)))
        for row, found in zip(weights, map(terms, texts), strict=True):
            counts = Counter(found)
            row[:] = [saturate(counts[term], len(found)) for term in self._terms]
        sample = " ".join(text[-300:] for text in texts[:: len(texts) // 8 + 1])
        cosines = (embed_static(texts) @ self._vectors.T).astype(float)
        return Page(candidates, [c.digest for c in candidates], weights, cosines, is_english(sample))


@dataclass(frozen=True)
class Table:
    candidates: list[Candidate]
    digests: list[bytes]
    lexical: Scores  # parts × candidates
    static: Scores
    english: bool
