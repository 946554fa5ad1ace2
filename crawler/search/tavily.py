"""Tavily's hosted search, with a key or without."""

from typing import Any

from crawler.api_client import Endpoint, Reply, call
from crawler.errors import CrawlError
from crawler.search.hits import Hit, Query, Throttled, hits_in

MAX_RESULTS = 20


def search(endpoint: Endpoint, query: Query, timeout_s: float) -> list[Hit]:
    filters = {
        "include_domains": query.include_domains,
        "exclude_domains": query.exclude_domains,
        "time_range": query.recency,
    }
    body: dict[str, Any] = {"query": query.text, "max_results": MAX_RESULTS, "search_depth": "basic"}
    body |= {name: value for name, value in filters.items() if value}
    headers = {} if endpoint.key else {"X-Tavily-Access-Mode": "keyless"}
    reply = call(endpoint, "/search", timeout_s, body=body, headers=headers)
    if reply.status != 200:
        raise _refusal(reply)
    return hits_in(reply.data, query, endpoint.name)


def _refusal(reply: Reply) -> CrawlError:
    keyless = reply.data.get("error") if isinstance(reply.data, dict) else None
    if isinstance(keyless, dict):  # known by its shape, whatever the status
        pause_s = keyless.get("retry_after_seconds")
        message = "Tavily's keyless quota is used up. Set GOALCRAWL_TAVILY_API_KEY, or run SearXNG."
        return Throttled(message, pause_s if isinstance(pause_s, int | float) else reply.retry_after_s)
    if reply.status == 429:
        return Throttled(
            "Tavily limits our requests. Lower GOALCRAWL_SEARCHES_PER_MINUTE.", reply.retry_after_s
        )
    if reply.status in (401, 403):
        return CrawlError("refused", "Tavily refused the call. Check GOALCRAWL_TAVILY_API_KEY.")
    if reply.status in (432, 433):
        return CrawlError(
            "refused", "The Tavily key has reached its spending limit. Raise it, or run SearXNG."
        )
    return CrawlError("http_error", f"Tavily answered HTTP {reply.status}. Try again later.")
