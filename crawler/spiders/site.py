"""Follows every link and sitemap entry of a site. Each run is one slice, which SiteScheduler ends."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from scrapy import Request
from scrapy.http import Response

from crawler.config import CrawlConfig
from crawler.download.responses import status_error
from crawler.errors import Abandoned, CrawlError, Redirected, Skipped
from crawler.frontier.scope import Scope
from crawler.indexes.llms import read_llms_txt
from crawler.indexes.sitemap import read_sitemap
from crawler.items import FailedItem, IndexFileItem, Item, PageItem, Visit
from crawler.loop import in_thread
from crawler.spiders.base import PageSpider
from crawler.storage import DiscoveredUrl, SiteStore
from crawler.urls import host_of, origin_of, without_fragment

MAX_SITEMAP_NESTING = 5


@dataclass(frozen=True, slots=True)
class SiteConfig:
    scope: Scope
    max_depth: int | None
    sitemaps: Literal["include", "skip", "only"]


class SiteSpider(PageSpider):
    """Its outcome is "max_seconds" when the slice is over and there is more to do."""

    name = "site"
    custom_settings: dict[str, Any] = {  # noqa: RUF012
        "SCHEDULER": "crawler.schedulers.site.SiteScheduler",
        "STORE_BATCH_SIZE": 16,
    }
    needs_stored_documents = False
    store: SiteStore

    def __init__(self, config: CrawlConfig, store: SiteStore, site: SiteConfig) -> None:
        super().__init__(config, store)
        self.site = site
        self.scope = site.scope
        self.resume_after_s = 0.0  # how long the next slice should wait
        self.start_visit: Visit | None = None
        self._depths: dict[str, int] = {}  # spares the store the links that stand on every page

    async def start(self) -> AsyncIterator[Request]:
        if home := self.store.home():
            self.scope.settle(home[0])
            self.scope.folder = home[1]
        else:
            self.start_visit = Visit(self.scope.start_url)
            yield super().request(self.start_visit)

    def request(self, visit: Visit, **meta: Any) -> Request:
        return super().request(visit, scope=self.scope, defer_redirects=True, **meta)

    async def parse_index_file(self, response: Response) -> list[Request | Item]:
        """A sitemap's thousands of entries go to the frontier in one call, not as a request each."""
        visit: Visit = response.meta["visit"]
        body = None if status_error(response) else response.body
        try:
            self.store.add(await in_thread(self._listed, visit, body or b""))
        except CrawlError as error:
            return [FailedItem(visit, error)]
        return [IndexFileItem(visit, response.meta.get("source", "fetched"), body and b"")]

    async def follow(self, item: Item) -> Iterable[Request]:
        if isinstance(item, PageItem):
            urls = await self._link_urls(item)
            if item.visit == self.start_visit:
                await self._open_site(item, urls)
            return (
                () if self.site.sitemaps == "only" else self._requests(urls, item.visit.depth + 1, item.url)
            )
        if isinstance(item, FailedItem):
            if isinstance(item.error, Redirected):
                return self._requests([item.error.target], item.visit.depth, item.visit.url)
            if item.visit == self.start_visit and not isinstance(item.error, Abandoned):
                self.fail(item.error)
        return ()

    async def _link_urls(self, page: PageItem) -> list[str]:
        if page.document:
            return page.document.link_urls
        return await in_thread(self.config.cache.get_link_urls, page.url)

    async def _open_site(self, start: PageItem, link_urls: Sequence[str]) -> None:
        scope = self.scope
        scope.settle(start.url, link_urls)
        files: list[str] = []
        if self.site.sitemaps != "skip" and self.site.max_depth != 0:
            origin = origin_of(start.url)
            folders = (origin + scope.folder.removeprefix(host_of(start.url)), f"{origin}/")
            files += await self.sitemaps(start.url)
            files += [folder + name for folder in folders for name in ("sitemap.xml", "llms.txt")]
        self.store.set_home(scope)
        self.store.add(DiscoveredUrl(Visit(url, is_index=True)) for url in files)

    def _requests(self, urls: Iterable[str], depth: int, parent: str) -> list[Request]:
        """Requests for the URLs that are new or nearer than before. Those left out are only recorded."""
        is_too_deep = self.site.max_depth is not None and depth > self.site.max_depth
        requests = []
        for url in urls:
            if depth < self._depths.get(url, depth + 1):
                self._depths[url] = depth
                visit = Visit(url, depth, parent)
                if refusal := self.scope.refusal(url) or ("depth" if is_too_deep else None):
                    self.store.add([DiscoveredUrl(visit, refusal)])
                else:
                    requests.append(self.request(visit))
        return requests

    def _listed(self, visit: Visit, body: bytes) -> list[DiscoveredUrl]:
        if visit.url.endswith("/llms.txt"):
            pages, nested = [without_fragment(link.url) for link in read_llms_txt(body, visit.url)], []
        else:
            sitemap = read_sitemap(body, visit.url)
            pages, nested = sitemap.pages, sitemap.sitemaps
        if nested and visit.depth >= MAX_SITEMAP_NESTING:
            raise Skipped("endless", f"Sitemaps are nested more than {MAX_SITEMAP_NESTING} deep.", visit.url)
        files = [
            DiscoveredUrl(replace(visit, url=url, depth=visit.depth + 1, parent=visit.url)) for url in nested
        ]
        return files + [
            DiscoveredUrl(Visit(url, 1, visit.url), self.scope.refusal(url), True) for url in pages
        ]
