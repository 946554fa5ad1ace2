"""The pages that a crawl knows of and has not read, best first."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import urljoin

from crawler.document import Document, Link
from crawler.indexes import discovery
from crawler.indexes.queue import IndexQueue
from crawler.scope import Scope
from crawler.urls import is_asset, page_key, without_fragment


@dataclass(frozen=True, slots=True)
class Visit:
    url: str
    depth: int = 0
    parent: str | None = None
    score: float = 0.0
    is_index: bool = False


class Scorer(Protocol):
    """Gathers all that is said of each page, and rates the pages by it. A page is named by its key."""

    def note_links(self, pages: Sequence[str], links: Sequence[Link]) -> None: ...

    def note_sections(self, pages: Sequence[str], sections: Sequence[Link]) -> None: ...

    def note_words(
        self, pages: Sequence[str], sizes: Sequence[int], find: Callable[[str], set[int]]
    ) -> None: ...

    def page_scores(self) -> Mapping[str, float]: ...


@dataclass(slots=True)
class _Unread:
    link: Link
    depth: int
    parent: str | None
    is_near: bool


class Frontier:
    def __init__(self, scope: Scope, scorer: Scorer | None, max_depth: int | None) -> None:
        self.skipped: Counter[str] = Counter()
        self._scope = scope
        self._scorer = scorer
        self._max_depth = max_depth
        self._unread: dict[str, _Unread] = {}
        self._closed: set[str] = set()
        self._refused: dict[str, str] = {}
        self._keys: dict[str, str] = {}
        self._indexes = IndexQueue()
        self._sitemaps: list[str] = []
        self._pages_read = 0

    def mark_read(self, url: str) -> None:
        key = self._key(url)
        self._closed.add(key)
        self._unread.pop(key, None)

    def add_page(self, visit: Visit, url: str, document: Document) -> None:
        self.mark_read(visit.url)
        self.mark_read(url)
        self._pages_read += 1
        if self._pages_read == 1 and self._max_depth != 0:
            general = [
                discovery.llms_txt(url),
                discovery.sitemap(urljoin(url, "/sitemap.xml"), bool(self._scorer)),
            ]
            search = discovery.search_index(document, general)
            self._indexes.propose([search] if search else general)
        pages, links = self._offer(document.links, visit.depth + 1, url)
        if self._scorer:
            self._scorer.note_links(pages, links)

    def add_index(self, visit: Visit, body: bytes) -> None:
        index = self._indexes.read(visit.url, body)
        if index is None:
            self.skipped["unreadable_index"] += 1
            return
        self._indexes.propose(index.files)
        links = self._offer(index.links, 1, visit.url)
        sections = self._offer(index.sections, 1, visit.url)
        if self._scorer:
            self._scorer.note_links(*links)
            self._scorer.note_sections(*sections)
            if words := index.words:
                self._scorer.note_words([self._key(url) for url in words.pages], words.sizes, words.find)

    def add_sitemaps(self, urls: Iterable[str]) -> None:
        if self._max_depth != 0:
            self._indexes.propose(map(discovery.sitemap, urls))

    def take(self, count: int) -> list[Visit]:
        files = self._indexes.take(count, with_guesses=not self._unread)
        if files:
            return [Visit(file.url, is_index=True) for file in files]
        visits = [
            Visit(without_fragment(page.link.url), page.depth, page.parent, score)
            for page, score in self._best(count)
        ]
        for visit in visits:
            self.mark_read(visit.url)
        return visits

    def best_unread(self, count: int) -> list[tuple[Link, float]]:
        return [(page.link, score) for page, score in self._best(count)]

    def _best(self, count: int) -> list[tuple[_Unread, float]]:
        scores = self._scorer.page_scores() if self._scorer else {}
        rated = ((page, scores.get(key, 0.0)) for key, page in self._unread.items())
        return heapq.nsmallest(count, rated, key=lambda pair: (not pair[0].is_near, -pair[1], pair[0].depth))

    def _offer(self, links: Iterable[Link], depth: int, parent: str) -> tuple[list[str], list[Link]]:
        pages, kept = [], []
        for link in links:
            key = self._key(link.url)
            if page := self._unread.get(key):
                if depth < page.depth:
                    page.depth, page.parent = depth, parent
            elif key in self._closed or not self._admit(key, link, depth, parent):
                continue
            pages.append(key)
            kept.append(link)
        return pages, kept

    def _admit(self, key: str, link: Link, depth: int, parent: str) -> bool:
        earlier = self._refused.get(key)
        if earlier and earlier != "depth":
            return False
        reason = self._scope.refusal(link.url) or ("asset" if is_asset(link.url) else None)
        if not reason and self._max_depth is not None and depth > self._max_depth:
            reason = "depth"
        if reason and not earlier:
            self._refused[key] = reason
            self.skipped[reason] += 1
        if not reason:
            if earlier:  # a shorter way to it was found
                self.skipped -= Counter([self._refused.pop(key)])
            self._unread[key] = _Unread(link, depth, parent, self._scope.is_near(link.url))
        return not reason

    def _key(self, url: str) -> str:
        url = url.partition("#")[0]
        if url not in self._keys:
            self._keys[url] = page_key(url)
        return self._keys[url]
