"""The index files of one crawl: which are still to be fetched, and what to try when one is missing."""

import logging
import zlib
from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from crawler.document import Document, Link
from crawler.errors import CrawlError
from crawler.frontier.scope import Scope
from crawler.indexes import discovery
from crawler.indexes.listing import is_listing, read_listing
from crawler.indexes.model import Index, IndexFile, Wanted
from crawler.urls import host_of, page_key

logger = logging.getLogger(__name__)

MAX_LISTINGS = 2

# What a reader raises when a file is not of the shape that its generator writes.
_ODD_FILE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, zlib.error, CrawlError)


class IndexQueue:
    """`wanted` is None when there is no goal."""

    def __init__(self, scope: Scope, wanted: Wanted | None) -> None:
        self._scope = scope
        self._wanted = wanted
        self._files: dict[str, IndexFile] = {}
        self._urgent: deque[IndexFile] = deque()
        self._waiting: deque[IndexFile] = deque()
        self._unheard_of: dict[str, IndexFile] = {}
        self._listings = 0
        self._usual: list[IndexFile] = []
        self.has_search_index = False

    def look_at(self, url: str, document: Document, unread: Iterable[Link]) -> list[Link]:
        """Proposes what a page reveals. Returns those of its links that will be read as indexes."""
        if self.has_search_index:
            return []
        self._usual = self._usual or discovery.usual_files(url)
        if (search := discovery.search_index(document, self._usual)) and self._propose([search]):
            self.has_search_index = True
            return []
        self._propose(self._usual)
        new = (link for link in unread if is_listing(link) and link.url not in self._files)
        listings = list({page_key(link.url): link for link in new}.values())
        listings = listings[: MAX_LISTINGS - self._listings] if self._wanted else []
        self._listings += len(listings)
        self._propose(IndexFile(link.url, read_listing) for link in listings)
        return listings

    def add_sitemaps(self, urls: Iterable[str]) -> None:
        self._propose(map(discovery.sitemap, urls))

    def take_urgent(self, count: int) -> list[str]:
        """A file that was taken before and has not been read by now counts as missing."""
        for missing in self._unheard_of.values():
            self._propose(missing.fallbacks)
        self._unheard_of.clear()
        return self._take(self._urgent, count)

    def take_waiting(self, count: int) -> list[str]:
        """A sitemap gives only addresses, so it is not guessed at once a listing has given titles too."""
        if self._listings:
            self._waiting = deque(file for file in self._waiting if file not in self._usual)
        return self._take(self._waiting, count)

    def read(self, url: str, body: bytes) -> Index | None:
        """None for a file that is not what it should be. Wanted names come back among the links."""
        try:
            index = self._files[url].read(body, url)
            if index.names and self._wanted:
                index = replace(index, links=[*index.links, *index.names(self._wanted)])
            if not all(
                type(link.text) is type(link.context) is str for link in (*index.links, *index.sections)
            ):
                raise TypeError("a title is not text")
        except _ODD_FILE as error:
            logger.info("The index %s cannot be used: %r", url, error)
            return None
        if index.links or index.sections or index.files:
            self._unheard_of.pop(url, None)
        self._propose(index.files)
        return index

    def _take(self, queue: deque[IndexFile], count: int) -> list[str]:
        files = {file.url: file for file in (queue.popleft() for _ in range(min(count, len(queue))))}
        self._unheard_of |= files
        return list(files)

    def _propose(self, files: Iterable[IndexFile]) -> bool:
        before = len(self._files)
        for file in files:
            # --include names pages, so it does not bar the site's own indexes.
            is_own = host_of(file.url) == host_of(self._scope.start_url)
            if file.url not in self._files and (is_own or not self._scope.refusal(file.url)):
                self._files[file.url] = file
                (self._waiting if file.can_wait and self._wanted else self._urgent).append(file)
        return len(self._files) > before
