"""The schema. A change here needs a migration, and `REVISION` names the newest."""

from typing import Any

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, BIT, JSONB

REVISION = "0012"

metadata = MetaData()

_KEY = Text(collation="C")  # byte order lets an index serve prefix searches
_TIME = DateTime(timezone=True)
_JSON = JSONB(none_as_null=True)


def _id() -> Column[int]:
    return Column("id", BigInteger, Identity(), primary_key=True)


def _owner(name: str, target: str, **options: Any) -> Column[Any]:
    return Column(name, ForeignKey(target, ondelete="CASCADE"), **{"nullable": False, **options})


def _needed(name: str, kind: Any, default: str | None = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default)


def _now(name: str) -> Column[Any]:
    return Column(name, _TIME, nullable=False, server_default=func.now())


def _response_info() -> list[Column[Any]]:
    return [
        _needed("url", Text),
        _needed("checked_at", _TIME),
        _needed("etag", Text),
        _needed("last_modified", Text),
        _needed("content_type", Text),
        _needed("is_private", Boolean),
    ]


# Pages and sites

pages = Table(
    "pages",
    metadata,
    _id(),
    Column("key", _KEY, nullable=False, unique=True),
    *_response_info(),
    Column("version_id", BigInteger),  # null once the page is gone
    Column("catalogued_version_id", BigInteger),  # the one that `passages` holds
    Column("vector_model", Text),  # the embedder behind its sketches
    Column("embedded_at", _TIME),  # null while any of its passages lacks a vector
    _needed("shard", BigInteger, "0"),  # of its postings: its site when it was catalogued, or else its host
    _needed("passage_count", Integer, "0"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("key", _KEY, primary_key=True),
    _owner("page_id", "pages.id", index=True),
    _now("checked_at"),
)

versions = Table(
    "versions",
    metadata,
    _id(),
    _owner("page_id", "pages.id"),
    _needed("digest", LargeBinary),  # of all that follows
    _needed("sha256", Text),  # of the Markdown
    _needed("title", Text),
    _needed("markdown", Text),
    _needed("outline", LargeBinary),  # passages and metadata, as zlib-compressed JSON
    _needed("links", LargeBinary),  # likewise
    _needed("link_urls", LargeBinary),  # likewise; all that a re-crawl needs of an unchanged page
    _now("created_at"),
    _needed("reader_version", Integer, "0"),
    UniqueConstraint("page_id", "digest"),
)

files = Table(
    "files", metadata, Column("key", _KEY, primary_key=True), *_response_info(), Column("body", LargeBinary)
)

sites = Table(
    "sites",
    metadata,
    _id(),
    Column("name", Text, nullable=False, unique=True),
    Column("key", _KEY, nullable=False, unique=True),  # the folder of the URL as it was given
    _needed("folder", _KEY),  # where that led
    _needed("request", _JSON),
    _needed("is_trusted", Boolean),
    Column("every", Text),
    Column("next_run_at", _TIME),  # null while paused
    _needed("state", Text, "partial"),  # complete, partial, held or failing
    _needed("cause", Text, "The first crawl has not finished."),  # empty while the state is complete
    Column("last_good_at", _TIME),  # when the last crawl ended that was neither held nor failing
    _needed("tags", _JSON, "[]"),
    _needed("headers", _JSON, "{}"),  # values name environment variables, and hold no secret
    _needed("alert", Text, ""),  # held, failing or overdue, from the alert until the site recovers
    Column("package", _JSON),  # if the site is one: which release it holds, and from where
)

site_pages = Table(
    "site_pages",
    metadata,
    _owner("site_id", "sites.id", primary_key=True),
    _owner("page_id", "pages.id", primary_key=True, index=True),
    _needed("depth", Integer),
    Column("version_id", BigInteger),  # as the site's last crawl found it; a fetch may have read a later one
)

staged_pages = Table(
    "staged_pages",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    _owner("page_id", "pages.id", primary_key=True, index=True),
    _needed("action", Text),  # see store.staging.Action; the remaining columns belong to "store"
    _owner("version_id", "versions.id", nullable=True, index=True),
    Column("depth", Integer),
    Column("receipt", _JSON),  # new values for the page's response info
    Column("aliases", _JSON),
    Column("fingerprint", Text),  # only if the page has lost most of its text
    Column("old_fingerprint", Text),
)

page_changes = Table(
    "page_changes",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),  # from the sequence of `changes`
    _owner("site_id", "sites.id"),
    _owner("job_id", "jobs.id", index=True),
    _owner("page_id", "pages.id", index=True),
    _needed("kind", Text),  # added, changed or removed
    _owner("old_version_id", "versions.id", nullable=True, index=True),
    _owner("new_version_id", "versions.id", nullable=True, index=True),
    Column("old_depth", Integer),
    _needed("can_roll_back", Boolean),
    _now("found_at"),
    Index("ix_page_changes_site", "site_id", "id"),
)

