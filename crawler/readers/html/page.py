"""A parsed page, with the role of each element that is more than its tag."""

from crawler.readers.deadline import check_time
from crawler.readers.html.idioms import FLEX, PANEL, PERMALINK, SKIP, TABS, TAG_ROLES
from crawler.readers.html.roles import REGIONS, role_of
from crawler.readers.html.tabs import labelled_panels
from crawler.readers.html.tree import Element, all_text


class Page:
    """Nothing is removed from the tree, so one parse serves the content, the whole page and a selector."""

    def __init__(self, root: Element, url: str, title: str) -> None:
        self.root = root
        self.url = url
        self.title = title
        self.roles: dict[Element, str] = {}
        self.regions: dict[Element, str] = {}  # what may be chrome or the main content, in page order
        self.labels: dict[Element, Element] = {}  # of tab panels
        self._above_skipped: set[Element] = set()
        for element in root.iter():
            attributes = element.keys()
            tag = element.tag
            if (attributes or tag in TAG_ROLES) and (role := role_of(element, tag, attributes)):
                self._assign(element, role)

        for panel in self.labels:
            self.roles[panel] = PANEL

    def _assign(self, element: Element, role: str) -> None:
        check_time()
        if role in (SKIP, PERMALINK):
            self.skip(element)
        elif role == TABS:
            if labels := labelled_panels(element):
                self.labels |= labels
                self.skip(element)
        elif role == FLEX:
            _space_children(element)
        elif role in REGIONS:
            self.regions[element] = role
        else:
            self.roles[element] = role

    def skip(self, element: Element) -> None:
        self.roles[element] = SKIP
        for ancestor in element.iterancestors():
            if ancestor in self._above_skipped:
                break
            self._above_skipped.add(ancestor)

    def is_skipped(self, element: Element) -> bool:
        return self.roles.get(element) == SKIP or SKIP in map(self.roles.get, element.iterancestors())

    def text(self, element: Element) -> str:
        """The text of an element, less its skipped parts."""
        if element not in self._above_skipped:
            return all_text(element)
        check_time()
        parts = [element.text or ""]
        for child in element:
            if self.roles.get(child) != SKIP:
                parts.append(self.text(child))
            parts.append(child.tail or "")
        return "".join(parts)


def _space_children(element: Element) -> None:
    if len(element) > 1 and next(element.iterancestors("pre", "code"), None) is None and element.tag != "pre":
        for child in element:
            child.tail = child.tail or " "
