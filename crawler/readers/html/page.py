"""A parsed page, with the role of each element that is more than its tag."""

from crawler.readers.html import idioms
from crawler.readers.html.idioms import ARTICLE, CHROME, CONTENTS, FORMULA, MAIN, PERMALINK, SKIP, SUSPECT
from crawler.readers.html.tree import Element, all_text

_REGIONS = frozenset((CHROME, SUSPECT, CONTENTS, MAIN, ARTICLE))
_WRAPPERS = frozenset(("html", "body"))
_NEVER_REGIONS = frozenset(["pre", "code", "h1", "h2", "h3", "h4", "h5", "h6", "dt", "dd", "em", "strong", "b", "i"])
_NAMED_REGIONS = frozenset(("div", "td", "table", "ul"))
MAX_CLASS_CHARS = 1_000
MAX_NOTICE_CHARS = 400


class Page:
    """The tree is never changed, so one parse serves the main content, the whole page and a selector."""

    def __init__(self, root: Element, url: str) -> None:
        self.root = root
        self.url = url
        self.roles: dict[Element, str] = {}
        self.regions: dict[Element, str] = {}  # what may be chrome or the main content, in page order
        self._above_skipped: set[Element] = set()
        for element in root.iter():
            attributes = element.items()
            tag = element.tag
            if (attributes or tag in idioms.TAG_ROLES) and (role := _role(element, tag, attributes)):
                self._assign(element, role)

    def _assign(self, element: Element, role: str) -> None:
        if role == SKIP:
            self.skip(element)
        elif role in _REGIONS:
            self.regions[element] = role
        else:
            self.roles[element] = role

    def skip(self, element: Element) -> None:
        self.roles[element] = SKIP
        for ancestor in element.iterancestors():
            if ancestor in self._above_skipped:
                break
            self._above_skipped.add(ancestor)

    def has_skipped(self, element: Element) -> bool:
        return element in self._above_skipped

    def text(self, element: Element) -> str:
        """The text of an element, less its skipped parts."""
        if element not in self._above_skipped:
            return all_text(element)
        parts = [element.text or ""]
        for child in element:
            if self.roles.get(child) != SKIP:
                parts.append(self.text(child))
            parts.append(child.tail or "")
        return "".join(parts)


def _role(element: Element, tag: str, attributes: list[tuple[str, str]]) -> str:
    role = idioms.TAG_ROLES.get(tag, "")
    if role == SKIP:
        return FORMULA if tag == "script" and "math/tex" in element.get("type", "") else SKIP
    if tag == "noscript":
        return SKIP if _is_notice(element) else ""
    named = stated = ""
    hidden = False
    for name, value in attributes:
        if name == "class":
            named = idioms.class_role(value[:MAX_CLASS_CHARS]) or named
        elif name == "href" or name == "title":
            continue
        elif name == "id":
            if tag in _NAMED_REGIONS:
                named = named or idioms.id_role(value)
        elif name == "role":
            stated = idioms.ARIA_ROLES.get(value, "")
        elif name == "style":
            hidden = hidden or _hides(element, value)
        elif name == "hidden":
            hidden = hidden or value != "until-found"
    if not (hidden or named or stated or role) or tag in _WRAPPERS:
        return ""
    if hidden or named == SKIP:
        if not _is_folded(element) and (hidden or tag not in ("pre", "code") or _only_numbers(element)):
            return SKIP
        named = ""
    if named == PERMALINK:
        words = all_text(element).strip().lower() if tag == "a" else "?!"
        return (
            SKIP if len(words) < 2 or words.startswith(("link to", "permalink", "section titled")) else role
        )
    if named in _REGIONS and (tag in _NEVER_REGIONS or role in (MAIN, CHROME)):
        named = ""
    return stated or named or role


def _hides(element: Element, style: str) -> bool:
    found = idioms.HIDING_STYLE.search(style)
    # A font size of 0 on a wrapper is a layout trick: its children set their own.
    return found is not None and not (found[0].startswith("font") and any(c.get("style") for c in element))


def _is_notice(noscript: Element) -> bool:
    """Most <noscript>s ask for JavaScript or hold a tracker, but some hold the whole page."""
    return len(all_text(noscript).strip()) < MAX_NOTICE_CHARS


def _only_numbers(element: Element) -> bool:
    return "".join(all_text(element).split()).isdigit()


def _is_folded(element: Element) -> bool:
    """Whether hidden text is a click away (a tab, an accordion) or streamed by React into its place."""
    if element.get("role") in ("tabpanel", "region") or element.get("id", "").startswith("S:"):
        return True
    if element.tag not in ("div", "section", "pre", "dd", "li"):
        return False
    return element.get("data-state") is not None or bool(idioms.FOLDED.search(element.get("class", "")))
