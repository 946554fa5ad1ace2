"""Connection pools. A reused connection is not checked again, so each address policy has its own."""

from functools import partial

import aiohttp

from crawler.download.address_guard import Network, guarded_socket


class Sessions:
    def __init__(self) -> None:
        self.private_hosts: set[str] = set()  # those that were reached at a private address
        self._sessions: dict[tuple[Network, ...], aiohttp.ClientSession] = {}

    def reaching(self, networks: tuple[Network, ...]) -> aiohttp.ClientSession:
        """The pool that may connect to public addresses and to `networks`."""
        if networks not in self._sessions:
            self._sessions[networks] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(socket_factory=partial(guarded_socket, networks), limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                max_field_size=65_536,
            )
        return self._sessions[networks]

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()