# The search index. The two tables that a query scans are narrow, and the text lies apart from them.

passages = Table(
    "passages",
    metadata,
    _owner("page_id", "pages.id", primary_key=True),
    Column("ordinal", Integer, primary_key=True),
    _needed("digest", LargeBinary),
    _needed("start", Integer),
    _needed("text", Text),
    _needed("heading_path", ARRAY(Text)),
    _needed("anchor", Text),
    _needed("prefix", Text),
    _needed("suffix", Text),
    _needed("kind", Text),
    _needed("addresses_ai", Boolean),
)

# Each sample holds one posting in so many, picked by its content.
SAMPLES = {rate: f"(hash_array(terms) & {rate - 1}) = 0" for rate in (512, 32)}

postings = Table(
    "postings",
    metadata,
    Column("page_id", BigInteger, nullable=False, index=True),
    _needed("ordinal", Integer),
    _needed("terms", ARRAY(Integer)),  # hashed and sorted
    _needed("weights", ARRAY(SmallInteger)),  # BM25's, in thousandths, one for each term
    _needed("top_terms", ARRAY(Integer)),  # those of high weight
    _needed("shard", BigInteger),
    Index("ix_postings_terms", "terms", "top_terms", text("(ARRAY[shard])"), postgresql_using="gin"),
    *(
        Index(
            f"ix_postings_1_in_{rate}",
            "terms",
            text("(ARRAY[shard])"),
            postgresql_using="gin",
            postgresql_where=text(condition),
        )
        for rate, condition in SAMPLES.items()
    ),
)

sketches = Table(
    "sketches",
    metadata,
    Column("page_id", BigInteger, nullable=False, index=True),
    _needed("ordinal", Integer),
    _needed("digest", LargeBinary),
    _needed("signs", BIT(varying=True)),  # one bit for each dimension of the passage's vector
)

vectors = Table(
    "vectors",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("model", Text, primary_key=True),
    _needed("embedding", HALFVEC),
    _needed("signs", BIT(varying=True)),
)

# Jobs and watches

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    _needed("kind", Text),
    _needed("status", Text, "queued"),
    Column("goal_key", Text, index=True),  # a hash of the normalised goal
    _needed("scopes", ARRAY(Text)),  # the keys of its start pages or sites
    _needed("request", _JSON),
    Column("request_key", Text, nullable=False, index=True),
    Column("token_id", BigInteger),  # set only for a token that is limited to some sites
    Column("idempotency_key", Text, unique=True),
    _needed("is_trusted", Boolean),  # the caller is the operator, so the hosts that they typed are allowed
    _owner("site_id", "sites.id", nullable=True, index=True),
    _needed("is_cancelled", Boolean, "false"),
    _needed("windows", Integer, "0"),  # how many the spider has closed
    _needed("notes", _JSON, "{}"),  # a workers.jobs.state.JobState
    Column("memo", _JSON),  # model scores so far
    Column("result", _JSON),
    _now("created_at"),
    Column("finished_at", _TIME),
    Index("ix_jobs_created_at", "created_at"),
    Index("ix_jobs_one_open_per_site", "site_id", unique=True, postgresql_where=text("finished_at IS NULL")),
)

