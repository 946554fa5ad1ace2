"""One element's role, from its tag and attributes."""

from collections.abc import Sequence
from itertools import chain, islice

from crawler.readers.html import idioms
from crawler.readers.html.idioms import BADGE, CHROME, FLEX, FORMULA, HIDDEN, MAIN, PERMALINK, SKIP
from crawler.readers.html.tree import HEADINGS, Element, all_text

MAX_CLASS_CHARS = 1_000
MAX_SIBLINGS = 200
MAX_NOTICE_CHARS = 400  # most <noscript>s ask for JavaScript, but a longer one holds the page

REGIONS = frozenset((CHROME, idioms.SUSPECT, idioms.CONTENTS, MAIN, idioms.ARTICLE))
_NEVER_REGIONS = frozenset(("pre", "code", "dt", "dd", "em", "strong", *HEADINGS))
_REGIONS_BY_ID = frozenset(("div", "td", "table", "ul"))
_PERMALINK_WORDS = ("link to", "permalink", "section titled", "source")


def role_of(element: Element, tag: str, attributes: Sequence[object]) -> str:
    """Runs for most elements of a page, so it leaves early for the many that have no role."""
    role = idioms.TAG_ROLES.get(tag, "")
    named = stated = ""
    hidden = False
    for name in attributes:
        if name == "class":
            named = idioms.class_role(element.get("class", "")[:MAX_CLASS_CHARS]) or named
        elif name == "id" and tag in _REGIONS_BY_ID:
            named = named or idioms.id_role(element.get("id", ""))
        elif name == "role":
            stated = idioms.ARIA_ROLES.get(element.get("role", ""), "")
        elif name == "style":
            hidden = hidden or _hides(element, element.get("style", ""))
        elif name == "hidden":
            hidden = hidden or element.get("hidden") != "until-found"
    if not (hidden or named or stated or role) or tag in ("html", "body"):
        return ""
    if role == SKIP:
        return _role_of_non_text(element, tag)
    if (hidden or named == HIDDEN) and not _is_folded(element) and not _is_whole_page(element):
        return SKIP
    if named and not _fits(element, tag, named, role):
        named = ""
    if named in (SKIP, idioms.LANGUAGE):
        return SKIP
    if stated == BADGE:  # a tab's label, which must not run into the next
        return BADGE if tag in ("a", "span") and element.get("href") is None else ""
    return stated or named or role


def _fits(element: Element, tag: str, named: str, role: str) -> bool:
    """Whether a class name means here what it usually does."""
    if named == SKIP:
        return tag not in ("pre", "code") or "".join(all_text(element).split()).isdigit()
    if named == PERMALINK:
        words = all_text(element).strip().lower() if tag == "a" else "not a link"
        return len(words) < 2 or words.startswith(_PERMALINK_WORDS)
    if named in REGIONS:
        return tag not in _NEVER_REGIONS and role not in (MAIN, CHROME)
    if named == idioms.LANGUAGE:
        return tag == "span" and (following := element.getnext()) is not None and following.tag == "pre"
    if named == BADGE:
        return tag == "span"
    if named == FLEX:
        return not role
    return named != HIDDEN and role not in (MAIN, CHROME)


def _role_of_non_text(element: Element, tag: str) -> str:
    if tag == "script" and "math/tex" in element.get("type", ""):
        return FORMULA
    return "" if tag == "noscript" and len(all_text(element).strip()) > MAX_NOTICE_CHARS else SKIP


def _hides(element: Element, style: str) -> bool:
    found = idioms.HIDING_STYLE.search(style)
    if found is None:
        return False
    # Animation libraries render what will fade in with no opacity and a transform.
    if found[0].startswith("opacity") and ("transform" in style or "transition" in style):
        return False
    # A font size of 0 on a wrapper is a layout trick: its children set their own.
    return not (found[0].startswith("font") and any(child.get("style") for child in element))


def _is_whole_page(element: Element) -> bool:
    """Some sites hide everything until a script has styled it. Such a wrapper has nothing beside it."""
    if element.tag != "div" or next(element.iter("h1", "main"), None) is None:
        return False
    while (parent := element.getparent()) is not None and element.tag != "body":
        siblings = chain(element.itersiblings(preceding=True), element.itersiblings())
        others = list(islice(siblings, MAX_SIBLINGS))
        if len(others) == MAX_SIBLINGS or any(map(_has_text, others)):
            return False
        element = parent
    return True


def _has_text(element: Element) -> bool:
    return idioms.TAG_ROLES.get(element.tag) != SKIP and bool(all_text(element).strip())


def _is_folded(element: Element) -> bool:
    """Whether hidden text is one click away, in a tab or an accordion."""
    if element.get("role") in ("tabpanel", "region"):
        return True
    if element.tag not in ("div", "section", "pre", "dd", "li"):
        return False
    return element.get("data-state") is not None or bool(idioms.FOLDED.search(element.get("class", "")))
