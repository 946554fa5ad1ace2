"""Pages that mention everything and explain nothing yield to the real page, unless the goal asks for them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from ranking.passages import Candidate


@dataclass(frozen=True)
class PageKind:
    page: re.Pattern[str]  # searched in the URL's path and in the title
    goal: re.Pattern[str]
    handicap: float  # in the log-odds of the cheap score


def _kind(page: str, goal: str, handicap: float) -> PageKind:
    return PageKind(re.compile(page, re.I | re.M), re.compile(goal, re.I), handicap)


RELEASE_NOTES = _kind(
    r"change[-_ ]?log|rel(?:ease)?[-_ ]?(?:notes|log|history)|/releases?[-/.]|/changes\b|what.?s[-_ ]?new",
    r"\b(?:versions?|releases?|released|changelog|changed|added|introduced|deprecated|removed|since)\b"
    r"|\bnew in\b|\bwhat.s new\b|版本|更新",
    1.5,
)
PAGE_KINDS = (
    RELEASE_NOTES,
    _kind(
        r"/(?:gen|book|keyword[-_]?|py-mod)index|/index-(?:all|files)"
        r"|/(?:contents|sitemap|toc)\.\w+$|/class-use/",
        r"\b(?:contents|list of|overview)\b|目录|索引",
        3.0,
    ),
    _kind(
        r"/print(?:\.html|/|$)|/_print/|/single-?page|/all\.html$",
        r"\bprint(?:able)? (?:view|version)\b",
        3.0,
    ),
    _kind(
        r"/_modules/|/_sources/|/src-html/|/src/.+\.\w+\.html$", r"\bsource\b|\bimplement|源码|源代码", 3.0
    ),
)
KIND_HANDICAPS = {"links": 1.5, "table": -1.0}  # models that learned from prose underrate tables
NO_CODE_HANDICAP = 1.5  # when the goal asks for an example

_ASKS_FOR_CODE = re.compile(r"\b(?:examples?|snippets?|sample code)\b|示例|例子", re.I)
_ASKS_FOR_HISTORY = re.compile(
    r"\b(?:when (?:was|were)|(?:which|what) (?:\S+ )?(?:version|release))\b.{0,80}?"
    r"\b(?:added|introduced|deprecated|removed|dropped)\b"
    r"|\bsince (?:when|which)\b|\bwhat(?:.s| is| was) new\b|\bwhat changed\b|哪一?个版本",
    re.I,
)


def asks_for_history(goal: str) -> bool:
    """Then release notes are a likely place to look."""
    return bool(_ASKS_FOR_HISTORY.search(goal))


def handicaps(page: Sequence[Candidate], goal: str) -> list[float]:
    """What each passage of a page loses from its score."""
    shared = _page_handicap(page[0].url, page[0].title, goal)
    wants_code = bool(_ASKS_FOR_CODE.search(goal))
    return [
        shared
        + KIND_HANDICAPS.get(candidate.kind, 0)
        + NO_CODE_HANDICAP * (wants_code and "```" not in candidate.prefix + candidate.text)
        for candidate in page
    ]


def _page_handicap(url: str, title: str, goal: str) -> float:
    described = f"{urlsplit(url).path}\n{title}"
    found = (
        kind.handicap for kind in PAGE_KINDS if kind.page.search(described) and not kind.goal.search(goal)
    )
    return max(found, default=0.0)
