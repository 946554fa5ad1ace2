"""One parse a page."""

import re
from itertools import accumulate, islice
from typing import TypeAlias

from lxml import etree
from parsel.selector import create_root_node

from crawler.errors import Skipped
from crawler.readers.deadline import check_time
from crawler.readers.limits import MAX_ATTRIBUTES, MAX_DEPTH, MAX_PARTS, too_deep, too_many

Element: TypeAlias = etree._Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_TOO_DEEP = etree.XPath("boolean(" + "/*" * (MAX_DEPTH + 1) + ")")
# Where libxml2 parts from browsers: it stops at a stray </body> or </html>, and nests what follows a <wbr>.
_MISREAD_TAGS = re.compile(r"<(?:/body|/html|wbr) ?/?>", re.IGNORECASE)
_ATTRIBUTE = r"""[\s/]*+[^\s>/][^\s>/=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?"""
_UP_TO_A_HUGE_TAG = re.compile(
    r"(?>[^<]++|<!--.*?(?:-->|\Z)|<(?![a-z])"
    rf"|<(?:script|style)(?>(?:{_ATTRIBUTE}){{0,{MAX_ATTRIBUTES}}})\s*+>.*?(?:</s(?:cript|tyle)|\Z)"
    rf"|<(?>(?:{_ATTRIBUTE}){{0,{MAX_ATTRIBUTES}}})[\s/]*+(?:>|\Z)){{0,1000}}",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)


class _Parser(etree.HTMLParser):
    """Gives plain elements. parsel's default, lxml.html, calls Python to choose a class for each one."""

    def __init__(self, *, recover: bool, encoding: str, huge_tree: bool) -> None:
        super().__init__(
            recover=recover,
            encoding=encoding,
            huge_tree=huge_tree,
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
        )


def parse(source: str, url: str) -> Element:
    if source.count("<") - source.count("</") > MAX_PARTS:
        raise too_many("elements", url)
    _check_attributes(source, url)
    root = create_root_node(_MISREAD_TAGS.sub("", source), _Parser)
    if 'id="S:' in source:
        _place_streamed_parts(root)
    if _TOO_DEEP(root):
        raise too_deep(url)
    return root


def _check_attributes(source: str, url: str) -> None:
    position = 0
    while (tags := _UP_TO_A_HUGE_TAG.match(source, position)) and tags.end() > position:
        position = tags.end()
        check_time()
    if position < len(source):
        message = (
            f"An element has more than {MAX_ATTRIBUTES:,} attributes. Look for another version of the page."
        )
        raise Skipped("too_many_parts", message, url)


def _place_streamed_parts(root: Element) -> None:
    """React sends the slow parts of a page last, hidden, for a script to move to their placeholders."""
    places = {name[2:]: place for place in root.iter("template") if (name := place.get("id", ""))[1:2] == ":"}
    for part in list(root.iterfind("body/div[@hidden]")):
        name = part.get("id", "")
        place = places.pop(name[2:], None) if name.startswith("S:") else None
        if place is not None and part not in islice(place.iterancestors(), MAX_DEPTH * 10):
            part.attrib.clear()
            place.tag = "span"
            place.append(part)


def is_longer(element: Element, chars: int) -> bool:
    """Whether an element's text is longer than `chars`, at a cost that does not grow with the element."""
    sizes = (len(inner.text or "") + len(inner.tail or "") or 1 for inner in element.iterdescendants())
    return any(total > chars for total in accumulate(sizes, initial=len(element.text or "")))


def all_text(element: Element) -> str:
    """The text of an element, hidden parts too."""
    if not len(element):
        return element.text or ""
    check_time()  # nested elements ask for the same text again and again
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)
