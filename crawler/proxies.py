"""Which proxy a request goes through, by HTTP_PROXY, HTTPS_PROXY and NO_PROXY."""

import ipaddress
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from yarl import URL

from crawler.errors import Unavailable


@dataclass(frozen=True, slots=True)
class Proxies:
    """aiohttp's `trust_env` is not used, since it would also send the logins in ~/.netrc to sites."""

    http: str = field(default="", repr=False)  # either may hold a password
    https: str = field(default="", repr=False)
    exempt: tuple[str, ...] = ()

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> Self:
        """From what `urllib.request.getproxies_environment` returns."""
        exempt = variables.get("no", "").replace(",", " ").split()
        return cls(variables.get("http", "").strip(), variables.get("https", "").strip(), tuple(exempt))

    def for_url(self, url: str) -> URL | None:
        """None for a direct connection."""
        setting = self.https if url.startswith("https:") else self.http
        if not setting or self._is_exempt(target := URL(url)):
            return None
        proxy = _parse(setting)
        # A proxy on another machine would take a loopback address for its own.
        if _is_loopback(target) and not (proxy and _is_loopback(proxy)):
            return None
        if proxy is None:
            message = (
                f"{_variable(url)} must look like http://user:password@host:3128. SOCKS is not supported."
            )
            raise Unavailable("proxy_failed", message, url)
        return proxy

    def _is_exempt(self, target: URL) -> bool:
        names = ",".join(entry.removeprefix("*.") for entry in self.exempt)
        return (
            "*" in self.exempt
            or bool(proxy_bypass_environment(f"{target.raw_host}:{target.port}", {"no": names}))
            or any(_lies_in(target, entry) for entry in self.exempt)
        )


@contextmanager
def blaming_proxy(proxy: URL | None, url: str) -> Iterator[None]:
    """Turns aiohttp's errors about a proxy into ours, which would otherwise blame the site."""
    import aiohttp

    try:
        yield
    except (aiohttp.ClientProxyConnectionError, aiohttp.ClientConnectorDNSError):
        if proxy is None:
            raise
        message = f"Could not connect to the proxy {proxy.host}:{proxy.port}. Check {_variable(url)}."
        raise Unavailable("proxy_failed", message, url) from None
    except aiohttp.ClientHttpProxyError as error:
        raise proxy_refusal(error.status, url) from None


def proxy_refusal(status: int, url: str) -> Unavailable:
    host = URL(url).host
    if status == 407:
        message = f"The proxy wants a login (HTTP 407). Write user:password@ into {_variable(url)}."
    else:
        message = (
            f"The proxy did not connect to {host} (HTTP {status}). Check the URL, or list it in NO_PROXY."
        )
    return Unavailable("proxy_failed", message, url)


def _parse(setting: str) -> URL | None:
    try:
        proxy = URL(setting if "://" in setting else f"http://{setting}")
        return proxy if proxy.scheme in ("http", "https") and proxy.host else None
    except ValueError:
        return None


def _variable(url: str) -> str:
    return "HTTPS_PROXY" if url.startswith("https:") else "HTTP_PROXY"


def _is_loopback(url: URL) -> bool:
    is_named_so = (url.host or "").rpartition(".")[2] == "localhost"
    return is_named_so or _lies_in(url, "127.0.0.0/8") or _lies_in(url, "::1")


def _lies_in(url: URL, network: str) -> bool:
    try:
        return ipaddress.ip_address(url.host or "") in ipaddress.ip_network(network.strip("[]"), strict=False)
    except ValueError:
        return False
