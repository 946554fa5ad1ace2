"""MDX as Markdown: imports and comments go, and a component leaves its title and what it holds."""

import re
from collections.abc import Iterator
from itertools import groupby

from crawler.readers.deadline import check_time
from crawler.readers.lines import Line, joined, split, with_fences

MAX_TAG_CHARS = 20_000
MAX_MISSES = 200  # of "<Name" that opens no tag. Each costs a search, so the rest then stay as written

_BRACES = r"\{[^{}]*+\}"
for _ in range(5):
    _BRACES = rf"\{{(?:[^{{}}]++|{_BRACES})*+\}}"
_VALUE = rf"""(?:"[^"]*+"|'[^']*+'|{_BRACES})"""
_TAG = re.compile(rf"""<(/?)([\w.]++)((?:{_VALUE}|[^<>"'{{/]++)*+)(/?)>""")
_ATTRIBUTE = re.compile(rf"([\w:-]++)(?:=({_VALUE}))?")
_START = re.compile(
    r"(?P<code>(?<!`)(`++)[^`\n]*+\2)|(?P<comment>\{/\*(?s:.*?)(?:\*/\}|\Z))"
    r"|(?P<module>^(?:import (?:[\w{*].*\bfrom ['\"]|['\"]|\{$)"
    r"|export (?:const|let|default|function|\{)).*(?:\n.+)*+)"
    r"|</?[A-Z]",
    re.MULTILINE,
)
_TITLES = ("title", "label", "header", "name", "path", "query", "body", "param", "caption", "value")
_DETAILS = ("type", "default", "description", "required", "deprecated")
_NOTES = ("Note", "Tip", "Info", "Warning", "Danger", "Caution", "Important")
_OPENS, _CLOSES = "\x01", "\x02"  # mark where components start and end; cleaned text holds neither


def mdx_lines(lines: list[Line]) -> Iterator[Line]:
    """MDX has no indented code, so what a component holds is moved back to the component's margin."""
    margins: list[int | None] = [0]  # to remove, for each open component; None until its first line
    is_blank = True
    for (marked, number), is_code in _without_components(lines):
        text = marked.replace(_OPENS, "").replace(_CLOSES, "")
        indent = len(text) - len(text.lstrip(" \t"))
        if margins[-1] is None and marked.strip():
            margins[-1] = indent
        if text.strip() or is_code or not is_blank:
            yield Line(text[min(indent, margins[-1] or 0) :] if text.strip() else "", number)
        is_blank = not text.strip()
        change = marked.count(_OPENS) - marked.count(_CLOSES)
        if change > 0 and not is_blank and marked.rstrip().endswith(_OPENS):
            yield Line("", number)
            is_blank = True
        margins += [None] * change
        del margins[max(1, len(margins) + min(change, 0)) :]


def _without_components(lines: list[Line]) -> Iterator[tuple[Line, bool]]:
    for is_code, group in groupby(with_fences(lines), key=lambda pair: pair[1]):
        text, numbers = joined(line for line, _ in group)
        for line in split(text if is_code else _rewrite(text), numbers):
            yield line, is_code


def _rewrite(text: str) -> str:
    """Keeps the count of lines."""
    parts, done, position, misses = [], 0, 0, 0
    while misses < MAX_MISSES and (found := _START.search(text, position)):
        check_time()
        start, position = found.span()
        if found["code"]:
            continue
        replacement = ""
        if not (found["comment"] or found["module"]):
            if not (tag := _TAG.match(text, start, start + MAX_TAG_CHARS)):
                misses += 1
                continue
            position, replacement = tag.end(), _component(tag)
        lost_lines = text.count("\n", start, position) - replacement.count("\n")
        parts += [text[done:start], replacement, "\n" * lost_lines]
        done = position
    return "".join(parts) + text[done:]


def _component(tag: re.Match[str]) -> str:
    is_closing, name, attributes, is_empty = tag.groups()
    if is_closing:
        return _CLOSES
    values = {key: " ".join(value[1:-1].split()) for key, value in _ATTRIBUTE.findall(attributes)}
    title = next(filter(None, map(values.get, _TITLES)), name if name in _NOTES else "")
    details = ", ".join(f"{key}: {values[key]}" if values[key] else key for key in _DETAILS if key in values)
    words = f"{title} ({details})" if title and details else title
    if not is_empty:
        return f"**{words}:** {_OPENS}" if words else _OPENS
    if "={" in attributes or (values and not words):
        return tag[0]  # its data is in its attributes
    return words or f"[Not read: the component {name}]"
