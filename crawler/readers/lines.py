"""Text with the number that each of its lines has in the source file, so that a citation can name one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crawler.readers.blocks import fence_for
from crawler.readers.deadline import check_time
from crawler.readers.limits import MAX_PARTS, too_many
from crawler.readers.text import clean

_LINE_END = re.compile(r"\r\n?|\n")
_FENCE = re.compile(r"[ \t]*+(`{3,}+(?=[^`]*$)|~{3,}+)")


class Line(NamedTuple):
    text: str
    number: int  # from 1


def numbered(source: str, url: str) -> tuple[str, Sequence[int]]:
    """The cleaned text, and its lines' numbers. A form feed ends a line of the text, but not of the file."""
    text = clean(source)
    if (count := text.count("\n")) > MAX_PARTS:
        raise too_many("lines", url)
    if count == source.count("\n"):
        return text, range(1, count + 2)
    lines = enumerate(_LINE_END.split(source), 1)
    return joined(Line(clean(line), number) for number, line in lines)


def split(text: str, numbers: Sequence[int]) -> list[Line]:
    return list(map(Line, text.split("\n"), numbers))


def joined(lines: Iterable[Line]) -> tuple[str, list[int]]:
    texts, numbers = [], []
    for text, number in lines:
        check_time()
        texts.append(text)
        numbers += [number] * (text.count("\n") + 1)
    return "\n".join(texts), numbers


def trimmed(text: str, numbers: Sequence[int]) -> tuple[str, Sequence[int]]:
    """Without blank lines at the start, or white space at the end."""
    rest = text.lstrip("\n")
    return rest.rstrip(), numbers[len(text) - len(rest) :]


def source_lines(text: str, numbers: Sequence[int]) -> tuple[int, ...]:
    """As `Document.source_lines` has them: an entry wherever a line does not follow from the last."""
    entries: list[int] = []
    offset, expected = 0, -1
    for line, number in zip(text.split("\n"), numbers, strict=False):
        if number != expected and line:
            entries += (offset, number)
            expected = number
        offset, expected = offset + len(line) + 1, expected + (expected > 0)
    return tuple(entries)


def with_fences(lines: Iterable[Line]) -> Iterator[tuple[Line, bool]]:
    """Each line of Markdown, and whether it is part of a fenced listing. One that is left open is closed."""
    fence, line = "", Line("", 0)
    for line in lines:
        check_time()
        found = _FENCE.match(line.text)
        yield line, bool(fence or found)
        if found and not fence:
            fence = found[1]
        elif found and found[1].startswith(fence) and not line.text[found.end() :].strip():
            fence = ""
    if fence:
        yield Line(fence, line.number), True


def fenced(lines: Sequence[Line], language: str = "") -> list[Line]:
    if not lines:
        return []
    fence, first, last = fence_for("\n".join(line.text for line in lines)), lines[0].number, lines[-1].number
    return [Line(fence + language, first), *lines, Line(fence, last), Line("", last)]
