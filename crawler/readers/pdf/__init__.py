"""A PDF's text, page by page, under the headings of its outline."""

import json
import signal
import subprocess
import sys
from collections import defaultdict, deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from crawler.document import Document, Format
from crawler.errors import Skipped
from crawler.readers.deadline import check_time, seconds_left, too_slow
from crawler.readers.layout import Layout
from crawler.readers.limits import MAX_PDF_CHARS, MAX_PDF_MEMORY_BYTES, MAX_PDF_PAGES, MAX_READ_CPU_S
from crawler.readers.links import LinkList
from crawler.readers.passages import cut, first_heading
from crawler.readers.text import clean, one_line, shorten

MAX_TITLE_CHARS = 500
MAX_WAIT_S = 5 * MAX_READ_CPU_S  # where the system does not limit CPU time
PAGES_NAMED = 10  # in a warning

_REFUSALS = {
    "locked": ("pdf_locked", "The PDF needs a password. Use an unlocked copy."),
    "damaged": ("pdf_damaged", "The PDF is damaged or cut short. Check that it opens in a viewer."),
    "crashed": (
        "pdf_damaged",
        "The PDF is damaged or takes too much memory. Check that it opens in a viewer.",
    ),
    "pages": ("pdf_too_long", f"The PDF has more than {MAX_PDF_PAGES:,} pages. Use it in parts."),
    "characters": ("pdf_too_long", f"The PDF has more than {MAX_PDF_CHARS:,} characters. Use it in parts."),
}


@dataclass(frozen=True, slots=True)
class _Bookmark:
    title: str
    level: int


def read_pdf(body: bytes, url: str, format: Format) -> Document:
    pdf = _extract(body, url)
    if "refusal" in pdf:
        raise Skipped(*_REFUSALS[pdf["refusal"]], url)
    layout, links, pictures = Layout(format), LinkList(url), []
    outline = defaultdict(list)
    for index, title, level in pdf["outline"]:
        if title := one_line(title):
            outline[index].append(_Bookmark(title, min(level + 1, 6)))
    for index, (text, has_objects) in enumerate(pdf["pages"]):
        if not (text := clean(text).strip()) and has_objects:
            pictures.append(index + 1)
        _write_page(text, f"page={index + 1}", outline[index], layout)
    if pictures and not layout.blocks:
        message = "The PDF has no text, only pictures of its pages. Run it through OCR first."
        raise Skipped("pdf_scanned", message, url)
    for address in pdf["addresses"]:
        links.add(address)
    markdown, passages = cut(layout.blocks)
    title = shorten(one_line(pdf["title"]), MAX_TITLE_CHARS) or first_heading(passages)
    return Document(title, markdown, passages, links.all(), warnings=_warnings(pictures))


def _extract(body: bytes, url: str) -> Any:
    limits = (MAX_PDF_PAGES, MAX_PDF_CHARS, MAX_READ_CPU_S, MAX_PDF_MEMORY_BYTES)
    command = [sys.executable, str(Path(__file__).with_name("extract.py")), *map(str, limits)]
    try:
        child = subprocess.run(
            command, input=body, capture_output=True, timeout=min(seconds_left(), MAX_WAIT_S)
        )
    except subprocess.TimeoutExpired:
        check_time()
        raise too_slow(url) from None
    if sys.platform != "win32" and child.returncode == -signal.SIGXCPU:
        raise too_slow(url)
    if child.returncode == 1 and b"MemoryError" not in child.stderr:  # Python's own failure, not the file's
        raise RuntimeError(child.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return {"refusal": "crashed"} if child.returncode else json.loads(child.stdout)


def _write_page(text: str, anchor: str, bookmarks: list[_Bookmark], layout: Layout) -> None:
    """A bookmark's heading is the line with its title. Where there is none, only the path changes."""
    layout.section = replace(layout.section, anchor=anchor)
    lines = [line.rstrip() for line in text.split("\n")]
    numbers = defaultdict[str, deque[int]](deque)
    for number, line in enumerate(lines if bookmarks else []):
        numbers[_key(line)].append(number)
    start = 0
    for bookmark in bookmarks:
        same = numbers[_key(bookmark.title)]
        while same and same[0] < start:
            same.popleft()
        found = same[0] if same else None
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


def _warnings(pictures: list[int]) -> tuple[str, ...]:
    if not pictures:
        return ()
    pages = ", ".join(map(str, pictures[:PAGES_NAMED])) + (", …" if len(pictures) > PAGES_NAMED else "")
    return (f"Pages with pictures and no text were left out ({pages}). OCR would read them.",)
