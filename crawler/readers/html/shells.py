"""Recognises a page that is empty until its scripts have run."""

import re
from collections.abc import Sequence

from crawler.readers.blocks import Block
from crawler.readers.html.tree import Element, all_text

THIN_CHARS = 200  # a page with more text is worth reading as it is
EMPTY_CHARS = 20  # room for a title

_MOUNT_POINT = re.compile(
    r"_*(?:root|app|next|nuxt|gatsby|docusaurus|svelte|main|content|swagger-ui|redoc\S*)"
)
_WAITING = re.compile(
    r"^\W*loading(?:\W*| \w+(?:\.\.\.|…))$|please wait"
    r"|(?:enable|requires?|needs?) javascript|加载中|読み込み中",
    re.IGNORECASE | re.MULTILINE,
)
_PROGRAMS = ("", "module", "text/javascript", "application/javascript")


def is_thin(text: str) -> bool:
    return len(text) < THIN_CHARS


def is_shell(root: Element, blocks: Sequence[Block]) -> bool:
    text = "".join(block.text for block in blocks[:THIN_CHARS])
    if not is_thin(text) or root.find(".//frame") is not None:
        return False
    if not programs(root):
        return False
    if len(text) < EMPTY_CHARS or _WAITING.search(text):
        return True
    is_untitled = not blocks[-1].section.path
    if is_untitled and any("javascript" in all_text(notice).lower() for notice in root.iter("noscript")):
        return True
    return has_mount_point(root)


def programs(root: Element) -> list[Element]:
    """The scripts that a browser would run, as opposed to those that hold data."""
    return [script for script in root.iter("script") if script.get("type", "").lower() in _PROGRAMS]


def has_mount_point(root: Element) -> bool:
    return any(map(_is_empty_mount_point, root.iter("div", "main", "app-root", "redoc", "rapi-doc")))


def _is_empty_mount_point(element: Element) -> bool:
    named = element.tag != "div" or _MOUNT_POINT.fullmatch(element.get("id", ""))
    return bool(named) and not all_text(element).strip()
