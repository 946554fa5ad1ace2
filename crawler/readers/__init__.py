"""Responses to documents: Markdown, passages and links."""

from w3lib.encoding import html_to_unicode

from crawler.document import Document, ReadOptions
from crawler.readers.html import read_html
from crawler.readers.html.selection import check_selector
from crawler.readers.text import clean

__all__ = ["check_selector", "clean", "is_readable", "read"]
_DEFAULTS = ReadOptions()


def is_readable(content_type: str, url: str) -> bool:
    return not content_type or any(word in content_type for word in ("html", "text/", "json", "pdf"))


def read(body: bytes, url: str, content_type: str, options: ReadOptions = _DEFAULTS) -> Document:
    return read_html(html_to_unicode(content_type, body)[1], url, options)
