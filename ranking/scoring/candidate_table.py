"""A goal's candidates side by side, and the cheap score of each."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ranking.passages import Candidate, Corpus
from ranking.scoring.signals import Scores, SignalReader, Signals
from ranking.text.bm25 import K1, idf, saturate

# Log-odds for each feature, from a softmax fitted to where the answers stood on five sites.
WEIGHTS = {
    "bm25": 2.4,
    "likeness": 6.6,  # of the goal's words to the passage's, the rare ones counting most
    "static": 6.3,  # the cosine of the static embeddings
    "page": 4.0,  # BM25 of the whole page
    "heading": 2.3,  # the share of the goal that stands in the nearest heading
}
AVERAGE_PAGE_TERMS = 2000
REPEAT_HANDICAP = 0.5  # each time that the number of a text's copies grows by e


class CandidateTable:
    """Scores have a row for each part of the goal and a column for each candidate."""

    def __init__(
        self, pages: Sequence[tuple[list[Candidate], Signals]], reader: SignalReader, corpus: Corpus | None
    ) -> None:
        self.candidates = [candidate for page, _ in pages for candidate in page]
        self.pages = np.repeat(np.arange(len(pages)), [len(page) for page, _ in pages])
        signals = Signals.joined([signals for _, signals in pages])
        self.digests: list[bytes] = signals.digests.tolist()
        rarity = _rarity(signals, reader.terms, corpus)
        term_shares = _shares(reader.part_terms * rarity)
        word_rarity = np.minimum(rarity[reader.word_columns], _word_rarity(signals, corpus))
        word_shares = _shares(reader.part_words * word_rarity)
        self.features = {
            "bm25": term_shares @ saturate(signals.counts, signals.lengths[:, None]).T,
            "likeness": word_shares @ signals.likeness.T,
            "static": signals.cosines.T,
            "page": (term_shares @ self._page_weights(signals).T)[:, self.pages],
            "heading": term_shares @ signals.in_heading.T,
        }
        self.lacks_a_name = [not signals.counts[:, names].any(axis=0).all() for names in reader.name_columns]
        copies = Counter(candidate.text for candidate in self.candidates)
        repeats = np.log([copies[candidate.text] for candidate in self.candidates])
        self.handicaps = signals.handicaps + REPEAT_HANDICAP * np.maximum(repeats - 1, 0)
        self.cheap: Scores = (
            sum(WEIGHTS[name] * value for name, value in self.features.items()) - self.handicaps
        )
        # True where a candidate goes on from the one before it, under the same heading.
        self.continues = np.array([False, *map(continues, self.candidates, self.candidates[1:])])

    def best(self, scores: Scores, count: int) -> list[int]:
        """The columns of the highest scores, best first. Of a repeated text, only the best copy."""
        found: dict[str, int] = {}
        for column in np.argsort(-scores, kind="stable"):
            if len(found) == count:
                break
            if text := " ".join(self.candidates[column].text.split()):
                found.setdefault(text, int(column))
        return list(found.values())

    def _page_weights(self, signals: Signals) -> Scores:
        """BM25's term weights with whole pages as the documents."""
        starts = np.flatnonzero(np.diff(self.pages, prepend=-1))
        counts, lengths = np.add.reduceat(signals.counts, starts), np.add.reduceat(signals.lengths, starts)
        return counts * (K1 + 1) / (counts + K1 * (0.25 + 0.75 * lengths[:, None] / AVERAGE_PAGE_TERMS))


def continues(last: Candidate, following: Candidate) -> bool:
    touches = last.start + len(last.text) == following.start and last.url == following.url
    return touches and last.heading_path == following.heading_path


def _rarity(signals: Signals, terms: list[str], corpus: Corpus | None) -> Scores:
    here = np.count_nonzero(signals.counts, axis=0).tolist()
    total, known = (corpus.total, corpus.frequencies) if corpus else (len(signals.counts), {})
    return np.array([idf(known.get(term, count), total) for term, count in zip(terms, here, strict=True)])


def _word_rarity(signals: Signals, corpus: Corpus | None) -> Scores:
    total = corpus.total if corpus else len(signals.likeness)
    return np.array([idf(count, total) for count in (signals.likeness > 0.95).sum(axis=0).tolist()])


def _shares(weights: Scores) -> Scores:
    shares: Scores = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    return shares
