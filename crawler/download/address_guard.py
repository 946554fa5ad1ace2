"""The address guard: a page or a remote caller must not steer the crawler into a private network."""

import errno
import ipaddress
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from aiohttp import AddrInfoType

from crawler.errors import Skipped
from crawler.urls import host_entry, host_of

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
EVERYWHERE: tuple[Network, ...] = (ipaddress.ip_network("0.0.0.0/0"), ipaddress.ip_network("::/0"))

# These carry an IPv4 address in their last 32 bits: compatible, mapped, translated and NAT64.
_IPV4_CARRIERS = [
    ipaddress.IPv6Network(n) for n in ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")
]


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
        raise OSError(errno.EACCES, "private address")
    return socket.socket(family, kind, protocol)


def is_local(url: str) -> bool:
    """Whether the URL's spelling alone shows a private host."""
    host = _without_port(host_of(url)).strip("[]")
    try:
        return not is_allowed(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


def refusal(url: str) -> Skipped:
    message = f"{host_of(url)} is a private address. To read it, list it in GOALCRAWL_ALLOW_PRIVATE."
    return Skipped("private_address", message, url)


def is_listed(url: str, hosts: Iterable[str]) -> bool:
    """Whether `hosts` has the URL's host, either with its port or with none."""
    host = host_of(url)
    return any(entry in (host, _without_port(host)) for entry in hosts)


def _without_port(host: str) -> str:
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


@dataclass(frozen=True, slots=True)
class AddressGuard:
    """The private addresses that one job may reach."""

    typed_hosts: frozenset[str]  # with their ports: another port may be another service
    hosts: frozenset[str]
    networks: tuple[Network, ...]

    @classmethod
    def of(cls, allow_private: Iterable[str], typed_urls: Iterable[str] = ()) -> Self:
        hosts, networks = set(), []
        for entry in allow_private:
            try:
                networks.append(ipaddress.ip_network(entry, strict=False))
            except ValueError:
                hosts.add(host_entry(entry))
        return cls(frozenset(map(host_of, typed_urls)), frozenset(hosts), tuple(networks))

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
