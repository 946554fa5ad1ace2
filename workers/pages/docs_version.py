"""Which version of its documentation a page belongs to."""

import re

_IN_TITLE = re.compile(r"\bv?(\d+(?:\.\w+){1,3}) (?:documentation|docs|manual|文档)", re.IGNORECASE)
_IN_PATH = re.compile(
    r"/(v?\d+(?:\.(?:\d+|x))+|v\d+|(?<=/docs/)\d{1,2}|latest|stable|current|devel|nightly)(?=/)",
    re.IGNORECASE,
)


def docs_version(url: str, title: str, declared: str = "") -> str | None:
    """As the page declares it, or else as its title or one of its URL's folders gives it."""
    path = "/" + url.partition("?")[0].split("/", 3)[-1]
    found = _IN_TITLE.search(title) or _IN_PATH.search(path)
    return declared or (found[1] if found else None)
