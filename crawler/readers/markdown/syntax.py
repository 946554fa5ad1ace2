"""markdown-it, held to time and memory in proportion to the text."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from crawler.errors import Skipped
from crawler.readers.deadline import check_time
from crawler.readers.limits import MAX_MARKDOWN_TOKENS

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

MAX_BRACKET_DEPTH = 6  # markdown-it looks this far ahead from every "["; a badge in a link takes 3
# Its inline parser is quadratic in a paragraph's length, so a huge one is parsed some lines at a time.
_STRETCH = re.compile(r".{1,20000}(?:\Z|\n)|.{1,20000}\s|.{20000}", re.DOTALL)


class Syntax:
    """The parse of one text. Its blocks come at once, and what is inside a block only on request."""

    def __init__(self, text: str, url: str) -> None:
        self._environment: dict[str, Any] = {"url": url}
        self._text = text

    def blocks(self, *, html: bool = False) -> list["Token"]:
        return _block_parser(html).parse(self._text, self._environment)

    def inline(self, source: str, *, html: bool = False) -> list["Token"]:
        parser = _inline_parser(html)
        stretches = (parser.parseInline(part, self._environment)[0] for part in _STRETCH.findall(source))
        return [token for stretch in stretches for token in stretch.children or []]

    def may_link(self, source: str) -> bool:
        return "](" in source or "://" in source or ("]" in source and "references" in self._environment)

    def html(self) -> str:
        tokens, parser = self.blocks(html=True), _block_parser(True)
        for token in tokens:
            if token.type == "inline":
                token.children = self.inline(token.content, html=True)
        return str(parser.renderer.render(tokens, parser.options, self._environment))


@cache
def _block_parser(html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"html": html}).disable("inline")
    parser.block.ruler.before("table", "cost", _check_cost, {"alt": ["paragraph", "reference", "blockquote"]})
    return parser


@cache
def _inline_parser(html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"html": html, "maxNesting": MAX_BRACKET_DEPTH})
    parser.inline.ruler.before("newline", "time", _check_time)
    return parser


def _check_time(*_: object) -> bool:
    """A rule that matches nothing, and so is tried at every mark."""
    check_time()
    return False


def _check_cost(state: "StateBlock", *_: object) -> bool:
    """Tried at every line. Text gives at most three tokens a character, unless short rows are padded."""
    if len(state.tokens) > min(MAX_MARKDOWN_TOKENS, 100_000 + 4 * len(state.src)):
        message = "The page has too many blocks or table cells. Look for a version that is split into pages."
        raise Skipped("too_many_parts", message, state.env["url"])
    return _check_time()
