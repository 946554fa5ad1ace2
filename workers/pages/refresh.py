"""Keeps a stored page when a `crawl`, `fetch` or `verify` gets a notice in its place."""

from dataclasses import dataclass

from sqlalchemy import Connection

from crawler.document import Document
from crawler.items import ResponseInfo
from crawler.urls import page_key
from store import pages
from workers.models.results import Problem
from workers.pages.notices import describe, notice_in
from workers.pages.snapshots import document_of


@dataclass(frozen=True, slots=True)
class KeptCopy:
    receipt: ResponseInfo
    document: Document
    reason: Problem


def kept_copy(db: Connection, asked_url: str, final_url: str, document: Document) -> KeptCopy | None:
    """The stored copy of `asked_url`, if `document`, which came from `final_url`, must not replace it."""
    receipt = pages.recall(db, page_key(asked_url)) or pages.recall(db, page_key(final_url))
    row = receipt and pages.current_version(db, page_key(receipt.url))
    if not receipt or not row or row.markdown == document.markdown:
        return None
    stored = document_of(row)
    notice = notice_in(document, stored)
    if notice is None:
        return None
    verb = "serves" if page_key(final_url) == page_key(receipt.url) else "redirects to"
    message = (
        f"The site {verb} {describe(notice, document)}, so the stored copy was kept. "
        "If the change is real, `goalcrawl forget` the URL."
    )
    return KeptCopy(ResponseInfo(*receipt), stored, Problem(code=notice, message=message, url=receipt.url))
