"""Splits a goal that asks several things, so that each can be ranked and answered apart."""

import re

from ranking.text.language import is_english
from ranking.text.terms import content_terms, terms

MAX_PARTS = 3
MAX_GOAL_CHARS = 2000  # the models read far less, and each term is a column of the pool

_ASKS = r"(?:how|what|which|where|when|why|who|is|are|does|do|can|should|will)\b"
_BETWEEN_PARTS = re.compile(
    rf"""(?:,|;)?\s+and\s+(?:also\s+)?(?=(?:how|what|which|where|why|who)\b)
        |[,;]\s+and\s+(?:also\s+)?(?={_ASKS}|(?:if|when|once)\b[^?]*?\b{_ASKS})
        |(?<=\w\?)\s+(?=[A-Z][^?]*\?)
        |(?<=？)(?=[^？]+？)
        |[，；](?:再|然后|另外|还有|以及|并且)""",
    re.VERBOSE,
)
_LEANS_BACK = re.compile(r"\b(?:it|its|they|them|their|this|these|those|that one)\b|它|这", re.IGNORECASE)
_IDENTIFIER = r"\b(?:[A-Za-z]+_\w+|[A-Za-z]+[A-Z]\w+|[A-Za-z]\w+(?=\())"
_NAME = re.compile(rf"{_IDENTIFIER}|(?<=[a-z,] )[A-Z][a-z]{{2,}}", re.ASCII)
_NAME_AMONG_OTHER_LANGUAGES = re.compile(_IDENTIFIER, re.ASCII)  # German capitalises every noun


def goal_parts(text: str) -> list[str]:
    """The questions of a goal. One that makes no sense alone ("and who added it?") stays with the last."""
    text = " ".join(text[:MAX_GOAL_CHARS].split())
    spans = [(0, len(text))]
    for gap in _BETWEEN_PARTS.finditer(text):
        start = spans[-1][0]
        before, after = text[start : gap.start()], text[gap.end() :]
        if (
            len(spans) < MAX_PARTS
            and _stands_alone(before)
            and _stands_alone(after)
            and not _LEANS_BACK.search(after)
        ):
            spans[-1:] = [(start, gap.start()), (gap.end(), len(text))]
    return [text[start:end] for start, end in spans]


def _stands_alone(text: str) -> bool:
    return len(content_terms(text)) >= 2


def is_bare_name(text: str) -> bool:
    return text.isascii() and len(text.split()) == 1


def names_in(text: str) -> list[str]:
    """The terms of identifiers and proper names, which a page that answers can hardly put in other words."""
    pattern = _NAME if is_english(text) else _NAME_AMONG_OTHER_LANGUAGES
    return list(dict.fromkeys(terms(name)[0] for name in pattern.findall(text) if terms(name)))
