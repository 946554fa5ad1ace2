"""The text that a script-rendered page carries as data: Next.js, Nuxt, JSON-LD and their like."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from crawler.document import ReadOptions
from crawler.readers.deadline import check_time
from crawler.readers.html import read_html
from crawler.readers.html.tree import Element, parse

SENTENCE_BYTES = 40  # shorter strings are labels, slugs and ids

_STRING = re.compile(r'"((?:[^"\\\n]|\\.)*+)"?')
_STATE = re.compile(r"\s*(?:window\.)?__(?:NUXT|INITIAL_STATE|PRELOADED_STATE|APOLLO_STATE)__\s*=")
_FLIGHT = re.compile(r"\s*self\.__next_f\.push\(")  # Next.js's App Router streams its data in these calls
_FLIGHT_ROW = re.compile(rb"[0-9a-f]{1,8}:(?:T([0-9a-f]{1,8}),|(.*))")
_HTML = re.compile(r"</(?:p|div|h[1-6]|li|pre|table)>")
_PROGRAM = re.compile(r"_jsxs?\(|\bfunction\s*\w*\(|=>\s*[{(]|[;}]\s*\}|^\s*[\[{]\s*[\"\[{]")
_PROSE = re.compile(r"\w[.!?:](?:\s|$)|[。！？]|^#{1,6} ", re.MULTILINE)
_TITLES = ("title", "headline", "name", "question")
_NOT_CONTENT = re.compile(
    r"i18n|locale|translations?$|^messages$|nav|menu|footer|^class|^style|seo|^meta|cookie", re.I
)


def embedded_texts(root: Element, url: str) -> list[str]:
    """Pieces of Markdown, each once and in the data's order."""
    values: list[object] = []
    flight: list[str] = []
    for script in root.iter("script"):
        source = script.text or ""
        if script.get("type", "").lower() in ("application/json", "application/ld+json"):
            values.append(_json(source))
        elif _STATE.match(source):
            values.append(_literals(source))
        elif _FLIGHT.match(source):
            flight += _literals(source)
    values += _flight_rows("".join(flight).encode(errors="replace"))
    texts = dict.fromkeys(_prose(values))
    return [_as_markdown(text, url) for text in texts]


def _json(source: str | bytes) -> object:
    """None for data that does not parse, which leaves the page an empty shell, and reported as one."""
    check_time()
    with suppress(ValueError, RecursionError):
        return json.loads(source)
    return None


def _literals(program: str) -> list[str]:
    strings = (_json(f'"{literal}"') for literal in _STRING.findall(program))
    return [string for string in strings if isinstance(string, str)]


def _flight_rows(stream: bytes) -> Iterator[object]:
    """A row is JSON up to its line end, or text of a stated length."""
    position = 0
    while row := _FLIGHT_ROW.search(stream, position):
        position = row.end() + int(row[1] or "0", 16)
        yield stream[row.end() : position].decode(errors="replace") if row[1] else _json(row[2])


def _prose(value: object) -> Iterator[str]:
    check_time()
    if isinstance(value, str):
        is_program = "```" not in value and "<pre" not in value and _PROGRAM.search(value)
        is_long = len(value.encode(errors="replace")) >= SENTENCE_BYTES
        if is_long and not is_program and (_PROSE.search(value) or _HTML.search(value)):
            yield value.strip()
    elif isinstance(value, list):
        for item in value:
            yield from _prose(item)
    elif isinstance(value, dict):
        title = next((value[key] for key in _TITLES if isinstance(value.get(key), str)), "")
        texts = _prose(
            [item for key, item in value.items() if item != title and not _NOT_CONTENT.search(key)]
        )
        if first := next(texts, ""):
            if title and not first.startswith(("# ", "<h1")):
                yield "## " + " ".join(title.split())
            yield first
            yield from texts


def _as_markdown(text: str, url: str) -> str:
    if "```" in text or not _HTML.search(text):
        return text
    return read_html(parse(text, url), url, ReadOptions(format="raw")).markdown.strip()
