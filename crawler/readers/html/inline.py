"""The walk of the tree, and the elements that stay inside a line."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

from crawler.document import Format
from crawler.readers.blocks import fence_for
from crawler.readers.html import code
from crawler.readers.html.idioms import BADGE, FORMULA, SKIP
from crawler.readers.html.page import Page
from crawler.readers.html.tree import Element, all_text
from crawler.readers.html.writer import LINE_BREAK, Writer
from crawler.readers.links import Resolver
from crawler.readers.text import one_line

Handler = Callable[[Any, Element], None]

MAX_ICON_BYTES = 16
_EDGES = " \t\r\n\xa0" + LINE_BREAK
_FILE_NAME = re.compile(r"\S+\.(?:png|jpe?g|gif|svg|webp)", re.IGNORECASE)
_URL_ESCAPES = str.maketrans({" ": "%20", "(": "%28", ")": "%29", "<": "%3C", ">": "%3E"})


class InlineRenderer:
    """An element with no handler, such as a span, is only its text."""

    handlers: ClassVar[dict[str, Handler]]

    def __init__(self, page: Page, format: Format, resolve: Resolver) -> None:
        self.page = page
        self.out = Writer(format)
        self.references: dict[str, int] = {}  # by URL, in the "citations" format
        self._format = format
        self._resolve = resolve
        self._emphasis = self.out.marks  # off inside emphasis, headings and terms
        self._in_link = False
        self._flat = False  # inside a cell, heading or term, where blocks only leave a space

    def walk(self, element: Element) -> None:
        """Renders what an element holds. Every element of a page passes here, so it is kept short."""
        out, role_of, handler_of = self.out, self.page.roles.get, self.handlers.get
        if text := element.text:
            out.parts.append(text)
        for child in element:
            if handler := handler_of(role_of(child) or child.tag):
                handler(self, child)
            elif len(child):
                self.walk(child)
            elif text := child.text:
                out.parts.append(text)
            if text := child.tail:
                out.parts.append(text)

    def skip(self, element: Element) -> None:
        pass

    def line_break(self, element: Element) -> None:
        self.out.parts.append(LINE_BREAK)

    def spaced(self, element: Element) -> None:
        self.out.parts.append(" ")
        self.walk(element)
        self.out.parts.append(" ")

    def emphasis(self, element: Element) -> None:
        if not self._emphasis:
            self.walk(element)
            return
        parts, start = self.out.parts, len(self.out.parts)
        self._emphasis = False
        self.walk(element)
        self._emphasis = True
        if parts is self.out.parts:  # no block ended inside it
            mark = "**" if element.tag in ("b", "strong") else "*"
            parts[start:] = [_wrap("".join(parts[start:]), mark, mark)]

    def formula(self, element: Element) -> None:
        source = code.formula(element)
        self.out.parts.append(_wrap(source, "$", "$") if self.out.marks else source)

    def superscript(self, element: Element) -> None:
        """Without a mark, 2<sup>31</sup> would read as 231."""
        if (element.text or "").strip("-−+ ").isalnum() and element.text not in (
            "st",
            "nd",
            "rd",
            "th",
            "TM",
        ):
            self.out.parts.append("^")
        self.walk(element)

    def struck(self, element: Element) -> None:
        parts, start = self.out.parts, len(self.out.parts)
        self.walk(element)
        if self.out.marks and parts is self.out.parts:
            parts[start:] = [_wrap("".join(parts[start:]), "~~", "~~")]

    def code_span(self, element: Element) -> None:
        if not len(element):
            text = element.text or ""
        elif next(element.iter("a", "br", "div", "p"), None) is None:
            text = self.page.text(element)
        else:
            text = one_line(code.listing(self.page, element))
            links = [link for link in element.iter("a") if link.get("href")]
            self.out.line_links += [(link, one_line(self.page.text(link))) for link in links]
            if len(links) == 1 and self._format in ("raw", "citations") and not self._in_link:
                self.out.parts.append(self._linked(links[0], self.as_code(text)))
                return
        self.out.parts.append(self.as_code(text))

    def as_code(self, text: str) -> str:
        if not self.out.marks:
            return text
        if "`" not in text:
            return _wrap(text, "`", "`")
        fence = fence_for(text, 1)
        return _wrap(text, fence + " ", " " + fence)

    def image(self, element: Element) -> None:
        alt = one_line(element.get("alt", ""))
        if self._format == "raw" and (url := self._resolve(element.get("src", ""))):
            self.out.parts.append(f"![{alt}]({url.translate(_URL_ESCAPES)})")
        elif self.out.marks and alt and not _FILE_NAME.fullmatch(alt):
            # A word or two name an icon, unless they stand for a value in a cell or a formula.
            is_value = self._flat or "math" in element.get("class", "")
            if is_value or len(alt.encode()) > MAX_ICON_BYTES:
                self.out.parts.append(f" {alt} " if is_value or self._in_link else f"[{alt}]")

    def link(self, element: Element) -> None:
        if self._in_link or element.get("href") is None:
            self.walk(element)
            return
        out = self.out
        parts, start = out.parts, len(out.parts)
        self._in_link = True
        self.walk(element)
        self._in_link = False
        whole = parts is out.parts  # a card wraps its link around whole blocks
        text = "".join(parts[start:]) if whole else self._words(element)
        out.line_links.append((element, one_line(text.replace("`", "").replace(LINE_BREAK, " ")).strip("*")))
        if self._format in ("raw", "citations"):
            if whole:
                parts[start:] = [self._linked(element, text)]
            else:
                out.parts.append(self._linked(element, "link"))
        if element.tail is None and (following := element.getnext()) is not None and following.tag == "a":
            out.parts.append(" ")  # only their style parts them

    def _words(self, card: Element) -> str:
        shown = [child for child in card if self.page.roles.get(child) != SKIP]
        return " ".join([card.text or "", *map(self.page.text, shown)])

    def _linked(self, link: Element, text: str) -> str:
        url = self._resolve(link.get("href", "")).translate(_URL_ESCAPES)
        if not url or not text.strip(_EDGES):
            return text
        if self._format == "raw":
            return _wrap(text, "[", f"]({url})")
        return _wrap(text, "", f"[{self.references.setdefault(url, len(self.references) + 1)}]")

    def button(self, element: Element) -> None:
        """A button's label is text only where it titles a tab or an accordion."""
        titles = (
            element.get("role") == "tab"
            or next(element.iterancestors("h2", "h3", "h4", "dt"), None) is not None
        )
        if element.get("aria-expanded") and not element.get("aria-haspopup"):
            titles = titles or len(all_text(element).split()) > 2
        if titles and not all_text(element).strip().lower().startswith("copy"):
            self.spaced(element)


def _wrap(text: str, opening: str, closing: str) -> str:
    """Marks go inside the white space at the edges, which would undo them."""
    core = text.strip(_EDGES)
    if len(core) == len(text):
        return core and f"{opening}{core}{closing}"
    if not core:
        return text
    start = text.index(core[0])
    return f"{text[:start]}{opening}{core}{closing}{text[start + len(core) :]}"


INLINE_HANDLERS: dict[str, Handler] = {
    SKIP: InlineRenderer.skip,
    FORMULA: InlineRenderer.formula,
    BADGE: InlineRenderer.spaced,
    "br": InlineRenderer.line_break,
    "button": InlineRenderer.button,
    "img": InlineRenderer.image,
    "label": InlineRenderer.spaced,
    "sup": InlineRenderer.superscript,
    **dict.fromkeys(("del", "s", "strike"), InlineRenderer.struck),
    **dict.fromkeys(("b", "strong", "i", "em"), InlineRenderer.emphasis),
    **dict.fromkeys(("code", "tt", "kbd", "samp"), InlineRenderer.code_span),
}
