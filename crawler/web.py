"""What the crawls of a process share, and the way in for the rest of the program."""

import logging
from functools import partial
from typing import TYPE_CHECKING, Any

import aiohttp
from scrapy.crawler import Crawler

from crawler import loop
from crawler.download.address_guard import Network, guarded_socket
from crawler.download.browser import Browser
from crawler.download.host_limiter import HostLimiter, HostSlots
from crawler.options import CrawlerOptions

if TYPE_CHECKING:
    from crawler.spiders.base import PageSpider, StopReason

# Every failure reaches the caller as a result, so Scrapy need not print it too.
logging.getLogger("scrapy").addHandler(logging.NullHandler())


class Web:
    def __init__(self, options: CrawlerOptions, turnstile: HostSlots | None = None) -> None:
        self.options = options
        self.gate = HostLimiter(options.connections_per_host, turnstile)
        self.browser = Browser(options.browser)
        self._sessions: dict[tuple[Network, ...], aiohttp.ClientSession] = {}

    def crawl(self, spider: "PageSpider") -> "StopReason":
        """Run a spider to its end, and raise what it raised."""
        return loop.run(self._crawl(spider))

    def close(self) -> None:
        loop.run(self._close())
        self.gate.close()

    def session(self, networks: tuple[Network, ...]) -> aiohttp.ClientSession:
        """A pool that reaches public addresses and `networks`. A reused connection is not checked again."""
        if networks not in self._sessions:
            self._sessions[networks] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(socket_factory=partial(guarded_socket, networks), limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                max_field_size=65_536,
            )
        return self._sessions[networks]

    async def _crawl(self, spider: "PageSpider") -> "StopReason":
        await _ReadySpiderCrawler(type(spider), self._scrapy_settings()).crawl_async(spider)
        return spider.outcome.result()

    async def _close(self) -> None:
        await self.browser.close()
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def _scrapy_settings(self) -> dict[str, Any]:
        handler = "crawler.download.handler.GuardedHandler"
        return {
            "TWISTED_REACTOR_ENABLED": False,
            "DOWNLOAD_HANDLERS": {"http": handler, "https": handler}
            | dict.fromkeys(["data", "file", "ftp", "s3"]),
            # Listed whole, which leaves out the telnet console, remote control, cookies and proxies.
            # Redirects and robots.txt are the fetcher's, since each hop must pass scope and store first.
            "EXTENSIONS_BASE": {"scrapy.extensions.throttle.AutoThrottle": 0},
            "DOWNLOADER_MIDDLEWARES_BASE": {
                "scrapy.downloadermiddlewares.useragent.UserAgentMiddleware": 500,
                "scrapy.downloadermiddlewares.retry.RetryMiddleware": 550,
                "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": 590,
            },
            "SPIDER_MIDDLEWARES_BASE": {},
            "TELNETCONSOLE_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
            "USER_AGENT": self.options.user_agent,
            "DOWNLOAD_MAXSIZE": self.options.max_bytes,
            "DOWNLOAD_WARNSIZE": 0,
            "RETRY_EXCEPTIONS": ["crawler.errors.Transient"],
            "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",
            "CONCURRENT_REQUESTS": 0,
            "CONCURRENT_REQUESTS_PER_DOMAIN": 64,  # the gate holds the real limit, across crawls
            "DOWNLOAD_DELAY": 0,
            "DOWNLOAD_DELAY_JITTER": 0,
            "AUTOTHROTTLE_ENABLED": True,
            "AUTOTHROTTLE_START_DELAY": 0,
            "AUTOTHROTTLE_MAX_DELAY": 10,
            "AUTOTHROTTLE_TARGET_CONCURRENCY": self.options.connections_per_host,
        }


class _ReadySpiderCrawler(Crawler):
    """Runs a spider that was built beforehand, so that its arguments are type-checked."""

    def _create_spider(self, *args: Any, **kwargs: Any) -> "PageSpider":
        spider: PageSpider = args[0]
        spider._set_crawler(self)
        return spider
