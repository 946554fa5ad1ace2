"""A PDF's text, page by page, under the headings of its outline."""

import ctypes
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import pypdfium2 as pdfium

from crawler.document import Document, Format
from crawler.errors import Skipped
from crawler.readers.layout import Layout
from crawler.readers.limits import MAX_PDF_CHARS, MAX_PDF_PAGES
from crawler.readers.links import LinkList
from crawler.readers.passages import cut, first_heading
from crawler.readers.text import clean, one_line, shorten

MAX_TITLE_CHARS = 500
PAGES_NAMED = 10  # in a warning

# PDFium is not thread-safe, even across documents. Its objects are closed under this lock too.
_LOCK = threading.Lock()
_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


@dataclass(frozen=True, slots=True)
class _Bookmark:
    title: str
    level: int


def read_pdf(body: bytes, url: str, format: Format) -> Document:
    try:
        with _LOCK, closing(pdfium.PdfDocument(body)) as pdf:
            return _read(pdf, url, format)
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Skipped("pdf_locked", "The PDF needs a password. Use an unlocked copy.", url) from error
        message = "The PDF is damaged or cut short. Check that it opens in a viewer."
        raise Skipped("pdf_damaged", message, url) from error


def _read(pdf: pdfium.PdfDocument, url: str, format: Format) -> Document:
    if len(pdf) > MAX_PDF_PAGES:
        message = f"The PDF has {len(pdf):,} pages, and the limit is {MAX_PDF_PAGES:,}. Use it in parts."
        raise Skipped("pdf_too_long", message, url)
    layout, links, outline = Layout(format), LinkList(url), _outline(pdf)
    pictures, chars = [], 0
    for index in range(len(pdf)):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
            chars += text_page.count_chars()
            if chars > MAX_PDF_CHARS:
                message = f"The PDF has more than {MAX_PDF_CHARS:,} characters. Use it in parts."
                raise Skipped("pdf_too_long", message, url)
            text = clean(text_page.get_text_bounded()).strip()
            if not text and pdfium.raw.FPDFPage_CountObjects(page):
                pictures.append(index + 1)
            for address in _addresses(pdf, page):
                links.add(address)
        _write_page(text, f"page={index + 1}", outline[index], layout)
    if pictures and not chars:
        message = "The PDF has no text, only pictures of its pages. Run it through OCR first."
        raise Skipped("pdf_scanned", message, url)
    markdown, passages = cut(layout.blocks)
    title = shorten(one_line(pdf.get_metadata_value("Title")), MAX_TITLE_CHARS) or first_heading(passages)
    return Document(title, markdown, passages, links.all(), warnings=_warnings(pictures))


def _outline(pdf: pdfium.PdfDocument) -> dict[int, list[_Bookmark]]:
    """Bookmarks by page index."""
    outline = defaultdict(list)
    for bookmark in pdf.get_toc():
        destination, title = bookmark.get_dest(), one_line(bookmark.get_title())
        if destination and title:
            outline[destination.get_index()].append(_Bookmark(title, min(bookmark.level + 1, 6)))
    return outline


def _write_page(text: str, anchor: str, bookmarks: list[_Bookmark], layout: Layout) -> None:
    """A bookmark's heading is the line with its title. Where there is none, only the path changes."""
    layout.section = replace(layout.section, anchor=anchor)
    lines = [line.rstrip() for line in text.split("\n")]
    keys = [_key(line) for line in lines] if bookmarks else []
    start = 0
    for bookmark in bookmarks:
        key = _key(bookmark.title)
        found = next((number for number in range(start, len(keys)) if keys[number] == key), None)
        if found is not None:
            _write_lines(lines[start:found], layout)
            start = found + 1
        layout.section = layout.section.after(bookmark.title, anchor, bookmark.level)
        if found is not None:
            layout.heading(lines[found].strip(), bookmark.level)
    _write_lines(lines[start:], layout)


def _key(heading: str) -> str:
    """A heading less its number, which the outline may lack."""
    return "".join(filter(str.isalpha, heading)).casefold() or heading


def _write_lines(lines: list[str], layout: Layout) -> None:
    if text := "\n".join(lines).strip():
        layout.paragraph(text)


def _addresses(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(), pdfium.raw.FPDF_LINK()
    while pdfium.raw.FPDFLink_Enumerate(page, position, link):
        action = pdfium.raw.FPDFLink_GetAction(link)
        if action and (size := pdfium.raw.FPDFAction_GetURIPath(pdf, action, None, 0)):
            address = ctypes.create_string_buffer(size)
            pdfium.raw.FPDFAction_GetURIPath(pdf, action, address, size)
            yield address.value.decode(errors="replace")


def _warnings(pictures: list[int]) -> tuple[str, ...]:
    if not pictures:
        return ()
    pages = ", ".join(map(str, pictures[:PAGES_NAMED])) + (", …" if len(pictures) > PAGES_NAMED else "")
    return (f"Pages with pictures and no text were left out ({pages}). OCR would read them.",)
