"""llms.txt (llmstxt.org), a Markdown list of a site's pages, and llms-full.txt, which holds their text."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from crawler.document import Link

MAX_NOTE_CHARS = 500

_LINK = re.compile(
    r"""(?<!!)\[(?P<text>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]
        \(\s*+<?(?P<target>(?:[^()\s<>]|\([^()\s]*+\))++)>?(?:\s++(?:"[^"]*+"|'[^']*+'))?\s*+\)""",
    re.VERBOSE,
)
# No standard says how a page starts in llms-full.txt. Generators write its URL under its title or above it.
_PAGE_START = re.compile(
    r"^(?:# .*\n\n?(?=Source: |URL: )|---\n(?=url: ))\w+: (?:>-\n +)?['\"]?((?:https?:/)?/[^\s'\"]*)",
    re.MULTILINE,
)
_HEADING = re.compile(r"^#{1,3} +(.*)", re.MULTILINE)


def read_llms_txt(body: bytes, url: str) -> list[Link]:
    """Each link's context is its section and its note. Those under "Optional" are not `in_content`."""
    links = []
    section = ""
    for line in _text(body).splitlines():
        if line.startswith("## "):
            section = line[3:MAX_NOTE_CHARS].strip()
        for match in _LINK.finditer(line):
            note = line[match.end() : match.end() + MAX_NOTE_CHARS].strip(" \t:-")
            with suppress(ValueError):  # no URL
                target = urljoin(url, match["target"])
                links.append(Link(target, match["text"], f"{section} {note}".strip(), section != "Optional"))
    return links


def read_llms_full(body: bytes, url: str) -> list[Link]:
    """A link for each section, with its text as the context. Empty if the file does not name its pages."""
    text = _text(body).replace("\r\n", "\n")
    starts = list(_PAGE_START.finditer(text))
    ends = [*(start.start() for start in starts[1:]), len(text)]
    sections = []
    for start, end in zip(starts, ends, strict=False):
        page = urljoin(url, start[1])
        _, *parts = _HEADING.split(text[start.start() : end])
        sections += [Link(page, *pair) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return sections


def _text(body: bytes) -> str:
    """Empty for the HTML page that some sites serve at every path."""
    text = body.decode("utf-8-sig", errors="replace")
    return "" if text.lstrip()[:15].lower().startswith(("<!doctype", "<html")) else text
