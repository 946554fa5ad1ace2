"""Releases requests in the order in which they were yielded."""

from scrapy import Request
from scrapy.crawler import Crawler

from crawler.items import Visit
from crawler.schedulers.base import ReleasingScheduler
from crawler.spiders.base import PageSpider, StopReason

MAX_OPEN_PAGES = 16


class FifoScheduler(ReleasingScheduler[PageSpider]):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._buffered: dict[Visit, Request] = {}

    def buffer(self, request: Request) -> None:
        self._buffered[request.meta["visit"]] = request

    def request_for(self, visit: Visit) -> Request:
        return self._buffered[visit]

    async def schedule(self) -> StopReason:
        await self.load_crashes()
        waiting = list(self._buffered)
        while waiting or self.open_visits:
            room = MAX_OPEN_PAGES - len(self.open_visits)
            await self.release(waiting[:room])
            del waiting[:room]
            await self.wait(for_all=not waiting)
        return "frontier_empty"
