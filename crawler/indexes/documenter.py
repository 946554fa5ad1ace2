"""search_index.js of Julia's Documenter, which holds the text of every section in several records."""

import re
from urllib.parse import urljoin

from crawler.document import Link
from crawler.indexes.model import Index
from crawler.indexes.scripts import json_object

_ESCAPED_APOSTROPHE = re.compile(rb"(\\\\)|\\(')")  # older versions write one, which JSON forbids


def read_search_index(body: bytes, url: str) -> Index:
    root = urljoin(url, ".")
    texts: dict[tuple[str, str], list[str]] = {}
    for entry in json_object(_ESCAPED_APOSTROPHE.sub(rb"\1\2", body))["docs"]:
        heading = " » ".join(dict.fromkeys([entry["page"], entry["title"]]))
        texts.setdefault((entry["location"], heading), []).append(entry["text"])
    return Index(
        sections=[Link(root + path, heading, " ".join(parts)) for (path, heading), parts in texts.items()]
    )
