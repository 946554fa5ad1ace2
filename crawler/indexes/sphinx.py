"""Sphinx: searchindex.js knows every page's titles, index entries and words; objects.inv only names."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any
from urllib.parse import quote, urljoin

import Stemmer
from pydantic_core import from_json

from crawler.document import Link
from crawler.indexes.model import Index, Wanted, WordIndex
from crawler.indexes.scripts import inflate

_STRING_OR_BARE_KEY = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|(?<=[{,])(\w++)(?=:)')
_TAG = re.compile(r"<[^<>]*>")
_INVENTORY_LINE = re.compile(r"^(.{1,500}?) \w+:\S+ -?\d+ (\S*) (.*)$", re.MULTILINE)


def read_search_index(body: bytes, url: str, suffix: str) -> Index:
    """`suffix` is what the builder adds to a document's name: ".html", or "/" for one folder a page."""
    literal = body[body.index(b"{") : body.rindex(b"}") + 1]
    if literal[1:2].isalpha():  # before Sphinx 5, keys were not quoted
        literal = _STRING_OR_BARE_KEY.sub(lambda match: match[1] or b'"%s"' % match[2], literal)
    data = from_json(literal)
    symbols = [name for _, name in _objects(data)]
    root = urljoin(url, ".")
    pages = [root + _path(name, suffix) for name in data["docnames"]]
    links = [
        Link(page, html.unescape(_TAG.sub("", title)))
        for page, title in zip(pages, data["titles"], strict=True)
    ]
    links += [
        Link(pages[page], title) for title, places in data.get("alltitles", {}).items() for page, _ in places
    ]
    return Index(
        links,
        words=_words(pages, [data["terms"], data.get("titleterms", {})]),
        names=lambda wanted: [Link(pages[page], name) for page, name in _names(data, wanted)],
        symbols=lambda: symbols,
    )


def _path(name: str, suffix: str) -> str:
    if suffix == "/" and name.rpartition("/")[2] == "index":
        return quote(name.removesuffix("index"))
    return quote(name) + suffix


def _names(data: dict[str, Any], wanted: Wanted) -> Iterator[tuple[int, str]]:
    if entries := data.get("indexentries"):  # which name every object too
        yield from ((place[0], name) for name in filter(wanted, entries) for place in entries[name])
    else:
        yield from ((page, name) for page, name in _objects(data) if wanted(name))


def _objects(data: dict[str, Any]) -> Iterator[tuple[int, str]]:
    for prefix, objects in data.get("objects", {}).items():
        # Before Sphinx 4.3, a prefix's objects were keyed by name.
        rows = ([*row, name] for name, row in objects.items()) if isinstance(objects, dict) else objects
        yield from ((row[0], f"{prefix}.{row[-1]}".lstrip(".")) for row in rows)


def _words(pages: list[str], tables: list[dict[str, Any]]) -> WordIndex:
    def listed(found: int | list[int]) -> list[int]:
        return [found] if isinstance(found, int) else found

    sizes = Counter(chain.from_iterable(listed(found) for table in tables for found in table.values()))
    if not sizes.keys() <= set(range(len(pages))):
        raise ValueError("a word is listed for a page that is not")
    # The index does not name its stemmer, and Sphinx has used both for English.
    stemmers = [Stemmer.Stemmer("porter"), Stemmer.Stemmer("english")]

    def find(word: str) -> set[int]:
        forms = {word, word.lower(), *(stemmer.stemWord(word.lower()) for stemmer in stemmers)}
        return {int(page) for table in tables for form in forms for page in listed(table.get(form, []))}

    return WordIndex(pages, [sizes[page] for page in range(len(pages))], find)


def read_inventory(body: bytes, url: str) -> Index:
    version, _project, _release, _note, packed = body.split(b"\n", 4)
    if version.strip() != b"# Sphinx inventory version 2":
        raise ValueError("not a Sphinx inventory")
    text = inflate(packed).decode(errors="replace")
    root = urljoin(url, ".")
    return Index(
        [
            Link(root + (uri[:-1] + name if uri.endswith("$") else uri), name if label == "-" else label)
            for name, uri, label in _INVENTORY_LINE.findall(text)
        ]
    )
