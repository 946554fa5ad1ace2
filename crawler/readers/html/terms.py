"""Which terms open a definition, in the forms that generators and people give one."""

from itertools import islice

from crawler.readers.html.idioms import SKIP
from crawler.readers.html.page import Page
from crawler.readers.html.tree import Element, all_text
from crawler.readers.text import one_line

MAX_NAMES = 24  # of one definition; a longer run of terms is a list
MAX_TITLE_CHARS = 300
MAX_MARKER_CHARS = 200


def defined(term: Element, text: str, is_link: bool) -> list[Element]:
    """The <dt>s that share a description with this first one. Empty for a label or an index's entry."""
    if not term.get("id") and (is_link or text.endswith((":", "："))):
        return []
    names = [term]
    for sibling in islice(term.itersiblings(), MAX_NAMES):
        if sibling.tag != "dt":
            return [] if _is_only_entries(sibling) else names
        names.append(sibling)
    return []


def _is_only_entries(description: Element) -> bool:
    if len(description) != 1 or description[0].tag != "dl" or (description.text or "").strip():
        return False
    return description[0].find("dd") is None or description[0].find("dt/a[@href]") is not None


def is_glossary(rows: list[list[Element]]) -> bool:
    """Whether a table has one column, with a header and then a term and its paragraphs in each row."""
    if len(rows) < 2 or any(len(row) > 1 for row in rows) or rows[0][0].tag != "th":
        return False
    return all(len(cell) > 1 and cell[0].tag == "p" and all_text(cell[0]).strip() for (cell,) in rows[1:])


def marker_name(page: Page, link: Element) -> str:
    """The name of an empty anchor that stands between blocks."""
    name, following = link.get("name", ""), link.getnext()
    if len(name) > MAX_MARKER_CHARS or len(link) or f"{link.text or ''}{link.tail or ''}".strip():
        return ""
    if following is None:
        ends_line = (parent := link.getparent()) is not None and parent.tag in ("p", "div", "li", "dd")
    else:
        is_hidden = page.roles.get(following) == SKIP and not (following.tail or "").strip()
        ends_line = is_hidden or following.tag in ("p", "hr")
    return one_line(name) if ends_line else ""


def bold_title(page: Page, paragraph: Element) -> str:
    """The first line of a short paragraph that opens in bold."""
    if not len(paragraph) or paragraph[0].tag not in ("b", "strong") or (paragraph.text or "").strip():
        return ""
    text = page.text(paragraph).strip()
    return one_line(text.partition("\n")[0]) if len(text) <= MAX_TITLE_CHARS else ""
