"""The elements that make blocks: headings, lists, definitions, listings and tables."""

from collections.abc import Iterable
from itertools import takewhile
from typing import ClassVar

from crawler.document import Format
from crawler.readers.blocks import TERM_LEVEL, Block, Section
from crawler.readers.html import code, tables
from crawler.readers.html.anchors import anchor_of
from crawler.readers.html.content import HEADINGS
from crawler.readers.html.idioms import GRID, NOTE, SKIP
from crawler.readers.html.inline import INLINE_HANDLERS, Handler, InlineRenderer
from crawler.readers.html.page import Page
from crawler.readers.html.tree import Element
from crawler.readers.html.writer import LINE_BREAK
from crawler.readers.layout import Item
from crawler.readers.links import Resolver
from crawler.readers.text import one_line

_PLAIN_BLOCKS = ["address", "article", "aside", "body", "caption", "center", "details", "dialog", "div", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "main", "nav", "p", "section", "summary", "tbody", "td", "tfoot", "th", "thead", "tr"]
MAX_TERMS = 8  # of one definition, to name it by
NOTE_CHARS = 3_000  # an element that is named a note and is longer is a part of the page


class Renderer(InlineRenderer):
    def __init__(self, page: Page, format: Format, resolve: Resolver) -> None:
        super().__init__(page, format, resolve)
        self._spans = tables.Spans(page.url)
        self._flat = False  # inside a cell, heading or term, where blocks only leave a space
        self._in_note = False
        self._numbers: list[int | None] = []  # the next number of each open list
        self._definition: Section | None = None  # the innermost open one
        self._outside_definition: Section | None = None  # where the open list's terms hang

    def render(self, elements: Iterable[Element]) -> list[Block]:
        for element in elements:
            role = self.page.roles.get(element, SKIP)
            self.handlers.get(element.tag if role == SKIP else role, Renderer.walk)(self, element)
            self.out.end_paragraph()
        if self.references:
            self.out.section = Section().under("References", "", 1)
            self.out.heading("References", 2)
            for url, number in self.references.items():
                self.out.tight, self.out.link_chars = number > 1, len(url)
                self.out.paragraph(f"[{number}]: {url}")
        return self.out.blocks

    def _boundary(self) -> None:
        if self._flat:
            self.out.parts.append(" ")
        else:
            self.out.end_paragraph()

    def _line(self, element: Element, emphasis: bool = False) -> str:
        """All that an element holds, on one line."""
        before = self._emphasis
        self._flat, self._emphasis = True, emphasis and before
        self.walk(element)
        self._flat, self._emphasis = False, before
        return self.out.take_line()

    def block(self, element: Element) -> None:
        self._boundary()
        self.walk(element)
        self._boundary()

    def note(self, element: Element) -> None:
        if element.tag not in ("div", "aside", "section") or len(self.page.text(element)) > NOTE_CHARS:
            self.handlers.get(element.tag, Renderer.walk)(self, element)
            return
        before, self._in_note = self._in_note, True
        self.block(element)
        self._in_note = before

    def heading(self, element: Element) -> None:
        if self._flat or self._in_note:
            self.block(element)
            return
        out, level = self.out, int(element.tag[1])
        out.end_paragraph()
        if (
            next(element.iter("p", "pre", "table", "ul"), None) is not None
            and len(self.page.text(element)) > 300
        ):
            self.block(element)  # it was never closed
        elif text := self._line(element):
            out.section = out.section.after(
                self._title(element, text), anchor_of(element), level, self._definition
            )
            out.place_links(text)
            out.link_chars = 0
            out.heading(text, level)

    def _title(self, element: Element, line: str) -> str:
        return (
            one_line(self.page.text(element))
            if self._format in ("raw", "citations")
            else line.replace("`", "")
        )

    def item_list(self, element: Element) -> None:
        start = element.get("start", "1")
        first = int(start) if start.isdecimal() and len(start) < 9 else 1
        self._numbers.append(first if element.tag == "ol" else None)
        self._boundary()
        self.walk(element)
        self._boundary()
        self._numbers.pop()

    def item(self, element: Element) -> None:
        if self._flat:
            self.spaced(element)
            return
        self.out.end_paragraph()
        marker = "- "
        if element.tag == "blockquote":
            marker = "> "
        elif self._numbers and (number := self._numbers[-1]) is not None:
            marker, self._numbers[-1] = f"{number}. ", number + 1
        self.out.items.append(Item(marker, marker if marker == "> " else " " * len(marker)))
        self.walk(element)
        self.out.end_paragraph()
        self.out.items.pop()

    def definitions(self, element: Element) -> None:
        self._boundary()
        outer = self._definition, self._outside_definition
        self._outside_definition = None
        self.walk(element)
        self._boundary()
        self._close_definition()
        self._definition, self._outside_definition = outer

    def _close_definition(self) -> None:
        if self._outside_definition:
            self.out.section, self._outside_definition = self._outside_definition, None

    def term(self, element: Element) -> None:
        if self._flat or next(element.iter("dd", "dl", "pre", "table"), None) is not None:
            self.block(element)
            return
        out, previous = self.out, element.getprevious()
        out.end_paragraph()
        if not (text := self._line(element)):
            return
        if previous is not None and previous.tag == "dt":
            out.tight = True  # another name for the same thing
        else:
            self._close_definition()
            is_label = text.endswith((":", "："))
            is_entry = bool(out.line_links) and text.replace("`", "").startswith(out.line_links[0][1])
            if element.get("id") or not (is_label or is_entry or self._in_note):
                self._open_definition(element, text)
        out.place_links(text)
        out.paragraph(text)

    def _open_definition(self, term: Element, text: str) -> None:
        names = [self._title(term, text)]
        for other in term.itersiblings():
            if other.tag != "dt":
                break
            if len(names) < MAX_TERMS:
                names.append(one_line(self.page.text(other)))
        else:
            return  # terms with nothing to define are a list, such as DocBook's contents
        self._outside_definition = self.out.section
        self._definition = self.out.section.under(", ".join(names), anchor_of(term), TERM_LEVEL)
        self.out.section = self._definition

    def description(self, element: Element) -> None:
        self._boundary()
        previous, count = element.getprevious(), len(self.out.blocks)
        self.out.tight = not self._flat and previous is not None and previous.tag == "dt"
        self.walk(element)
        self._boundary()
        if len(self.out.blocks) == count:
            self.out.tight = False

    def listing(self, element: Element) -> None:
        text = code.listing(self.page, element)
        if self._flat:
            self.out.parts += [" ", LINE_BREAK.join(map(self.as_code, text.split("\n"))), " "]
        elif text:
            self.out.end_paragraph()
            self.out.code(text, code.language(element))
            for link in element.iter("a"):
                self.out.links[link] = (one_line(self.page.text(link)), "")

    def code_element(self, element: Element) -> None:
        """Some generators set a listing as <code> alone, or put <code> around <pre>."""
        if len(element) and not self._flat:
            if element.find(".//pre") is not None:
                self.walk(element)
                return
            if "code-block" in element.get("class", "") or "white-space:pre" in element.get("style", ""):
                self.listing(element)
                return
        self.code_span(element)

    def table(self, element: Element) -> None:
        self._boundary()
        is_grid = element.tag != "table"
        rows = tables.grid_rows(element) if is_grid else list(tables.rows_of(self.page, element))
        if self._flat or not rows or not (is_grid or tables.holds_data(self.page, element, rows)):
            self.walk(element)
            self._boundary()
            return
        for caption in element.iterchildren("caption"):
            self.block(caption)
        header_rows = 1 if is_grid else len(list(takewhile(tables.is_header, rows[:-1])))
        grid = self._spans.grid([self._cells(row) for row in rows], header_rows)
        names = tables.column_names(grid[:header_rows], max(map(len, grid)))
        if (body := [row for row in grid[header_rows:] if any(row)]) or any(names):
            self.out.table(names, body)

    def _cells(self, row: list[Element]) -> list[tables.Cell]:
        texts = ["" if self.page.roles.get(cell) == SKIP else self._line(cell, emphasis=True) for cell in row]
        if self.out.line_links:
            self.out.place_links(" ".join(texts))
        return list(map(tables.Cell.of, row, texts))

    handlers: ClassVar[dict[str, Handler]] = {
        **INLINE_HANDLERS,
        **dict.fromkeys(_PLAIN_BLOCKS, block),
        **dict.fromkeys(HEADINGS, heading),
        **dict.fromkeys(("ul", "ol", "menu"), item_list),
        **dict.fromkeys(("li", "blockquote"), item),
        **dict.fromkeys(("pre", "xmp", "listing"), listing),
        **dict.fromkeys(("table", GRID), table),
        "code": code_element,
        "dl": definitions,
        "dt": term,
        "dd": description,
        NOTE: note,
    }
