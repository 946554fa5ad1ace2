"""The spellings of one page's URL: `/a`, `/a/`, `/a.html`, and the Markdown copy `/a.md`."""

import re

from crawler.urls import page_key, without_fragment

_ENDING = re.compile(r"(?:/index(?:\.html)?\.mdx?|/|(?:\.html?)?(?:\.mdx?)?)$")


def is_markdown(url: str) -> bool:
    return without_fragment(url).endswith((".md", ".mdx"))


def stem_of(url: str) -> str:
    """The page's key without the ending that tells its spellings apart."""
    return _split(url)[0]


def twin_keys(url: str) -> list[str]:
    """The keys of the page's other spellings. `/a.html` and `/a/` are often two pages, and so no twins."""
    stem, form = _split(url)
    path, mark, query = stem.partition("?")
    endings = {"/": ["", "/", "/index.md"], ".html": ["", ".html", ".html.md"], "": ["", "/", ".html"]}[form]
    keys = (f"{path}{ending}{mark}{query}" for ending in (*endings, ".md"))
    return [key for key in keys if key != page_key(url)]


class Twins:
    """Gives all spellings of a page one key."""

    def __init__(self) -> None:
        self._keys: dict[str, str] = {}
        self._forms: dict[str, str] = {}  # of each stem: the first seen of "/" and ".html"

    def key(self, url: str) -> str:
        url = without_fragment(url)
        if (key := self._keys.get(url)) is None:
            stem, form = _split(url)
            is_second = form and self._forms.setdefault(stem, form) != form
            key = self._keys[url] = (page_key(url) if is_second else stem) or url
        return key


def _split(url: str) -> tuple[str, str]:
    path, mark, query = page_key(url).partition("?")
    found = _ENDING.search(path, max(len(path) - len("/index.html.mdx"), 0))
    assert found, "the pattern matches an empty ending"
    ending = found[0]
    form = "/" if ending.startswith("/") else ".html" if ending.startswith(".htm") else ""
    return path[: found.start()] + mark + query, form
