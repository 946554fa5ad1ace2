"""Responses to documents: Markdown, passages and links. Every function here is thread-safe."""

from dataclasses import replace

from w3lib.encoding import html_to_unicode

from crawler.document import Document, ReadOptions
from crawler.errors import CrawlError, Skipped
from crawler.readers.deadline import time_limit
from crawler.readers.embedded import embedded_texts
from crawler.readers.html import read_html
from crawler.readers.html.selection import check_selector
from crawler.readers.html.shells import is_thin
from crawler.readers.html.tree import parse
from crawler.readers.kinds import Kind, kind_of, media_type
from crawler.readers.limits import too_deep
from crawler.readers.markdown import read_markdown
from crawler.readers.pdf import read_pdf
from crawler.readers.plain import read_plain
from crawler.readers.records import read_json
from crawler.readers.text import clean, one_line

__all__ = ["check_selector", "clean", "is_readable", "read", "read_markdown"]

_DEFAULTS = ReadOptions()
_SNIFFED_BYTES = 1_445  # as the MIME Sniffing standard has it


def is_readable(content_type: str, url: str) -> bool:
    """Whether a body with this Content-Type header, which may be empty, is worth downloading."""
    return kind_of(content_type, url) is not None


def read(
    body: bytes, url: str, content_type: str, options: ReadOptions = _DEFAULTS, deadline: float | None = None
) -> Document:
    """Raises Skipped for a body past a limit or unreadable, and CrawlError for a selector that fails.

    Soon after `deadline`, a value of time.monotonic, it gives up with CrawlError("read_timeout").
    """
    with time_limit(url, deadline):
        return _read(body, url, content_type, options)


def _read(body: bytes, url: str, content_type: str, options: ReadOptions) -> Document:
    kind = "pdf" if body.startswith(b"%PDF-") else kind_of(content_type, url)
    if kind is None:
        raise _unsupported(one_line(media_type(content_type)), url)
    if options.select and kind not in ("html", "markdown"):
        message = "A selector needs an HTML or Markdown page. Fetch this one without it."
        raise CrawlError("selector_no_match", message, url)
    if kind == "pdf":
        return read_pdf(body, url, options.format)

    declaration = content_type
    if kind != "html":  # where a <meta charset> is only a code sample
        declaration = "; charset=" + html_to_unicode(content_type, body.replace(b"<", b" "))[0]
    source = html_to_unicode(declaration, body)[1]
    if not media_type(content_type) and "\0" in source[:_SNIFFED_BYTES]:
        raise _unsupported("binary data", url)
    try:
        document = _read_text(kind, source, url, options)
    except RecursionError:
        raise too_deep(url) from None
    if kind != "html" and not document.markdown and not document.warnings:
        document = replace(document, warnings=("The file is empty.",))
    return replace(document, source=clean(source)) if options.keep_html else document


def _unsupported(what: str, url: str) -> Skipped:
    message = f"Cannot read {what}. Give the URL of an HTML, Markdown, text, JSON or PDF page."
    return Skipped("unsupported_type", message, url)


def _read_text(kind: Kind, source: str, url: str, options: ReadOptions) -> Document:
    if kind == "markdown":
        return read_markdown(source, url, options)
    if kind == "json":
        return read_json(source, url, options.format)
    if kind == "plain":
        return read_plain(source, url)
    return _read_page(source, url, options)


def _read_page(source: str, url: str, options: ReadOptions) -> Document:
    """A page with next to no text may carry it as data for its scripts."""
    root = parse(source, url)
    page = read_html(root, url, options)
    if options.select or not (page.needs_js or is_thin(page.markdown)):
        return page
    texts = [text for text in embedded_texts(root, url) if text not in page.markdown]
    if not texts or (not page.needs_js and all(map(is_thin, texts))):
        return page
    # Scattered sentences may be only a part of the page, so a browser is still asked for.
    needs_js = page.needs_js and all(map(is_thin, texts))
    data = read_markdown("\n\n".join([page.markdown, *texts]), url, options)
    links = (*page.links, *data.links)
    return replace(
        page, markdown=data.markdown, passages=data.passages, links=links, needs_js=needs_js, warnings=()
    )
