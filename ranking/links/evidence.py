"""All that links and site indexes say of each page, measured against several queries at once."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from ranking.links.matching import TermCounter, WordVectors, pieces
from ranking.models.static import Vectors, unit_rows
from ranking.text.bm25 import K1, B, idf
from ranking.text.terms import goal_terms, terms

MAX_TERMS = 32  # of each query; memory grows with links times terms
MAX_READ_CHARS = 100_000
THEME_LINKS = 200  # fewer show the theme of a page rather than that of a site
SHARPNESS = 16  # of the soft maximum over a page's links
UNRELATED = 0.25  # words whose vectors are no nearer than this have nothing in common

_IDENTIFIER = re.compile(r".[A-Z_.:]")
_SYMBOL = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-z]\.(?!html?$|md$)[A-Za-z]|_8[a-z]")
_URL_NOISE = re.compile(r"^(?:\w+://)?[^/]*|\.\w{2,4}(?=#|$)|[/#?&=]")


@dataclass(frozen=True, slots=True)
class _ReadPage:
    row: int
    counts: Vectors  # of each term
    words: float
    linked: NDArray[np.intp]


class PageEvidence:
    """A page's name is its URL or a key made of it. `rows` gives its column in every result."""

    def __init__(self, queries: Sequence[str]) -> None:
        asked = [goal_terms(query)[:MAX_TERMS] or [query] for query in queries]
        wanted = list(dict.fromkeys(term for query in asked for term in query))
        self.counter = TermCounter(wanted)
        self._words = _spellings(wanted, " ".join(queries))
        self._vectors = WordVectors()
        self._targets = unit_rows(self._vectors.sums(queries))
        # Links are too few to show that "like" says less than "loop", but the lengths of their vectors do.
        sums = self._vectors.sums(self._words)
        self._word_targets = unit_rows(sums)
        lengths = np.linalg.norm(sums, axis=1).clip(3, 14)
        lengths[[bool(_IDENTIFIER.search(word)) for word in self._words]] = 20
        self._salience = lengths**0.75 * np.array([[term in query for term in wanted] for query in asked])
        self.words = [self._words[column] for column in np.argsort(-self._salience.sum(axis=0), stable=True)]

        self.rows: dict[str, int] = {}
        self._theme = np.zeros_like(self._targets[:1])
        self._noted: set[tuple[str, str]] = set()
        width = len(wanted)
        self._pages = np.zeros(  # a record for each
            0,
            [
                ("in_url", bool, (width,)),
                ("in_links", bool, (width,)),
                ("in_text", np.float32, (width,)),
                ("near_words", np.float32, (width,)),
                ("text_words", np.float32),
                ("links", np.float32),
                ("in_menu", bool),
                ("folder", np.intp),
                ("is_symbol", bool),
                ("link_meaning", np.float32, (len(queries),)),
                ("url_meaning", np.float32, (len(queries),)),
            ],
        )
        # The links and the sections that hold any term: the page of each, and how much of each term.
        self._links = _Matches(width)
        self._sections = _Matches(width)
        self._folders: dict[str, int] = {}
        self._read: list[_ReadPage] = []

    def note_links(self, pages: Sequence[str], texts: Sequence[str]) -> None:
        # A menu that is on every page counts once.
        new = [pair for pair in dict.fromkeys(zip(pages, texts, strict=True)) if pair not in self._noted]
        self._noted.update(new)
        rows, texts = self._rows_of([page for page, _ in new]), [text for _, text in new]
        found = self.counter.count(texts) > 0
        self._links.add(rows, found)
        np.logical_or.at(self._pages["in_links"], rows, found)
        np.add.at(self._pages["links"], rows, 1)
        vectors, near_words = self._vectors.compare(texts, self._word_targets)
        np.maximum.at(self._pages["near_words"], rows, near_words)
        # What all of a site's links share, such as the product's name, tells none of them apart.
        self._theme += vectors.sum(axis=0)
        theme = unit_rows(self._theme) * min(len(self._noted) / THEME_LINKS, 1)
        nearness = vectors @ unit_rows(self._targets - self._targets @ theme.T * theme).T
        np.add.at(self._pages["link_meaning"], rows, np.exp(SHARPNESS * nearness))

    def note_menu(self, pages: Sequence[str]) -> None:
        rows = self._rows_of(pages)
        self._pages["in_menu"][rows] = True

    def note_texts(self, pages: Sequence[str], texts: Sequence[str]) -> None:
        """Each text is one section of its page."""
        rows, counts = self._rows_of(pages), self.counter.count(texts)
        lengths = np.array([text.count(" ") + 1 for text in texts], np.float32)
        np.add.at(self._pages["in_text"], rows, counts)
        np.add.at(self._pages["text_words"], rows, lengths)
        self._sections.add(rows, _saturated(counts, lengths))

    def note_words(self, pages: Sequence[str], sizes: Sequence[int], find: Callable[[str], set[int]]) -> None:
        rows = self._rows_of(pages)
        self._pages["text_words"][rows] = sizes
        for column, word in enumerate(self._words):
            self._pages["in_text"][rows[list(find(word))], column] = 1

    def note_read(self, page: str, text: str, linked: Sequence[str]) -> None:
        """A page that was read says something of its folder, and of the pages that its content links."""
        [row], [counts] = self._rows_of([page]), self.counter.count([text[:MAX_READ_CHARS]])
        self._read.append(_ReadPage(row, counts, len(text) / 6 + 1, self._rows_of(linked)))

    def matches(self) -> dict[str, Vectors]:
        """For each kind of match, a row for each query and a column for each page."""
        pages = self._pages
        anywhere = pages["in_url"] | pages["in_links"] | (pages["in_text"] > 0)
        among_pages = [idf(int(count), len(pages)) for count in anywhere.sum(axis=0)]
        among_links = [idf(int(count), len(self._noted)) for count in self._links.terms.sum(axis=0)]
        weights = unit_rows(np.sqrt(np.multiply(among_pages, among_links)) * self._salience).T
        in_url = pages["in_url"] @ weights
        best_link, best_section = in_url.copy(), np.zeros_like(in_url)
        with_url = np.maximum(self._links.terms, pages["in_url"][self._links.rows])
        np.maximum.at(best_link, self._links.rows, with_url @ weights)
        np.maximum.at(best_section, self._sections.rows, self._sections.terms @ weights)
        counts = np.array([page.counts for page in self._read]).reshape(-1, len(weights))
        read = _saturated(counts, np.array([page.words for page in self._read], np.float32)) @ weights
        from_parent = np.zeros_like(in_url)
        for page, match in zip(self._read, read, strict=True):
            from_parent[page.linked] = np.maximum(from_parent[page.linked], match)
        columns = {
            "parent": from_parent,
            "folder": self._by_folder(read),
            "url": in_url,
            "best_link": best_link,
            "near_words": (pages["near_words"] - UNRELATED).clip(0) @ weights,
            "link_meaning": np.log1p(pages["link_meaning"]) / SHARPNESS,
            "url_meaning": pages["url_meaning"],
            "text": _saturated(pages["in_text"], pages["text_words"] + 1) @ weights,
            "best_section": best_section,
            "coverage": anywhere @ weights,
        }
        return {name: values.T for name, values in columns.items()}

    def traits(self) -> dict[str, Vectors]:
        """What is known of each page whatever the query."""
        pages = self._pages
        folders = pages["folder"]
        sizes, has_text = np.log1p(pages["text_words"]), pages["text_words"] > 0
        return {
            "links": np.log1p(pages["links"]),
            "in_menu": pages["in_menu"],
            "size": has_text * (sizes - sizes.sum() / max(has_text.sum(), 1)),
            "has_text": has_text,
            "symbol": pages["is_symbol"],
            "symbol_folder": (np.bincount(folders, pages["is_symbol"]) / np.bincount(folders))[folders],
            "crowd": np.log(np.bincount(folders))[folders],
            "folder_size": self._by_folder(np.log([page.words + 50 for page in self._read])[:, None])[:, 0],
        }

    def _by_folder(self, values: Vectors) -> Vectors:
        """For each page, how far the read pages of its folder are above all read pages."""
        folders = self._pages["folder"][[page.row for page in self._read]]
        sums = np.zeros((len(self._folders), values.shape[1]), np.float32)
        np.add.at(sums, folders, values - values.sum(axis=0) / max(len(values), 1))
        means: Vectors = sums / (np.bincount(folders, minlength=len(sums))[:, None] + 1)
        return means[self._pages["folder"]]

    def _rows_of(self, pages: Sequence[str]) -> NDArray[np.intp]:
        if new := [page for page in dict.fromkeys(pages) if page not in self.rows]:
            self.rows.update({page: row for row, page in enumerate(new, len(self.rows))})
            words = [unquote(_URL_NOISE.sub(" ", page.partition("#")[0])) for page in new]
            added = np.zeros(len(new), self._pages.dtype)
            added["in_url"] = self.counter.count(words)
            paths = [page.partition("#")[0].rpartition("/") for page in new]
            added["folder"] = [self._folders.setdefault(path[0], len(self._folders)) for path in paths]
            added["is_symbol"] = [bool(_SYMBOL.search(path[2])) for path in paths]
            vectors, added["near_words"] = self._vectors.compare(words, self._word_targets)
            added["url_meaning"] = vectors @ self._targets.T
            self._pages = np.concatenate([self._pages, added])
        return np.fromiter(map(self.rows.__getitem__, pages), np.intp, len(pages))


class _Matches:
    def __init__(self, width: int) -> None:
        self.rows = np.zeros(0, np.intp)
        self.terms = np.zeros((0, width), np.float32)

    def add(self, rows: NDArray[np.intp], amounts: Vectors) -> None:
        matching = amounts.any(axis=1)
        self.rows = np.concatenate([self.rows, rows[matching]])
        self.terms = np.concatenate([self.terms, amounts[matching]])


def _spellings(wanted: list[str], text: str) -> list[str]:
    """Each term as the goal spells it: a site's index has a stemmer of its own."""
    words = reversed([*re.findall(r"\w+", text), *pieces(text)])
    spellings = {term: word for word in words for term in terms(word)[:1]}
    return [spellings.get(term, term) for term in wanted]


def _saturated(counts: Vectors, lengths: Vectors) -> Vectors:
    relative = lengths * len(lengths) / max(lengths.sum(), 1)
    weights: Vectors = counts * (K1 + 1) / (counts + K1 * (1 - B + B * relative)[:, None])
    return weights
