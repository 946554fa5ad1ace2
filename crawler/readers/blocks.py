"""What every reader turns a page into: blocks of text, each in a section."""

import re
from dataclasses import dataclass

from crawler.document import PassageKind
from crawler.readers.text import shorten

MAX_HEADING_CHARS = 120
MAX_TERM_CHARS = 80
TERM_LEVEL = 7  # below every heading


@dataclass(frozen=True, slots=True, eq=False)
class Section:
    """Text under one heading or term. Sections compare by identity, and no passage spans two."""

    path: tuple[str, ...] = ()
    anchor: str = ""
    level: int = 0
    parent: "Section | None" = None

    def under(self, title: str, anchor: str, level: int) -> "Section":
        """A section nested in this one. With no anchor of its own, this one's is the nearest."""
        title = shorten(title, MAX_TERM_CHARS if level >= TERM_LEVEL else MAX_HEADING_CHARS)
        return Section((*self.path, title), anchor or self.anchor, level, self)

    def after(self, title: str, anchor: str, level: int, within: "Section | None" = None) -> "Section":
        """The section that a heading opens here: it closes those as deep as itself, inside `within`."""
        parent = self
        while parent.parent and parent is not within and parent.level >= level:
            parent = parent.parent
        return parent.under(title, anchor, level)


@dataclass(slots=True)
class Block:
    """A paragraph, item, listing or table. Joined as they are, a page's blocks are its Markdown."""

    text: str  # with the line ends that follow it
    section: Section
    kind: PassageKind = "prose"
    link_chars: int = 0
    head: str = ""  # the opening fence or table header that `text` starts with
    fence: str = ""  # the closing fence that `text` ends with
    line: int = 0  # where it starts in an HTML file


def fence_for(code: str, shortest: int = 3) -> str:
    """A run of backticks longer than any in `code`."""
    longest = max(map(len, re.findall("`+", code))) if "`" in code else 0
    return "`" * max(shortest, longest + 1)
