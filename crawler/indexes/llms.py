"""llms.txt (llmstxt.org): a Markdown list of a site's pages, each with a note."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from crawler.document import Link

_LINK = re.compile(
    r"""(?<!!)\[(?P<text>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]
        \(\s*+<?(?P<target>(?:[^()\s<>]|\([^()\s]*+\))++)>?(?:\s++"[^"]*+")?\s*+\)""",
    re.VERBOSE,
)
MAX_NOTE_CHARS = 500


def read_llms_txt(body: bytes, url: str) -> list[Link]:
    """Each link's context is its section and its note. Those under "Optional" are not `in_content`."""
    text = body.decode("utf-8-sig", errors="replace")
    if text.lstrip()[:15].lower().startswith(("<!doctype", "<html")):  # one page served for every path
        return []
    links = []
    section = ""
    for line in text.splitlines():
        if line.startswith("## "):
            section = line[3:MAX_NOTE_CHARS].strip()
        for match in _LINK.finditer(line):
            note = line[match.end() : match.end() + MAX_NOTE_CHARS].strip(" \t:-")
            with suppress(ValueError):  # no URL
                target = urljoin(url, match["target"])
                links.append(Link(target, match["text"], f"{section} {note}".strip(), section != "Optional"))
    return links
