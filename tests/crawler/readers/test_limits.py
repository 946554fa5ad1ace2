"""No page holds a reader for longer than its caller allows."""

import time

import pytest

from crawler.errors import CrawlError, Skipped
from crawler.readers import deadline, read

URL = "http://docs.test/page"
LONG = {
    "text/html": b"<p>Fire the kiln." * 400_000,
    "text/markdown": b"Fire the [kiln](k).\n\n" * 400_000,
    "text/plain": b"Fire the kiln.\n\n" * 400_000,
    "application/jsonl": b'{"kiln": 1}\n' * 400_000,
}


@pytest.mark.parametrize("content_type", LONG)
def test_a_reader_stops_at_its_callers_deadline(content_type):
    with pytest.raises(CrawlError) as error:
        read(LONG[content_type], URL, content_type, deadline=time.monotonic() + 0.05)
    assert (error.value.code, error.value.url) == ("read_timeout", URL)
    assert read(b"1", URL, content_type).markdown


def test_a_reader_with_no_deadline_has_a_limit_of_its_own(monkeypatch):
    monkeypatch.setattr(deadline, "MAX_READ_CPU_S", 0.05)
    with pytest.raises(Skipped) as error:
        read(LONG["text/markdown"], URL, "text/markdown")
    assert error.value.code == "too_slow"


@pytest.mark.parametrize("opening", ["", "# "])
def test_a_million_brackets_are_read(opening):
    text = f"{opening}{'[' * 1_000_000}x]\n\nSee [this](next.md).\n"
    document = read(text.encode(), URL, "text/markdown")
    assert (document.markdown, document.link_urls) == (text, ["http://docs.test/next.md"])


def test_every_link_of_a_huge_paragraph_is_found():
    text = "".join(f"See [![badge](b.svg) page {n}](p{n}.md) too.\n" for n in range(1_500))
    assert len(read(text.encode(), URL, "text/markdown").links) == 1_500
