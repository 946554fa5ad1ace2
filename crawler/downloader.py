"""Requests through Scrapy's engine, under robots.txt, with redirects followed one hop at a time."""

import asyncio
from dataclasses import replace
from datetime import datetime
from urllib.parse import urljoin

from scrapy import Request
from scrapy.core.engine import ExecutionEngine
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from w3lib.url import safe_url_string

from crawler import robots
from crawler.download.address_guard import host_entry, is_listed
from crawler.download.handler import ABANDONED, Line, too_large
from crawler.errors import CrawlError, Gone, Skipped, Unavailable
from crawler.items import File, PageCache, ResponseInfo, now
from crawler.robots import Robots
from crawler.urls import host_of, origin_of, page_key, request_url

MAX_REDIRECTS = 10


class Downloader:
    def __init__(self, engine: ExecutionEngine, line: Line, memory: PageCache, fresh_after: datetime) -> None:
        self.line = line
        self.memory = memory
        self._engine = engine
        self._fresh_after = fresh_after
        self._robots: dict[str, asyncio.Task[Robots]] = {}
        self._own_hosts = [host_entry(entry) for entry in line.web.options.ignore_robots]

    async def send(self, request: Request) -> Response:
        """One exchange, retries included, if robots.txt allows it."""
        if not is_listed(request.url, self._own_hosts):
            rules = await self._robots_for(request.url)
            rules.check(request.url)
            request.meta["crawl_delay_s"] = rules.delay_s
        return await self._send(request)

    async def file(self, url: str) -> File:
        """A sitemap or an index as raw bytes, from the store while it is fresh."""
        return await self._file(url, self._fresh_after, is_robots=False)

    async def sitemaps(self, url: str) -> list[str]:
        """Those that the origin's robots.txt names."""
        try:
            return [] if is_listed(url, self._own_hosts) else (await self._robots_for(url)).sitemaps
        except CrawlError:  # the pages that it holds back will report this
            return []

    async def _robots_for(self, url: str) -> Robots:
        origin = origin_of(url)
        if origin not in self._robots:
            self._robots[origin] = asyncio.create_task(self._read_robots(origin))
        return await asyncio.shield(self._robots[origin])

    def may_show(self, receipt: ResponseInfo) -> bool:
        """The store must not be a way round the address guard."""
        return not receipt.is_private or self.line.guard.vouches_for(receipt.url)

    def is_fresh(self, receipt: ResponseInfo) -> bool:
        return receipt.checked_at >= self._fresh_after and self.may_show(receipt)

    async def close(self) -> None:
        """End whatever is still on its way, the requests that AutoThrottle holds back too."""
        self.line.cut()
        for slot in self._engine.downloader.slots.values():
            while slot.queue:
                request, waiter = slot.queue.popleft()
                waiter.errback(CrawlError("abandoned", ABANDONED, request.url))
        await asyncio.gather(*self._robots.values(), return_exceptions=True)

    async def _read_robots(self, origin: str) -> Robots:
        fresh_after = max(self._fresh_after, now() - robots.MAX_AGE)
        try:
            return Robots((await self._file(f"{origin}/robots.txt", fresh_after, is_robots=True)).body)
        except Unavailable as error:
            if error.code in ("dns", "unreachable"):
                raise
            # RFC 9309 section 2.3.1.4: while robots.txt is unreachable, the whole site is off limits.
            message = f"robots.txt could not be read, so the site is off limits for now. {error.message}"
            raise Unavailable("robots_unreachable", message, origin) from None

    async def _file(self, url: str, fresh_after: datetime, *, is_robots: bool) -> File:
        stored = await asyncio.to_thread(self.memory.get_file, url)
        if stored and stored.receipt.checked_at >= fresh_after and self.may_show(stored.receipt):
            return stored
        file = await self._download_file(request_url(url), stored, is_robots=is_robots)
        await asyncio.to_thread(self.memory.save_file, url, file)
        return file

    async def _download_file(self, url: str, stored: File | None, *, is_robots: bool) -> File:
        for _ in range(MAX_REDIRECTS):
            request = Request(url, headers=validators(url, stored.receipt if stored else None))
            response = await (self._send(request) if is_robots else self.send(request))
            if target := redirect_target(response):
                url = target
            elif response.status == 304 and stored:
                return replace(stored, receipt=replace(stored.receipt, checked_at=now()))
            elif isinstance(error := status_error(response), Unavailable):
                raise error
            else:
                return File(receipt_of(response), None if error else response.body)
        return File(ResponseInfo(url), None)

    async def _send(self, request: Request) -> Response:
        if self.line.is_cut:
            raise CrawlError("abandoned", ABANDONED, request.url)
        encodings: list[bytes] = []  # filled by the handler; a retry copies `meta`, but not this list
        request.meta.update(line=self.line, encodings=encodings, download_slot=host_of(request.url))
        try:
            return await self._engine.download_async(request)
        except IgnoreRequest:  # raised only by decompression, at the size limit
            raise too_large(request.url, self.line.web.options.max_bytes) from None
        except Exception as error:
            if isinstance(error, CrawlError) or not encodings:
                raise
            # Each decompressor has errors of its own.
            message = f"The page's Content-Encoding is broken ({error}). Check it in a browser."
            raise CrawlError("broken_encoding", message, request.url) from None


def header(response: Response, name: str) -> str:
    return (response.headers.get(name) or b"").decode("latin-1")


def receipt_of(response: Response) -> ResponseInfo:
    return ResponseInfo(
        response.url,
        etag=header(response, "ETag"),
        last_modified=header(response, "Last-Modified"),
        content_type=header(response, "Content-Type"),
        is_private="private" in response.flags,
    )


def validators(url: str, stored: ResponseInfo | None) -> dict[str, str]:
    if stored is None or page_key(stored.url) != page_key(url):
        return {}
    known = {"If-None-Match": stored.etag, "If-Modified-Since": stored.last_modified}
    return {name: value for name, value in known.items() if value}


def redirect_target(response: Response) -> str | None:
    location = response.headers.get("Location")
    if response.status not in (301, 302, 303, 307, 308) or not location:
        return None
    try:
        return request_url(urljoin(response.url, safe_url_string(location)))
    except (ValueError, CrawlError):
        message = f"{response.url} redirects to a URL that is too long, or not http or https."
        raise Skipped("redirect_refused", message, response.url) from None


def status_error(response: Response) -> CrawlError | None:
    status, url = response.status, response.url
    code = f"http_{status}"
    if 200 <= status < 300:
        return None
    if status in (404, 410):
        return Gone(code, f"There is no page at {url} (HTTP {status}). Check the URL.", url)
    if status in (401, 403):
        message = f"{url} refuses us (HTTP {status}). If it needs credentials, set GOALCRAWL_HOST_HEADERS."
        return CrawlError(code, message, url)
    if status in (408, 429) or status >= 500:
        return Unavailable(code, f"{url} answers HTTP {status}, also when asked again. Try later.", url)
    return CrawlError(code, f"{url} answers HTTP {status}. Check the URL in a browser.", url)
