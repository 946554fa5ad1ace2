"""A change as rows of a diff, with the words that differ marked. Lines and indentation are kept."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from workers.pages.diff import MAX_MATCHED_WORDS, WORD

CONTEXT_LINES = 2

Piece = tuple[str, bool]  # text, and whether it differs


class Row(NamedTuple):
    kind: Literal["kept", "removed", "added"]
    pieces: list[Piece]


def diff_rows(before: str, after: str) -> Iterator[Row]:
    old, new = ([line for line in text.split("\n") if line.strip()] for text in (before, after))
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if tag == "equal":
            if len(added) > 2 * CONTEXT_LINES + 1:
                added = [*added[:CONTEXT_LINES], "…", *added[-CONTEXT_LINES:]]
            yield Row("kept", [("\n".join(added), False)])
        elif len(removed) == len(added):
            for pair in zip(removed, added, strict=True):
                yield from _replaced(*pair)
        else:
            yield from _replaced("\n".join(removed), "\n".join(added))


def _replaced(before: str, after: str) -> Iterator[Row]:
    old, new = (WORD.findall(text) for text in (before, after))
    is_small = max(len(old), len(new)) <= MAX_MATCHED_WORDS
    same = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks() if is_small else []
    if before:
        yield Row("removed", _pieces(before, [(block.a, block.size) for block in same if block.size]))
    if after:
        yield Row("added", _pieces(after, [(block.b, block.size) for block in same if block.size]))


def _pieces(text: str, kept_runs: list[tuple[int, int]]) -> list[Piece]:
    """`kept_runs` are the first word and the length of each run that the other side has too."""
    words = list(WORD.finditer(text))
    pieces: list[Piece] = []
    offset = word = 0
    for first, length in [*kept_runs, (len(words), 0)]:
        if word < first:
            start, end = words[word].start(), words[first - 1].end()
            pieces += [(text[offset:start], False), (text[start:end], True)]
            offset = end
        word = first + length
    return [piece for piece in (*pieces, (text[offset:], False)) if piece[0]]
