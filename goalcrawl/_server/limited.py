"""The client as a token that is limited to some sites may use it.

Such a token starts jobs only inside its sites, and workers keep those jobs within the same `Boundary`.
It sees its own jobs and its sites' crawls. Anything else is answered as if it did not exist.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement

from crawler.frontier.boundary import Boundary
from crawler.urls import host_of, page_key
from goalcrawl.client import Client
from store import jobs, sites
from store.rows import Record
from workers.jobs import lifecycle
from workers.models.errors import GoalcrawlError, NotFound
from workers.models.requests import (
    CrawlRequest,
    QueryRequest,
    Request,
    ResearchRequest,
    SearchRequest,
    checked,
    start_urls,
)
from workers.models.results import (
    Change,
    Forgotten,
    Result,
    Site,
    Step,
    StoredPage,
    Verification,
    Watch,
)
from workers.pages.site_filter import find_site

T = TypeVar("T")

_MAY_SET = {"wait", "every", "retry_failed", "accept", "roll_back", "max_age"}  # others could widen a site
_MAX_RESEARCHED = 10


class LimitedClient(Client):
    def __init__(self, client: Client, token: Record) -> None:
        vars(self).update(vars(client.untrusted()))
        self._token_id = token.id
        with self._context.database.connect() as db:
            every_site = sites.listed(db)
        self._sites = {site.name: site for site in every_site if site.id in token.site_ids}
        allowed = {folder for site in self._sites.values() for folder in (site.key, site.folder)}
        others = {folder for site in every_site for folder in (site.key, site.folder)} - allowed
        self._boundary = Boundary(tuple(allowed), tuple(f for f in others if f.startswith(tuple(allowed))))

    @property
    def _visible_jobs(self) -> ColumnElement[bool]:
        return jobs.of_token(self._token_id, [site.id for site in self._sites.values()])

    def _submit(self, request: Request, idempotency_key: str | None) -> str:
        if isinstance(request, SearchRequest):
            raise _forbidden("search the web")
        if earlier := getattr(request, "more", None):
            self._check_job(earlier)
        if passage_id := getattr(request, "around", None):
            self._check_passage(passage_id)
        for url in filter(None, start_urls(request)):
            self._check_url(url)
        if isinstance(request, QueryRequest | ResearchRequest) and (request.sites or not earlier):
            request = request.model_copy(update={"sites": tuple(self._names(request.sites))})
        if isinstance(request, ResearchRequest) and len(request.sites) > _MAX_RESEARCHED:
            raise _forbidden(f"research more than {_MAX_RESEARCHED} of them at once")
        return lifecycle.submit(
            self._context,
            request,
            is_trusted=False,
            idempotency_key=idempotency_key and f"token {self._token_id}/{idempotency_key}",
            token_id=self._token_id,
            boundary=self._boundary,
        )

    def _check_job(self, id: str) -> None:
        with self._context.database.connect() as db:
            if not (id.isalnum() and jobs.exists(db, id, self._visible_jobs)):
                raise lifecycle.unknown_job(id)

    def _site_name(self, name_or_url: str) -> str:
        with self._context.database.connect() as db:
            site = find_site(db, name_or_url)
        if site is None or site.name not in self._sites:
            raise self._unknown_site(name_or_url)
        return str(site.name)

    def _permits(self, url: str) -> bool:
        return self._boundary.permits(url)

    def result(self, id: str | None = None, *, sites: Sequence[str] = (), **options: Any) -> Result:
        if id is not None:
            self._check_job(id)
        result = super().result(id, sites=self._names(sites) if sites else (), **options)
        self._hide_other_sites([*result.pages, *result.passages])
        return result

    def steps(self, id: str, **options: Any) -> list[Step]:
        self._check_job(id)  # a sitemap of the host may have listed other sites' pages
        return [step for step in super().steps(id, **options) if self._permits(step.url)]

    def pages(self, id: str, **options: Any) -> list[StoredPage]:
        self._check_job(id)
        return self._hide_other_sites(super().pages(id, **options))

    def sites(self) -> list[Site]:
        return [site for site in super().sites() if site.name in self._sites]

    def index(self, urls: Any = (), **options: Any) -> Any:
        if options.keys() - _MAY_SET:
            raise _forbidden("change a site's name or options")
        return super().index(list(map(self._site_name, urls)), **options)

    def schedule(self, site: str, **options: Any) -> Site:
        return super().schedule(self._site_name(site), **options)

    def forget(self, site: str) -> Forgotten:
        return super().forget(self._site_name(site))

    def verify(self, passage_ids: str | Sequence[str]) -> list[Verification]:
        for passage_id in passage_ids:
            self._check_passage(passage_id.strip().lower())
        return super().verify(passage_ids)

    def watch(self, url: str, goal: str, **options: Any) -> Watch:
        self._check_url(checked(CrawlRequest, url=url, goal=goal).url)
        return super().watch(url, goal, **options)

    def watches(self) -> list[Watch]:
        """A watch crawls its whole host, so its answer may lie in another site."""
        own = [watch for watch in super().watches() if self._permits(watch.url)]
        for watch in own:
            watch.passages = self._hide_other_sites([p for p in watch.passages if self._permits(p.url)])
        return own

    def unwatch(self, id: str) -> None:
        self._check_watch(id)
        super().unwatch(id)

    def changes(self, *, limit: int = 50, **wanted: Any) -> list[Change]:
        watch_ids = [watch.id for watch in self.watches()]
        if wanted.get("watch"):
            self._check_watch(wanted["watch"])
        if wanted.get("job"):
            self._check_job(wanted["job"])
        if wanted.get("site"):
            wanted["site"] = self._site_name(wanted["site"])
        is_narrowed = any(wanted.get(name) for name in ("watch", "job", "site"))
        found = [
            change
            for narrowed in ([{}] if is_narrowed else [{"watch": id} for id in watch_ids])
            for change in Client.changes(self, limit=limit, **{**wanted, **narrowed})
            if change.job_id or (change.watch_id in watch_ids and self._permits(change.url))
        ]
        found.sort(key=lambda change: change.id)
        return self._hide_other_sites(
            found[:limit] if wanted.get("after") or wanted.get("since") else found[-limit:]
        )

    def _hide_other_sites(self, items: list[T]) -> list[T]:
        """A page that two sites hold may be cited under the other one's name."""
        for item in items:
            fields = vars(item)
            if fields.get("site") and fields["site"] not in self._sites:
                fields.update(
                    {"site": self._site_of(fields["url"])} | dict.fromkeys(fields.keys() & {"site_health"})
                )
        return items

    def _site_of(self, url: str) -> str:
        holders = (name for name, site in self._sites.items() if page_key(url).startswith(site.folder))
        return next(holders, host_of(url))

    def _names(self, given: Sequence[str]) -> list[str]:
        names = list(self._expanded(given)) if given else list(self._sites)
        if not names:  # an empty list would mean every site
            raise NotFound("unknown_site", "This token's sites have been deleted. Ask for a new token.")
        return names

    def _expanded(self, given: Sequence[str]) -> Iterator[str]:
        for name in given:
            tagged = [own for own, site in self._sites.items() if name in (f"tag:{tag}" for tag in site.tags)]
            yield from tagged or [self._site_name(name)]

    def _check_url(self, url: str) -> None:
        if not self._permits(url):
            raise _forbidden(f"read {url[:200]}")

    def _check_passage(self, passage_id: str) -> None:
        with self._context.database.connect() as db:
            if not self._permits(lifecycle.cited_passage(db, passage_id, or_section=True).url):
                raise lifecycle.unknown_passage(passage_id)

    def _check_watch(self, id: str) -> None:
        if id not in [watch.id for watch in self.watches()]:
            raise NotFound("unknown_watch", f"There is no watch {id[:40]!r} of this token's sites.")

    def _unknown_site(self, name: str) -> NotFound:
        own = ", ".join(list(self._sites)[:20])
        return NotFound("unknown_site", f"This token has no site {name[:200]!r}. Its sites are: {own}.")


def _forbidden(action: str) -> GoalcrawlError:
    return GoalcrawlError("forbidden", f"This token is limited to some sites, and may not {action}.")
