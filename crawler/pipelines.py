"""The item pipeline: it hands items to the store, which also queues the task that ranks them."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self, cast

from scrapy.crawler import Crawler

from crawler.errors import Abandoned
from crawler.items import FailedItem, Item
from crawler.loop import in_thread
from crawler.spiders.base import PageSpider


@dataclass(slots=True)
class _Batch:
    items: list[Item] = field(default_factory=list)
    is_complete: asyncio.Event = field(default_factory=asyncio.Event)
    saved: asyncio.Task[None] = field(init=False)


class StorePipeline:
    """Writes up to STORE_BATCH_SIZE items in one transaction. An item passes only once it is committed."""

    def __init__(self, spider: PageSpider, batch_size: int, batch_wait_s: float) -> None:
        self._spider = spider
        self._batch_size = batch_size
        self._batch_wait_s = batch_wait_s
        self._batch: _Batch | None = None
        self._lock = asyncio.Lock()  # one transaction at a time, so that a crawl cannot deadlock with itself
        self._error: Exception | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        size, wait_s = (
            crawler.settings.getint("STORE_BATCH_SIZE"),
            crawler.settings.getfloat("STORE_BATCH_WAIT_S"),
        )
        return cls(cast(PageSpider, crawler.spider), size, wait_s)

    async def process_item(self, item: Item) -> Item:
        if self._batch is None:
            self._batch = _Batch()
            self._batch.saved = asyncio.create_task(self._save(self._batch))
        batch = self._batch
        # An abandoned visit stays open, and the task puts it back or drops it.
        if not (isinstance(item, FailedItem) and isinstance(item.error, Abandoned)):
            batch.items.append(item)
        self._spider.awaited.discard(item.visit)
        if len(batch.items) >= self._batch_size or not self._spider.awaited or self._spider.outcome.done():
            batch.is_complete.set()
        await batch.saved
        return item

    async def _save(self, batch: _Batch) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(batch.is_complete.wait(), self._batch_wait_s)
        async with self._lock:
            self._batch = None
            # A failed write may have held the links of later items, which must then be read again too.
            if self._error:
                raise self._error
            try:
                if batch.items:
                    await in_thread(self._spider.store.save, batch.items)
            except Exception as error:
                self._error = error
                raise
