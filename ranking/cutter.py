"""Cuts a passage down to the sentences or lines that matter. What is left is still verbatim."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import pairwise

from ranking.passages import Candidate
from ranking.terms import terms

_FENCE = re.compile(r"(?P<margin>[ >]*)(?P<marks>`{3,}|~{3,})(?P<info>[^`\n]*)\n?")
_TABLE_RULE = re.compile(r"[ >]*\|(?: *:?-+:? *\|)+\s*")
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{2}|[)`*\"”]\w|\w[)`*\"”])[.!?]+ +(?=[^a-z\s])|[。！？；](?=\S)")
_LINE = re.compile(r"[^\n]*\n+|[^\n]+")


def cut(candidate: Candidate, wanted: Collection[str], fits: Callable[[Candidate], bool]) -> Candidate | None:
    """The longest stretch that fits, around the sentence richest in wanted terms. None if that one does not."""
    places = _places(candidate)
    spans = list(pairwise(places))

    def piece(first: int, last: int) -> Candidate:
        start, end = spans[first][0], spans[last][1]
        return replace(
            candidate,
            start=candidate.start + start,
            text=candidate.text[start:end],
            prefix=places[start][0],
            suffix=places[end][1],
        )

    hits = [len(set(terms(candidate.text[start:end])).intersection(wanted)) for start, end in spans]
    first = last = hits.index(max(hits))
    if not fits(piece(first, last)):
        return None
    while last + 1 < len(spans) and fits(piece(first, last + 1)):
        last += 1
    while first and fits(piece(first - 1, last)):
        first -= 1
    return piece(first, last)


def _places(candidate: Candidate) -> dict[int, tuple[str, str]]:
    """Each offset where a cut may fall, with the prefix that a piece needs from there, and the suffix up to there."""
    places = {0: (candidate.prefix, "")}
    fence = _FENCE.match(candidate.prefix)
    header = "" if fence else candidate.prefix
    for line, following in pairwise([*_LINE.finditer(candidate.text), None]):
        assert line
        marks = _FENCE.match(line[0])
        if fence and marks and marks["marks"].startswith(fence["marks"]) and not marks["info"].strip():
            fence = None
        elif fence:
            closes = following and following[0].strip(" >\n") == fence["marks"]
            if not closes:
                places[line.end()] = fence[0], fence["margin"] + fence["marks"] + "\n"
            continue
        elif marks:
            fence = marks
            continue
        elif following and _TABLE_RULE.fullmatch(following[0]):
            header = line[0] + following[0]
            continue
        elif _TABLE_RULE.fullmatch(line[0]):
            continue
        elif not line[0].lstrip(" >").startswith("|"):
            ends = (line.start() + end.end() for end in _SENTENCE_END.finditer(line[0].rstrip()))
            places.update(dict.fromkeys(ends, ("", "")))
        if not (following and following[0].lstrip(" >").startswith("|")) or line[0].endswith("\n\n"):
            header = ""
        places[line.end()] = header, ""
    places[len(candidate.text)] = "", candidate.suffix
    return places
