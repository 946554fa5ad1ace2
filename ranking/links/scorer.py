"""How likely an unread page is to hold the answer, judged by all that other pages and indexes say of it."""

import re
from collections.abc import Callable, Sequence
from typing import Protocol
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from ranking.links.matching import TermCounter, WordVectors, pieces
from ranking.models.static import Vectors, unit_rows
from ranking.passages import Goal
from ranking.scoring.priors import PAGE_KINDS, RELEASE_NOTES, asks_for_history
from ranking.text.bm25 import K1, B, idf
from ranking.text.goals import MAX_GOAL_CHARS, goal_parts
from ranking.text.terms import goal_terms, terms

# Log-odds for each unit of evidence, from `python -m bench.navigation --fit`.
WEIGHTS = {
    "best_link": 2.5,  # the goal's terms in one link, its surroundings and the URL
    "link_meaning": 8.3,  # the nearest links by static embedding; several near ones count for more
    "url_meaning": 1.7,
    "text": 3.5,  # BM25 over the page's own words, where the site's index gives them
    "coverage": 1.7,  # the goal's terms in any of these
    "aside": -2.4,  # release notes, source listings and the like, unless the goal asks for them
    "likely_kind": 1.7,  # an FAQ answers much that no link names, as release notes do on a feature's history
}
MAX_TERMS = 48  # of each part; memory grows with links times terms
THEME_LINKS = 200  # fewer show the theme of a page rather than that of a site
SHARPNESS = 16  # of the soft maximum over a page's links

_FAQ = "faq|troubleshoot|gotcha|cookbook|recipes"
_IDENTIFIER = re.compile(r".[A-Z_.:]")
_URL_NOISE = re.compile(r"^(?:\w+://)?[^/]*|\.\w{2,4}(?=#|$)|[/#?&=]")


