"""A store that release 0.1.0 wrote upgrades, opens whole and finishes the tasks queued in it."""

import gzip
import json
import time
from contextlib import closing

import psycopg
import pytest

from store.database import Database
from tests.contracts.stored_site import EDITED_ANSWER, NOTES, RELEASE, read_everything, serve
from tests.support.manual import ANSWER_PATH, GOAL, trash_page
from tests.support.processes import until
from workers.models.requests import stored_request

STORE = json.loads(gzip.decompress((RELEASE / "store.json.gz").read_bytes()))


def load(settings, age_s=None):
    """With `age_s`, every time in the store is moved as if it had been written that long ago."""
    with psycopg.connect(settings["database_url"].replace("+psycopg", "")) as db:
        db.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        db.execute(STORE["sql"])
        times = """SELECT table_name, column_name FROM information_schema.columns
            WHERE table_schema = 'public' AND data_type = 'timestamp with time zone'"""
        for table, column in db.execute(times).fetchall() if age_s else ():
            shift = f"interval '{time.time() - age_s - STORE['at']} s'"
            db.execute(f"UPDATE public.{table} SET {column} = {column} + {shift}")
    with closing(Database(settings["database_url"], settings["home"])) as database:
        database.upgrade()


def fields_of(old, new):
    """`new` without the fields that were added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: fields_of(old[name], new[name]) for name in old if name in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [*map(fields_of, old, new)]
    return new


def test_it_shows_what_the_release_showed_and_its_requests_keep_their_keys(settings, client, sql):
    load(settings)
    shown = read_everything(client)
    for name, recorded in STORE["shown"].items():
        assert recorded, name
        assert fields_of(recorded, shown[name]) == recorded, name

    rows = sql("SELECT request, request_key FROM jobs UNION SELECT request, request_key FROM watches")
    assert len({request["kind"] for request, _ in rows}) == 8
    for request, key in rows:
        assert stored_request(request).key == key, request


@pytest.fixture
def stored_site():
    with serve() as served:
        yield served


def test_its_queued_tasks_finish_and_its_sites_watches_and_citations_go_on(
    stored_site, settings, make_client, sql
):
    load(settings, age_s=5)
    site, more_settings = stored_site
    client = make_client(**more_settings)
    queued = [job.id for job in client.jobs(limit=100) if not job.finished_at]
    read_notes = {url for (url,) in sql("SELECT url FROM pages") if "/notes/" in url}
    assert len(sql("SELECT DISTINCT name FROM tasks")) == 12
    assert 1 < len(read_notes) < NOTES
    [watch] = client.watches()

    client._runtime.start_worker()
    for result in [client.result(id, wait=90) for id in queued]:
        assert (result.status, result.error, result.stats.failed) == ("done", None, []), result
        if result.goal == GOAL:
            assert EDITED_ANSWER in result.text(), result
    until(lambda: not sql("SELECT 1 FROM tasks"))

    sites = {each.name: (each.pages, each.pages_embedded) for each in client.sites()}
    assert sites == {"manual": (11, 11), "notes": (NOTES + 1, NOTES + 1)}
    assert read_notes.isdisjoint(map(site.url, site.paths()))
    assert "mends 11 bugs" in client.query("What does version 11 mend?", sites=["notes"]).text()

    [checked] = client.watches()
    assert checked.last_run_at > watch.last_run_at
    assert checked.last_error is None
    assert len(client.changes()) == len(STORE["shown"]["changes"])  # an upgrade is no change to an answer
    assert client.verify(watch.passages[0].id)[0].stands
    assert client.crawl(watch.url, GOAL, idempotency_key="first").id == STORE["shown"]["jobs"][-1]["id"]

    site.pages[ANSWER_PATH] = trash_page(EDITED_ANSWER.replace("30", "60"))
    assert client.watch(watch.url, GOAL, every="7d").id == watch.id
    assert "60 days" in client.changes()[-1].after
