"""Sitemaps as sitemaps.org has them: XML, indexes of sitemaps and plain text, each perhaps gzipped."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import cast
from urllib.parse import urljoin

from lxml import etree

from crawler.errors import Skipped

MAX_BYTES = 50 * 1024 * 1024  # the protocol's own limit, after decompression
CHUNK_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)


def read_sitemap(body: bytes, url: str) -> Sitemap:
    """Anything that is no sitemap, such as an error page, gives an empty one."""
    chunks = _chunks(body, url)
    head = next(chunks, b"").removeprefix(codecs.BOM_UTF8).lstrip()
    if head.startswith((b"<", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _read_xml(chain([head], chunks), url)
    lines = (line.strip() for line in io.BytesIO(b"".join(chain([head], chunks))))
    return Sitemap(
        [line.decode(errors="replace") for line in lines if line.startswith((b"http:", b"https:"))]
    )


def _chunks(body: bytes, url: str) -> Iterator[bytes]:
    file = io.BytesIO(body)
    stream = gzip.GzipFile(fileobj=file) if body.startswith(b"\x1f\x8b") else file
    try:
        while chunk := stream.read(CHUNK_BYTES):
            if stream.tell() > MAX_BYTES:
                raise Skipped("too_large", f"The sitemap {url} is over 50 MB. Split it into several.", url)
            yield chunk
    except (OSError, EOFError, zlib.error) as error:
        raise Skipped(
            "unreadable", f"The sitemap {url} is damaged ({error}). Publish it anew.", url
        ) from error


def _read_xml(chunks: Iterator[bytes], url: str) -> Sitemap:
    collector = _Collector(url)
    # Sitemaps often come from home-made templates, so a fault must not lose the other entries.
    target = cast("etree.ParserTarget", collector)  # lxml calls only the methods that a target has
    parser = etree.XMLParser(target=target, resolve_entities=False, recover=True)
    for chunk in chunks:
        parser.feed(chunk)
    parser.close()
    return collector.sitemap


class _Collector:
    """A parser target: no tree is built, so memory does not grow with the markup."""

    def __init__(self, url: str) -> None:
        self.sitemap = Sitemap()
        self._url = url
        self._path: list[str] = []
        self._text: list[str] = []

    def start(self, tag: str, attributes: object) -> None:
        self._path.append(tag.rpartition("}")[2])
        self._text.clear()

    def data(self, text: str) -> None:
        if self._path[-1:] == ["loc"]:
            self._text.append(text)

    def doctype(self, name: str, public_id: str | None, system_url: str | None) -> None:
        # The protocol has no use for one, and its entities would be expanded.
        if name.lower() != "html":
            raise Skipped("unreadable", f"The sitemap {self._url} has a DOCTYPE. Remove it.", self._url)
        self._path.append("html")

    def end(self, tag: str) -> None:
        # An image's or a video's <loc> lies one level deeper.
        if self._path == ["urlset", "url", "loc"]:
            self._add(self.sitemap.pages)
        elif self._path == ["sitemapindex", "sitemap", "loc"]:
            self._add(self.sitemap.sitemaps)
        self._path.pop()

    def close(self) -> None:
        pass

    def _add(self, urls: list[str]) -> None:
        location = "".join(self._text).strip()
        if location.startswith(("http://", "https://")):
            urls.append(location)
        elif location.startswith("/") and not location.startswith("//"):
            urls.append(urljoin(self._url, "/") + location[1:])
