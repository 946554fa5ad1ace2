"""Searches that cost no more as other sites are stored: shards, top terms and samples of the postings."""

from alembic import op

revision = "0012"
down_revision = "0011"

# Postings are copied, since an update would leave the table twice its size.
SCHEMA = """
ALTER TABLE pages
    ADD COLUMN shard BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN passage_count INTEGER NOT NULL DEFAULT 0;
UPDATE pages SET
    shard = coalesce(
        (SELECT min(site_id) FROM site_pages WHERE page_id = pages.id), hashtext(split_part(key, '/', 1))
    ),
    passage_count = (SELECT count(*) FROM passages WHERE page_id = pages.id);

ALTER TABLE postings RENAME TO old_postings;
CREATE TABLE postings (
    page_id BIGINT NOT NULL,
    ordinal INTEGER NOT NULL,
    terms INTEGER[] NOT NULL,
    weights SMALLINT[] NOT NULL,
    top_terms INTEGER[] NOT NULL,
    shard BIGINT NOT NULL
);
INSERT INTO postings
SELECT page_id, ordinal, terms, weights,
    ARRAY(SELECT term FROM unnest(terms, weights) AS pair (term, weight) WHERE weight >= 1600), shard
FROM old_postings JOIN pages ON pages.id = page_id;
DROP TABLE old_postings;
CREATE INDEX ix_postings_page_id ON postings (page_id);
CREATE INDEX ix_postings_terms ON postings USING gin (terms, top_terms, (ARRAY[shard]));
CREATE INDEX ix_postings_1_in_32 ON postings USING gin (terms, (ARRAY[shard]))
    WHERE (hash_array(terms) & 31) = 0;
CREATE INDEX ix_postings_1_in_512 ON postings USING gin (terms, (ARRAY[shard]))
    WHERE (hash_array(terms) & 511) = 0;
ANALYZE pages, postings;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
