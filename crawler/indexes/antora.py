"""search-index.js of Antora's Lunr extension, which holds the text of every page in every version."""

import json
from urllib.parse import urljoin

from crawler.document import Link
from crawler.indexes.model import Index


def read_search_index(body: bytes, url: str) -> Index:
    text = body.decode(errors="replace")
    start = text.index("{", text.index('"store":{"documents"'))  # the inverted index before it is not needed
    sections = []
    for page in json.JSONDecoder().raw_decode(text, start)[0]["documents"].values():
        address = urljoin(url, page["url"].removeprefix("/"))
        sections.append(Link(address, page["title"], page["text"]))
        for part in page.get("titles", ()):
            # With `index_by_heading`, a part has a title and a text. Otherwise its text is the title.
            heading, words = (part["title"], part["text"]) if "title" in part else (part["text"], "")
            sections.append(Link(address, f"{page['title']} » {heading}", words))
    return Index(sections=sections)
