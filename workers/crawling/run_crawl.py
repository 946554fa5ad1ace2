"""From a request to the spider that serves it, with or without a store."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from crawler.document import ReadOptions
from crawler.download.address_guard import AddressGuard
from crawler.download.handler import Line
from crawler.frontier.scope import Scope
from crawler.items import PageCache
from crawler.spiders.base import Terms
from crawler.spiders.goal import GoalSpider, Quest
from crawler.spiders.journal import Journal
from crawler.spiders.known import KnownPagesSpider
from crawler.web import Web
from ranking.jev import JevLinkScorer
from ranking.links.scorer import LinkScorer
from workers.crawling.jev import Jev
from workers.jobs.state import CrawlSummary
from workers.models.requests import (
    CrawlRequest,
    FetchRequest,
    IndexRequest,
    LinksRequest,
    LiveRequest,
    MapRequest,
    start_urls,
)
from workers.models.results import Link
from workers.pages.steps import storable

UNREAD_LINKS = 3


def terms_for(
    request: LiveRequest | IndexRequest,
    web: Web,
    memory: PageCache,
    *,
    asked_at: datetime,
    is_trusted: bool,
    is_cancelled: Callable[[], bool],
) -> Terms:
    guard = AddressGuard.of(web.options.allow_private, start_urls(request) if is_trusted else ())
    fresh_after = asked_at - timedelta(seconds=request.max_age)
    if isinstance(request, IndexRequest):
        reading = ReadOptions(keep_html=request.keep_html)
        return Terms(Line(web, guard, is_batch=True), memory, fresh_after, is_cancelled, reading=reading)
    reading = (
        ReadOptions(request.format, request.select, request.keep_html)
        if isinstance(request, FetchRequest)
        else ReadOptions()
    )
    return Terms(Line(web, guard), memory, fresh_after, is_cancelled, request.max_seconds, reading)


def walk(
    request: LiveRequest, terms: Terms, journal: Journal, leads: Sequence[str] = (), jev: Jev | None = None
) -> CrawlSummary:
    web = terms.line.web
    if isinstance(request, FetchRequest | LinksRequest):
        needs_links = isinstance(request, LinksRequest)
        known = KnownPagesSpider(terms, journal, start_urls(request), needs_links=needs_links)
        return CrawlSummary(stopped_because=web.crawl(known))
    spider = GoalSpider(terms, journal, _quest(request, leads, jev))
    stopped_because = web.crawl(spider)
    unread = spider.frontier.best_unread(request.limit if isinstance(request, MapRequest) else UNREAD_LINKS)
    return CrawlSummary(
        stopped_because=stopped_because,
        skipped=dict(spider.frontier.skipped),
        unread=[
            Link(
                url=storable(link.url.partition("#")[0]),
                title=storable(link.text),
                score=round(score, 3) if request.goal else None,
            )
            for link, score in unread
        ],
    )


def _quest(request: CrawlRequest | MapRequest, leads: Sequence[str], jev: Jev | None) -> Quest:
    goal = request.ranking_goal
    scorer = None if goal is None else JevLinkScorer(goal, jev.ask) if jev else LinkScorer(goal)
    return Quest(
        Scope(request.url, "web" if request.other_sites else "host", request.include, request.exclude),
        scorer,
        request.max_pages,
        request.max_depth,
        leads,
        is_patient=isinstance(request, MapRequest) or request.precise,
        enough_urls=request.limit if isinstance(request, MapRequest) and not goal else None,
    )
