"""A store that release 0.1.0 wrote upgrades, opens whole and finishes the tasks queued in it."""

from contextlib import closing

import pytest

from store.database import Database
from tests.contracts.recorded_store import EDITED_ANSWER, NOTES, load, read_everything, recorded, serve
from tests.support.manual import ANSWER_PATH, GOAL, trash_page
from tests.support.processes import until
from workers.models.requests import stored_request

STORE = recorded()


def load_and_upgrade(settings, age_s=None):
    load(settings, age_s)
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
    load_and_upgrade(settings)
    shown = read_everything(client)
    for name, then in STORE["shown"].items():
        assert then, name
        assert fields_of(then, shown[name]) == then, name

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
    load_and_upgrade(settings, age_s=5)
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
        # Other queued jobs read the answer's page again, so a search of the store may meet it half replaced.
        if result.goal == GOAL and result.kind in ("query", "research"):
            assert result.passages, result
        elif result.goal == GOAL:
            assert EDITED_ANSWER in result.text(), result
    until(lambda: not sql("SELECT 1 FROM tasks"))
    # The watch has read its page again with today's readers. A changed page is catalogued by the next query.
    assert EDITED_ANSWER in client.query(GOAL, sites=["manual"]).text()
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
