"""The index files of one crawl: which are still to be fetched, and what to try when one is missing."""

import logging
import zlib
from collections import deque
from collections.abc import Iterable

from crawler.errors import CrawlError
from crawler.indexes.model import Index, IndexFile

logger = logging.getLogger(__name__)

# What a reader raises when a file is not of the shape that its generator writes.
_ODD_FILE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, zlib.error, CrawlError)


class IndexQueue:
    def __init__(self) -> None:
        self._proposed: set[str] = set()
        self._waiting: deque[IndexFile] = deque()
        self._taken: dict[str, IndexFile] = {}

    def propose(self, files: Iterable[IndexFile]) -> None:
        for file in files:
            if file.url not in self._proposed:
                self._proposed.add(file.url)
                self._waiting.append(file)

    def take(self, count: int, with_guesses: bool) -> list[IndexFile]:
        """A file that was taken before and has not been read by now counts as missing."""
        for missing in self._taken.values():
            self.propose(missing.fallbacks)
        files = [file for file in self._waiting if with_guesses or not file.is_guess][:count]
        for file in files:
            self._waiting.remove(file)
        self._taken = {file.url: file for file in files}
        return files

    def read(self, url: str, body: bytes) -> Index | None:
        """None for a file that is not what it should be."""
        try:
            index = self._taken[url].read(body, url)
        except _ODD_FILE as error:
            logger.info("The index %s cannot be used: %r", url, error)
            return None
        if index.links or index.sections or index.files:
            del self._taken[url]
        return index
