"""Links that end a session. They matter only on a host for which credentials are configured."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

from crawler.document import Document

_ACTION = (
    r"(?:log|sign)[ _-]?(?:out|off)|end[ _-]?session|abmelden|ausloggen|(?:se[ _-])?d[eé]conne(?:xion|cter)|"
    r"cerrar[ _-]?sesi[oó]n|uitloggen|выйти|ログアウト|退出登录|登出|注销"
)
_IN_PATH = re.compile(
    rf"[/_.:-](?:user)?(?:{_ACTION})(?:\.(?:php|aspx?|jsp|cgi|do|action))?/?$", re.IGNORECASE
)
_IN_QUERY = re.compile(rf"(?:^|[&=:])(?:user)?(?:{_ACTION})(?:$|[&=])", re.IGNORECASE)
_AS_TEXT = re.compile(rf"\W*(?:{_ACTION})\W*(?:\(.*\))?", re.IGNORECASE)
_STATIC = (".html", ".htm", ".md")  # a page about signing out


def is_sign_out(url: str) -> bool:
    parts = urlsplit(url)
    return bool(_IN_PATH.search(parts.path) or _IN_QUERY.search(parts.query))


def without_sign_out(document: Document) -> Document:
    """Drops the menu links that only their text gives away, since a re-crawl knows just their URLs."""
    links = tuple(
        link
        for link in document.links
        if link.in_content
        or not _AS_TEXT.fullmatch(link.text)
        or is_sign_out(link.url)
        or urlsplit(link.url).path.endswith(_STATIC)
    )
    return replace(document, links=links)
