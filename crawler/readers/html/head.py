"""What a page says of itself."""

import re

from crawler.readers.html.tree import Element
from crawler.readers.links import Resolver
from crawler.readers.text import one_line, shorten

MAX_VALUE_CHARS = 500
MAX_BASE_CHARS = 2_000  # it is repeated in every link
MAX_REFRESH_DELAY_S = 30  # a page that waits longer means to be read
_REFRESH = re.compile(
    r"""\s*(\d{1,9})[\d.]*[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.IGNORECASE
)


class Head:
    def __init__(self, root: Element, url: str) -> None:
        base = next((href for element in root.iter("base") if (href := element.get("href"))), "")
        self.base = Resolver(url)(base if len(base) <= MAX_BASE_CHARS else "") or url
        resolve = Resolver(self.base)
        meta: dict[str, str] = {}
        for element in root.iter("meta"):
            name = element.get("name") or element.get("http-equiv") or element.get("property") or ""
            if next(element.iterancestors("noscript", "template"), None) is None:
                meta.setdefault(name.lower(), element.get("content", ""))

        titles = (
            title.text for title in root.iter("title") if next(title.iterancestors("svg"), None) is None
        )
        self.title = _value(next(titles, None) or meta.get("og:title"))
        self.language = _value(root.get("lang") or root.get("xml:lang") or meta.get("content-language"))
        self.description = _value(meta.get("description") or meta.get("og:description"))
        self.generator = _value(meta.get("generator"))
        self.refresh_url = _refresh_target(meta.get("refresh", ""), resolve, url)
        addresses = (element.get("src") or element.get("href") for element in root.iter("script", "link"))
        self.resources = tuple(filter(None, dict.fromkeys(map(resolve, filter(None, addresses)))))


def _value(text: str | None) -> str:
    return shorten(one_line(text or ""), MAX_VALUE_CHARS)


def _refresh_target(content: str, resolve: Resolver, url: str) -> str:
    found = _REFRESH.match(content)
    if not found or int(found[1]) > MAX_REFRESH_DELAY_S or not (href := found[2] or found[3] or found[4]):
        return ""
    target = resolve(href)
    return "" if target.partition("#")[0] == url.partition("#")[0] else target
