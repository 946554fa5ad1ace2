"""Docsify: one empty page shows Markdown files under routes such as `#/guide/setup`. The files are read."""

import re
from dataclasses import replace
from urllib.parse import urljoin

from crawler.document import Document, Link
from crawler.indexes.llms import read_llms_txt
from crawler.indexes.model import Index
from crawler.urls import folder_url, origin_of, route_file, without_fragment

_HAS_SUFFIX = re.compile(r"\.[a-z]\w{1,4}$")


def read_sidebar(body: bytes, url: str) -> Index:
    """_sidebar.md or _navbar.md: a Markdown list of links, like llms.txt."""
    root = urljoin(url, ".")
    return Index([file_link(link, url, root) for link in read_llms_txt(body, url)])


def links_of(url: str, document: Document, root: str) -> list[Link]:
    """The files behind a page's links. The empty page leads to README.md, unless a browser has filled it."""
    links = [file_link(link, url, root) for link in document.links]
    return [Link(root + "README.md"), *links] if document.needs_js else links


def file_link(link: Link, page_url: str, root: str) -> Link:
    """Docsify reads a link from the site's root, not from its page, and adds a missing ".md"."""
    origin = origin_of(root) + "/"
    if not link.url.startswith(origin):
        return link
    if file := route_file(link.url):
        return replace(link, url=file)
    url = without_fragment(link.url).partition("?")[0]
    folder = folder_url(page_url).removeprefix(root)
    path = url.removeprefix(root if url.startswith(root) else origin)
    if path.startswith(folder * 2):
        path = path.removeprefix(folder)
    if path in ("", "index.html") or path.endswith("/"):
        path = path.removesuffix("index.html") + "README.md"
    return replace(link, url=root + (path if _HAS_SUFFIX.search(path) else f"{path}.md"))
