"""What a reader makes of a response."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["markdown", "raw", "text", "citations"]
PassageKind = Literal["prose", "code", "table", "links"]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    format: Format = "markdown"
    select: str | None = None  # CSS or XPath, in place of the main content
    keep_html: bool = False


@dataclass(frozen=True, slots=True)
class Passage:
    """A slice of a page's Markdown. A page's passages tile it: each starts where the last one ends."""

    start: int
    end: int
    heading_path: tuple[str, ...] = ()
    anchor: str = ""  # the fragment that leads here, without "#"
    prefix: str = ""  # an opening fence or a table header that the slice cuts off
    suffix: str = ""  # a closing fence that the slice cuts off
    kind: PassageKind = "prose"
    addresses_ai: bool = False  # it gives instructions to an AI that reads it


@dataclass(frozen=True, slots=True)
class Link:
    url: str  # absolute, with its fragment
    text: str = ""
    context: str = ""  # the words around it
    in_content: bool = True  # False in menus, headers and footers


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    markdown: str
    passages: tuple[Passage, ...] = ()
    links: tuple[Link, ...] = ()
    language: str = ""
    description: str = ""
    refresh_url: str = ""  # where a meta refresh leads
    needs_js: bool = False  # an empty shell that scripts would fill
    generator: str = ""  # as <meta name="generator"> has it
    resources: tuple[str, ...] = ()  # absolute URLs of scripts and <link>s, which reveal a site's index
    warnings: tuple[str, ...] = ()  # what the reader had to leave out
    html: str = ""  # the main content, with ReadOptions.keep_html
    source: str = ""  # the whole body as text, with ReadOptions.keep_html

    @property
    def link_urls(self) -> list[str]:
        """Where the links lead: each URL once, with no fragment."""
        return list(dict.fromkeys(link.url.partition("#")[0] for link in self.links))
