"""Cuts a passage down to the sentences or lines that matter. What is left is still verbatim."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ranking.passages import Candidate
from ranking.text.terms import UNSPACED, terms

SENTENCES = re.compile(r"(?<=[^\W\d]{2}|\S[)`*\"”])[.!?]+ +(?=[^a-z\s])|[。！？；](?=\S)")
WORDS = re.compile(rf"(?<=\S) +(?=\S)|[{UNSPACED}]{{2}}(?=\S)")

_LINE = re.compile(r"[^\n]*\n+|[^\n]+")
_FENCE = re.compile(r"(?P<margin>[ >]*)(?:(?:[-*+]|\d+\.) +)?(?P<marks>`{3,}|~{3,})[^`\n]*\n?")
_TABLE_RULE = re.compile(r"[ >]*\|(?: *:?-+:? *\|)+\s*")


class _Place(NamedTuple):
    """Where a cut may fall."""

    offset: int
    prefix: str = ""  # for a piece that starts here
    suffix: str = ""  # for a piece that ends here


def cut(
    candidate: Candidate,
    wanted: Collection[str],
    fits: Callable[[Candidate], bool],
    breaks: re.Pattern[str] = SENTENCES,
) -> Candidate | None:
    """The longest stretch that fits, around the unit richest in wanted terms. None if that unit does not."""
    text = candidate.text
    places = [
        _Place(0, prefix=candidate.prefix),
        *(place for place in _places(candidate, breaks) if place.offset < len(text)),
        _Place(len(text), suffix=candidate.suffix),
    ]

    def piece(first: int, last: int) -> Candidate:
        start, end = places[first], places[last]
        cut_text, offset = text[start.offset : end.offset], candidate.start + start.offset
        return replace(candidate, start=offset, text=cut_text, prefix=start.prefix, suffix=end.suffix)

    hits = [len(set(terms(text[a.offset : b.offset])).intersection(wanted)) for a, b in pairwise(places)]
    first = hits.index(max(hits))
    last = first + 1
    if not fits(piece(first, last)):
        return None
    while last + 1 < len(places) and fits(piece(first, last + 1)):
        last += 1
    while first and fits(piece(first - 1, last)):
        first -= 1
    return piece(first, last)


def _places(candidate: Candidate, breaks: re.Pattern[str]) -> Iterator[_Place]:
    """Between lines and at `breaks`, but never parting a fence or a table's header from its first line."""
    fence = _FENCE.match(candidate.prefix)
    header = "" if fence else candidate.prefix
    lines = _LINE.findall(candidate.text)
    end = 0
    for line, following in pairwise([*lines, ""]):
        start, end = end, end + len(line)
        if fence and _closes(line, fence):
            fence = None
            yield _Place(end)
        elif fence:
            closing = f"{fence['margin']}{fence['marks']}\n"
            if breaks is WORDS:
                yield from (
                    _Place(start + gap.end(), fence[0], f"\n{closing}") for gap in breaks.finditer(line)
                )
            if not _closes(following, fence):
                yield _Place(end, fence[0], closing)
        elif fence := _FENCE.match(line):
            header = ""
        elif _TABLE_RULE.fullmatch(following):
            header = line + following
        elif not _TABLE_RULE.fullmatch(line):
            if not header or breaks is WORDS:
                yield from (_Place(start + gap.end(), header) for gap in breaks.finditer(line))
            if line.endswith("\n\n") or not following.lstrip(" >").startswith("|"):
                header = ""
            yield _Place(end, header)


def _closes(line: str, fence: re.Match[str]) -> bool:
    marks = line.strip(" >\n")
    return marks.startswith(fence["marks"]) and len(set(marks)) == 1
