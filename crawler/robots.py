"""robots.txt, as RFC 9309 has it."""

from datetime import timedelta

from protego import Protego

from crawler.errors import Skipped
from crawler.options import ROBOTS_NAME
from crawler.urls import host_of

MAX_AGE = timedelta(hours=24)  # section 2.4
MAX_BYTES = 512 * 1024  # section 2.5 asks for 500 KiB at least


class Robots:
    """One origin's rules. A site with no file (any 4xx, section 2.3.1.3) allows everything."""

    def __init__(self, body: bytes | None) -> None:
        self._rules = Protego.parse((body or b"")[:MAX_BYTES].decode("utf-8-sig", errors="replace"))
        self.delay_s = max(self._rules.crawl_delay(ROBOTS_NAME) or 0, 0)
        self.sitemaps = list(self._rules.sitemaps)

    def check(self, url: str) -> None:
        if not self._rules.can_fetch(url, ROBOTS_NAME):
            message = (
                f"The robots.txt of {host_of(url)} forbids {url}. "
                "If the host is yours, list it in GOALCRAWL_IGNORE_ROBOTS."
            )
            raise Skipped("robots", message, url)
