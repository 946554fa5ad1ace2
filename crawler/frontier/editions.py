"""Keeps a crawl to the version and the language in which it started."""

import re

from crawler.frontier.scope import Scope
from crawler.urls import page_key

AWAY = 0.05  # a link out of the start's folder must be twenty times as likely as one inside it
LAST = 0.001  # these wait for all others, however likely they are

_SIDELINE = re.compile(
    r"(?:ar|bg|bn|cs|da|de|el|es|fa|fi|fr|he|hi|hu|id|it|ja|ko|nl|no|pl|pt|ro|ru|sv|th|tr|uk|vi|zh)"
    r"(?:[-_][a-z]{2,4})?|(?:v|version-?)?\d+(?:\.[\dx]+)+(?:[-.]?[a-z]+\d*)?|nightly|next|old|legacy|archive",
    re.IGNORECASE,
)
_EDITION = re.compile(
    rf"{_SIDELINE.pattern}|en(?:[-_][a-z]{{2}})?|v?\d+|latest|stable|current|dev|devel|main|master|beta",
    re.IGNORECASE,
)


def preference(scope: Scope, url: str) -> float:
    """What a link's score is multiplied by: 1 under the start's folder."""
    home, folders = scope.folder.split("/")[:-1], page_key(url).partition("?")[0].split("/")[:-1]
    if scope.is_near(url):
        # Many sites keep their main edition at the top, and the others in folders just below it.
        return AWAY if any(map(_SIDELINE.fullmatch, folders[len(home) : len(home) + 1])) else 1.0
    fork = next((theirs for ours, theirs in zip(home, folders, strict=False) if ours != theirs), "")
    return LAST if home[:1] == folders[:1] and _EDITION.fullmatch(fork) else AWAY
