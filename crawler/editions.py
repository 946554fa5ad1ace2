"""Keeps a crawl to the version and the language in which it started."""

import re

from crawler.scope import Scope
from crawler.urls import page_key

AWAY = 0.05  # a link out of the start's folder must be twenty times as likely as one inside it
OTHER_EDITION = 0.001  # and these go last, however likely

_LANGUAGE = re.compile(
    r"(?:ar|bg|bn|cs|da|de|el|es|fa|fi|fr|he|hi|hu|id|it|ja|ko|nl|no|pl|pt|ro|ru|sv|th|tr|uk|vi|zh)"
    r"(?:[-_][a-z]{2,4})?",
    re.IGNORECASE,
)
_EDITION = re.compile(
    rf"{_LANGUAGE.pattern}|en(?:[-_][a-z]{{2}})?|(?:v|version-?)?\d+(?:\.[\dx]+)*(?:[-.]?[a-z]+\d*)?"
    r"|latest|stable|current|dev|devel|main|master|nightly|beta|next|old|legacy|archive",
    re.IGNORECASE,
)


def preference(scope: Scope, url: str) -> float:
    """What a link's score is multiplied by: 1 under the start's folder."""
    home, folders = scope.folder.split("/")[:-1], page_key(url).partition("?")[0].split("/")[:-1]
    if scope.is_near(url):
        # Many sites keep their own language at the root and translations in folders below it.
        return AWAY if any(map(_LANGUAGE.fullmatch, folders[len(home) : len(home) + 1])) else 1.0
    for ours, theirs in zip(home, folders, strict=False):
        if ours != theirs:
            is_on_site = home[0] == folders[0]
            return OTHER_EDITION if is_on_site and _EDITION.fullmatch(theirs) else AWAY
    return AWAY
