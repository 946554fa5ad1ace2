"""Which tables hold data, and how their spans become a plain grid."""

from collections.abc import Iterator
from dataclasses import dataclass

from crawler.errors import Skipped
from crawler.readers.html.idioms import CELL, ROW, SKIP
from crawler.readers.html.page import Page
from crawler.readers.html.tree import Element, all_text
from crawler.readers.limits import MAX_SPAN_CHARS

MAX_COLSPAN, MAX_ROWSPAN = 1_000, 65_534  # as the HTML standard clamps them
MAX_CELL_CODE_LINES = 2
_CELLS = ("td", "th")


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    columns: int = 1
    rows: int = 1

    @classmethod
    def of(cls, element: Element, text: str) -> "Cell":
        columns, rows = element.get("colspan") or element.get("aria-colspan"), element.get("rowspan")
        if columns is None and rows is None:
            return cls(text)
        return cls(text, _span(columns, MAX_COLSPAN) or 1, _span(rows, MAX_ROWSPAN) or MAX_ROWSPAN)


def _span(value: str | None, most: int) -> int:
    digits = (value or "").strip()[:9]
    return min(int(digits), most) if digits.isdecimal() else 1


def rows_of(page: Page, parent: Element) -> Iterator[list[Element]]:
    for child in parent:
        if page.roles.get(child) == SKIP or child.tag in ("caption", "table"):
            continue
        if child.tag != "tr":
            yield from rows_of(page, child)
        elif cells := [cell for cell in child if cell.tag in _CELLS]:
            yield cells


def grid_rows(grid: Element) -> list[list[Element]]:
    """The rows of a CSS grid, whose header cells give its width."""
    cells = list(grid)
    width = sum("table-header" in cell.get("class", "") for cell in cells) or 1
    return [cells[start : start + width] for start in range(0, len(cells), width)]


def aria_rows(page: Page, table: Element) -> list[list[Element]]:
    """The rows of a table made of other tags. Empty if any of its text is outside the cells."""
    rows = [list(_with_role(page, row, CELL)) for row in _with_role(page, table, ROW)]
    in_cells = "".join(page.text(cell) for row in rows for cell in row)
    is_whole = "".join(in_cells.split()) == "".join(page.text(table).split())
    return list(filter(None, rows)) if is_whole else []


def _with_role(page: Page, parent: Element, role: str) -> Iterator[Element]:
    for child in parent:
        if page.roles.get(child) == role:
            yield child
        elif page.roles.get(child) != SKIP:
            yield from _with_role(page, child, role)


def is_header(row: list[Element]) -> bool:
    if row[-1].tag not in _CELLS:
        return row[-1].get("role") == "columnheader"
    parent = row[0].getparent()
    group = None if parent is None else parent.getparent()
    if group is not None and group.tag == "thead":
        return True
    return row[-1].tag != "td" and all(cell.tag == "th" or not all_text(cell).strip() for cell in row)


def holds_data(page: Page, table: Element, rows: list[list[Element]]) -> bool:
    """False for a table that lays out a page, and for one whose content a Markdown row would mangle."""
    if len(rows) < 2 or max(map(len, rows)) < 2 or table.get("role") in ("presentation", "none"):
        return False
    if len(rows) == len(rows[0]) == 2 and len(rows[1]) == 1 and not all_text(rows[0][0]).strip():
        return False  # an admonition: its icon, its title, and its text below that
    has_header = is_header(rows[0])
    for inner in table.iterdescendants("table", "pre", "h1", "h2", "h3"):
        if inner.tag == "pre":
            if all_text(inner).strip().count("\n") >= MAX_CELL_CODE_LINES:
                return False
        elif not has_header:
            return False
    # Loose HTML leaves text between the cells, where a grid has no place for it.
    return table.tag != "table" or not has_loose_text(page, table)


def has_loose_text(page: Page, parent: Element) -> bool:
    if (parent.text or "").strip():
        return True
    for child in parent:
        if (child.tail or "").strip():
            return True
        if child.tag in _CELLS and parent.tag == "tr":
            continue
        if child.tag in ("caption", "colgroup") or page.roles.get(child) == SKIP:
            continue
        if parent.tag == "tr" or child.tag == "table":
            if page.text(child).strip():
                return True
        elif has_loose_text(page, child):
            return True
    return False


class Spans:
    """Lays cells out in a grid, and counts what that adds to one page."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._added = 0

    def grid(self, rows: list[list[Cell]], header_rows: int) -> list[list[str]]:
        """A cell stands on every row that it spans. In the header it also names every column."""
        grid: list[list[str]] = [[] for _ in rows]
        above: dict[int, tuple[str, int]] = {}  # by column: the text that reaches down, and to which row
        for number, (row, line) in enumerate(zip(rows, grid, strict=True)):
            for cell in row:
                self._fill(line, above, number)
                for column in range(max(1, min(cell.columns, MAX_COLSPAN - len(line)))):
                    text = cell.text if not column or number < header_rows else ""
                    if cell.rows > 1:
                        above[len(line)] = (text, number + cell.rows)
                    if column:
                        self._count(text)
                    line.append(text)
            last = max(above, default=-1)
            self._fill(line, above, number)
            while len(line) <= last:
                self._count("")
                line.append("")
                self._fill(line, above, number)
        return grid

    def _fill(self, line: list[str], above: dict[int, tuple[str, int]], number: int) -> None:
        while len(line) in above:
            text, until = above[len(line)]
            if until <= number:
                del above[len(line)]
                return
            self._count(text)
            line.append(text)

    def _count(self, text: str) -> None:
        self._added += len(text) + len(" | ")
        if self._added > MAX_SPAN_CHARS:
            message = (
                f"The page's table spans would add more than {MAX_SPAN_CHARS:,} characters. "
                "Select a part of the page without that table."
            )
            raise Skipped("table_too_large", message, self._url)


def column_names(header: list[list[str]], width: int) -> list[str]:
    """Several header rows as one."""
    columns: list[dict[str, None]] = [{} for _ in range(width)]
    for row in header:
        for names, name in zip(columns, row, strict=False):
            if name:
                names[name] = None
    return [" / ".join(names) for names in columns]
