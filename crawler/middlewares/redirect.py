"""Redirects. Each hop is a new request, so it passes scope, store and robots.txt again.

Scrapy's own middleware hands a refused redirect to the spider as a page, and keeps no cookies for one chain.
"""

from urllib.parse import urljoin

from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from w3lib.url import safe_url_string

from crawler.errors import CrawlError, Skipped
from crawler.urls import request_url

MAX_REDIRECTS = 10

_PER_HOP_META = ("retry_times", "download_slot", "download_latency", "crawl_delay_s")
_KEPT_HEADERS = ("Accept",)


class RedirectMiddleware:
    def process_response(self, request: Request, response: Response) -> Request | Response:
        location = response.headers.get("Location")
        if response.status not in (301, 302, 303, 307, 308) or not location:
            return response
        return redirect_request(request, response, location)


def redirect_request(request: Request, response: Response, location: str | bytes) -> Request:
    """The next request of a chain, also for a redirect that a spider finds in a page."""
    try:
        url = request_url(urljoin(response.url, safe_url_string(location)))
    except (ValueError, CrawlError):
        message = f"{response.url} redirects to a URL that is too long, or not http or https."
        raise Skipped("redirect_refused", message, response.url) from None
    meta = {name: value for name, value in request.meta.items() if name not in _PER_HOP_META}
    hops = meta["redirect_urls"] = [*meta.get("redirect_urls", ()), request.url]
    meta["redirect_reasons"] = [*meta.get("redirect_reasons", ()), response.status]
    if len(hops) > MAX_REDIRECTS:
        raise CrawlError("redirect_loop", f"{hops[0]} redirects without end. Check it in a browser.", hops[0])
    headers = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
    following = request.replace(url=url, method="GET", body=b"", headers=headers, meta=meta)
    # Some sites redirect until a cookie comes back. It lives for this chain alone, and is never stored.
    if "Set-Cookie" in response.headers:
        following.meta.setdefault("cookiejar", CookieJar()).extract_cookies(response, request)
    if "cookiejar" in following.meta:
        following.meta["cookiejar"].add_cookie_header(following)
    return following


def has_moved(request: Request) -> bool:
    """Whether all the redirects that led to this request were permanent."""
    return all(status in (301, 308) for status in request.meta.get("redirect_reasons", ()))
