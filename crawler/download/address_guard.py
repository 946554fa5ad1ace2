"""The address guard: a page or a remote caller must not steer the crawler into a private network."""

import asyncio
import errno
import ipaddress
import socket
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Self

from aiohttp import AddrInfoType
from tldextract import TLDExtract
from yarl import URL

from crawler.errors import Skipped
from crawler.sources.addresses import is_source
from crawler.urls import host_entry, host_of, page_key

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
EVERYWHERE: tuple[Network, ...] = (ipaddress.ip_network("0.0.0.0/0"), ipaddress.ip_network("::/0"))

# Clash, Surge and sing-box can answer every DNS query from this range, and then proxy the connection.
FAKE_IPS = ipaddress.ip_network("198.18.0.0/15")
LOOKUP_TIMEOUT_S = 3

_FAKE_IP_REASON = "fake-IP address"
# These carry an IPv4 address in their last 32 bits: compatible, mapped, translated and NAT64.
_IPV4_CARRIERS = [
    ipaddress.IPv6Network(n) for n in ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")
]


class PrivateAddress(Skipped):
    def __init__(self, url: str, reason: str = "") -> None:
        """`reason` holds the words of `_reason`, which come through aiohttp only as text."""
        message = f"{host_of(url)} is a private address. To read it, list it in GOALCRAWL_ALLOW_PRIVATE."
        if _FAKE_IP_REASON in reason and has_public_name(url):
            message += f" If a fake-IP proxy answers your DNS, set GOALCRAWL_FAKE_IP_RANGES={FAKE_IPS}."
        super().__init__("private_address", message, url)


def is_allowed(address: str, networks: Iterable[Network] = ()) -> bool:
    """Whether an IP address is public or lies in one of `networks`."""
    ip = ipaddress.ip_address(address)
    if any(ip in network for network in networks):
        return True
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in carrier for carrier in _IPV4_CARRIERS):
            return is_allowed(str(ipaddress.IPv4Address(ip.packed[-4:])), networks)
        if ip.sixtofour or ip.teredo or ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def guarded_socket(networks: tuple[Network, ...], target: AddrInfoType) -> socket.socket:
    """Sees the resolved address of each connection, so no spelling and no DNS trick gets past it."""
    family, kind, protocol, _, address = target
    if not is_allowed(str(address[0]), networks):
        raise OSError(errno.EACCES, _reason(str(address[0])))
    return socket.socket(family, kind, protocol)


async def check_proxied(url: str, networks: tuple[Network, ...]) -> None:
    """The guard for a request through a proxy, whose socket says nothing about the target.

    Where only the proxy can resolve a name, as in many company networks, the name must be a public one.
    """
    if set(EVERYWHERE) <= set(networks):
        return
    addresses = await asyncio.shield(_lookup(URL(url, encoded=True).raw_host, time.monotonic() // 60))
    for address in addresses:
        if not is_allowed(address, networks):
            raise PrivateAddress(url, _reason(address))
    if not addresses and not has_public_name(url):
        raise PrivateAddress(url)


def has_public_name(url: str) -> bool:
    """Whether the host is a name under a top-level domain of the internet, unlike "wiki" or "wiki.corp"."""
    name = _public_suffixes()(url)
    return bool(name.domain and name.suffix) and name.suffix.rpartition(".")[2] != "arpa"


def is_local(url: str) -> bool:
    """Whether the URL's spelling alone shows a private host."""
    host = _without_port(host_of(url)).strip("[]")
    try:
        return not is_allowed(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


def is_listed(url: str, hosts: Iterable[str]) -> bool:
    """Whether `hosts` has the URL's host, either with its port or with none."""
    host = host_of(url)
    return any(entry in (host, _without_port(host)) for entry in hosts)


def _reason(address: str) -> str:
    return _FAKE_IP_REASON if ipaddress.ip_address(address) in FAKE_IPS else "private address"


@cache
def _public_suffixes() -> TLDExtract:
    return TLDExtract(cache_dir=None, suffix_list_urls=())  # its bundled list, with no download


@lru_cache(4096)
def _lookup(host: str, minute: float) -> asyncio.Task[list[str]]:
    """Once a minute for each host, since a network without outside DNS may leave each query unanswered."""

    async def resolve() -> list[str]:
        try:
            async with asyncio.timeout(LOOKUP_TIMEOUT_S):
                found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            return []
        return [str(address[0]) for *_, address in found]

    return asyncio.create_task(resolve())


def _without_port(host: str) -> str:
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


@dataclass(frozen=True, slots=True)
class AddressGuard:
    """The private addresses that one job may reach."""

    typed_hosts: frozenset[str]  # with their ports: another port may be another service
    hosts: frozenset[str]
    networks: tuple[Network, ...]
    typed_sources: frozenset[str] = frozenset()  # paths and repositories, which open as the operator

    @classmethod
    def of(cls, allow_private: Iterable[str], typed_urls: Collection[str] = ()) -> Self:
        hosts, networks = set(), []
        for entry in allow_private:
            try:
                networks.append(ipaddress.ip_network(entry, strict=False))
            except ValueError:
                hosts.add(host_entry(entry))
        sources = frozenset(map(page_key, filter(is_source, typed_urls)))
        return cls(frozenset(map(host_of, typed_urls)) - {""}, frozenset(hosts), tuple(networks), sources)

    def networks_for(self, url: str) -> tuple[Network, ...]:
        named = host_of(url) in self.typed_hosts or is_listed(url, self.hosts)
        return EVERYWHERE if named else self.networks

    def vouches_for(self, url: str) -> bool:
        """Whether a private URL is known to be allowed without connecting, as a stored copy needs."""
        networks = self.networks_for(url)
        try:
            return is_allowed(_without_port(host_of(url)).strip("[]"), networks)
        except ValueError:
            return networks == EVERYWHERE
