"""What an icon stands for: its label, or else the tick or cross that it draws."""

import re
from itertools import islice

from crawler.readers.html.page import Page
from crawler.readers.html.roles import is_label
from crawler.readers.html.tree import Element, all_text
from crawler.readers.text import one_line

MAX_LABEL_CHARS = 60
MAX_PARTS = 12  # elements of one icon, with its wrappers
MAX_NAME_CHARS = 200

_NAMING = ("class", "data-icon", "icon", "name", "href", "xlink:href", "src")
# A cross comes first, since "not-supported" holds a tick's name.
_SIGNS = {
    "✗": re.compile(
        r"(?<![a-z])(?:x-?mark|times|cross|close|cancel|ban|unsupported|not[-_]\w+ed|unchecked|false)(?![a-z])"
        r"|(?:lucide|bi|icon|octicon|feather|ti|ph)-x(?![a-z])|(?<![a-z])no(?![\w-])"
    ),
    "✓": re.compile(r"(?<![a-z])(?:check(?:mark|ed)?|tick|done|yes|ok|supported|true)(?![a-z])"),
}
# Material and Lucide icons are often inlined with no name. These are the first numbers of their paths.
_OUTLINES = {
    **dict.fromkeys(("21 7 9 19", "9 16.17 4.83 12", "9 20.42 6.21 6.21", "20 6 9 17"), "✓"),
    **dict.fromkeys(("19 6.41 17.59 5", "18 6 6 18"), "✗"),
}
_DRAWN_BY = {"path": ("d",), "use": ("href", "xlink:href"), "img": ("src",), "i": ("class",)}
_NUMBER = re.compile(r"\d*\.?\d+")


class Icon:
    def __init__(self, page: Page, element: Element) -> None:
        self._parts = list(islice(page.shown_parts(element), MAX_PARTS))

    def label(self) -> str:
        """What a screen reader or a tooltip would say."""
        for part in self._parts:
            label = part.get("aria-label") or part.get("title") or part.get("alt") or ""
            label = one_line(label or (all_text(part) if is_label(part) else ""))
            if 0 < len(label) <= MAX_LABEL_CHARS:
                return label
        return ""

    def sign(self) -> str:
        names = [part.get(name, "")[-MAX_NAME_CHARS:] for part in self._parts for name in _NAMING]
        names += [part.text or "" for part in self._parts if "material-" in part.get("class", "")]
        words = " ".join(name.rpartition("/")[2] for name in names).lower()
        named = next((sign for sign, pattern in _SIGNS.items() if pattern.search(words)), "")
        return named or _OUTLINES.get(" ".join(_NUMBER.findall(self.drawing())[:4]), "")

    def drawing(self) -> str:
        """Equal for icons that look the same. Empty if there is no icon."""
        drawings = (part.get(name) for part in self._parts for name in _DRAWN_BY.get(str(part.tag), ()))
        return next(filter(None, drawings), "")[:MAX_NAME_CHARS]
