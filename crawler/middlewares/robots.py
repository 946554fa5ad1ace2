"""robots.txt, as RFC 9309 has it, and Crawl-delay.

Scrapy's own middleware allows everything while the file is unreachable, and ignores Crawl-delay.
"""

import asyncio
from datetime import timedelta

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler

from crawler.download.address_guard import is_listed
from crawler.errors import CrawlError, Skipped, Unavailable
from crawler.items import Visit
from crawler.middlewares.base import Middleware
from crawler.options import ROBOTS_NAME
from crawler.urls import host_entry, host_of, origin_of

MAX_AGE = timedelta(hours=24)  # section 2.4
MAX_BYTES = 512 * 1024  # section 2.5 asks for 500 KiB at least

_PLAINER_CAUSES = ("dns", "unreachable", "rate_limited", "proxy_failed")  # these are reported as they are


class RobotsMiddleware(Middleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._own_hosts = [host_entry(entry) for entry in self.config.options.ignore_robots]
        self._rules: dict[str, asyncio.Task[Protego]] = {}

    async def process_request(self, request: Request) -> None:
        url = request.url
        if request.meta.get("dont_obey_robotstxt") or is_listed(url, self._own_hosts):
            return
        rules = await self._rules_for(url)
        if not rules.can_fetch(url, ROBOTS_NAME):
            message = (
                f"The robots.txt of {host_of(url)} forbids {url}. "
                "If the host is yours, list it in GOALCRAWL_IGNORE_ROBOTS."
            )
            raise Skipped("robots", message, url)
        request.meta["crawl_delay_s"] = max(rules.crawl_delay(ROBOTS_NAME) or 0, 0)

    async def sitemaps(self, url: str) -> list[str]:
        """The sitemaps that the robots.txt of this URL's origin names."""
        try:
            return [] if is_listed(url, self._own_hosts) else list((await self._rules_for(url)).sitemaps)
        except CrawlError:  # the pages that it holds back will report this
            return []

    async def _rules_for(self, url: str) -> Protego:
        origin = origin_of(url)
        if origin not in self._rules:
            self._rules[origin] = asyncio.create_task(self._read(origin))
        return await asyncio.shield(self._rules[origin])

    async def _read(self, origin: str) -> Protego:
        """A site with no file (any 4xx, section 2.3.1.3) allows everything."""
        url = f"{origin}/robots.txt"
        meta = {"visit": Visit(url, is_index=True), "dont_obey_robotstxt": True, "max_age": MAX_AGE}
        try:
            response = await self.crawler.engine.download_async(Request(url, meta=meta))
            body = response.body if 200 <= response.status < 300 else b""
        except CrawlError as error:
            if isinstance(error, Unavailable) and error.code not in _PLAINER_CAUSES:
                # Section 2.3.1.4: while robots.txt is unreachable, the whole site is off limits.
                message = f"robots.txt could not be read, so the site is off limits for now. {error.message}"
                raise Unavailable("robots_unreachable", message, origin, error.retry_after_s or 0) from None
            if error.code != "redirect_loop":  # section 2.3.1.2 counts that as no file
                raise
            body = b""
        return Protego.parse(body[:MAX_BYTES].decode("utf-8-sig", errors="replace"))
