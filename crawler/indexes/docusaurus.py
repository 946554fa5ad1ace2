"""Docusaurus: the indexes of its two local search plugins, and the routes in its main script."""

import json
import re
from urllib.parse import urljoin

from crawler.document import Link
from crawler.indexes.model import Index

_ROUTE = re.compile(r'\{path:"(/[^"*:]*)",component:[\w$.]+\("[^"]*"(?:,"\w*")?\),exact:!0')


def read_search_local(body: bytes, url: str) -> Index:
    """search-index.json of docusaurus-search-local. Its first two lists hold titles and headings."""
    titles, headings, *texts = (part["documents"] for part in json.loads(body))
    names = {entry["u"]: entry["t"] for entry in titles}
    return Index(
        [
            Link(urljoin(url, entry["u"]), entry["t"], " ".join(entry.get("b") or [names[entry["u"]]]))
            for entry in (*titles, *headings)
        ],
        [Link(urljoin(url, entry["u"]), entry.get("s", ""), entry["t"]) for part in texts for entry in part],
    )


def read_lunr(body: bytes, url: str) -> Index:
    """search-doc.json of docusaurus-lunr-search."""
    sections = []
    for entry in json.loads(body)["searchDocs"]:
        heading = " » ".join(filter(None, [entry.get("pageTitle"), entry["title"]]))
        sections.append(Link(urljoin(url, entry["url"]), heading, entry["content"]))
    return Index(sections=sections)


def read_routes(body: bytes, url: str) -> Index:
    """Closed menu groups are left out of the HTML, so without a sitemap only the router lists every page."""
    return Index([Link(urljoin(url, path)) for path in _ROUTE.findall(body.decode(errors="replace"))])
