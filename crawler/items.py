"""Page items, and what a crawl asks of whoever keeps them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, Protocol

from crawler.document import Document

Source = Literal["fetched", "revalidated", "reused", "stale"]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class ResponseInfo:
    """Where a response came from, and how to ask whether it has changed."""

    url: str
    checked_at: datetime = field(default_factory=now)
    etag: str = ""
    last_modified: str = ""
    content_type: str = ""
    is_private: bool = False


@dataclass(frozen=True, slots=True)
class Page:
    receipt: ResponseInfo
    source: Source
    document: Document | None = None  # None where the stored copy stands
    aliases: tuple[str, ...] = ()  # the URLs that redirected here just now
    has_moved: bool = False  # they did so for good

    @property
    def url(self) -> str:
        return self.receipt.url


@dataclass(frozen=True, slots=True)
class File:
    """robots.txt, a sitemap or a site's search index. `body` is None where the site has none."""

    receipt: ResponseInfo
    body: bytes | None


class PageCache(Protocol):
    """Earlier responses. Its methods may block."""

    def get_page(self, url: str) -> ResponseInfo | None:
        """The receipt of the stored page at this URL, or of the one that it redirected to."""

    def get_file(self, url: str) -> File | None: ...

    def save_file(self, url: str, file: File) -> None: ...


class NullPageCache:
    def get_page(self, url: str) -> ResponseInfo | None:
        return None

    def get_file(self, url: str) -> File | None:
        return None

    def save_file(self, url: str, file: File) -> None:
        pass
