"""What generators mean by their class names and attributes."""

import re
from functools import lru_cache

# Roles beyond HTML's own tags. The underscore keeps a page from using one as a tag.
SKIP = "_skip"  # never text: hidden, or a control
CHROME = "_chrome"  # navigation or a banner, by its own account
SUSPECT = "_suspect"  # named like chrome, as the wrappers of content often are too
CONTENTS = "_contents"  # a table of contents
PERMALINK = "_permalink"
FORMULA = "_formula"
GRID = "_grid"  # a table made of sibling divs
NOTE = "_note"  # an admonition, whose title opens no section
MAIN = "_main"
ARTICLE = "_article"  # named like the content

TAG_ROLES = {
    **dict.fromkeys(
        ["head", "script", "style", "template", "svg", "canvas", "iframe", "object", "embed", "audio", "video", "select", "datalist", "input", "noembed", "rp", "title"],
        SKIP,
    ),
    **dict.fromkeys(("nav", "dialog"), CHROME),
    **dict.fromkeys(("header", "footer", "aside"), SUSPECT),
    **dict.fromkeys(("math", "mjx-container"), FORMULA),
    "noscript": SUSPECT,
    "main": MAIN,
    "article": ARTICLE,
}
ARIA_ROLES = {
    **dict.fromkeys(
        ["navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "menu", "menubar", "toolbar"], CHROME
    ),
    "complementary": SUSPECT,
    "tooltip": SKIP,
    "main": MAIN,
    "note": NOTE,
    "doc-toc": CONTENTS,
}
HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)"
    r"|(?:font-size|opacity)\s*:\s*0(?:\.0+)?[a-z%]*\s*(?:[;!]|$)"
    r"|(?:left|top|text-indent)\s*:\s*-\d{4}|color\s*:\s*transparent)",
    re.IGNORECASE,
)
# A closed tab or accordion is hidden only until it is clicked.
FOLDED = re.compile(r"(?<![a-z])tab(?!le)|Tab(?!le)|[Aa]ccordion|[Cc]ollaps|[Pp]anel|[Ee]xpand|[Dd]isclosure")


def _whole(names: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{'|'.join(names.split())})(?!\S)")


def _part(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words.split())})(?![a-z])")


_CLASS_ROLES = (
    (_whole("katex mwe-math-element"), FORMULA),
    (
        _whole(
            r"sr-only visually-?hidden screen-reader-(?:text|only) hidden d-none is-hidden "
            r"linenos? linenodiv line-?numbers?-(?:wrapper|rows) line-?number lnt? gutter rouge-gutter "
            r"hljs-ln-numbers react-syntax-highlighter-line-number "
            r"copy-?(?:button|btn) copy-to-clipboard clipboard-button "
            r"math-jax(?:_preview|_display|_svg|_chtml)? material-(?:icons|symbols)\S* "
            r"viewcode-link srclink mw-editsection notable-traits table-tabs"
        ),
        SKIP,
    ),
    (_whole(r"header-?link hash-link header-anchor anchor anchor-?link permalink doc-anchor"), PERMALINK),
    (_whole(r"\w+-column-summary"), GRID),
    (
        _whole(r"admonition\w* note tip warning caution important callout alert starlight-aside footnotes?"),
        NOTE,
    ),
    (_part(r"toc table-of-contents on-this-page localtoc"), CONTENTS),
    (
        _part(
            r"nav navbar navigation navheader navfooter \w+nav menu \w+menu sidebar sphinxsidebar side-bar "
            r"breadcrumbs? footer masthead topbar toolbar pagination pager prev-next "
            r"cookies? consent gdpr banner announcement newsletter feedback rating share social "
            r"skip-(?:link|to) skiplink edit-(?:this-)?(?:page|link) last-updated related modal popup "
            r"ads? advert\w* promo copyright tagline nosearch noprint"
        ),
        SUSPECT,
    ),
    (
        _whole(
            r"markdown(?:-body)? md-content rst-content vp-doc sl-markdown-content prose "
            r"(?:main|article|docs?|post|entry|page)[-_](?:content|body)"
        ),
        ARTICLE,
    ),
)
_CHROME_IDS = re.compile(
    r"(?:(?:site|page|top|left|right|main|side)[-_]?)?(?:header|footer|nav|navbar|navigation|menu|sidebar)"
    r"|breadcrumbs?|cookie[-_]\w+|onetrust[-\w]+|feedback",
    re.IGNORECASE,
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# Utility classes, such as Tailwind's "md:block" and "pt-[var(--navbar)]", describe looks only.
_UTILITY = re.compile(r"(?<!\S)[^\s:\[(]*[:\[(]\S*")
_SHOWN_WHEN_WIDE = re.compile(r"(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table|contents)")


@lru_cache(maxsize=8192)
def class_role(classes: str) -> str:
    names = _WORD_START.sub("-", _UTILITY.sub("", classes)).lower()
    for pattern, role in _CLASS_ROLES:
        if pattern.search(names) and not (role == SKIP and _SHOWN_WHEN_WIDE.search(classes)):
            return role
    return ""


def id_role(name: str) -> str:
    return SUSPECT if _CHROME_IDS.fullmatch(name) else ""
