"""Pages in their own order, for a `fetch` without a goal: from an offset, or around a passage."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from crawler.document import Document
from workers.models.results import Page, Window
from workers.models.text_form import page_block
from workers.pages.snapshots import PageSnapshot

Span = tuple[int, int]
CountTokens = Callable[[str], int]

_MAX_CHARS_A_TOKEN = 16


def share_out(
    snapshots: Sequence[PageSnapshot], offset: int, max_tokens: int, count: CountTokens
) -> list[Page]:
    """Each page gets an equal share of the budget, and what a short one leaves goes to the longer ones."""
    pages = {}
    left = max_tokens
    for place, snapshot in enumerate(sorted(snapshots, key=lambda snapshot: len(snapshot.document.markdown))):
        length = len(snapshot.document.markdown)
        share = max(left // (len(snapshots) - place), 1) if max_tokens else 0
        page = pages[snapshot.url] = _from_offset(snapshot, (min(offset, length), length), share, count)
        left -= count(page_block(page)) + 2 if page.markdown and max_tokens else 0
    return [pages[snapshot.url] for snapshot in snapshots]


def around(snapshot: PageSnapshot, span: Span, max_tokens: int, count: CountTokens) -> Page:
    """The section that holds the span. If that is too long, as much around the span as fits."""
    passages = snapshot.document.passages
    first, last = _place(snapshot.document, span[0]), _place(snapshot.document, span[1] - 1)
    heading_path = passages[first].heading_path

    def fits(first: int, last: int) -> bool:
        if first < 0 or last >= len(passages):
            return False
        in_section = all(
            passages[end].heading_path[: len(heading_path)] == heading_path for end in (first, last)
        )
        page = _cut(snapshot, (passages[first].start, passages[last].end))
        return in_section and (not max_tokens or count(page_block(page)) <= max_tokens)

    while True:
        before, after = first, last
        last += fits(first, last + 1)
        first -= fits(first - 1, last)
        if (first, last) == (before, after):
            return _from_offset(snapshot, (passages[first].start, passages[last].end), max_tokens, count)


def _from_offset(snapshot: PageSnapshot, span: Span, max_tokens: int, count: CountTokens) -> Page:
    """Ends between passages if one fits whole, and else anywhere."""
    start, end = span
    if not max_tokens or start == end:
        return _cut(snapshot, span)
    end = min(end, start + max_tokens * _MAX_CHARS_A_TOKEN)
    boundaries = [passage.end for passage in snapshot.document.passages if start < passage.end <= end]
    for ends in (boundaries, range(start + 1, boundaries[0] if boundaries else end)):
        fitting = bisect_right(
            ends, max_tokens, key=lambda end: count(page_block(_cut(snapshot, (start, end))))
        )
        if fitting:
            return _cut(snapshot, (start, ends[fitting - 1]))
    return _cut(snapshot, (start, start))


def _cut(snapshot: PageSnapshot, span: Span) -> Page:
    start, end = span
    document = snapshot.document
    window = Window(start=start, end=end, length=len(document.markdown))
    if start < end and document.passages:
        touched = document.passages[_place(document, start) : _place(document, end - 1) + 1]
        window.prefix, window.suffix = touched[0].prefix, touched[-1].suffix
        window.addresses_ai = any(passage.addresses_ai for passage in touched)
    return snapshot.cited.model_copy(update={"markdown": document.markdown[start:end], "window": window})


def _place(document: Document, offset: int) -> int:
    return bisect_right(document.passages, offset, key=lambda passage: passage.start) - 1
