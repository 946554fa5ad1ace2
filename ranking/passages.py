"""What goes into ranking and what comes out."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Verdict = Literal["answered", "uncertain", "not_found"]

_LINK_TARGET = re.compile(r"\]\((?:[^()\s]|\([^()\s]{0,200}\)){0,2000}+\)")


@dataclass(frozen=True, slots=True)
class Goal:
    text: str
    keywords: tuple[str, ...] = ()  # synonyms or exact terms, from the caller
    precise: bool = False  # spend more on the models


@dataclass(frozen=True, slots=True)
class Corpus:
    """A whole site's statistics, for when the candidates are only a sample of it."""

    total: int  # passages
    frequencies: Mapping[str, int]  # how many of them hold each of the goal's terms


@dataclass(frozen=True, slots=True)
class Candidate:
    """A passage that may answer. `text` starts at `start` in the page's Markdown."""

    url: str
    title: str
    ordinal: int  # its place on the page: n + 1 starts where n ends
    start: int
    text: str
    heading_path: tuple[str, ...] = ()
    anchor: str = ""
    prefix: str = ""  # an opening fence or a table header that the slice cuts off
    suffix: str = ""  # a closing fence that the slice cuts off
    kind: str = "prose"  # or "code", "table", "links"
    addresses_ai: bool = False
    note: str = ""  # a short remark on the page, such as its age

    @property
    def search_text(self) -> str:
        """What is indexed and embedded: the heading path, then the text without its link targets."""
        return f"{' > '.join(self.heading_path)}\n{_LINK_TARGET.sub(']', self.text).strip()}"

    @property
    def digest(self) -> bytes:
        return content_hash(self.search_text)


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A stretch of a page that is returned. `text` is exactly `markdown[start:end]`."""

    url: str
    title: str
    anchor: str
    heading_path: tuple[str, ...]
    text: str
    start: int
    end: int
    prefix: str = ""
    suffix: str = ""
    score: float = 0.0  # 0 to 1
    addresses_ai: bool = False
    note: str = ""

    @property
    def id(self) -> str:
        return hashlib.sha256(f"{self.url}\n{self.text}".encode()).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class Selection:
    verdict: Verdict
    excerpts: list[Excerpt]  # best first
    degraded: list[tuple[str, str]] = field(default_factory=list)  # (code, message) for each model missed


def content_hash(text: str) -> bytes:
    """16 bytes that name a text in caches and in the store."""
    return hashlib.sha256(text.encode()).digest()[:16]
