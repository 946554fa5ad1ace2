"""reStructuredText's inline markup as Markdown's."""

import re
from collections.abc import Mapping

from crawler.readers.blocks import fence_for
from crawler.readers.deadline import check_time

_MARKUP = re.compile(
    r"``(?P<literal>[^`](?:[^`]|`(?!`)){0,1000}+)``"
    r"|(?::(?P<role>[\w:+.-]{1,40}):)?`(?P<text>[^`]{1,1000}+)`(?P<link>_{0,2})"
    r"|(?<![\w|])\|(?P<name>[^\s|][^|\n]{0,80}+)\|_{0,2}"
    r"|(?<!\S)\[(?P<note>#?[\w-]{0,40}+)\]_|(?P<gap>\\ )"
)
_PROSE_ROLES = ("ref", "doc", "term", "abbr", "dfn", "guilabel", "menuselection", "emphasis", "numref")
_FORMATS = {"math": "${}$", "sup": "^{}", "sub": "_{}", "pep": "PEP {}", "rfc": "RFC {}"}


def inline(text: str, substitutions: Mapping[str, str]) -> str:
    """Keeps the count of lines."""

    def convert(found: re.Match[str]) -> str:
        check_time()
        if found["name"]:
            return substitutions.get(found["name"], found[0])
        if found["note"] is not None:
            return f"[^{found['note']}]"
        new = _code(found["literal"]) if found["literal"] else _interpreted(found) if found["text"] else ""
        return new + "\n" * (found[0].count("\n") - new.count("\n"))

    return _MARKUP.sub(convert, text)


def _code(text: str) -> str:
    fence = fence_for(text, 1)
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"


def _interpreted(found: re.Match[str]) -> str:
    text, role, target = found["text"], (found["role"] or "").rpartition(":")[2], ""
    if role != "math" and text.endswith(">") and "<" in text:
        title, _, target = text[:-1].rpartition("<")
        text = title.rstrip() or target
    if found["link"]:
        return f"[{text}]({''.join(target.split())})" if target and not target.endswith("_") else text
    if role in _FORMATS:
        return _FORMATS[role].format(text)
    if role in _PROSE_ROLES:
        return text
    if role and text.startswith("~"):  # Sphinx shows only the last part of such a name
        text = text[1:].rpartition(".")[2]
    return _code(text.removeprefix("!") if role else text)
