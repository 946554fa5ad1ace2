"""The fragment that leads to a heading or a term."""

from itertools import islice

from crawler.readers.html.tree import HEADINGS, Element, all_text
from crawler.readers.text import one_line

MAX_WRAPPERS = 5  # DocBook puts four divs between a section and its heading
MAX_ANCHOR_CHARS = 500


def anchor_of(element: Element) -> str:
    anchor = (
        element.get("id") or _permalink(element) or _inside(element) or _before(element) or _around(element)
    )
    return one_line(anchor) if len(anchor) <= MAX_ANCHOR_CHARS else ""


def _permalink(element: Element) -> str:
    for link in element.iter("a"):
        href = link.get("href", "")
        if href.startswith("#") and not any(map(str.isalnum, all_text(link))):
            return href[1:]
    return ""


def _inside(element: Element) -> str:
    for inner in element.iterdescendants("a", "span"):
        # DocBook's index terms get numbered ids, which change from one edition to the next.
        if (name := _name(inner)) and inner.get("class") != "indexterm":
            return name
    return ""


def _before(element: Element) -> str:
    """The id of an empty marker just before the element, or of a wrapper that the element opens."""
    for _ in range(MAX_WRAPPERS):
        previous, parent = element.getprevious(), element.getparent()
        if previous is not None:
            if len(previous) or (previous.text or "").strip() or (previous.tail or "").strip():
                return ""
            if name := _name(previous):
                return name
            element = previous
        elif parent is None or parent.tag in ("body", "main", "dl") or (parent.text or "").strip():
            return ""
        elif name := _name(parent):
            return name
        else:
            element = parent
    return ""


def _around(element: Element) -> str:
    """The id of a <section> that holds no other heading before this one."""
    parent = element.getparent()
    if parent is None or parent.tag != "section":
        return ""
    first = next((child for child in islice(parent, MAX_WRAPPERS) if child.tag in HEADINGS), None)
    return parent.get("id", "") if first is element else ""


def _name(element: Element) -> str:
    return element.get("id") or (element.get("name", "") if element.tag == "a" else "")
