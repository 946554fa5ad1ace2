"""Scrapy's retries, with a backoff, and counted across the slices of a long crawl."""

import asyncio

from scrapy import Request, Spider
from scrapy.downloadermiddlewares.retry import RetryMiddleware
from scrapy.http import Response

from crawler.config import config_of
from crawler.errors import Abandoned

FIRST_BACKOFF_S = 0.25


class BackoffRetryMiddleware(RetryMiddleware):
    async def process_request(self, request: Request) -> None:
        if retries := request.meta.get("retry_times"):
            await asyncio.sleep(FIRST_BACKOFF_S * 2 ** (retries - 1))
        elif retries := config_of(self.crawler).throttle.retries.pop(request.url, 0):
            request.meta["retry_times"] = retries

    def process_exception(
        self, request: Request, exception: Exception, spider: Spider | None = None
    ) -> Request | Response | None:
        if isinstance(exception, Abandoned) and (retries := request.meta.get("retry_times")):
            config_of(self.crawler).throttle.retries[request.url] = retries
        return super().process_exception(request, exception)
