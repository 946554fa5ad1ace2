"""TypeDoc: a script builds the menu from navigation.js, and search.js names every page and member."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from crawler.document import Link
from crawler.indexes.model import Index
from crawler.indexes.scripts import inflate, unquoted

_PACKED = re.compile(rb'=\s*"(?:data:[^,"]*,)?([\w+/=]+)"')


def read_search_index(body: bytes, url: str) -> Index:
    root = urljoin(url, "..")
    rows = [Link(root + row["url"], row["name"], row.get("parent", "")) for row in _data(body)["rows"]]
    members = [link for link in rows if "#" in link.url]
    return Index(
        [link for link in rows if "#" not in link.url],
        names=lambda wanted: [link for link in members if wanted(link.text)],
    )


def read_navigation(body: bytes, url: str) -> Index:
    return Index(list(_entries(_data(body), urljoin(url, ".."), "")))


def _entries(nodes: list[dict[str, Any]], root: str, parent: str) -> Iterator[Link]:
    for node in nodes:
        if "path" in node:
            yield Link(root + node["path"], node["text"], parent)
        yield from _entries(node.get("children", []), root, node["text"])


def _data(body: bytes) -> Any:
    """Base64 of zlib today, a data URL of gzip before that, and JSON or a string of it in older versions."""
    if packed := _PACKED.search(body):
        return json.loads(inflate(base64.b64decode(packed[1])))
    text = body.decode(errors="replace")
    literal = text[text.index("{") : text.rindex("}") + 1]
    return json.loads(unquoted(literal) if "JSON.parse(" in text[:100] else literal)
