"""Blocks to passages that tile a page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from crawler.document import Passage, PassageKind
from crawler.readers.blocks import Block, Section
from crawler.readers.deadline import check_time
from crawler.readers.instructions import addresses_ai

TARGET_BYTES = 600
JOINED_BYTES = 750  # blocks are joined up to here, which brings a full passage near the target
WHOLE_BYTES = 900  # a block up to here is never cut
LEAD_BYTES = 150  # less than this, such as a heading, stays with what follows it
MAX_HEAD_CHARS = 2_000  # a longer table header would outweigh every passage that repeats it
LINK_SHARE = 0.6

_SENTENCE_END = re.compile(r"[.!?](?<!\n\d\.)[\"'”’)\]*]*\s+(?![a-z])|[。！？；][”’）]*\s*|\n\s*\n")
_BLANK_LINE = re.compile(r"\n\n+")
_LINE_END = re.compile(r"\n+")
_SPACE = re.compile(r"\s+|[，、,]\s*")
_BREAKS = {
    "prose": (_SENTENCE_END, _LINE_END, _SPACE),
    "code": (_BLANK_LINE, _LINE_END, _SPACE),
    "table": (_LINE_END, _SENTENCE_END, _SPACE),
}


@dataclass(slots=True)
class _Draft:
    section: Section
    start: int
    prefix: str
    text: str = ""
    size: int = 0
    suffix: str = ""
    code_chars: int = 0
    table_chars: int = 0
    link_chars: float = 0

    def takes(self, size: int) -> bool:
        if self.size < LEAD_BYTES or self.size + size <= JOINED_BYTES:
            return True
        introduces = self.text.rstrip().endswith((":", "："))
        return introduces and self.size + size <= WHOLE_BYTES + LEAD_BYTES

    def kind(self) -> PassageKind:
        chars = len(self.text)
        if self.link_chars > LINK_SHARE * chars:
            return "links"
        if self.code_chars * 2 > chars:
            return "code"
        return "table" if self.table_chars * 2 > chars else "prose"

    def finish(self) -> Passage:
        check_time()
        end, path, anchor = self.start + len(self.text), self.section.path, self.section.anchor
        flagged = addresses_ai(self.text)
        return Passage(self.start, end, path, anchor, self.prefix, self.suffix, self.kind(), flagged)


def cut(blocks: Sequence[Block]) -> tuple[str, tuple[Passage, ...]]:
    """A page's Markdown and its passages. Where a section is cut depends on that section alone."""
    drafts: list[_Draft] = []
    offset = 0
    for block in blocks:
        for index, (text, prefix, suffix) in enumerate(_pieces(block)):
            size = _bytes(text)
            if index or not drafts or drafts[-1].section is not block.section or not drafts[-1].takes(size):
                drafts.append(_Draft(block.section, offset, prefix))
            draft = drafts[-1]
            draft.text += text
            draft.size += size
            draft.suffix = suffix
            if block.link_chars:
                draft.link_chars += block.link_chars * len(text) / len(block.text)
            if block.kind == "code":
                draft.code_chars += len(text)
            elif block.kind == "table":
                draft.table_chars += len(text)
            offset += len(text)
    return "".join([block.text for block in blocks]), tuple([draft.finish() for draft in drafts])


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def _pieces(block: Block) -> list[tuple[str, str, str]]:
    """The block in parts, each with the prefix and suffix that let it be read alone."""
    text = block.text
    if _bytes(text) <= WHOLE_BYTES:
        return [(text, "", "")]
    if len(block.head) > MAX_HEAD_CHARS:
        block = replace(block, head="", fence="")
    head = block.head
    pieces, start = [], 0
    for end in _cuts(block):
        closing = block.fence if text[end - 1] == "\n" or not block.fence else "\n" + block.fence
        pieces.append((text[start:end], head if start else "", closing))
        start = end
    return [*pieces, (text[start:], head if start else "", "")]


def _cuts(block: Block) -> Iterator[int]:
    """Offsets about TARGET_BYTES apart, each at the strongest break in reach."""
    text = block.text
    start, stop = len(block.head), len(text.rstrip()) - len(block.fence)
    chars_per_byte = len(text) / _bytes(text)
    target, whole = int(TARGET_BYTES * chars_per_byte), int(WHOLE_BYTES * chars_per_byte)
    margin = int(LEAD_BYTES * chars_per_byte)
    while stop - start > whole - margin:
        low, high = start + margin, min(start + whole, stop - margin)
        if block.kind == "table" and text.find("\n", low, high) < 0:
            # A row is worth keeping whole at up to twice the size of another block.
            if (row_end := text.find("\n", high, min(stop, start + 2 * whole))) > 0:
                yield (start := row_end + 1)
                continue
            if stop - start <= 2 * whole:
                return
        yield (start := _nearest_break(block, low, high, start + target))


def _nearest_break(block: Block, low: int, high: int, target: int) -> int:
    check_time()
    for pattern in _BREAKS[block.kind]:
        if distances := [match.end() - target for match in pattern.finditer(block.text, low, high)]:
            return target + min(distances, key=abs)
    return target


def first_heading(passages: Sequence[Passage]) -> str:
    """The title of a page that states none."""
    return next((passage.heading_path[0] for passage in passages if passage.heading_path), "")
