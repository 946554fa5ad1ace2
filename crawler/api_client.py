"""JSON calls to the services that the operator has named. Pages never choose these, so no guard applies."""

import asyncio
import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from crawler import loop
from crawler.errors import CrawlError
from crawler.proxies import Proxies, blaming_proxy, proxy_refusal
from crawler.tls import trusted_certificates

MAX_REPLY_BYTES = 8 << 20
_CANCEL_POLL_S = 0.25


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Messages use the name alone, since a URL may hold a password too."""

    name: str
    url: str = field(repr=False)
    key: str = field(default="", repr=False)
    proxies: Proxies = field(default_factory=Proxies)

    @property
    def identity(self) -> str:
        """Changes with the URL and the key, so that a corrected setting starts with a clean record."""
        return f"{self.name}/{hashlib.sha256(f'{self.url} {self.key}'.encode()).hexdigest()[:12]}"

    def at(self, path: str) -> str:
        """The operator may have given the service's root, or this very route."""
        return self.url.rstrip("/").removesuffix(path) + path


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    data: Any  # None unless the body is JSON. An error's body may echo the key, so it is never shown.
    retry_after_s: float | None


def call(
    endpoint: Endpoint,
    path: str,
    timeout_s: float,
    *,
    body: Any = None,
    query: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> Reply:
    """POST a body, or else GET. The time-out covers the whole exchange, and no redirect is followed."""
    sent = {**(headers or {}), **({"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {})}

    async def watched() -> Reply:
        exchange = asyncio.create_task(_exchange(endpoint, path, timeout_s, body, query, sent))
        try:
            while not (await asyncio.wait([exchange], timeout=_CANCEL_POLL_S))[0]:
                if await asyncio.to_thread(is_cancelled):
                    raise CrawlError("cancelled", f"The job was cancelled before {endpoint.name} answered.")
            return exchange.result()
        finally:
            exchange.cancel()

    return loop.run(watched())


async def _exchange(
    endpoint: Endpoint,
    path: str,
    timeout_s: float,
    body: Any,
    query: Mapping[str, str] | None,
    headers: Mapping[str, str],
) -> Reply:
    import aiohttp

    name, url, method = endpoint.name, endpoint.at(path), "GET" if body is None else "POST"
    proxy = endpoint.proxies.for_url(url)
    try:
        async with (
            asyncio.timeout(timeout_s),
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(ssl=trusted_certificates()), timeout=aiohttp.ClientTimeout()
            ) as session,
        ):
            with blaming_proxy(proxy, url):
                # The key is a header of the request, since those of the session also go to the proxy.
                got = await session.request(
                    method, url, json=body, params=query, headers=headers, proxy=proxy, allow_redirects=False
                )
            if proxy and got.status == 407:
                raise proxy_refusal(got.status, url)
            content = bytearray()
            async for chunk in got.content.iter_any():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise CrawlError(
                        "odd_reply", f"{name} sent over {MAX_REPLY_BYTES >> 20} MB. Check its URL."
                    )
    except TimeoutError:
        raise CrawlError("timeout", f"{name} did not answer in {round(timeout_s, 1):g} s.") from None
    except (aiohttp.ClientError, OSError) as error:
        message = f"{name} is out of reach ({type(error).__name__}). Check its URL and the network."
        raise CrawlError("unreachable", message) from None
    pause = got.headers.get("Retry-After", "")
    return Reply(got.status, _json(content), float(pause) if pause.isdecimal() else None)


def _json(content: bytearray) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None
