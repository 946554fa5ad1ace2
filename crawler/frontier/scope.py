"""Which URLs belong to a crawl."""

from collections.abc import Iterable, Sequence
from typing import Literal

import re2

from crawler.errors import CrawlError
from crawler.urls import MAX_URL_LENGTH, folder_of, host_of, is_asset, page_key

Reach = Literal["folder", "host", "web"]

MAX_REPEATED_SEGMENTS = 5

_PATTERN_OPTIONS = re2.Options()
_PATTERN_OPTIONS.log_errors = False
_PATTERN_OPTIONS.max_mem = 1 << 20


class Patterns:
    """Globs, or regular expressions behind "re:", over a URL's path and query. Matching takes linear time."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._compiled = [_compile(pattern) for pattern in patterns]

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def match(self, key: str) -> bool:
        path = "/" + key.partition("/")[2]
        return any(pattern.search(path) for pattern in self._compiled)


def _compile(pattern: str) -> "re2._Regexp":
    if pattern.startswith("re:"):
        expression = pattern.removeprefix("re:")
    else:
        glob = "/" + key.partition("/")[2] if (key := page_key(pattern)) else pattern
        expression = ("^" if glob.startswith("/") else "") + ".*".join(map(re2.escape, glob.split("*")))
    try:
        return re2.compile(expression, _PATTERN_OPTIONS)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        message = f"The pattern {pattern!r} cannot be used ({reason}). Give a glob, or 're:' and RE2 syntax."
        raise CrawlError("bad_pattern", message) from None


def _is_spiral(key: str) -> bool:
    """A relative link on a page that is served under any path makes the path grow for ever."""
    segments = key.partition("?")[0].split("/")
    return len(segments) - len(set(segments)) > MAX_REPEATED_SEGMENTS


class Scope:
    def __init__(
        self, start_url: str, reach: Reach = "host", include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> None:
        self.start_url = start_url
        self.folder = folder_of(start_url)
        self._hosts = {host_of(start_url)}
        self._reach = reach
        self._include = Patterns(include)
        self._exclude = Patterns(exclude)

    def settle(self, url: str, link_urls: Iterable[str] = ()) -> None:
        """Move the scope to where the start page turned out to be."""
        self.start_url = url
        self._hosts.add(host_of(url))
        # Some servers answer "/docs" without sending the visitor on to "/docs/".
        below = page_key(url) + "/"
        is_folder = any(page_key(link).startswith(below) for link in link_urls)
        self.folder = below if is_folder and not below.endswith("//") else folder_of(url)

    def is_near(self, url: str) -> bool:
        """Whether the URL is in the start's folder or below."""
        key = page_key(url)
        return key.startswith(self.folder) or key + "/" == self.folder

    def refusal(self, url: str) -> str | None:
        """Why the URL is left out, or None if it may be read."""
        key = page_key(url)
        if not key or len(key) > MAX_URL_LENGTH:
            return "bad_url"
        if self._reach != "web" and key.partition("/")[0] not in self._hosts:
            return "scope"
        if self._reach == "folder" and not self.is_near(url):
            return "scope"
        if _is_spiral(key):
            return "endless"
        if is_asset(url):
            return "asset"
        if self._exclude.match(key) or (self._include and not self._include.match(key)):
            return "excluded"
        return None
