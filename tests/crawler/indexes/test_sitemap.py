import gzip
import tracemalloc

import pytest

from crawler.errors import Skipped
from crawler.indexes.sitemap import MAX_BYTES, Sitemap, read_sitemap

URL = "https://example.org/maps/sitemap.xml"
XML = """<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="http://example.org/image">
  <url><loc>
    https://example.org/a?x=1&amp;y=2
  </loc><image:image><image:loc>https://example.org/a.png</image:loc></image:image></url>
  <url><loc><![CDATA[https://example.org/ü]]></loc><lastmod>2024-01-01</lastmod></url>
  <url><loc>/c</loc></url>
  <url><loc>None</loc></url>
</urlset>"""
PAGES = ["https://example.org/a?x=1&y=2", "https://example.org/ü", "https://example.org/c"]


@pytest.mark.parametrize(
    "body",
    [
        XML.encode(),
        XML.encode("utf-8-sig"),
        XML.replace("UTF-8", "UTF-16").encode("utf-16"),
        ("\n  " + XML).replace("\n", "\r\n").encode(),
        gzip.compress(XML.encode()),
        XML.removesuffix("</urlset>").encode(),
    ],
    ids=["clean", "bom", "utf-16", "blank lines", "gzip", "cut short"],
)
def test_xml_gives_its_pages_however_it_was_saved(body):
    assert read_sitemap(body, URL) == Sitemap(PAGES)


def test_an_index_gives_sitemaps():
    body = b"<sitemapindex><sitemap><loc>https://example.org/1.xml.gz</loc></sitemap></sitemapindex>"
    assert read_sitemap(body, URL) == Sitemap([], ["https://example.org/1.xml.gz"])


def test_plain_text_gives_a_page_a_line():
    body = "https://example.org/a\r\n\r\n# note\r\n https://example.org/b".encode("utf-8-sig")
    assert read_sitemap(body, URL).pages == ["https://example.org/a", "https://example.org/b"]


@pytest.mark.parametrize(
    "body", [b"", b"<", b"Not found", b"<!doctype html><p>Gone<br><loc>https://a.b/</loc>"]
)
def test_what_is_no_sitemap_lists_nothing(body):
    assert read_sitemap(body, URL) == Sitemap()


def test_entities_are_never_expanded():
    body = """<!DOCTYPE urlset [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]>
        <urlset><url><loc>https://example.org/&a;&b;</loc></url></urlset>"""
    with pytest.raises(Skipped, match="DOCTYPE"):
        read_sitemap(body.encode(), URL)


def test_one_past_the_limit_is_refused_without_being_held():
    body = gzip.compress(b"<urlset>" + b" " * MAX_BYTES, compresslevel=1)
    tracemalloc.start()
    try:
        with pytest.raises(Skipped, match="over 50 MB"):
            read_sitemap(body, URL)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_damaged_gzip_is_refused_by_name():
    with pytest.raises(Skipped, match="damaged"):
        read_sitemap(gzip.compress(XML.encode())[:-30], URL)
