"""How likely a page that has not been read is to hold the answer, judged by what is said of it."""

from collections.abc import Callable, Sequence
from typing import Protocol
from urllib.parse import unquote, urlsplit

import numpy as np

from ranking.matching import TermCounter
from ranking.passages import Goal
from ranking.terms import goal_terms


class Link(Protocol):
    @property
    def url(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def context(self) -> str: ...
    @property
    def in_content(self) -> bool: ...


class LinkScorer:
    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        self._terms = goal_terms(" ".join([goal.text, *goal.keywords]))
        self._counter = TermCounter(self._terms)
        self._found: dict[str, np.ndarray] = {}

    def score(self, links: Sequence[Link]) -> list[float]:
        """Each link on its own, from 0 to 1."""
        scorer = LinkScorer(self._goal)
        pages = [str(number) for number in range(len(links))]
        scorer.note_links(pages, links)
        scores = scorer.page_scores()
        return [scores[page] for page in pages]

    def note_links(self, pages: Sequence[str], links: Sequence[Link]) -> None:
        named = self._counter.count([f"{link.text} {unquote(urlsplit(link.url).path)}" for link in links]) > 0
        near = self._counter.count([link.context for link in links]) > 0
        for page, row in zip(pages, np.maximum(named, 0.4 * near), strict=True):
            self._found[page] = np.maximum(self._found.get(page, 0), row)

    def note_sections(self, pages: Sequence[str], sections: Sequence[Link]) -> None:
        self.note_links(pages, sections)

    def note_words(self, pages: Sequence[str], sizes: Sequence[int], find: Callable[[str], set[int]]) -> None:
        for column, term in enumerate(self._terms):
            for position in find(term):
                row = self._found.setdefault(pages[position], np.zeros(len(self._terms)))
                row[column] = max(row[column], 0.4)

    def page_scores(self) -> dict[str, float]:
        if not self._found:
            return {}
        found = np.array(list(self._found.values()))
        weights = np.log(1 + len(found) / (1 + (found > 0).sum(axis=0)))
        return dict(zip(self._found, (found @ weights / max(weights.sum(), 1e-9)).tolist(), strict=True))
