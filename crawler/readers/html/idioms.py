"""What generators mean by their tags, class names and attributes."""

import re
from functools import lru_cache

# Roles beyond HTML's own tags. The underscore keeps a page from using one as a tag.
SKIP = "_skip"  # never text: a control, a line number, something hidden
HIDDEN = "_hidden"  # skipped, unless it is a closed tab or accordion
CHROME = "_chrome"  # navigation or a dialog, by its own account
SUSPECT = "_suspect"  # named like chrome, as the wrappers of content often are too
CONTENTS = "_contents"  # a table of contents
MAIN = "_main"
ARTICLE = "_article"  # named like the content
PERMALINK = "_permalink"
LANGUAGE = "_language"  # a listing's label, which its fence repeats
FORMULA = "_formula"
GRID = "_grid"  # a table made of sibling divs
NOTE = "_note"  # an admonition, whose title opens no section
BADGE = "_badge"  # set off from its neighbours by style alone
FLEX = "_flex"  # sets its children apart by style alone
TABS = "_tabs"  # the bar that holds their labels
PANEL = "_panel"
FLOAT = "_float"  # written before the heading that it is shown beside


def _each(names: str, role: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), role)


TAG_ROLES = {
    **_each("head title script style template noscript noembed rp", SKIP),
    **_each("svg canvas iframe audio video select datalist", SKIP),
    **_each("nav dialog", CHROME),
    **_each("header footer aside", SUSPECT),
    **_each("math mjx-container", FORMULA),
    "main": MAIN,
    "article": ARTICLE,
}
ARIA_ROLES = {
    **_each("navigation banner contentinfo search dialog alertdialog menu menubar toolbar", CHROME),
    "tab": BADGE,
    "tablist": TABS,
    "complementary": SUSPECT,
    "tooltip": SKIP,
    "main": MAIN,
    "note": NOTE,
    "doc-toc": CONTENTS,
}
HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)"
    r"|(?:font-size|opacity)\s*:\s*0(?:\.0+)?[a-z%]*\s*(?:[;!]|$)"
    r"|(?:left|top|text-indent)\s*:\s*-\d{4})",
    re.IGNORECASE,
)
FOLDED = re.compile(r"(?<![a-z])tab(?!le)|Tab(?!le)|[Aa]ccordion|[Cc]ollaps|[Ee]xpand|[Dd]isclosure")


def _whole(names: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{'|'.join(names.split())})(?!\S)")


def _part(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words.split())})(?![a-z])")


# The first match counts. Names are lower-cased, with camelCase parted by hyphens.
_CLASS_ROLES = (
    (_whole("katex mwe-math-element"), FORMULA),
    (_whole("hidden d-none is-hidden"), HIDDEN),
    (_whole(r"sr-only visually-?hidden screen-reader-(?:text|only) material-(?:icons|symbols)\S*"), SKIP),
    (_whole(r"linenos? linenodiv line-?numbers?-(?:wrapper|rows) line-?number lnt? hljs-ln-numbers"), SKIP),
    (_whole(r"gutter rouge-gutter copy-?(?:button|btn) copy-to-clipboard clipboard-button"), SKIP),
    (_whole(r"math-jax(?:_preview|_display|_svg|_chtml)?"), SKIP),  # copies of the TeX in a script
    (_whole("viewcode-link srclink notable-traits test-arrow hideme out-of-band"), SKIP),  # Sphinx, rustdoc
    (_whole("lang"), LANGUAGE),
    (_whole("boring table-tabs"), SKIP),  # mdBook's hidden lines, Javadoc's filters
    (_whole("mw-editsection mw-jump-link printfooter catlinks"), SKIP),  # MediaWiki
    (_whole("header-?link hash-link header-anchor anchor anchor-?link permalink doc-anchor src"), PERMALINK),
    (_whole(r"\w+-column-summary"), GRID),
    (_whole("rightside"), FLOAT),
    (_whole(r"admonition\w* note tip warning caution important callout alert footnotes?"), NOTE),
    (_whole("starlight-aside custom-block hint footnote-list sidebar-title"), NOTE),
    (_whole("tabs tabbed-labels"), TABS),
    (_whole("badge stab classifier"), BADGE),
    (_part("toc table-of-contents on-this-page localtoc"), CONTENTS),
    (
        _part(r"nav navbar navigation navheader navfooter (?:top|side|left|sub|main)(?:nav|menu) menu"),
        SUSPECT,
    ),
    (_part(r"sidebar sphinxsidebar side-bar breadcrumbs? footer masthead topbar toolbar"), SUSPECT),
    (_part(r"pagination pager prev-next skip-(?:link|to) skiplink edit-(?:this-)?(?:page|link)"), SUSPECT),
    (
        _part(r"cookies? consent gdpr banner announcement newsletter modal popup ads? advert\w* promo"),
        SUSPECT,
    ),
    (_part(r"feedback rating share social last-updated related tagline searchmenu dropdown-panel"), SUSPECT),
    (_part(r"(?:language|version)-(?:select|selector|selection|switcher|picker)"), SUSPECT),
    (_whole(r"markdown(?:-body)? md-content rst-content vp-doc sl-markdown-content prose"), ARTICLE),
    (_whole(r"(?:main|article|docs?|post|entry|page)[-_](?:content|body)"), ARTICLE),
    (_whole("flex inline-flex d-flex"), FLEX),
)
_ID_ROLES = re.compile(
    r"(?P<chrome>(?:(?:site|page|docs?|top|left|right|main|side)[-_]?)?"
    r"(?:header|footer|nav|navbar|navigation|menu|sidebar)|breadcrumbs?|onetrust[-\w]+|feedback)"
    r"|(?:main|docs?|body|page|article)[-_]?(?:content|body)|content",
    re.IGNORECASE,
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# Utility classes, such as Tailwind's "md:block" and "bg-sidebar", describe looks only.
_UTILITY = re.compile(r"(?<!\S)(?:[^\s:\[(]*[:\[(]|(?:bg|text|border|[wh]|p[tl]?|m[tl]?|has|with|no)-)\S*")
_SHOWN_WHEN_WIDE = re.compile(r"(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table|contents)")


@lru_cache(maxsize=8192)
def class_role(classes: str) -> str:
    names = _WORD_START.sub("-", _UTILITY.sub("", classes)).lower()
    for pattern, role in _CLASS_ROLES:
        if pattern.search(names) and not (role == HIDDEN and _SHOWN_WHEN_WIDE.search(classes)):
            return role
    return ""


def id_role(name: str) -> str:
    found = _ID_ROLES.fullmatch(name)
    return "" if found is None else SUSPECT if found["chrome"] else ARTICLE
