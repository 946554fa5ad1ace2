"""One element's role, from its tag and attributes."""

from collections.abc import Sequence
from itertools import chain, islice

from crawler.readers.html import idioms
from crawler.readers.html.idioms import BADGE, CHROME, FLEX, FORMULA, HIDDEN, MAIN, MEDIA, PERMALINK, SKIP
from crawler.readers.html.tree import HEADINGS, Element, all_text, is_longer

MAX_CLASS_CHARS = 1_000
MAX_SIBLINGS = 200
MAX_SYMBOL_CHARS = 3
MAX_LABEL_CHARS = 40
MAX_NOTICE_CHARS = 400  # most <noscript>s ask for JavaScript, but a longer one holds the page

REGIONS = frozenset((CHROME, idioms.SUSPECT, idioms.CONTENTS, MAIN, idioms.ARTICLE, idioms.HERO))
_NEVER_REGIONS = frozenset(("pre", "code", "dt", "dd", "em", "strong", *HEADINGS))
_REGIONS_BY_ID = frozenset(("div", "td", "table", "ul", "details"))
_PERMALINK_WORDS = ("link to", "permalink", "section titled", "source")
_PERMALINK_MARKS = ("#", "¶", "§", "🔗", "⚓", "⚓︎")
_GENERIC = ("div", "span")


def role_of(element: Element, tag: str, attributes: Sequence[object]) -> str:
    """Runs for most elements of a page, so it leaves early for the many that have no role."""
    role = idioms.TAG_ROLES.get(tag, "")
    named = stated = implied = ""
    hidden = False
    for name in attributes:
        if name == "class":
            named = idioms.class_role(element.get("class", "")[:MAX_CLASS_CHARS]) or named
        elif name == "id" and tag in _REGIONS_BY_ID:
            named = named or idioms.id_role(element.get("id", ""))
        elif name == "id" and tag == "span" and element.text is None and not len(element):
            implied = implied or idioms.TARGET
        elif name == "role":
            stated = idioms.ARIA_ROLES.get(element.get("role", ""), "")
            if tag in _GENERIC or "-" in tag:
                implied = idioms.ARIA_STRUCTURE.get(element.get("role", ""), implied)
        elif name == "data-as" and element.get("data-as") == "p":  # Mintlify's paragraphs
            implied = "p"
        elif name == "style":
            hidden = hidden or _hides(element, style := element.get("style", ""))
            if not hidden and (styled := idioms.style_role(style[:MAX_CLASS_CHARS])):
                implied = implied or (styled if _fits(element, tag, styled, role) else "")
        elif name == "hidden":
            hidden = hidden or element.get("hidden") != "until-found"
    if not (hidden or named or stated or implied or role) or tag in ("html", "body"):
        return ""
    if role == SKIP:
        return _role_of_non_text(element, tag)
    if (hidden or named == HIDDEN) and not _is_folded(element) and not _is_whole_page(element):
        return SKIP
    if role in (MEDIA, idioms.SCRIPT) and named not in (SKIP, idioms.SPOKEN):
        return role
    if named == idioms.SPOKEN:
        return _role_of_spoken(element)
    if named and not _fits(element, tag, named, role):
        named = ""
    if stated == MEDIA and not _fits(element, tag, MEDIA, role):
        stated = ""
    if named in (SKIP, idioms.LANGUAGE) or idioms.LINE_NUMBER in (named, implied):
        return SKIP
    if stated == BADGE:  # a tab's label, which must not run into the next
        return BADGE if tag in ("a", "span") and element.get("href") is None else ""
    if named in (FLEX, BADGE):
        return stated or implied or named
    return stated or named or role or implied


def is_label(element: Element) -> bool:
    """An SVG's title, or text for screen readers."""
    return (
        element.tag == "title"
        or idioms.class_role(element.get("class", "")[:MAX_CLASS_CHARS]) == idioms.SPOKEN
    )


def is_permalink(element: Element) -> bool:
    """For a link or span inside a heading, whatever its class."""
    if is_longer(element, MAX_LABEL_CHARS):
        return False
    text = all_text(element).strip()
    if element.tag == "a":
        is_named = text.lower().startswith((*_PERMALINK_WORDS[:-1], "copy link", "direct link"))
        return "#" in element.get("href", "") and (is_named or text in _PERMALINK_MARKS)
    is_marked = element.get("aria-hidden") == "true" or "anchor" in element.get("class", "")
    return is_marked and text in _PERMALINK_MARKS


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
    if named == MEDIA:
        return tag in ("i", "span") and _is_icon(element)
    if named == idioms.LINE_NUMBER:
        is_number = not len(element) and (element.text or "").strip().isdigit()
        return is_number and next(element.iterancestors("pre", "code"), None) is not None
    if named == idioms.LISTING:
        return tag in ("div", "code") and not role
    if named == idioms.CELL and tag == "td":
        return True
    if named in (idioms.TABLE, idioms.ROW, idioms.CELL, idioms.GLOSS, idioms.DENOMINATOR):
        return tag in _GENERIC
    if named == BADGE:
        return tag in ("span", "code")
    if named == FLEX:
        return not role
    return named != HIDDEN and role not in (MAIN, CHROME)


def _is_icon(element: Element) -> bool:
    if "material-" in element.get("class", ""):  # its text is a ligature
        return True
    if not len(element):
        return not (element.text or "").strip()
    return (
        len(element) == 1
        and element[0].tag == "svg"
        and not f"{element.text or ''}{element[0].tail or ''}".strip()
    )


def _role_of_spoken(element: Element) -> str:
    """Text for screen readers is kept where style alone shows the same: a fraction's bar, an icon."""
    if is_longer(element, MAX_LABEL_CHARS):
        return SKIP
    text, previous = all_text(element).strip(), element.getprevious()
    if 0 < len(text) <= MAX_SYMBOL_CHARS and all(character in "/⁄+-−±×^.,%" for character in text):
        return ""
    follows_icon = previous is not None and not (previous.tail or "").strip() and previous.tag in ("svg", "i")
    return MEDIA if follows_icon else SKIP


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


def _is_opened_by(panel: Element, title: Element) -> bool:
    for control in islice(title.iter(), 3):
        if control.get("aria-haspopup") is None and control.get("aria-expanded") is not None:
            return panel.get("id") is not None and control.get("aria-controls") == panel.get("id")
    return title.tag == "button" and bool(idioms.FOLDED.search(title.get("class", "")))


def _is_folded(element: Element) -> bool:
    """Whether hidden text is one click away, in a tab or an accordion."""
    if element.get("role") in ("tabpanel", "region"):
        return True
    if (previous := element.getprevious()) is not None and _is_opened_by(element, previous):
        return True
    if element.tag not in ("div", "section", "pre", "dd", "li"):
        return False
    return element.get("data-state") is not None or bool(idioms.FOLDED.search(element.get("class", "")))
