"""Plain text stays as it is. Blank lines separate its paragraphs, and an underlined line is a heading."""

import re

from crawler.document import Document, ReadOptions
from crawler.readers.blocks import Block, Section
from crawler.readers.deadline import check_time
from crawler.readers.lines import numbered, source_lines, trimmed
from crawler.readers.links import LinkList
from crawler.readers.passages import cut, first_heading
from crawler.readers.text import one_line

_PARAGRAPH = re.compile(r"(?:.*\n)+?(?:(?:[ \t]*+\n)+|\Z)")
_UNDERLINED = re.compile(r"(?:([=*#~^-])\1{2,}+\n)? *+(\w.{0,119})\n([=*#~^-])\3{2,}+[ \t]*\n")


def read_plain(source: str, url: str, options: ReadOptions) -> Document:
    text, numbers = trimmed(*numbered(source, url))
    blocks, section = [], Section()
    levels: dict[tuple[str, str], int] = {}  # as in reStructuredText, by the order in which styles appear
    for paragraph in _PARAGRAPH.findall(text and text + "\n"):
        check_time()
        if heading := _UNDERLINED.match(paragraph):
            level = levels.setdefault((heading[1], heading[3]), min(len(levels) + 1, 6))
            section = section.after(one_line(heading[2]), "", level)
        blocks.append(Block(paragraph, section))
    links = LinkList(url)
    links.add_bare(text)
    markdown, passages = cut(blocks)
    lines = source_lines(markdown, numbers) if options.keep_lines else ()
    return Document(first_heading(passages), markdown, passages, links.all(), source_lines=lines)
