"""Alembic's entry point. `Database.upgrade` passes in a connection that holds the migration lock."""

from alembic import context

from store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table="goalcrawl_revision",
)
with context.begin_transaction():
    context.run_migrations()
