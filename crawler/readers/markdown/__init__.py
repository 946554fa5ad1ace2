"""Markdown stays as its author wrote it. It is parsed only to find its blocks, headings and links."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from crawler.document import Document, ReadOptions
from crawler.readers.blocks import Block, Section
from crawler.readers.html import read_html
from crawler.readers.html.tree import parse
from crawler.readers.limits import MAX_PARTS, too_many
from crawler.readers.links import LinkList, around
from crawler.readers.markdown.syntax import Syntax
from crawler.readers.passages import cut, first_heading
from crawler.readers.text import clean, one_line, shorten

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_HEADING_SOURCE_CHARS = 5_000  # room for a row of badges

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w\"'-]+:)(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^(title|description):[ \t]*(.*)", re.MULTILINE)
_CODE_OR_COMMENT = re.compile(
    r"^[ \t]*+(`{3,}+(?=[^`\n]*$)|~{3,}+).*?(?:^[ \t]*+\1|\Z)|`[^`\n]*`|<!--.*?(?:(?P<comment>-->)|\Z)",
    re.DOTALL | re.MULTILINE,
)
_STATED_ID = re.compile(r"\{#([\w-]+)\}$")
_LEAVES = ("heading_open", "paragraph_open", "table_open", "fence", "code_block")
_DEFAULTS = ReadOptions()


def read_markdown(text: str, url: str, options: ReadOptions = _DEFAULTS) -> Document:
    text, fields = clean(text), {}
    if text.count("\n") > MAX_PARTS:
        raise too_many("lines", url)
    if matter := _FRONT_MATTER.match(text):
        fields = {name: shorten(value.strip("\"' "), 500) for name, value in _FIELD.findall(matter[1])}
        text = text if options.format == "raw" else text[matter.end() :]
    if "<!--" in text:
        text = _CODE_OR_COMMENT.sub(lambda found: "" if found["comment"] else found[0], text)
    text = text.lstrip("\n").rstrip()

    links = LinkList(url)
    markdown, passages = cut(list(_blocks(text + "\n", url, links)) if text else [])
    title = fields.get("title") or first_heading(passages)
    document = Document(title, markdown, passages, links.all(), description=fields.get("description", ""))
    if options.select or options.format in ("text", "citations"):
        page = read_html(parse(f"<main>{Syntax(text, url).html()}</main>", url), url, options)
        return replace(document, markdown=page.markdown, passages=page.passages)
    return document


def _blocks(text: str, url: str, links: LinkList) -> Iterator[Block]:
    syntax = Syntax(text, url)
    tokens = syntax.blocks()
    lines = text.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    starts = [index for index, token in enumerate(tokens) if token.type in _LEAVES]
    if not starts:
        yield Block(text, Section())
    section, slugs = Section(), Counter[str]()
    for index, following in pairwise([*starts, len(tokens)]):
        token, (first, last) = tokens[index], _lines(tokens[index])
        start = offsets[first] if index != starts[0] else 0
        end = offsets[_lines(tokens[following])[0]] if following < len(tokens) else len(text)
        if token.type == "heading_open":
            title, anchor = _heading(tokens[index + 1].content, syntax, slugs)
            section = section.after(title, anchor, int(token.tag[1]))
        block = Block(text[start:end], section)
        if token.type == "fence":
            block.kind, block.head, block.fence = "code", text[start : offsets[first + 1]], token.markup
        elif token.type == "code_block":
            block.kind = "code"
        elif token.type == "table_open":
            block.kind, block.head = "table", text[start : offsets[min(first + 2, last)]]
        for inline in tokens[index:following]:
            if inline.type == "inline":
                block.link_chars += _add_links(inline.content, syntax, section, links)
        yield block


def _lines(token: "Token") -> Sequence[int]:
    assert token.map, "block tokens have their lines"
    return token.map


def _heading(source: str, syntax: Syntax, slugs: Counter[str]) -> tuple[str, str]:
    """Its words, and the id that it states or else the one that GitHub would give it."""
    stated = _STATED_ID.search(source)
    source = source[: stated.start()] if stated else source
    title = one_line("".join(map(_words, syntax.inline(source[:MAX_HEADING_SOURCE_CHARS], html=True))))
    slug = stated[1] if stated else re.sub(r"[^\w -]", "", title[:200].lower()).replace(" ", "-")
    slugs[slug] += 1
    return title, slug if slugs[slug] == 1 else f"{slug}-{slugs[slug] - 1}"


def _words(token: "Token") -> str:
    if token.type in ("softbreak", "hardbreak"):
        return " "
    return "" if token.type == "html_inline" else token.content


def _add_links(source: str, syntax: Syntax, section: Section, links: LinkList) -> int:
    """Returns how many characters the links take."""
    if not syntax.may_link(source):
        return 0
    line, spans, start, href = "", [], 0, ""
    for token in syntax.inline(source):
        if token.type == "link_open":
            start, href = len(line), str(token.attrs["href"])
        elif token.type == "link_close":
            spans.append((href, start, len(line)))
        line += _words(token)
    for href, start, end in spans:
        context = " ".join((around(line, start, end), *section.path[-1:]))
        links.add(href, one_line(line[start:end]), one_line(context))
    if not spans:
        links.add_bare(line)
    return sum(end - start + len(href) + len("[]()") for href, start, end in spans)
