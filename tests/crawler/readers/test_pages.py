"""Small pages in the styles of documentation generators, each with what pages/expected.json asks of it."""

import json
import mimetypes
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from crawler.readers import read

PAGES = Path(__file__).with_name("pages")
EXPECTED = json.loads((PAGES / "expected.json").read_text(encoding="utf-8"))


def read_page(name, change=bytes):
    content_type = mimetypes.guess_type(name)[0] or ""
    return read(change((PAGES / name).read_bytes()), f"http://docs.test/{name}", content_type)


@pytest.mark.parametrize("name", EXPECTED)
def test_page_is_read_as_expected(name):
    document, expected = read_page(name), EXPECTED[name]
    markdown, lines = document.markdown, document.markdown.split("\n")
    paths = {unquote(urlsplit(link.url).path) for link in document.links}

    assert [text for text in expected.get("contains", []) if text not in markdown] == []
    assert [text for text in expected.get("lacks", []) if text in markdown] == []
    assert [text for text in expected.get("once", []) if markdown.count(text) != 1] == []
    for group in expected.get("same_line", []):
        assert any(all(text in line for text in group) for line in lines), group
    assert paths >= set(expected.get("links", []))
    assert not document.needs_js


@pytest.mark.parametrize("name", ["pygments-line-numbers.html", "guide.md", "api-response.json"])
@pytest.mark.parametrize(
    "change",
    [
        lambda body: body.replace(b"\n", b"\r\n"),
        lambda body: body.replace(b"\n", b"\r"),
        lambda body: body.decode().encode("utf-8-sig"),
        lambda body: body.decode().encode("utf-16"),
        lambda body: b"\n\n" + body + b"\n\n\n",
    ],
    ids=["crlf", "cr", "bom", "utf-16", "blank lines"],
)
def test_the_way_a_file_was_saved_makes_no_difference(name, change):
    assert read_page(name, change) == read_page(name)
