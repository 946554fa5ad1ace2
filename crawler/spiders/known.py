"""Known pages, all at once."""

import asyncio
from collections.abc import Sequence

from crawler.frontier.frontier import Visit
from crawler.spiders.base import StopReason, Terms
from crawler.spiders.journal import Journal, JournalSpider

MAX_OPEN_PAGES = 16


class KnownPagesSpider(JournalSpider):
    def __init__(self, terms: Terms, journal: Journal, urls: Sequence[str], *, needs_links: bool) -> None:
        super().__init__(terms, journal)
        self._urls = urls
        self._needs_links = needs_links
        self._room = asyncio.Semaphore(MAX_OPEN_PAGES)

    async def walk(self) -> StopReason:
        await asyncio.gather(*(self.finish(self._visit(url)) for url in self._urls))
        return "frontier_empty"

    async def _visit(self, url: str) -> None:
        async with self._room:
            await self.read(Visit(url), needs_links=self._needs_links)
