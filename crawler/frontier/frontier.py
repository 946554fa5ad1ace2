"""The pages that a crawl knows of and has not read, best first."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from crawler.document import Document, Link
from crawler.frontier.editions import LAST, preference
from crawler.frontier.scope import Scope
from crawler.indexes.listing import is_gateway, with_definitions
from crawler.indexes.model import Index
from crawler.indexes.queue import IndexQueue
from crawler.items import Visit
from crawler.readers.links import MAX_TEXT_CHARS
from crawler.readers.text import one_line, shorten
from crawler.urls import page_key, request_url, without_fragment

PAGES_BEFORE_SITEMAPS = 4  # they give only addresses, so a window of the links at hand goes first
STALE_CREDIT = -3

_TWIN = re.compile(r"(?:(?<=/)index(?:\.html)?)?\.md$")


@dataclass(frozen=True, slots=True)
class FrontierStats:
    """Where the links place the answer, as chances."""

    unread: float  # on any page that is still unread
    best: float  # on the best of those
    pages: int  # how many those are


class Scorer(Protocol):
    """Gathers all that is said of each page, and rates the pages by it. A page is named by its key."""

    def may_match(self, text: str) -> bool: ...

    def note_links(self, pages: Sequence[str], links: Sequence[Link]) -> None: ...

    def note_sections(self, pages: Sequence[str], sections: Sequence[Link]) -> None: ...

    def note_words(
        self, pages: Sequence[str], sizes: Sequence[int], find: Callable[[str], set[int]]
    ) -> None: ...

    def page_scores(self) -> Mapping[str, float]:
        """Each page's chance of holding the answer."""


@dataclass(slots=True)
class _Unread:
    link: Link
    depth: int
    parent: str  # an index, until a page is seen to link here
    preference: float


