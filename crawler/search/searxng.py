"""SearXNG, the metasearch engine that the operator runs."""

import re

from crawler.api_client import Endpoint, call
from crawler.errors import CrawlError
from crawler.readers.text import one_line, shorten
from crawler.search.hits import Hit, Query, Throttled, hits_in

# To SearXNG such a word picks an engine, a language or a time-out, or redirects to another site.
_COMMAND = re.compile(r"(?<!\S)[!:<]\S+")


def search(endpoint: Endpoint, query: Query, timeout_s: float) -> list[Hit]:
    asked = {"q": _wording(query), "format": "json"} | (
        {"time_range": query.recency} if query.recency else {}
    )
    reply = call(endpoint, "/search", timeout_s, query=asked)
    if reply.status == 429:
        raise Throttled(
            "SearXNG limits our requests. Set server.limiter to false in it.", reply.retry_after_s
        )
    if reply.status == 403:
        raise CrawlError("refused", "SearXNG refuses JSON. Add json to search.formats in its settings.yml.")
    if reply.status != 200:
        raise CrawlError("http_error", f"SearXNG answered HTTP {reply.status}. Check GOALCRAWL_SEARXNG_URL.")
    hits = hits_in(reply.data, query, endpoint.name)
    # The reply does not list the engines that worked, so no result and any failure is taken for an outage.
    if not reply.data["results"] and (failed := reply.data.get("unresponsive_engines")):
        reasons = shorten(one_line(re.sub(r"[\[\]']", "", str(failed).replace("', '", ": "))), 120)
        raise CrawlError("engines_failed", f"SearXNG's engines failed ({reasons}). Enable others in it.")
    return hits


def _wording(query: Query) -> str:
    """Not every engine knows `site:`, so the hits are filtered too."""
    words = [
        _COMMAND.sub(r'"\g<0>"', query.text),
        " OR ".join(f"site:{domain}" for domain in query.include_domains),
        *(f"-site:{domain}" for domain in query.exclude_domains),
    ]
    return " ".join(filter(None, words))
