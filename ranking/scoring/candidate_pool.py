"""The pages that a goal has been given so far."""

from collections.abc import Iterable, Sequence

from ranking.models.lexicon import Lexicon, bundled_lexicon
from ranking.passages import Candidate, Corpus, Goal
from ranking.scoring.candidate_table import CandidateTable
from ranking.scoring.signals import SignalReader, Signals
from ranking.text.language import is_english


class CandidatePool:
    """A page is read once, when a table first needs it."""

    def __init__(self, goal: Goal, parts: Sequence[str], corpus: Corpus | None) -> None:
        self._goal = goal
        self._parts = parts
        self._corpus = corpus
        self._pages: dict[str, list[Candidate]] = {}
        self._english: dict[str, bool] = {}
        self._signals: dict[str, Signals] = {}
        self._lexicon = bundled_lexicon()
        self._reader = SignalReader(goal, parts, self._lexicon)
        self._table: CandidateTable | None = None

    def __len__(self) -> int:
        return len(self._pages)

    def add(self, candidates: Iterable[Candidate]) -> None:
        by_url: dict[str, dict[int, Candidate]] = {}
        for candidate in candidates:
            by_url.setdefault(candidate.url, {})[candidate.ordinal] = candidate
        for url, found in by_url.items():
            self.remove(url)
            page = self._pages[url] = [found[ordinal] for ordinal in sorted(found)]
            self._english[url] = is_english(" ".join(c.text[:250] for c in page[:: len(page) // 6 + 1]))

    def remove(self, url: str) -> None:
        for known in (self._pages, self._english, self._signals):
            known.pop(url, None)
        self._table = None

    def is_english(self) -> bool:
        """Most of its passages are. A stray translation should not cost a download."""
        return sum(len(page) * (1 if self._english[url] else -1) for url, page in self._pages.items()) >= 0

    def match_with(self, lexicon: Lexicon) -> None:
        if lexicon is not self._lexicon:
            self._lexicon, self._reader = lexicon, SignalReader(self._goal, self._parts, lexicon)
            self._signals, self._table = {}, None

    def table(self) -> CandidateTable:
        if self._table is None:
            for url, page in self._pages.items():
                if url not in self._signals:
                    self._signals[url] = self._reader.read(page)
            # In a fixed order, so that ties do not depend on which page came first.
            pages = [(self._pages[url], self._signals[url]) for url in sorted(self._pages)]
            self._table = CandidateTable(pages, self._reader, self._corpus)
        return self._table
