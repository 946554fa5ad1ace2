"""Recognises a notice that a site serves with status 200 in place of a page.

The main evidence is that the stored text has vanished. Wording only names the cause, or stands in for that
evidence where no copy is stored.
"""

import hashlib
import re
from itertools import pairwise
from typing import Literal
from urllib.parse import unquote

from crawler.document import Document

Notice = Literal["maintenance_page", "login_page", "bot_challenge", "soft_404", "placeholder_page"]

DESCRIPTIONS: dict[Notice, str] = {
    "maintenance_page": "a maintenance or error notice",
    "login_page": "a login form",
    "bot_challenge": "a bot challenge",
    "soft_404": 'a "not found" notice',
    "placeholder_page": "a short, unrelated page",
}

# Set by hand. Lengths are in characters of text below the headings.
MAX_NOTICE_CHARS = 1500
MAX_UNNAMED_CHARS = 800  # where no known wording supports the suspicion
MAX_FIRST_SIGHT_CHARS = 300  # where no stored copy does
MAX_KEPT_SHARE = 0.4  # of a page's word pairs, for it to count as replaced

# Phrases that an ordinary page seldom has as its heading.
_PHRASES: dict[Notice, str] = {
    "soft_404": (
        r"^(?:error )?404\b|^not found\b|(?:page|article) (?:was |is )?not found"
        r"|(?:page|article)\b.{0,40}(?:(?:does not|doesn.t|no longer) exists?|(?:could|can) ?n.?t be found)"
        r"|(?:could|can) ?n.?t find (?:th\w+ (?:\w+ )?page|what you)"
        r"|nicht gefunden|introuvable|non trouvée|no encontrada|não encontrada|non trovata|niet gevonden"
        r"|nie znaleziono|не найдена|页面不存在|页面未找到|找不到(?:页面|网页|頁面)|見つかりません|찾을 수 없"
    ),
    "bot_challenge": (
        r"^just a moment|checking (?:your browser|if the site)"
        r"|verify(?:ing)? (?:that )?you(?: are|.re) (?:a )?human"
        r"|(?:are you|you.re not|you are not) a (?:ro)?bot|unusual traffic|^attention required|人机验证"
    ),
    "login_page": (
        r"(?:sign|log) ?in (?:to (?:continue|view|see|read|access|your account)|(?:is )?required)"
        r"|please (?:sign|log) ?in|session (?:has )?(?:expired|timed out)|must be (?:logged|signed) in"
        r"|bitte (?:melden sie sich an|anmelden)|veuillez vous connecter|请先?登录|ログインしてください"
    ),
    "maintenance_page": (
        r"(?:down|closed|offline) for (?:\w+ )?maintenance|under(?:going)? (?:\w+ )?maintenance"
        r"|be (?:right )?back (?:soon|shortly|in a)|be right back|temporarily (?:unavailable|offline|down)"
        r"|wartungsarbeiten|en (?:cours de )?maintenance|en mantenimiento|em manutenção|in manutenzione"
        r"|in onderhoud|przerwa techniczna|технические работы|维护中|維護中|メンテナンス中|점검 ?중"
    ),
}
# Words that may also be a page's subject, so they count only in a heading that has replaced another.
_WORDS: dict[Notice, str] = {
    "soft_404": r"\b404\b|not found",
    "bot_challenge": r"captcha|security check|access denied",
    "login_page": (
        r"\b(?:sign|log)[ -]?[io]n\b|anmeld|connexion|iniciar sesión|войти|вход|登录|ログイン|로그인"
    ),
    "maintenance_page": (
        r"maintenance|unavailable|bad gateway|server error|went wrong|wartung|mantenimiento|manuten|onderhoud"
        r"|维护|メンテナンス"
    ),
}

# Such a page often suggests others to read, so it may be longer. A manual's own entry says "404 Not Found".
_PAGE_NOT_FOUND = re.compile(r"^(?:404\W*)?page not found[.!]?(?:$| [-|–—·])", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|[^\W\u3040-\u9fff\uac00-\ud7af]+")
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)


def notice_in(document: Document, stored: Document | None = None) -> Notice | None:
    """The kind of notice that `document` is, if any. `stored` is the copy that it would replace."""
    body, heading = _body(document), _heading(document)
    if stored is None:
        is_bare = len(body) <= MAX_FIRST_SIGHT_CHARS and "```" not in body
        if is_bare and document.has_password_field:
            return "login_page"
        if is_bare:
            return _match(_PHRASES, heading)
        return "soft_404" if len(body) <= MAX_NOTICE_CHARS and _PAGE_NOT_FOUND.search(heading) else None
    if not is_replaced(stored, document):
        return None
    if document.has_password_field and not stored.has_password_field:
        return "login_page"
    if len(body) > MAX_NOTICE_CHARS or notice_in(stored):
        return None
    old_body, old_heading = _body(stored), _heading(stored)
    named = _match(_PHRASES, f"{heading}\n{body}", unless=f"{old_heading}\n{old_body}")
    if named := named or _match(_WORDS, heading, unless=old_heading):
        return named
    is_retitled = not document.title or document.title != stored.title
    has_shrunk = len(body) <= min(MAX_UNNAMED_CHARS, 0.6 * len(old_body))
    has_lost_heading = not _first_heading(stored) or _first_heading(stored) != _first_heading(document)
    is_blank = not document.markdown.strip()
    is_unrelated = has_lost_heading and (is_retitled or bool(_first_heading(stored)))
    return "placeholder_page" if is_blank or (has_shrunk and is_unrelated) else None


def is_replaced(stored: Document, document: Document) -> bool:
    """Whether most of the stored text is gone, which an edit seldom does."""
    old = _word_pairs(_body(stored)) or _word_pairs(stored.markdown)
    return len(old & _word_pairs(document.markdown)) < MAX_KEPT_SHARE * len(old)


def fingerprint(document: Document, url: str) -> str:
    """Equal for copies of one notice, though each may carry its own URL, a time or a request id."""
    own = set(_WORD.findall(unquote(url).casefold()))
    chunks = [chunk for chunk in _body(document).casefold().split() if not re.search(r"[/%]|\d", chunk)]
    words = [word for word in _WORD.findall(" ".join(chunks)) if word not in own]
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]


def describe(notice: Notice, document: Document) -> str:
    title = " ".join((_first_heading(document) or document.title).split())[:60]
    return f'{DESCRIPTIONS[notice]} ("{title}")' if title else DESCRIPTIONS[notice]


def _match(patterns: dict[Notice, str], text: str, unless: str = "") -> Notice | None:
    for notice, pattern in patterns.items():
        wording = re.compile(pattern, re.IGNORECASE | re.MULTILINE)
        if wording.search(text) and not wording.search(unless):
            return notice
    return None


def _body(document: Document) -> str:
    return _HEADING.sub("", document.markdown).strip()


def _first_heading(document: Document) -> str:
    heading = _HEADING.search(document.markdown)
    return heading[0].lstrip("# ") if heading else ""


def _heading(document: Document) -> str:
    return f"{document.title}\n{_first_heading(document)}"


def _word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(_WORD.findall(text.casefold())))
