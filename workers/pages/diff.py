"""Differences between two texts, word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import chain, groupby

# Chinese, Japanese and Korean are compared by the character. Spacing is never a change.
WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|[^\s\u3040-\u9fff\uac00-\ud7af]+")

# Matching words takes quadratic time, so a longer run of changed lines is shown as replaced whole.
MAX_MATCHED_WORDS = 2000

_Edit = tuple[list[str], list[str]]  # the words before and after, which are equal for an unchanged run


def word_diff(old: str, new: str, context: int = 8) -> str:
    """In git's plain form, [-removed-]{+added+}, with long unchanged runs left out."""
    return " ".join(
        kept + (f"[-{removed}-]" if removed else "") + (f"{{+{added}+}}" if added else "")
        for kept, removed, added in word_edits(old, new, context)
    )


def word_edits(old: str, new: str, context: int = 8) -> Iterator[tuple[str, str, str]]:
    """Each run of words as (kept, removed, added)."""
    for is_kept, run in groupby(_edits(old, new), lambda edit: edit[0] == edit[1]):
        before, after = (list(chain.from_iterable(side)) for side in zip(*run, strict=True))
        if not is_kept:
            yield "", _join(before), _join(after)
        elif len(after) > 2 * context + 1:
            yield _join([*after[:context], "…", *after[-context:]]), "", ""
        else:
            yield _join(after), "", ""


def differing_lines(old: str, new: str) -> tuple[str, str]:
    """The lines that only `old` has, and those that only `new` has."""
    runs = [(before, after) for tag, before, after in _line_runs(old, new) if tag != "equal"]
    before, after = ("\n".join(line for run in runs for line in run[side]) for side in (0, 1))
    return before, after


def _line_runs(old: str, new: str) -> Iterator[tuple[str, list[str], list[str]]]:
    before, after = ([line for line in text.split("\n") if line.strip()] for text in (old, new))
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        yield tag, before[old_start:old_end], after[new_start:new_end]


def _edits(old: str, new: str) -> Iterator[_Edit]:
    """Lines are matched first, so that a small edit to a long page stays cheap."""
    for tag, old_lines, new_lines in _line_runs(old, new):
        before, after = WORD.findall(" ".join(old_lines)), WORD.findall(" ".join(new_lines))
        if tag != "replace" or max(len(before), len(after)) > MAX_MATCHED_WORDS:
            yield before, after
            continue
        for _, *words in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
            yield before[words[0] : words[1]], after[words[2] : words[3]]


def _join(words: list[str]) -> str:
    return re.sub(r"(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff])", "", " ".join(words))
