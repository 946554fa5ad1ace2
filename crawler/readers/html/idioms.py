"""The roles that documentation generators' tags, class names and attributes stand for."""

import re
from functools import lru_cache

# Roles beyond HTML's own tags. The underscore keeps a page from using one as a tag.
SKIP = "_skip"  # never text: a control, a line number, something hidden
HIDDEN = "_hidden"  # skipped, unless it is a closed tab or accordion
SPOKEN = "_spoken"  # for screen readers only: skipped, unless it is a symbol or an icon's label
MEDIA = "_media"  # no part of the text around it, but it may leave a label or a placeholder
PENDING = "_pending"  # a script would fill it
CHROME = "_chrome"  # declared to be navigation or a dialog
SUSPECT = "_suspect"  # named like chrome, as the wrappers of content often are too
CONTENTS = "_contents"  # a table of contents
MAIN = "_main"
ARTICLE = "_article"  # named like the content
HERO = "_hero"  # the title block of a landing page
PERMALINK = "_permalink"
LANGUAGE = "_language"  # a listing's label, which its fence repeats
FORMULA = "_formula"
SCRIPT = "_script"  # a superscript or subscript
DENOMINATOR = "_denominator"
GLOSS = "_gloss"  # a tooltip's text, or the reading of a word
LISTING = "_listing"  # styled as code, perhaps without <pre>
LINE_NUMBER = "_line_number"  # cannot be selected, so a number in it is no part of the code
HEADING = "_heading"
TARGET = "_target"  # an empty span that is there to be linked to
GRID = "_grid"  # a table made of sibling divs
TABLE, ROW, CELL = "_table", "_row", "_cell"  # by ARIA role or style, in place of tags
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
    **_each("select datalist", SKIP),
    **_each("svg canvas iframe audio video", MEDIA),
    **_each("sup sub", SCRIPT),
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
    "img": MEDIA,
}
# For a <div> or <span> that stands in for another tag.
ARIA_STRUCTURE = {
    **_each("table grid treegrid", TABLE),
    "row": ROW,
    **_each("cell gridcell columnheader rowheader", CELL),
    "heading": HEADING,
    "list": "ul",
    "listitem": "li",
    "paragraph": "p",
}
_STYLE_ROLES = (
    (re.compile(r"user-select\s*:\s*none"), LINE_NUMBER),
    (re.compile(r"white-space\s*:\s*pre(?!-line)"), LISTING),
    (re.compile(r"display\s*:\s*table-cell"), CELL),
    (re.compile(r"display\s*:\s*table-row(?!-)"), ROW),
    (re.compile(r"display\s*:\s*table(?!-)"), TABLE),
    (re.compile(r"display\s*:\s*(?:inline-)?(?:flex|grid)"), FLEX),
    (re.compile(r"display\s*:\s*block"), BADGE),
)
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


# The first match counts. Names are lower-cased, with a hyphen between the words of camelCase.
_CLASS_ROLES = (
    (_whole("katex mwe-math-element"), FORMULA),
    (_whole("hidden d-none is-hidden"), HIDDEN),
    (_whole(r"sr-only visually-?hidden screen-reader-(?:text|only)"), SPOKEN),
    (_whole(r"material-(?:icons|symbols)\S*"), MEDIA),
    (_whole(r"blob-num twoslash-popup-container"), SKIP),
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
    (_whole("tabs tabbed-labels nav-tabs"), TABS),
    (_whole("badge stab classifier"), BADGE),
    (_whole(r"mem-(?:templ-)?item-(?:left|right) memname paramtype paramname"), CELL),  # Doxygen
    (_whole("headertitle"), HEADING),
    (_whole("den denominator"), DENOMINATOR),
    (_whole("tooltip-?(?:text|content)"), GLOSS),
    (_whole("code-?block whitespace-pre(?:-wrap)? cm-content mermaid tsd-signature fragment"), LISTING),
    (_whole(r"hero(?:-banner|-section)? vp-hero jumbotron"), HERO),
    (_part("toc table-of-contents on-this-page localtoc tsd-index-group"), CONTENTS),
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
    (_whole(r"icon fa[srlb]? fa-\S+ bi glyphicon twemoji iconify octicon"), MEDIA),
    (_whole("select-none"), LINE_NUMBER),
    (_whole("flex inline-flex d-flex grid"), FLEX),
    (_whole(r"(?:\w+-)?(?:badge|tag|chip|pill) term block d-block"), BADGE),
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
# CSS modules end a name with a hash, in which a word such as "ad" may turn up by chance.
_HASH = re.compile(r"(?<!_)_++(?![A-Z]?[a-z_-]+(?!\S))[\w-]{4,5}(?!\S)")
_SHOWN_WHEN_WIDE = re.compile(r"(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table|contents)")


@lru_cache(maxsize=8192)
def class_role(classes: str) -> str:
    names = _WORD_START.sub("-", _HASH.sub("_", _UTILITY.sub("", classes))).lower()
    for pattern, role in _CLASS_ROLES:
        if pattern.search(names) and not (role == HIDDEN and _SHOWN_WHEN_WIDE.search(classes)):
            return role
    return ""


@lru_cache(maxsize=1024)
def style_role(style: str) -> str:
    return next((role for pattern, role in _STYLE_ROLES if pattern.search(style)), "")


def id_role(name: str) -> str:
    if name.lower() in ("toc", "table-of-contents"):
        return CONTENTS
    found = _ID_ROLES.fullmatch(name)
    return "" if found is None else SUSPECT if found["chrome"] else ARTICLE
