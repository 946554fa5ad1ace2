"""How well passages match one text, a question or a hint, by the features that need no model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from ranking.models.lexicon import Lexicon, WordMatcher
from ranking.models.static import embed_static
from ranking.passages import Corpus
from ranking.scoring.analysis import AnalysedPage, Indexes, Scores
from ranking.text.bm25 import K1, idf, saturate
from ranking.text.goals import names_in
from ranking.text.terms import goal_terms

# Set by hand.
MAX_TERMS = 64  # memory grows with passages times terms
AVERAGE_PAGE_TERMS = 2000
PHRASE_GAP = 3  # two terms this near in a passage, and in the query's order, are a phrase
SAME_WORD = 0.95  # the likeness from which a token counts as the word itself


@dataclass(frozen=True)
class Matches:
    """Each has a row for each passage."""

    counts: NDArray[np.float32]  # of each term
    in_heading: NDArray[np.bool_]  # which terms stand in the nearest heading
    in_phrase: NDArray[np.bool_]
    lengths: Indexes  # in terms
    likeness: NDArray[np.float32]  # of each word to the passage's nearest token
    cosines: NDArray[np.float32]  # of the static embeddings

    @classmethod
    def joined(cls, pages: Sequence["Matches"]) -> "Matches":
        return cls(*(np.concatenate([getattr(page, field.name) for page in pages]) for field in fields(cls)))


@dataclass(frozen=True)
class QueryFeatures:
    of_passages: dict[str, Scores]
    absent_share: float  # of the query's terms, by rarity, that no passage holds
    lacks_a_name: bool  # an identifier or proper name of the query is in no passage
    vector: NDArray[np.float32]


class Query:
    def __init__(self, text: str, lexicon: Lexicon) -> None:
        wanted, names = goal_terms(text)[:MAX_TERMS], names_in(text)[:MAX_TERMS]
        self._vector = embed_static([text])[0]
        self._matcher = WordMatcher(lexicon, text)
        self._terms = list(dict.fromkeys([*wanted, *self._matcher.terms, *names]))
        self._is_wanted = np.arange(len(self._terms)) < len(wanted)
        self._name_columns = list(map(self._terms.index, names))
        self._word_columns = list(map(self._terms.index, self._matcher.terms))

    def match(self, page: AnalysedPage) -> Matches:
        shape = len(page.candidates), len(self._terms)
        counts, in_heading, in_phrase = (
            np.zeros(shape, np.float32),
            np.zeros(shape, bool),
            np.zeros(shape, bool),
        )
        in_heading[page.heading_terms.find(self._terms)[1:]] = True
        positions, rows, columns = page.terms.find(self._terms)
        np.add.at(counts, (rows, columns), 1)
        steps = np.diff(columns)
        pairs = np.flatnonzero(
            (np.diff(positions) <= PHRASE_GAP) & (np.diff(rows) == 0) & (steps > 0) & (steps <= 2)
        )
        in_phrase[rows[pairs], columns[pairs]] = in_phrase[rows[pairs], columns[pairs + 1]] = True
        likeness = np.maximum(self._matcher.likeness(page.tokens), counts[:, self._word_columns].clip(0, 1))
        return Matches(
            counts, in_heading, in_phrase, page.terms.lengths, likeness, page.vectors @ self._vector
        )

    def features(self, pages: Sequence[Matches], corpus: Corpus | None) -> QueryFeatures:
        """Without a corpus, a term is as rare as it is on these pages."""
        found = Matches.joined(pages)
        here = np.count_nonzero(found.counts, axis=0)
        total, known = (corpus.total, corpus.frequencies) if corpus else (len(found.counts), {})
        rarity = np.array([idf(known.get(term, n), total) for term, n in zip(self._terms, here, strict=True)])
        word_rarity = [idf(n, total) for n in (found.likeness > SAME_WORD).sum(axis=0)]
        shares = _shares(rarity * self._is_wanted)
        of_passages = {
            "bm25": saturate(found.counts.astype(float), found.lengths[:, None].astype(float)) @ shares,
            "likeness": found.likeness @ _shares(np.minimum(rarity[self._word_columns], word_rarity)),
            "static": found.cosines.astype(float),
            "page": np.repeat(
                [_page_weights(page) @ shares for page in pages], [len(page.counts) for page in pages]
            ),
            "heading": found.in_heading @ shares,
            "phrase": found.in_phrase @ shares,
        }
        return QueryFeatures(
            of_passages, shares[here == 0].sum(), not here[self._name_columns].all(), self._vector
        )


def _page_weights(page: Matches) -> Scores:
    """BM25's term weights with the whole page as the document."""
    counts = page.counts.sum(axis=0)
    weights: Scores = (
        counts * (K1 + 1) / (counts + K1 * (0.25 + 0.75 * page.lengths.sum() / AVERAGE_PAGE_TERMS))
    )
    return weights


def _shares(weights: Scores) -> Scores:
    shares: Scores = weights / max(weights.sum(), 1e-9)
    return shares
