"""What all spiders share: a fetcher, a deadline, and an end that leaves nothing running."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeVar

import scrapy
from scrapy.exceptions import CloseSpider

from crawler.document import ReadOptions
from crawler.download.handler import Line
from crawler.downloader import Downloader
from crawler.errors import CrawlError
from crawler.fetcher import Fetcher
from crawler.items import PageCache

T = TypeVar("T")

StopReason = Literal["answered", "max_pages", "max_seconds", "frontier_empty", "weak_links", "cancelled"]

MAX_CRASHES = 3
_WATCH_INTERVAL_S = 0.2


@dataclass(frozen=True, slots=True)
class Terms:
    """The terms on which a spider works."""

    line: Line
    memory: PageCache
    fresh_after: datetime  # a stored response at least this new costs no request
    is_cancelled: Callable[[], bool]  # may block
    max_seconds: float = float("inf")
    reading: ReadOptions = field(default_factory=ReadOptions)


def crashed(url: str) -> CrawlError:
    message = "The page ended its worker each time, so it was given up. Check the workers' memory limit."
    return CrawlError("crashed", message, url)


class PageSpider(scrapy.Spider):
    """Downloads through the engine and keeps its own order, which Scrapy's scheduler would lose."""

    name = "goalcrawl"
    downloader: Downloader
    fetcher: Fetcher
    outcome: asyncio.Task[StopReason]

    def __init__(self, terms: Terms) -> None:
        super().__init__()
        self.terms = terms
        self._errands: set[asyncio.Task[Any]] = set()

    async def walk(self) -> StopReason:
        raise NotImplementedError

    def spawn(self, errand: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Anything that downloads runs this way, so that it is wound up rather than cancelled."""
        task = asyncio.create_task(errand)
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)
        return task

    async def finish(self, errand: Coroutine[Any, Any, T]) -> T:
        return await asyncio.shield(self.spawn(errand))

    async def start(self) -> AsyncIterator[Any]:
        terms = self.terms
        self.downloader = Downloader(self.crawler.engine, terms.line, terms.memory, terms.fresh_after)
        self.fetcher = Fetcher(self.downloader, terms.reading)
        self.outcome = asyncio.create_task(self._supervise())
        await asyncio.wait([self.outcome])
        raise CloseSpider("finished")
        yield  # Scrapy wants a generator

    async def _supervise(self) -> StopReason:
        deadline = time.monotonic() + self.terms.max_seconds
        walk = asyncio.create_task(self.walk())
        try:
            while (left_s := deadline - time.monotonic()) > 0:
                await asyncio.wait([walk], timeout=min(left_s, _WATCH_INTERVAL_S))
                if walk.done():
                    return walk.result()
                if await asyncio.to_thread(self.terms.is_cancelled):
                    return "cancelled"
            return "max_seconds"
        finally:
            walk.cancel()
            await self.downloader.close()
            await asyncio.gather(walk, *self._errands, return_exceptions=True)
