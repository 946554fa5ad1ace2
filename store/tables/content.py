"""Pages, sites, and what re-crawls stage and change."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Table, Text, UniqueConstraint

from store.tables.columns import (
    JSON,
    KEY,
    TIME,
    metadata,
    owned_by,
    required,
    response_info,
    serial_id,
    timestamp,
)

pages = Table(
    "pages",
    metadata,
    serial_id(),
    Column("key", KEY, nullable=False, unique=True),
    *response_info(),
    Column("version_id", BigInteger),  # null once the page is gone
    Column("catalogued_version_id", BigInteger),  # the one that `passages` holds
    Column("vector_model", Text),  # the embedder behind its sketches
    Column("embedded_at", TIME),  # null while any of its passages lacks a vector
    required("shard", BigInteger, "0"),  # of its postings: its site when it was catalogued, or else its host
    required("passage_count", Integer, "0"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("key", KEY, primary_key=True),
    owned_by("page_id", "pages.id", index=True),
    timestamp("checked_at"),
)

versions = Table(
    "versions",
    metadata,
    serial_id(),
    owned_by("page_id", "pages.id"),
    required("digest", LargeBinary),  # of all that follows
    required("sha256", Text),  # of the Markdown
    required("title", Text),
    required("markdown", Text),
    required("outline", LargeBinary),  # passages and metadata, as zlib-compressed JSON
    required("links", LargeBinary),  # likewise
    required("link_urls", LargeBinary),  # likewise; all that a re-crawl needs of an unchanged page
    timestamp("created_at"),
    required("reader_version", Integer, "0"),
    UniqueConstraint("page_id", "digest"),
)

files = Table(
    "files", metadata, Column("key", KEY, primary_key=True), *response_info(), Column("body", LargeBinary)
)

sites = Table(
    "sites",
    metadata,
    serial_id(),
    Column("name", Text, nullable=False, unique=True),
    Column("key", KEY, nullable=False, unique=True),  # the folder of the URL as it was given
    required("folder", KEY),  # where that led
    required("request", JSON),
    required("is_trusted", Boolean),
    Column("every", Text),
    Column("next_run_at", TIME),  # null while paused
    required("state", Text, "partial"),  # complete, partial, held or failing
    required("cause", Text, "The first crawl has not finished."),  # empty while the state is complete
    Column("last_good_at", TIME),  # when the last crawl ended that was neither held nor failing
    required("tags", JSON, "[]"),
    required("headers", JSON, "{}"),  # values name environment variables, and hold no secret
    required("alert", Text, ""),  # held, failing or overdue, from the alert until the site recovers
    Column("package", JSON),  # if the site is one: which release it holds, and from where
)

site_pages = Table(
    "site_pages",
    metadata,
    owned_by("site_id", "sites.id", primary_key=True),
    owned_by("page_id", "pages.id", primary_key=True, index=True),
    required("depth", Integer),
    Column("version_id", BigInteger),  # as the site's last crawl found it; a fetch may have read a later one
)

staged_pages = Table(
    "staged_pages",
    metadata,
    owned_by("job_id", "jobs.id", primary_key=True),
    owned_by("page_id", "pages.id", primary_key=True, index=True),
    # "store" makes a version current. "delete": the server says the page is gone. "drop": it leaves the site.
    required("action", Text),  # the remaining columns belong to "store"
    owned_by("version_id", "versions.id", nullable=True, index=True),
    Column("depth", Integer),
    Column("receipt", JSON),  # new values for the page's response info
    Column("aliases", JSON),
    Column("fingerprint", Text),  # only if the page has lost most of its text
    Column("old_fingerprint", Text),
)

page_changes = Table(
    "page_changes",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),  # from the sequence of `changes`
    owned_by("site_id", "sites.id"),
    owned_by("job_id", "jobs.id", index=True),
    owned_by("page_id", "pages.id", index=True),
    required("kind", Text),  # added, changed or removed
    owned_by("old_version_id", "versions.id", nullable=True, index=True),
    owned_by("new_version_id", "versions.id", nullable=True, index=True),
    Column("old_depth", Integer),
    required("can_roll_back", Boolean),
    timestamp("found_at"),
    Index("ix_page_changes_site", "site_id", "id"),
)