class Frontier:
    """Deterministic, and for one thread at a time. Without a scorer the order is breadth-first."""

    def __init__(self, scope: Scope, scorer: Scorer | None, max_depth: int | None) -> None:
        self.skipped: Counter[str] = Counter()
        self.symbol_indexes: list[Index] = []
        self._scope = scope
        self._scorer = scorer
        self._max_depth = max_depth
        self._indexes = IndexQueue(scope, scorer.may_match if scorer else None)
        self._unread: dict[str, _Unread] = {}
        self._closed: set[str] = set()
        self._refused: dict[str, str] = {}
        self._keys: dict[str, str] = {}
        self._scores: Mapping[str, float] | None = None
        self._gateway: str | None = None
        self._leads: Sequence[Visit] = ()
        self._read: dict[str, float] = {}  # with their preference
        self._credit: dict[str | None, int] = {}  # of each index: pages found less pages missing

    def mark_read(self, url: str) -> None:
        """No alias of the URL is offered again."""
        key = self._key(url)
        self._closed.add(key)
        self._unread.pop(key, None)

    def add_page(self, visit: Visit, url: str, document: Document) -> None:
        """Offers the page's links, and proposes the index files that it reveals."""
        self.mark_read(visit.url)
        self.mark_read(url)
        self._read[self._key(visit.url)] = preference(self._scope, url)
        if visit.parent in self._credit:
            self._credit[visit.parent] += 1
        pages, links = self._offer(with_definitions(document), visit.depth + 1, url)
        if self._scorer:
            self._scorer.note_links(pages, links)
        if self._max_depth != 0 and preference(self._scope, url) > LAST:
            self._look_for_indexes(visit, url, document, links)

    def add_failure(self, visit: Visit) -> None:
        """An index whose pages keep failing is stale, so those that only it names go last."""
        if visit.parent in self._credit:
            self._credit[visit.parent] -= 1
            if self._credit[visit.parent] == STALE_CREDIT:
                for page in self._unread.values():
                    if page.parent == visit.parent:
                        page.preference = LAST

    def add_index(self, visit: Visit, body: bytes) -> None:
        """The pages that an index lists are one step from the start. An odd index is only counted."""
        index = self._indexes.read(visit.url, body)
        if index is None:
            self.skipped["odd_index"] += 1
            return
        if [link.url for link in index.links] == [visit.url]:  # it was a page after all
            self._closed.discard(self._key(visit.url))
        self._credit[visit.url] = 0
        if index.symbols:
            self.symbol_indexes.append(index)
        links = self._offer(index.links, 1, visit.url)
        sections = self._offer(index.sections, 1, visit.url)
        if self._scorer:
            self._scorer.note_links(*links)
            self._scorer.note_sections(*sections)
            if words := index.words:
                self._scorer.note_words(list(map(self._key, words.pages)), words.sizes, words.find)

    def add_leads(self, leads: Sequence[Visit]) -> None:
        """These are the first window after the site's index, which rates only pages that are unread."""
        self._leads = leads

    def add_sitemaps(self, urls: Iterable[str]) -> None:
        if self._max_depth != 0:
            self._indexes.add_sitemaps(urls)

    def take(self, count: int, max_files: int | None = None) -> list[Visit]:
        """Fewer than `count` when the rest are better chosen after these. Empty only when nothing is left.

        While any page is unread, at most `max_files` of them are index files.
        """
        room = count if max_files is None or not self._unread else max(min(count, max_files), 0)
        files = self._indexes.take_urgent(room)
        if self._gateway in self._unread and len(files) < count:
            pages = [(self._unread[self._gateway], 1.0)]
        elif files:
            pages = []
        elif leads := self._take_leads(count):
            return leads
        else:
            if not self._unread or len(self._read) > PAGES_BEFORE_SITEMAPS:
                files = self._indexes.take_waiting(min(room, 1) if self._unread else room)
            pages = self._best(count - len(files))
        for page, _ in pages:
            self.mark_read(page.link.url)
        visits = [Visit(request_url(page.link.url), page.depth, page.parent, score) for page, score in pages]
        return [*(Visit(url, is_index=True) for url in files), *visits]

    def best_unread(self, count: int) -> list[tuple[Link, float]]:
        """Fit to be shown: what an index says has been through no reader."""
        return [
            (Link(request_url(page.link.url), shorten(one_line(page.link.text), MAX_TEXT_CHARS)), score)
            for page, score in self._best(count)
        ]

    def prospects(self) -> FrontierStats:
        """Pages that could not be had count neither as read nor as unread."""
        unread = [score for _, score in self._rated()]
        total = sum(unread) + sum(
            self._page_scores().get(key, 0.0) * weight for key, weight in self._read.items()
        )
        if not total:
            return FrontierStats(1.0, 0.0, len(unread))
        return FrontierStats(sum(unread) / total, max(unread, default=0.0) / total, len(unread))

    def _take_leads(self, count: int) -> list[Visit]:
        leads = [lead for lead in self._leads if self._key(lead.url) not in self._closed][:count]
        self._leads = ()
        for lead in leads:
            self.mark_read(lead.url)
        return leads

    def _look_for_indexes(self, visit: Visit, url: str, document: Document, unread: list[Link]) -> None:
        links = [link for link in unread if self._unread[self._key(link.url)].preference > LAST]
        for listing in self._indexes.look_at(url, document, links):
            self.mark_read(listing.url)
        if visit.depth == 0 and self._scorer and not self._indexes.has_search_index:
            self._gateway = next((self._key(link.url) for link in links if is_gateway(link)), None)

    def _page_scores(self) -> Mapping[str, float]:
        if self._scores is None:
            self._scores = self._scorer.page_scores() if self._scorer else {}
        return self._scores

    def _rated(self) -> Iterator[tuple[_Unread, float]]:
        scores = self._page_scores()
        return ((page, scores.get(key, 0.0) * page.preference) for key, page in self._unread.items())

    def _best(self, count: int) -> list[tuple[_Unread, float]]:
        if self._scorer is None:
            pages = heapq.nsmallest(count, self._unread.values(), lambda page: (-page.preference, page.depth))
            return [(page, 0.0) for page in pages]
        return heapq.nlargest(count, self._rated(), lambda pair: (pair[0].preference > LAST, pair[1]))

    def _offer(self, links: Iterable[Link], depth: int, parent: str) -> tuple[list[str], list[Link]]:
        """Returns the links that lead to unread pages, and the keys of those pages."""
        self._scores = None
        pages, kept = [], []
        for link in links:
            key = self._key(link.url)
            if page := self._unread.get(key):
                if parent not in self._credit and (depth < page.depth or page.parent in self._credit):
                    page.parent, page.preference = parent, preference(self._scope, link.url)
                page.depth = min(depth, page.depth)
                if _is_better(link, page.link):
                    page.link = link
            elif key in self._closed or not self._admit(key, link.url, depth):
                continue
            else:
                self._unread[key] = _Unread(link, depth, parent, preference(self._scope, link.url))
            pages.append(key)
            kept.append(link)
        return pages, kept

    def _admit(self, key: str, url: str, depth: int) -> bool:
        is_too_deep = self._max_depth is not None and depth > self._max_depth
        if key in self._refused:
            if self._refused[key] != "depth" or is_too_deep:
                return False
            self.skipped -= Counter([self._refused.pop(key)])  # a shorter way to it was found
        if reason := self._scope.refusal(url) or ("depth" if is_too_deep else None):
            self._refused[key] = reason
            self.skipped[reason] += 1
        return not reason

    def _key(self, url: str) -> str:
        """A page and the Markdown twin that llms.txt names for it are one."""
        url = without_fragment(url)
        if (key := self._keys.get(url)) is None:
            key = self._keys[url] = _TWIN.sub("", page_key(url)) or url
        return key


def _is_better(link: Link, known: Link) -> bool:
    """Whether a link is the better one to follow and to show: not "Next", and not the twin."""
    if link.url.endswith(".md") != known.url.endswith(".md"):
        return known.url.endswith(".md")
    return bool(link.text) and (not known.text or (link.in_content and not known.in_content))
