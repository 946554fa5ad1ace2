"""Listings and formulas, as highlighters and typesetters leave them."""

import re
from itertools import islice

from crawler.readers.html.idioms import SKIP
from crawler.readers.html.page import Page
from crawler.readers.html.tree import Element, all_text
from crawler.readers.text import clean

_LANGUAGE = re.compile(
    r"(?<!\S)(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )([\w+#.-]{1,30})"
)
_LANGUAGE_NAME = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = frozenset(("default", "none", "text", "plain", "plaintext", "txt", "undefined"))
_LINE_CLASS = re.compile(r"(?<!\S)(?:line|code-line|token-line|ec-line|cm-line)(?!\S)")
_LINE_TAGS = ("div", "p", "li", "tr")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")


def listing(page: Page, pre: Element) -> str:
    """The code in an element, with its lines and indentation."""
    text = page.text(pre)
    if len(pre) and (
        "\n" not in text.strip() or next(pre.iter("br", "button", *_LINE_TAGS), None) is not None
    ):
        parts: list[str] = []
        _gather_lines(page, pre, parts)
        text = "".join(parts)
    return _LEADING_BLANK_LINES.sub("", clean(text).replace("\xa0", " ").rstrip())


def _gather_lines(page: Page, element: Element, parts: list[str]) -> None:
    """For highlighters that end a line with an element in place of a line end."""
    if element.text:
        parts.append(element.text)
    for child in element:
        tail = child.tail or ""
        if child.tag == "br":
            parts.append("\n")
        elif child.tag != "button" and page.roles.get(child) != SKIP:
            is_block = child.tag in _LINE_TAGS
            is_line = _LINE_CLASS.search(child.get("class", "")) is not None
            if is_block and parts and not parts[-1].endswith("\n"):
                parts.append("\n")
            count = len(parts)
            _gather_lines(page, child, parts)
            left_open = is_line if len(parts) == count else not parts[-1].endswith("\n")
            if (is_block or is_line) and left_open and not tail.startswith("\n"):
                parts.append("\n")
        if tail:
            parts.append(tail)


def language(pre: Element) -> str:
    for element in (*islice(pre.iter("code"), 1), pre, *islice(pre.iterancestors(), 7)):
        name = element.get("data-language") or element.get("data-lang") or element.get("language") or ""
        if (
            not name
            and element.tag not in ("body", "html")
            and (found := _LANGUAGE.search(element.get("class", "")))
        ):
            name = found[1]
        if _LANGUAGE_NAME.fullmatch(name):
            return "" if name.lower() in _NO_LANGUAGE else name.lower()
    return "rust" if "rust" in pre.get("class", "").split() else ""


def formula(element: Element) -> str:
    """One of the copies that a typesetter keeps of a formula: its TeX, or else its MathML's text."""
    for annotation in element.iter("annotation"):
        if "tex" in annotation.get("encoding", "").lower():
            return all_text(annotation)
    for math in element.iter("math"):
        return math.get("alttext") or " ".join(map(all_text, math.iter("mi", "mn", "mo", "mtext", "ms")))
    return element.get("aria-label") or all_text(element)
