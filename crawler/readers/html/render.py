"""A page's elements to blocks. Lists, listings, tabs and tables are rendered here."""

from collections.abc import Iterable
from itertools import takewhile
from typing import ClassVar

from crawler.document import Format
from crawler.readers.blocks import TERM_LEVEL, Block, Section
from crawler.readers.html import code, tables, terms
from crawler.readers.html.anchors import anchor_of
from crawler.readers.html.idioms import GRID, LISTING, PANEL, ROW, SKIP, TABLE
from crawler.readers.html.inline import INLINE_HANDLERS, Handler
from crawler.readers.html.media import MEDIA_HANDLERS
from crawler.readers.html.page import Page
from crawler.readers.html.sections import SECTION_HANDLERS, SectionRenderer
from crawler.readers.html.tree import Element, is_in_sentence
from crawler.readers.html.writer import LINE_BREAK
from crawler.readers.layout import Item
from crawler.readers.links import Resolver
from crawler.readers.text import one_line

_PLAIN_BLOCKS = (
    *("address", "article", "aside", "body", "caption", "center", "details", "dialog", "div", "fieldset"),
    *("figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "main", "nav"),
    *("section", "summary", "tbody", "td", "tfoot", "th", "thead", "tr"),
)


_LISTING_PARENTS = ("div", "figure", "section", "article", "main", "body")


def _number(stated: str | None, default: int) -> int:
    return int(stated) if stated and stated.isdecimal() and len(stated) < 9 else default


class Renderer(SectionRenderer):
    def __init__(self, page: Page, format: Format, resolve: Resolver) -> None:
        super().__init__(page, format, resolve)
        self._spans = tables.Spans(page.url)
        self._numbers: list[int | None] = []  # the next number of each open list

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

    def panel(self, element: Element) -> None:
        self._boundary()
        if label := one_line(self.page.text(self.page.labels[element])):
            self.out.parts.append(label.rstrip(":") + ":")
            self._boundary()
        if not len(element) and not (element.text or "").strip():
            self.placeholder_block("[Not read: this tab loads on a click]")
        self.handlers.get(element.tag, Renderer.block)(self, element)

    def item_list(self, element: Element) -> None:
        self._numbers.append(_number(element.get("start"), 1) if element.tag == "ol" else None)
        self._boundary()
        self.walk(element)
        self._boundary()
        self._numbers.pop()

    def item(self, element: Element) -> None:
        if self._flat:
            self.spaced(element)
            return
        self.out.end_paragraph()
        self.out.locate(element)
        marker = "- "
        if element.tag == "blockquote":
            marker = "> "
        elif self._numbers and (number := self._numbers[-1]) is not None:
            number = _number(element.get("value"), number)
            marker, self._numbers[-1] = f"{number}. ", number + 1
        self.out.items.append(Item(marker, marker if marker == "> " else " " * len(marker)))
        self.walk(element)
        self.out.end_paragraph()
        self.out.items.pop()

    def listing(self, element: Element) -> None:
        self._write_code(code.listing(self.page, element) or code.editor_source(self.page, element), element)

    def _write_code(self, text: str, element: Element) -> None:
        if self._flat:
            self.out.parts += [" ", LINE_BREAK.join(map(self.as_code, text.split("\n"))), " "]
        elif text:
            self.out.end_paragraph()
            self.out.locate(element)
            self.out.code(text, code.language(element))
            for link in element.iter("a"):
                self.out.links[link] = (one_line(self.page.text(link)), "")

    def code_element(self, element: Element) -> None:
        """Some generators set a listing as <code> alone, or put <code> around <pre>."""
        if self._flat:
            self.code_span(element)
        elif len(element) and element.find(".//pre") is not None:
            self.walk(element)
        elif self._stands_alone(element) and code.is_listing(self.page, element):
            self.listing(element)
        else:
            self.code_span(element)

    def _stands_alone(self, element: Element) -> bool:
        if not len(element) and "\n" not in (element.text or ""):
            return False
        parent = element.getparent()
        return parent is not None and parent.tag in _LISTING_PARENTS and not is_in_sentence(element)

    def styled_code(self, element: Element) -> None:
        if not self.page.is_deeply_nested(element) and code.is_listing(self.page, element):
            self.listing(element)
        elif "mermaid" in element.get("class", "") and not len(element) and not (element.text or "").strip():
            self.placeholder_block("[Diagram]")
        else:
            self.handlers[element.tag](self, element)

    def table(self, element: Element) -> None:
        self._boundary()
        role = self.page.roles.get(element)
        is_grid = role == GRID and element.tag != "table"
        if is_grid:
            rows = tables.grid_rows(element)
        elif role == TABLE:
            rows = [] if self.page.is_deeply_nested(element) else tables.aria_rows(self.page, element)
        else:
            rows = list(tables.rows_of(self.page, element))
        if lines := code.numbered_lines(self.page, rows):
            self._write_code(lines, element)
            return
        if self._flat or not rows or not (is_grid or tables.holds_data(self.page, element, rows)):
            if not self._flat and terms.is_glossary(rows) and not tables.has_loose_text(self.page, element):
                self._glossary(element, rows)
            else:
                self.block(element)
            return
        for caption in element.iterchildren("caption"):
            self.block(caption)
        header_rows = 1 if is_grid else len(list(takewhile(tables.is_header, rows[:-1])))
        grid = self._spans.grid([self._cells(row) for row in rows], header_rows)
        names = tables.column_names(grid[:header_rows], max(map(len, grid)))
        body = []
        for cells, row in zip(rows[header_rows:], grid[header_rows:], strict=True):
            if any(row):
                body.append(row)
                if (outer := cells[0].getparent()) is not None and outer.get("id"):
                    self.out.locate(outer, len(body))
        self.out.locate(element)
        if body or any(names):
            self.out.table(names, body)

    def _glossary(self, table: Element, rows: list[list[Element]]) -> None:
        """A table of one column, each of whose rows is a term and then its description."""
        outside = self.out.section
        for caption in table.iterchildren("caption"):
            self.block(caption)
        self.block(rows[0][0])
        for (cell,) in rows[1:]:
            self.out.section = outside.under(
                one_line(self.page.text(cell[0])), anchor_of(cell[0]), TERM_LEVEL
            )
            self.block(cell)
        self.out.section = outside

    def _cells(self, row: list[Element]) -> list[tables.Cell]:
        self._in_cell = True
        texts = [
            ""
            if self.page.roles.get(cell) == SKIP
            else self._line(cell, emphasis=True) or self.cell_value(cell)
            for cell in row
        ]
        self._in_cell = False
        if self.out.line_links:
            self.out.place_links(" ".join(texts))
        return list(map(tables.Cell.of, row, texts))

    handlers: ClassVar[dict[str, Handler]] = {
        **INLINE_HANDLERS,
        **MEDIA_HANDLERS,
        **SECTION_HANDLERS,
        **dict.fromkeys((*_PLAIN_BLOCKS, ROW), SectionRenderer.block),
        **dict.fromkeys(("ul", "ol", "menu"), item_list),
        **dict.fromkeys(("li", "blockquote"), item),
        **dict.fromkeys(("pre", "xmp", "listing", "textarea"), listing),
        **dict.fromkeys(("table", GRID, TABLE), table),
        "code": code_element,
        LISTING: styled_code,
        PANEL: panel,
    }
