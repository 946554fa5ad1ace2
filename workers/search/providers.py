"""Query the search providers in order. Identical searches share one request."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from crawler.api_client import Endpoint
from crawler.errors import CrawlError
from crawler.search import searxng, tavily
from crawler.search.hits import Hit, Query
from store import notifications, providers
from store.database import Database
from workers.context import AppContext
from workers.jobs.state import Found
from workers.models.requests import SearchRequest, goal_key
from workers.models.results import Attempt, Provider, Searched
from workers.options import RemoteOptions
from workers.search.circuit_breaker import CircuitBreaker

Search = Callable[[Endpoint, Query, float], list[Hit]]

_LEASE_SLACK_S = 5


def provider_chain(options: RemoteOptions) -> Iterator[tuple[Provider, Endpoint | None, Search]]:
    yield "searxng", options.searxng, searxng.search
    yield "tavily", options.tavily, tavily.search


def find(options: RemoteOptions, request: SearchRequest, database: Database | None) -> Found:
    """Without a database there is no breaker and no rate limit."""
    found = Found(searched=Searched())
    for name, endpoint, search in provider_chain(options):
        if endpoint is None or name not in request.providers:
            reason = "it was left out" if endpoint else f"GOALCRAWL_{name.upper()}_URL is empty"
            found.searched.attempts.append(
                Attempt(provider=name, outcome="off", message=f"{name} is off: {reason}.")
            )
            continue
        ask: Callable[[float], list[Hit]] = partial(search, endpoint, request.query)
        if database:
            ask = partial(CircuitBreaker(database, endpoint, options.searches_per_minute).call, ask)
        try:
            found.hits = ask(options.search_timeout_s)
        except CrawlError as error:
            found.searched.attempts.append(Attempt(provider=name, outcome=error.code, message=error.message))
            continue
        found.searched.provider = name
        found.searched.attempts.append(Attempt(provider=name, outcome="answered" if found.hits else "empty"))
        if found.hits:
            break
    return found


def find_once(context: AppContext, request: SearchRequest, asked_at: datetime) -> Found:
    """Use the cache, or wait for the same search by another caller, or else search."""
    options, database = context.options.remote, context.database
    chosen = [end.identity for name, end, _ in provider_chain(options) if end and name in request.providers]
    query = replace(request.query, text=goal_key(request.goal) or "")
    key = hashlib.sha256(repr((chosen, query)).encode()).hexdigest()
    lease_s = len(chosen) * options.search_timeout_s + _LEASE_SLACK_S

    def claim() -> object:
        with database.connect() as db:
            ages = timedelta(seconds=request.max_age), timedelta(seconds=lease_s)
            return providers.claim_search(db, key, asked_at, *ages)

    outcome = context.notifier.wait(key, claim, float("inf"))
    if outcome is not True:
        found = Found.model_validate(outcome)
        found.searched.cached = True
        return found
    found = find(options, request, database)
    with context.transaction() as transaction:
        is_reusable = bool(found.hits) or not found.outages
        providers.save_search(transaction.db, key, found.model_dump(), is_reusable=is_reusable)
        notifications.notify(transaction.db, key)
    return found
