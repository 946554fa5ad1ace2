"""From a URL to a page item: the stored copy, a revalidation or a download, and then one parse."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from scrapy import Request
from scrapy.http import Response

from crawler.document import Document, ReadOptions
from crawler.download.browser import Rendering
from crawler.downloader import (
    MAX_REDIRECTS,
    Downloader,
    receipt_of,
    redirect_target,
    status_error,
    validators,
)
from crawler.errors import CrawlError, Redirected, Unavailable
from crawler.items import Page, ResponseInfo, now
from crawler.readers import read
from crawler.urls import page_key, request_url

log = logging.getLogger(__name__)

Admit = Callable[[Redirected], None]  # raises Skipped for a redirect that is not to be followed

_ACCEPT_HTML = "text/html, application/xhtml+xml, */*;q=0.8"
_ACCEPT_MARKDOWN = "text/markdown, text/html;q=0.9, */*;q=0.8"
_STUB_LENGTH = 500

# Parsing holds the GIL, so more threads would only hold more trees in memory. Goals have their own.
_PARSERS = {is_batch: ThreadPoolExecutor(2 - is_batch, "goalcrawl-parse") for is_batch in (False, True)}


class Fetcher:
    def __init__(self, downloader: Downloader, reading: ReadOptions) -> None:
        self._downloader = downloader
        self._reading = reading
        self._is_default = reading == ReadOptions()
        web = downloader.line.web
        self._rendering = Rendering(web.browser, downloader.send, web.options.user_agent)

    async def page(self, url: str, admit: Admit | None = None, *, needs_links: bool = True) -> Page:
        """A goal gets the stored copy while its site is down. A batch is told of the outage."""
        url = request_url(url)
        stored = await self._recall(url, needs_links)
        try:
            return await self._follow(url, stored, admit, needs_links)
        except Unavailable:
            if stored and self._downloader.may_show(stored) and not self._downloader.line.is_batch:
                return Page(stored, "stale")
            raise

    async def _follow(
        self, url: str, stored: ResponseInfo | None, admit: Admit | None, needs_links: bool
    ) -> Page:
        hops: tuple[str, ...] = ()
        has_moved = True
        while len(hops) <= MAX_REDIRECTS:
            if stored and self._downloader.is_fresh(stored):
                if admit and page_key(stored.url) != page_key(url):
                    admit(Redirected(url, stored.url, is_permanent=False))
                return Page(stored, "reused", None, hops, has_moved)
            response = await self._downloader.send(self._request(url, stored, needs_links))
            if response.status == 304 and stored:
                return Page(replace(stored, checked_at=now()), "revalidated", None, hops, has_moved)
            target = redirect_target(response)
            if target is None:
                receipt, document = await self._read(response)
                target = _refresh_target(document, url)
                if target is None:
                    return Page(receipt, "fetched", document, hops, has_moved)
            hops += (url,)
            has_moved &= response.status in (301, 308)
            if admit and page_key(target) not in map(page_key, hops):
                admit(Redirected(url, target, is_permanent=has_moved))
            url, stored = target, await self._recall(target, needs_links)
        raise CrawlError("redirect_loop", f"{hops[0]} redirects without end. Check it in a browser.", hops[0])

    def _request(self, url: str, stored: ResponseInfo | None, needs_links: bool) -> Request:
        # A site's Markdown has no menus to follow. A stored page keeps its form, so that its citations hold.
        as_markdown = not needs_links and self._is_default and (stored is None or _is_negotiated(stored))
        headers = {"Accept": _ACCEPT_MARKDOWN if as_markdown else _ACCEPT_HTML, **validators(url, stored)}
        return Request(url, headers=headers, meta={"wants_page": True})

    async def _recall(self, url: str, needs_links: bool) -> ResponseInfo | None:
        if not self._is_default:  # the store keeps each page as it is read by default, and no other way
            return None
        stored = await asyncio.to_thread(self._downloader.memory.get_page, url)
        return None if stored and needs_links and _is_negotiated(stored) else stored

    async def _read(self, response: Response) -> tuple[ResponseInfo, Document]:
        if error := status_error(response):
            raise error
        receipt = receipt_of(response)
        document = await self._parse(response.body, response.url, receipt.content_type)
        if not document.needs_js or document.refresh_url:
            return receipt, document
        # That a shell is unchanged says nothing of what its scripts load.
        receipt = replace(receipt, etag="", last_modified="")
        try:
            html = await self._rendering.html(response)
        except CrawlError as error:
            return receipt, replace(document, warnings=(*document.warnings, error.message))
        return receipt, await self._parse(html, response.url, "text/html; charset=utf-8")

    async def _parse(self, body: bytes, url: str, content_type: str) -> Document:
        parser = _PARSERS[self._downloader.line.is_batch]
        try:
            return await asyncio.wrap_future(parser.submit(read, body, url, content_type, self._reading))
        except CrawlError:
            raise
        except Exception as error:  # one odd page must not end the crawl
            log.exception("Could not read %s", url)
            raise CrawlError("unreadable", f"The page could not be read ({error!r:.100}).", url) from error


def _refresh_target(document: Document, url: str) -> str | None:
    """Where a stub sends its visitors. A page with text of its own is read, and the target is a link."""
    target = page_key(document.refresh_url)
    if target and target != page_key(url) and len(document.markdown) < _STUB_LENGTH:
        return request_url(document.refresh_url)
    return None


def _is_negotiated(receipt: ResponseInfo) -> bool:
    return receipt.content_type.startswith("text/markdown") and not receipt.url.endswith((".md", ".mdx"))
