"""Where the ids and the lines of an HTML file are in its Markdown."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate

from crawler.document import Passage
from crawler.readers.blocks import Block
from crawler.readers.html.writer import Writer


def source_lines(blocks: Sequence[Block]) -> tuple[int, ...]:
    """A block has the line on which its element starts."""
    pairs = zip(_offsets(blocks), blocks, strict=False)
    return tuple(value for offset, block in pairs for value in (offset, -max(block.line, 1)))


def anchor_offsets(out: Writer, passages: Sequence[Passage]) -> tuple[str | int, ...]:
    @cache
    def row_offsets(index: int) -> list[int]:
        block = out.blocks[index]
        rows = block.text[len(block.head) :].split("\n")
        return [0, *accumulate((len(row) + 1 for row in rows), initial=len(block.head))]

    offsets, anchors = _offsets(out.blocks), {passage.anchor for passage in passages}
    found: list[str | int] = []
    for name, (index, row) in out.ids.items():
        if name not in anchors and index < len(out.blocks):
            found += (name, offsets[index] + (row_offsets(index)[row] if row else 0))
    return tuple(found)


def _offsets(blocks: Sequence[Block]) -> list[int]:
    return [0, *accumulate(len(block.text) for block in blocks)]
