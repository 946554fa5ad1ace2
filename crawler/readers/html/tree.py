"""One parse a page."""

import re
from typing import TypeAlias

from lxml import etree
from parsel.selector import create_root_node

from crawler.errors import Skipped
from crawler.readers.limits import MAX_DEPTH, MAX_ELEMENTS

Element: TypeAlias = etree._Element

_TOO_DEEP = etree.XPath("boolean(" + "/*" * (MAX_DEPTH + 1) + ")")
_EARLY_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)


class _Parser(etree.HTMLParser):
    """Gives plain elements. parsel's default, lxml.html, calls Python to choose a class for each one."""

    def __init__(self, *, recover: bool, encoding: str, huge_tree: bool) -> None:
        super().__init__(
            recover=recover,
            encoding=encoding,
            huge_tree=huge_tree,  # type: ignore[call-arg]
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
        )


def parse(source: str, url: str) -> Element:
    if source.count("<") - source.count("</") > MAX_ELEMENTS:
        message = f"The page has more than {MAX_ELEMENTS:,} elements. Look for a version split into pages."
        raise Skipped("too_many_elements", message, url)
    # Browsers read on after a stray </body> or </html>, where libxml2 would lose the rest.
    root = create_root_node(_EARLY_END.sub("", source), _Parser)
    if _TOO_DEEP(root):
        message = f"The page nests elements more than {MAX_DEPTH} deep. Look for another version of it."
        raise Skipped("too_deep", message, url)
    return root


def all_text(element: Element) -> str:
    """The text of an element, hidden parts too."""
    if not len(element):
        return element.text or ""
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)