class Link(Protocol):
    @property
    def url(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def context(self) -> str: ...


class LinkScorer:
    """One for each job, since it remembers what it is told. A page's name is its URL or a key made of it."""

    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        keywords = " ".join(goal.keywords)[:MAX_GOAL_CHARS]
        parts = [f"{keywords} {part}" for part in goal_parts(goal.text)]
        asked = [goal_terms(part)[:MAX_TERMS] or [part] for part in parts]
        self._terms = list(dict.fromkeys(term for part in asked for term in part))
        self._words = _spellings(self._terms, " ".join(parts))
        self.goal_text = goal.text
        self._counter = TermCounter(self._terms)
        self._vectors = WordVectors()
        self._targets = unit_rows(self._vectors.sums(parts))
        # Links are too few to show that "like" says less than "loop", but the lengths of their vectors do.
        lengths = np.linalg.norm(self._vectors.sums(self._words), axis=1).clip(3, 14)
        lengths[[bool(_IDENTIFIER.search(word)) for word in self._words]] = 20
        self.words = [self._words[column] for column in np.argsort(-lengths, kind="stable")]
        self._salience = lengths**0.75 * np.array([[term in part for term in self._terms] for part in asked])
        asides = [kind.page.pattern for kind in PAGE_KINDS if not kind.goal.search(" ".join(parts))]
        self._likely = re.compile(
            f"{_FAQ}|{RELEASE_NOTES.page.pattern}" if asks_for_history(goal.text) else _FAQ
        )
        self._aside = re.compile("|".join([*asides, "(?!)"]))

        self._theme = np.zeros_like(self._targets[:1])
        self._rows: dict[str, int] = {}
        self._heard: set[tuple[str, str]] = set()
        width = len(self._terms)
        self._pages = np.zeros(  # a record for each
            0,
            [
                ("in_url", bool, (width,)),
                ("in_links", bool, (width,)),
                ("in_text", np.float32, (width,)),
                ("text_words", np.float32),
                ("link_meaning", np.float32, (len(parts),)),
                ("url_meaning", np.float32, (len(parts),)),
                ("aside", bool),
                ("likely_kind", bool),
            ],
        )
        # The links that hold any term: the page of each, and which terms.
        self._link_rows = np.zeros(0, np.intp)
        self._link_terms = np.zeros((0, width), bool)

    def score(self, links: Sequence[Link]) -> list[float]:
        """Each link on its own merits, from 0 to 1."""
        scorer = LinkScorer(self._goal)
        pages = [f"{link.url.partition('#')[0]}#{number}" for number, link in enumerate(links)]
        scorer.note_links(pages, links)
        odds = scorer._log_odds().max(axis=0, initial=0)
        return [float(score) for score in 1 - np.exp(-odds / 8)]

    def may_match(self, text: str) -> bool:
        """A quick test that passes every text with a term of the goal, and few others."""
        return self._counter.may_match(text)

    def note_links(self, pages: Sequence[str], links: Sequence[Link]) -> None:
        said = (
            link.context if link.text in link.context else f"{link.text} {link.context}" for link in links
        )
        self._note(pages, list(said))

    def note_sections(self, pages: Sequence[str], sections: Sequence[Link]) -> None:
        """A section's text is its heading, and its context is all that stands under that."""
        self._note(pages, [section.text for section in sections])
        rows, texts = self._rows_of(pages), [section.context for section in sections]
        np.add.at(self._pages["in_text"], rows, self._counter.count(texts))
        np.add.at(self._pages["text_words"], rows, [text.count(" ") + 1 for text in texts])

    def note_words(self, pages: Sequence[str], sizes: Sequence[int], find: Callable[[str], set[int]]) -> None:
        """`find` gives the positions in `pages` of those that use a word."""
        rows = self._rows_of(pages)
        self._pages["text_words"][rows] = sizes
        for column, word in enumerate(self._words):
            self._pages["in_text"][rows[list(find(word))], column] = 1

    def page_scores(self) -> dict[str, float]:
        """Each page's chance of being the one that answers the goal, or any one part of it."""
        odds = self._log_odds()
        shares = np.exp(odds - odds.max(axis=1, keepdims=True, initial=-np.inf))
        chances = (shares / shares.sum(axis=1, keepdims=True)).max(axis=0)
        return dict(zip(self._rows, chances.tolist(), strict=True))

    def evidence(self) -> dict[str, Vectors]:
        """For each name in WEIGHTS, a row for each part of the goal and a column for each page."""
        pages = self._pages
        anywhere = pages["in_url"] | pages["in_links"] | (pages["in_text"] > 0)
        among_pages = [idf(int(frequency), len(pages)) for frequency in anywhere.sum(axis=0)]
        among_links = [idf(int(frequency), len(self._heard)) for frequency in self._link_terms.sum(axis=0)]
        weights = unit_rows(np.sqrt(np.multiply(among_pages, among_links)) * self._salience).T
        best_link = pages["in_url"] @ weights
        with_url = self._link_terms | pages["in_url"][self._link_rows]
        np.maximum.at(best_link, self._link_rows, with_url @ weights)
        columns = {
            "best_link": best_link,
            "link_meaning": np.log1p(pages["link_meaning"]) / SHARPNESS,
            "url_meaning": pages["url_meaning"],
            "text": _saturated(pages["in_text"], pages["text_words"] + 1) @ weights,
            "coverage": anywhere @ weights,
            "aside": pages["aside"][:, None] * np.ones_like(best_link),
            "likely_kind": pages["likely_kind"][:, None] * np.ones_like(best_link),
        }
        return {name: values.T for name, values in columns.items()}

    def _log_odds(self) -> Vectors:
        odds: Vectors = np.sum([WEIGHTS[name] * values for name, values in self.evidence().items()], axis=0)
        return odds

    def _note(self, pages: Sequence[str], texts: list[str]) -> None:
        # A menu that stands on every page says its word once.
        new = [pair for pair in dict.fromkeys(zip(pages, texts, strict=True)) if pair not in self._heard]
        self._heard.update(new)
        rows, texts = self._rows_of([page for page, _ in new]), [text for _, text in new]
        found = self._counter.count(texts) > 0
        np.logical_or.at(self._pages["in_links"], rows, found)
        vectors = self._vectors.units(texts)
        # What all of a site's links share, such as the product's name, tells none of them apart.
        self._theme += vectors.sum(axis=0)
        theme = unit_rows(self._theme) * min(len(self._heard) / THEME_LINKS, 1)
        nearness = vectors @ unit_rows(self._targets - self._targets @ theme.T * theme).T
        np.add.at(self._pages["link_meaning"], rows, np.exp(SHARPNESS * nearness))
        matching = found.any(axis=1)
        self._link_rows = np.concatenate([self._link_rows, rows[matching]])
        self._link_terms = np.concatenate([self._link_terms, found[matching]])

    def _rows_of(self, pages: Sequence[str]) -> NDArray[np.intp]:
        if new := [page for page in dict.fromkeys(pages) if page not in self._rows]:
            self._rows.update({page: row for row, page in enumerate(new, len(self._rows))})
            words = [unquote(_URL_NOISE.sub(" ", page.partition("#")[0])) for page in new]
            added = np.zeros(len(new), self._pages.dtype)
            added["in_url"] = self._counter.count(words)
            added["url_meaning"] = self._vectors.units(words) @ self._targets.T
            added["aside"] = [bool(self._aside.search(page.lower())) for page in new]
            added["likely_kind"] = [bool(self._likely.search(page.lower())) for page in new]
            self._pages = np.concatenate([self._pages, added])
        return np.fromiter(map(self._rows.__getitem__, pages), np.intp, len(pages))


def _spellings(wanted: list[str], text: str) -> list[str]:
    """Each term as the goal spells it: a site's index has a stemmer of its own."""
    words = reversed([*re.findall(r"\w+", text), *pieces(text)])
    spellings = {term: word for word in words for term in terms(word)[:1]}
    return [spellings.get(term, term) for term in wanted]


def _saturated(counts: Vectors, lengths: Vectors) -> Vectors:
    relative = lengths * len(lengths) / max(lengths.sum(), 1)
    weights: Vectors = counts * (K1 + 1) / (counts + K1 * (1 - B + B * relative)[:, None])
    return weights
