"""What can be learned of a page's passages in about a tenth of a millisecond each."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ranking.models.lexicon import Lexicon, WordMatcher, bundled_lexicon
from ranking.models.static import bundled_table, embed_static, mean_vectors
from ranking.passages import Candidate, Goal, content_hash
from ranking.scoring.priors import handicaps
from ranking.text.goals import names_in, parts_of
from ranking.text.terms import goal_terms, terms

Scores = NDArray[np.float64]

BATCH = 500  # passages whose tokens are in memory at once


@dataclass(frozen=True)
class Signals:
    """Each has a row for each passage."""

    digests: NDArray[np.void]
    counts: Scores  # of each term
    in_heading: Scores  # 1 for each term of the nearest heading
    lengths: Scores  # in terms
    likeness: Scores  # of each word to the passage's nearest token
    cosines: Scores  # of the static embeddings, for each part of the goal
    handicaps: Scores

    @classmethod
    def joined(cls, pieces: Sequence["Signals"]) -> "Signals":
        return cls(
            *(np.concatenate([getattr(piece, field.name) for piece in pieces]) for field in fields(cls))
        )


class SignalReader:
    def __init__(self, goal: Goal, parts: Sequence[str], lexicon: Lexicon) -> None:
        keywords = " ".join(goal.keywords)
        queries = [f"{part.question} {part.hint}".strip() for part in parts_of(goal)]
        self._goal_text = f"{goal.text} {keywords}"
        self._vectors = embed_static(queries)
        self._matcher = matcher = WordMatcher(lexicon, queries)
        wanted = [[*goal_terms(query), *terms(keywords)] for query in queries]
        names = list(map(names_in, parts))
        self.terms = list(dict.fromkeys(chain(*wanted, matcher.terms, *names)))
        self._columns = {term: column for column, term in enumerate(self.terms)}
        self.name_columns = [[self._columns[name] for name in part] for part in names]
        self.word_columns = [self._columns[term] for term in matcher.terms]
        self.part_terms = np.array([[term in part for term in self.terms] for part in wanted], float)
        self.part_words = np.array(
            [[word in part for word in matcher.words] for part in matcher.words_of], float
        )

    def read(self, page: Sequence[Candidate]) -> Signals:
        return Signals.joined(
            [self._read(page[start : start + BATCH]) for start in range(0, len(page), BATCH)]
        )

    def _read(self, page: Sequence[Candidate]) -> Signals:
        texts = [candidate.search_text for candidate in page]
        found = list(map(terms, texts))
        counts = self._count(found)
        bundled, lexicon = bundled_lexicon(), self._matcher.lexicon
        ids = list(map(bundled.ids, texts))
        likeness = self._matcher.likeness(ids if lexicon is bundled else list(map(lexicon.ids, texts)))
        return Signals(
            digests=np.array(list(map(content_hash, texts)), "V16"),
            counts=counts,
            in_heading=self._count([terms("".join(c.heading_path[-1:])) for c in page]).clip(0, 1),
            lengths=np.array(list(map(len, found)), float),
            likeness=np.maximum(likeness, counts[:, self.word_columns].clip(0, 1)),
            cosines=(mean_vectors(ids, bundled_table()) @ self._vectors.T).astype(float),
            handicaps=np.array(handicaps(page, self._goal_text)),
        )

    def _count(self, found: list[list[str]]) -> Scores:
        columns, width = self._columns, len(self.terms)
        cells = [
            row * width + columns[term]
            for row, passage in enumerate(found)
            for term in filter(columns.__contains__, passage)
        ]
        counts = np.bincount(np.array(cells, np.intp), minlength=len(found) * width)
        return counts.reshape(len(found), width).astype(float)
