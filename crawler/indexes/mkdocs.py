"""MkDocs's search/search_index.json, which holds the text of every section."""

import html
import json
import re
from urllib.parse import urljoin

from crawler.document import Link
from crawler.indexes.model import Index

_TAG = re.compile(r"</?[a-z]+>")  # the Material theme keeps paragraphs, lists and code


def read_search_index(body: bytes, url: str) -> Index:
    root = urljoin(url, "..")
    entries = json.loads(body)["docs"]
    titles = {entry["location"]: _plain(entry["title"]) for entry in entries}
    sections = []
    for entry in entries:
        page, _, anchor = entry["location"].partition("#")
        heading = f"{titles.get(page, '')} » {titles[entry['location']]}" if anchor else titles[page]
        sections.append(Link(root + entry["location"], heading, _plain(entry.get("text", ""))))
    return Index(sections=sections)


def _plain(text: str) -> str:
    return html.unescape(_TAG.sub(" ", text))
