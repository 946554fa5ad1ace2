"""Writes 0.1.0/ with the code of that release, whose internals it uses to stop each job half-way.

Copy tests/contracts/ and tests/support/site.py into a checkout of commit 2c6b125, and run there:

    python -m tests.contracts.record
"""

import gzip
import json
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path

from store.account import Account
from store.embedded import EmbeddedPostgres
from workers.lanes import TASKS

from crawler.spiders.site import SiteSpider
from goalcrawl import Client
from store import tasks
from tests.contracts import interface
from tests.contracts.recorded_store import RELEASE, read_everything, serve
from tests.support.manual import ANSWER_PATH, GOAL, trash_page
from tests.support.server import Server
from workers import chores
from workers.tasks import Run


def finish_some_work(client, site):
    start, edited = site.url("/docs/"), site.pages[ANSWER_PATH]
    site.pages[ANSWER_PATH] = trash_page()
    client.crawl(start, GOAL, idempotency_key="first")
    client.index(start, name="manual", every="0 3 * * 1", exclude=["*/private/*"])
    client.watch(start, GOAL, every="7d")
    site.pages[ANSWER_PATH] = edited
    client.watch(start, GOAL, every="7d")
    client.query(GOAL, sites=["manual"], keywords=["trash"])
    client.fetch(site.url(ANSWER_PATH), keep_html=True)
    client.fetch([site.url("/docs/timers.html"), site.url("/docs/missing.html")], "When do backups start?")
    client.links(start, GOAL)
    client.map(start)
    client.search(GOAL, read=True)
    client.research(GOAL, sites=["manual"])


async def read_one_batch(spider, deadline):
    await spider._record([await spider._visit(visit) for visit in spider._ledger.take(4)])
    return False


def leave_a_task_of_each_kind(client, site):
    services = client._services
    services.wake = lambda *_: None
    client._runtime.see_to_leftovers = lambda *_: None

    def sql(statement):
        with services.database.connect() as db:
            return db.exec_driver_sql(statement)

    def run(name, job):
        row = sql(
            "UPDATE tasks SET lease = 'here', is_wanted = false "
            f"WHERE name = '{name}' AND job_id = '{job.id}' RETURNING *"
        ).one()
        import_module(f"workers.tasks.{name}").run(Run(services, row))
        with services.database.connect() as db:
            tasks.release(db, row, is_done=True)

    sql("UPDATE watches SET next_run_at = now()")
    chores.start_what_is_due(services)
    client.crawl(site.url("/docs/"), "How are pieces encrypted?", detach=True)
    client.fetch(site.url(ANSWER_PATH), detach=True)
    run("crawl", client.fetch(site.url(ANSWER_PATH), GOAL, detach=True))
    client.query(GOAL, detach=True)
    client.research(GOAL, sites=["manual"], detach=True)
    for steps in ([], ["search"], ["search", "rank_hits"]):
        job = client.search(GOAL, read=True, detach=True)
        for name in steps:
            run(name, job)

    # An index whose worker was killed in its fourth slice, with some pages not yet searchable.
    job = client.index(site.url("/notes/"), name="notes", max_pages=100, detach=True)
    SiteSpider._read_until = read_one_batch
    for name in ("index", "index", "catalog", "index"):
        run(name, job)
    sql("UPDATE tasks SET lease = 'killed/0', leased_until = now() WHERE name = 'index'")
    sql("UPDATE visits SET state = 'open' WHERE id = (SELECT min(id) FROM visits WHERE state = 'waiting')")
    with services.transaction() as transaction:
        transaction.enqueue("embed", str(sql("SELECT max(page_id) FROM passages").scalar()), None)
    print(*sql("SELECT name, subject FROM tasks"), *sql("SELECT state, count(*) FROM visits GROUP BY 1"))
    assert set(sql("SELECT name FROM tasks").scalars()) == set(TASKS)


def dump(database):
    url = database.engine.url
    command = [Account().program("pg_dump"), "--no-owner", "--rows-per-insert=1000", "--no-comments"]
    address = ["--host", url.query["host"], "--username", url.username, url.database]
    statements = subprocess.check_output([*command, *address], text=True)
    return re.sub(r"(?m)^(--|\\(un)?restrict).*\n", "", statements)


def write_json(name, items):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in items.items())
    (RELEASE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    RELEASE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home, serve() as (site, settings), ExitStack() as stack:
        stack.callback(EmbeddedPostgres(Path(home)).stop)
        with Client(home=Path(home), **settings) as client, closing(Server(client)) as server:
            finish_some_work(client, site)
            write_json("interface.json", interface.describe(server))
        with Client(home=Path(home), **settings) as client:
            leave_a_task_of_each_kind(client, site)
            dumped = dump(client._services.database)
            store = {"at": time.time(), "sql": dumped, "shown": read_everything(client)}
    (RELEASE / "store.json.gz").write_bytes(gzip.compress(json.dumps(store).encode(), mtime=0))


if __name__ == "__main__":
    main()
