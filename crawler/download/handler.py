"""Scrapy's download handler for http and https: behind the host gate and the address guard."""

import asyncio
import errno
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

import aiohttp
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import Headers, Response
from yarl import URL

from crawler.download.address_guard import AddressGuard, Network, host_entry, refusal
from crawler.errors import CrawlError, Skipped, Transient, Unavailable
from crawler.readers import is_readable
from crawler.urls import host_of

if TYPE_CHECKING:
    from crawler.web import Web

FIRST_BACKOFF_S = 0.25
LONGEST_PAUSE_S = 3600
GOAL_PATIENCE_S = 20
ABANDONED = "The job ended before the page arrived. Allow it more seconds."


@dataclass
class Line:
    """One crawl's way to the web. Requests carry it in `meta["line"]`."""

    web: "Web"
    guard: AddressGuard
    is_batch: bool = False
    is_cut: bool = False
    _transfers: set[asyncio.Timeout] = field(default_factory=set)

    def cut(self) -> None:
        """Fail every transfer now. Cancelling them would leave Scrapy's own tasks waiting for ever."""
        self.is_cut = True
        while self._transfers:
            self._transfers.pop().reschedule(0)

    async def carry(self, request: Request) -> Response:
        try:
            async with asyncio.timeout(0 if self.is_cut else None) as transfer:
                self._transfers.add(transfer)
                try:
                    return await self._in_turn(request)
                finally:
                    self._transfers.discard(transfer)
        except TimeoutError:
            raise CrawlError("abandoned", ABANDONED, request.url) from None

    async def _in_turn(self, request: Request) -> Response:
        host, retries = host_of(request.url), request.meta.get("retry_times", 0)
        if retries:
            await asyncio.sleep(FIRST_BACKOFF_S * 2 ** (retries - 1))
        async with self.web.gate.turn(host, request.meta.get("crawl_delay_s", 0), is_batch=self.is_batch):
            response = await self._guarded(request)
            pause_s = _pause_asked(response, default_s=2**retries)
            if pause_s:
                await self.web.gate.pause(host, min(pause_s, LONGEST_PAUSE_S))
        if pause_s > GOAL_PATIENCE_S and not self.is_batch:
            message = f"{host} asks for a pause of {pause_s:.0f} s (HTTP {response.status}). Try after that."
            raise Unavailable("rate_limited", message, request.url)
        return response

    async def _guarded(self, request: Request) -> Response:
        # Public addresses are tried first, so that the store learns which pages are private.
        for networks in dict.fromkeys([(), self.guard.networks_for(request.url)]):
            try:
                with _explained(request.url, self.web.options.timeout_s):
                    return await self._transfer(request, networks)
            except aiohttp.ClientConnectorError:
                continue
        raise refusal(request.url)

    async def _transfer(self, request: Request, networks: tuple[Network, ...]) -> Response:
        options = self.web.options
        credentials = _credentials(request.url, options.host_headers, is_private=bool(networks))
        started = time.monotonic()
        async with self.web.session(networks).request(
            request.method,
            URL(request.url, encoded=True),
            data=request.body or None,
            headers={str(name): value for name, value in request.headers.to_unicode_dict().items()}
            | credentials,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=options.timeout_s),
        ) as reply:
            request.meta["download_latency"] = time.monotonic() - started
            headers = Headers(list(reply.raw_headers))
            request.meta["encodings"] += headers.getlist("Content-Encoding")
            if request.meta.get("wants_page") and reply.status == 200:
                _check_type(reply.headers.get("Content-Type", ""), request.url)
            body = await _read_body(reply, options.max_bytes, request.url)
        flags = ["private"] if networks else []
        return Response(request.url, reply.status, headers, body, flags)


class GuardedHandler(BaseDownloadHandler):
    async def download_request(self, request: Request) -> Response:
        line: Line = request.meta["line"]
        return await line.carry(request)


def too_large(url: str, max_bytes: int) -> Skipped:
    message = f"The page is larger than {max_bytes / 2**20:g} MB. Raise GOALCRAWL_MAX_PAGE_MB to read it."
    return Skipped("too_large", message, url)


def _check_type(content_type: str, url: str) -> None:
    if not is_readable(content_type, url):
        message = f"The page is of type {content_type[:60]!r}. HTML, Markdown, text, JSON and PDF are read."
        raise Skipped("unsupported_type", message, url)


async def _read_body(reply: aiohttp.ClientResponse, max_bytes: int, url: str) -> bytes:
    if (reply.content_length or 0) > max_bytes:
        raise too_large(url, max_bytes)
    body = bytearray()
    async for chunk in reply.content.iter_any():
        body += chunk
        if len(body) > max_bytes:
            raise too_large(url, max_bytes)
    return bytes(body)


def _credentials(url: str, by_host: Mapping[str, Mapping[str, str]], *, is_private: bool) -> dict[str, str]:
    """The operator's headers for this host. They cross the internet in clear only if set for "http://host"."""
    return {
        name: value
        for entry, headers in by_host.items()
        if host_entry(entry) == host_of(url)
        and (url.startswith("https:") or is_private or entry.startswith("http:"))
        for name, value in headers.items()
    }


def _pause_asked(response: Response, default_s: float) -> float:
    """Retry-After is seconds or a date (RFC 9110 section 10.2.3)."""
    if response.status not in (429, 503):
        return 0
    value = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    try:
        return (
            float(value)
            if value.isdigit()
            else max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
        )
    except ValueError:
        return default_s if response.status == 429 else 0


@contextmanager
def _explained(url: str, timeout_s: float) -> Iterator[None]:
    """Turn aiohttp's errors into ours, all but the guard's refusal."""
    host = host_of(url)
    try:
        yield
    except TimeoutError:
        message = (
            f"{host} did not finish answering in {timeout_s:g} s. Retry, or raise GOALCRAWL_TIMEOUT_SECONDS."
        )
        raise Unavailable("timeout", message, url) from None
    except aiohttp.ClientConnectorCertificateError as error:
        reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
        message = f"The certificate of {host} is not trusted ({reason}). Name a private CA in SSL_CERT_FILE."
        raise CrawlError("tls", message, url) from None
    except aiohttp.ClientSSLError:
        raise CrawlError(
            "tls", f"{host} did not complete a TLS handshake. Try it with http://.", url
        ) from None
    except aiohttp.ClientConnectorDNSError:
        raise Unavailable(
            "dns", f"No host named {host} was found. Check the URL and the network.", url
        ) from None
    except aiohttp.ClientConnectorError as error:
        if error.errno == errno.EACCES:
            raise
        message = f"Could not connect to {host}. Check the URL, and that the server is running."
        raise Transient("unreachable", message, url) from None
    except aiohttp.InvalidURL:
        raise CrawlError(
            "bad_url", f"{host} is not a valid host. Write addresses in dotted form.", url
        ) from None
    except (aiohttp.ClientError, OSError) as error:
        message = f"The connection to {host} broke ({type(error).__name__}). Try again later."
        raise Transient("connection_lost", message, url) from None
