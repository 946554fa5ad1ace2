"""Where a stub sends its visitors, when it does so by other means than HTTP."""

import re

from crawler.readers.html.head import Head
from crawler.readers.html.shells import EMPTY_CHARS, has_mount_point, is_thin, programs
from crawler.readers.html.tree import Element

MAX_SCRIPT_CHARS = 5_000  # a longer one is an application, which sets `location` for its own navigation

# The target must be a whole literal. Only the visitor's own query and fragment may be added to it.
_ASSIGNMENT = re.compile(
    r"""(?<![\w.$])(?:(?:window|document|self|top)\.){0,2}location
    (?:(?:\.href)?\s*+=|\.(?:replace|assign)\s*+\()\s*+(["'`])(?P<target>[^"'`$\s]++)\1
    (?:\s*+\+\s*+(?:\w+\.)?location\.(?:search|hash))*+(?!\s*+[+.])""",
    re.VERBOSE,
)
_SAYS_SO = re.compile(
    r"redirect|(?:has|have) (?:been )?moved|weiterleit|跳转|重定向|リダイレクト", re.IGNORECASE
)
_ENGLISH = re.compile(r"(?<![a-z])en(?![a-z])")


def stub_target(root: Element, head: Head, text: str) -> str:
    """Empty for a page with text of its own, and for an application's shell, which a browser would fill."""
    if not is_thin(text) or has_mount_point(root):
        return ""
    if head.noscript_refresh_url:
        return head.noscript_refresh_url
    is_announced = bool(_SAYS_SO.search(f"{head.title} {text}"))
    is_stub = is_announced or len(text) < EMPTY_CHARS
    sources = [script.text or "" for script in programs(root)]
    sources += [body.get("onload", "") for body in root.iterfind("body")]
    targets = [
        target
        for source in sources
        if len(source) <= MAX_SCRIPT_CHARS
        for found in _ASSIGNMENT.finditer(source)
        # On a short page that is meant to be read, an assignment further down waits for a click.
        if (is_stub or not source[: found.start()].strip()) and (target := head.elsewhere(found["target"]))
    ]
    if targets:  # a choice among languages ends with its default
        return next(filter(_ENGLISH.search, targets), targets[-1])
    return head.elsewhere(head.canonical_url) if is_announced and len(text) < 5 * EMPTY_CHARS else ""
