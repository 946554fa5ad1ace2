"""The offline search index of Hugo's Docsy theme, which holds the text of every page."""

import json
from urllib.parse import urljoin

from crawler.document import Link
from crawler.indexes.model import Index


def read_search_index(body: bytes, url: str) -> Index:
    pages = [(urljoin(url, page["ref"]), page) for page in json.loads(body)]
    return Index(
        [Link(address, page["title"], page.get("description") or "") for address, page in pages],
        [Link(address, page["title"], page["body"]) for address, page in pages],
    )