visits = Table(
    "visits",
    metadata,
    _id(),
    _owner("job_id", "jobs.id"),
    _needed("key", _KEY),
    _needed("url", Text),
    _needed("depth", Integer),
    Column("parent", Text),
    _needed("score", Float, "0"),
    _needed("is_index", Boolean, "false"),
    Column("family", _KEY),
    _needed("state", Text),  # waiting, open, stored, ranked, consulted, skipped or failed
    _needed("attempts", Integer, "0"),
    Column("window", Integer),
    Column("source", Text),
    Column("version_id", ForeignKey("versions.id", ondelete="SET NULL"), index=True),
    Column("code", Text),
    Column("message", Text),
    Column("retry_after_s", Integer),
    UniqueConstraint("job_id", "key"),
    Index("ix_visits_frontier", "job_id", "state", "depth", "id"),
    Index("ix_visits_family", "job_id", "family", "id", postgresql_where=text("family IS NOT NULL")),
)

citations = Table(
    "citations",
    metadata,
    Column("id", Text, primary_key=True),  # the passage's
    _owner("page_id", "pages.id", index=True),
    _needed("passage", _JSON),
    _now("cited_at"),
)

watches = Table(
    "watches",
    metadata,
    Column("id", Text, primary_key=True),
    _needed("request", _JSON),
    Column("request_key", Text, nullable=False, unique=True),
    _needed("is_trusted", Boolean),
    _needed("every", Text),
    Column("next_run_at", _TIME),
    Column("last_run_at", _TIME),
    Column("last_error", Text),
    Column("last_job_id", ForeignKey("jobs.id", ondelete="SET NULL")),
    Column("answer", _JSON),  # the passages that answered at the last run
    _now("created_at"),
)

changes = Table(
    "changes",
    metadata,
    _id(),
    _owner("watch_id", "watches.id", index=True),
    _needed("change", _JSON),
    _now("found_at"),
)

# Access to the server

tokens = Table(
    "tokens",
    metadata,
    _id(),
    _needed("name", Text),
    Column("digest", LargeBinary, nullable=False, unique=True),
    _needed("role", Text),  # agent or operator
    Column("site_ids", _JSON),  # null for all sites
    _now("created_at"),
    Column("revoked_at", _TIME),
    Index("ix_tokens_name", "name", unique=True, postgresql_where=text("revoked_at IS NULL")),
)

# The task queue and host limits

tasks = Table(
    "tasks",
    metadata,
    _id(),
    _needed("name", Text),
    _needed("subject", Text),  # the id that the task takes
    _needed("lane", Text),  # its queue
    _needed("priority", Integer),
    _owner("job_id", "jobs.id", nullable=True, index=True),
    _needed("is_wanted", Boolean, "true"),  # enqueued since it was last claimed
    _needed("crashes", Integer, "0"),
    Column("lease", Text),
    Column("leased_until", _TIME),
    _now("queued_at"),
    _now("run_at"),  # it does not run before then
    _needed("retries", Integer, "0"),  # in a row, after database errors
    UniqueConstraint("name", "subject"),
    Index("ix_tasks_order", "lane", "priority", "queued_at"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    _needed("lanes", ARRAY(Text)),
    _now("seen_at"),
)

hosts = Table(
    "hosts",
    metadata,
    Column("host", Text, primary_key=True),
    _needed("next_turn_at", _TIME),
    prefixes=["UNLOGGED"],
)

host_slots = Table(
    "host_slots",
    metadata,
    Column("host", Text, primary_key=True),
    Column("slot", Integer, primary_key=True),
    _needed("holder", Text),
    _needed("leased_until", _TIME),
    prefixes=["UNLOGGED"],
)
