"""Connection pools. A reused connection is not checked again, so each address policy has its own."""

import errno
import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import aiohttp
from yarl import URL

from crawler.download.address_guard import (
    EVERYWHERE,
    Network,
    PrivateAddress,
    check_proxied,
    guarded_socket,
    has_public_name,
)
from crawler.options import CrawlerOptions
from crawler.proxies import blaming_proxy, proxy_refusal
from crawler.tls import trusted_certificates


class Sessions:
    def __init__(self, options: CrawlerOptions) -> None:
        self.private_hosts: set[str] = set()  # those that were reached at a private address
        self._proxies = options.proxies
        self._fake_ips = tuple(ipaddress.ip_network(entry, strict=False) for entry in options.fake_ip_ranges)
        self._sessions: dict[tuple[Network, ...], aiohttp.ClientSession] = {}

    @asynccontextmanager
    async def request(
        self, method: str, url: str, networks: tuple[Network, ...], **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Raises PrivateAddress unless the URL's host is public or lies in `networks`."""
        if self._fake_ips and has_public_name(url):
            networks += self._fake_ips
        if proxy := self._proxies.for_url(url):
            await check_proxied(url, networks)
            networks = EVERYWHERE  # the socket goes to the proxy, which the operator has named
        session = self._reaching(networks)
        try:
            with blaming_proxy(proxy, url):
                reply = await session.request(method, URL(url, encoded=True), proxy=proxy, **options)
        except aiohttp.ClientConnectorError as error:
            if error.errno == errno.EACCES:
                raise PrivateAddress(url, str(error)) from None
            raise
        async with reply:
            if proxy and reply.status == 407:
                raise proxy_refusal(reply.status, url)
            yield reply

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def _reaching(self, networks: tuple[Network, ...]) -> aiohttp.ClientSession:
        if networks not in self._sessions:
            self._sessions[networks] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    socket_factory=partial(guarded_socket, networks), limit=0, ssl=trusted_certificates()
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                max_field_size=65_536,
            )
        return self._sessions[networks]
