"""Gathers text into lines as a walk of the tree finds it, and gives each link its context."""

from crawler.document import Format
from crawler.readers.deadline import check_time
from crawler.readers.html.tree import Element
from crawler.readers.layout import Layout
from crawler.readers.links import CONTEXT_CHARS, around
from crawler.readers.text import one_line

LINE_BREAK = "\0"  # no parsed text holds it


class Writer(Layout):
    def __init__(self, format: Format) -> None:
        super().__init__(format)
        self.parts: list[str] = []  # of the line being gathered; a new list for each line
        self.line_links: list[tuple[Element, str]] = []  # in that line, with their text
        self.links: dict[Element, tuple[str, str]] = {}  # text and context

    def take_line(self, line_break: str = " ") -> str:
        """The text gathered so far, with white space collapsed as a browser does."""
        check_time()
        text, self.parts = "".join(self.parts), []
        if LINE_BREAK in text:
            text = line_break.join(filter(None, map(one_line, text.split(LINE_BREAK))))
        else:
            text = one_line(text)
        return text

    def place_links(self, line: str) -> None:
        """Gives the links met since the last call their context: the line, its item, its heading."""
        setting = self.section.path[-1] if self.section.path else ""
        for item in reversed(self.items):
            if item.lead:
                setting = f"{item.lead} {setting}"
                break
        start = 0
        for element, text in self.line_links:
            check_time()
            words = line
            if len(line) > 2 * CONTEXT_CHARS:
                start = max(start, line.find(text, start, start + 5_000))
                words = around(line, start, start + len(text))
            self.links[element] = (text, setting if words == text else f"{words} {setting}".rstrip())
            self.link_chars += len(text) + 4  # with the marks and line end around it
        self.line_links = []

    def end_paragraph(self) -> None:
        if self.parts:
            text = self.take_line("\n")
            if text:
                if self.line_links:
                    self.place_links(text)
                self.paragraph(text)
