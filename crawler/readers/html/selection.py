"""A caller's CSS or XPath selector, in place of the main content."""

from cssselect import SelectorError
from lxml import etree
from parsel import Selector

from crawler.errors import CrawlError
from crawler.readers.html.tree import Element
from crawler.readers.text import one_line

_XPATH_STARTS = ("/", "./", "(")


def check_selector(select: str) -> None:
    """Raises CrawlError("bad_selector") unless `select` is CSS or XPath."""
    _matches(etree.Element("html"), select)


def selected(root: Element, select: str, url: str) -> list[Element]:
    """What matches, in page order and less the matches inside other matches. A string is a paragraph."""
    matches = _matches(root, select)
    elements = {match for match in matches if isinstance(match, etree._Element)}
    found = []
    for match in matches:
        if not isinstance(match, etree._Element):
            found.append(paragraph := etree.Element("p"))
            paragraph.text = one_line(str(match))
        elif elements.isdisjoint(match.iterancestors()):
            found.append(match)
    if not found:
        message = f"Nothing on the page matches {select!r}. Check the selector, or fetch the page without it."
        raise CrawlError("selector_no_match", message, url)
    return found


def _matches(root: Element, select: str) -> list[object]:
    page = Selector(root=root, type="html")
    try:
        found = page.xpath(select) if select.lstrip().startswith(_XPATH_STARTS) else page.css(select)
    except (SelectorError, ValueError, RecursionError) as error:
        message = (
            f"{select!r} is not a selector ({error}). Give CSS, such as 'article .body', "
            "or XPath that starts with '/', such as '//article'."
        )
        raise CrawlError("bad_selector", message) from error
    return [match.root for match in found]
