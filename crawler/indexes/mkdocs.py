"""The search indexes of MkDocs and of its successor Zensical, which hold the text of every section."""

import html
import json
import re
from typing import Any
from urllib.parse import urljoin

from crawler.document import Link
from crawler.indexes.model import Index

_TAG = re.compile(r"</?[a-z]+>")  # the Material theme keeps paragraphs, lists and code


def read_search_index(body: bytes, url: str) -> Index:
    return _sections(json.loads(body)["docs"], urljoin(url, ".."))


def read_zensical(body: bytes, url: str) -> Index:
    return _sections(json.loads(body)["items"], urljoin(url, "."))


def _sections(entries: list[dict[str, Any]], root: str) -> Index:
    titles = {entry["location"]: _plain(entry["title"]) for entry in entries}
    sections = []
    for entry in entries:
        page, _, anchor = entry["location"].partition("#")
        heading = f"{titles.get(page, '')} » {titles[entry['location']]}" if anchor else titles[page]
        sections.append(Link(root + entry["location"], heading, _plain(entry.get("text", ""))))
    return Index(sections=sections)


def _plain(text: str) -> str:
    return html.unescape(_TAG.sub(" ", text))
