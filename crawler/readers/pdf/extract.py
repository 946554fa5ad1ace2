"""The program that runs PDFium: a PDF on standard input, and its text as JSON on standard output.

PDFium cannot be interrupted, is not thread-safe, and spends on a page whatever the page asks for. A process
of its own can be limited and killed. This file imports nothing of the project, so that it starts quickly.
"""

import ctypes
import json
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import pypdfium2 as pdfium

_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def main(max_pages: int, max_chars: int, max_cpu_s: int, max_bytes: int) -> None:
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: max_cpu_s, resource.RLIMIT_AS: max_bytes}
        for kind, limit in limits.items():
            with suppress(ValueError):  # the limit is lower already, or macOS has no such limit
                resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    try:
        with closing(pdfium.PdfDocument(sys.stdin.buffer.read())) as pdf:
            found = _contents(pdf, max_chars) if len(pdf) <= max_pages else {"refusal": "pages"}
    except pdfium.PdfiumError as error:
        found = {"refusal": "locked" if error.err_code in _LOCKED else "damaged"}
    json.dump(found, sys.stdout)


def _contents(pdf: pdfium.PdfDocument, max_chars: int) -> dict[str, Any]:
    pages, addresses = [], dict[str, None]()
    for index in range(len(pdf)):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
            max_chars -= text_page.count_chars()
            if max_chars < 0:
                return {"refusal": "characters"}
            pages.append((text_page.get_text_bounded(), pdfium.raw.FPDFPage_CountObjects(page) > 0))
            addresses |= dict.fromkeys(_addresses(pdf, page))
    outline = [
        (destination.get_index(), bookmark.get_title(), bookmark.level)
        for bookmark in pdf.get_toc()
        if (destination := bookmark.get_dest())
    ]
    title = pdf.get_metadata_value("Title")
    return {"title": title, "pages": pages, "outline": outline, "addresses": list(addresses)}


def _addresses(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(), pdfium.raw.FPDF_LINK()
    while pdfium.raw.FPDFLink_Enumerate(page, position, link):
        action = pdfium.raw.FPDFLink_GetAction(link)
        if action and (size := pdfium.raw.FPDFAction_GetURIPath(pdf, action, None, 0)):
            address = ctypes.create_string_buffer(size)
            pdfium.raw.FPDFAction_GetURIPath(pdf, action, address, size)
            yield address.value.decode(errors="replace")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
