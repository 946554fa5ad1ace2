import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from goalcrawl import GoalcrawlError
from store.database import Database
from store.tables import REVISION, metadata
from tests.support.processes import free_port


def test_the_migrations_make_the_tables(settings):
    database = Database(settings["database_url"], settings["home"])
    with database.connect() as db:
        context = MigrationContext.configure(db, opts={"version_table": "goalcrawl_revision"})
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, metadata) == []
    database.close()


@pytest.mark.parametrize(
    ("revision", "remedy"), [("0000", "goalcrawl db upgrade"), ("9999", "Upgrade this one")]
)
def test_a_shared_database_of_another_version_is_not_touched(client, sql, revision, remedy):
    sql(f"UPDATE goalcrawl_revision SET version_num = '{revision}'")
    with pytest.raises(GoalcrawlError, match=remedy):
        client.jobs()


def test_an_unreachable_database_is_named_without_its_password(make_client):
    with pytest.raises(GoalcrawlError, match="GOALCRAWL_DATABASE_URL") as caught:
        make_client(database_url=f"postgres://me:hush@127.0.0.1:{free_port()}/x").jobs()
    assert "hush" not in caught.value.message
