"""The recorded store, and the site that it was read from."""

import gzip
import json
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
from filelock import FileLock

from tests.support.manual import ANSWER, ANSWER_PATH, manual, trash_page
from tests.support.services import Searxng, hit
from tests.support.site import Site, html

RELEASE = Path(__file__).with_name("0.1.0")
PORT = 28431  # fixed, since stored keys and hashes contain it
NOTES = 12
EDITED_ANSWER = ANSWER.replace("14", "30")


@contextmanager
def serve():
    """Yields the site and the settings that reach it and a search provider."""
    with (
        FileLock(Path(tempfile.gettempdir(), f"goalcrawl-port-{PORT}.lock")),
        closing(Site(port=PORT)) as site,
        closing(Searxng()) as searxng,
    ):
        site.pages.update(manual())
        site.pages[ANSWER_PATH] = trash_page(EDITED_ANSWER)
        site.pages["/notes/"] = html("Notes", "", {f"{n}.html": f"Note {n}" for n in range(NOTES)})
        site.pages.update(
            {f"/notes/{n}.html": html(f"Note {n}", f"Version {n} mends {n} bugs.") for n in range(NOTES)}
        )
        searxng.hits = [hit(site.url(ANSWER_PATH), "The trash", "Deleted snapshots are kept for a while.")]
        yield site, {"searxng_url": searxng.url(""), "tavily_url": "", "allow_private": [site.host]}


def recorded():
    return json.loads(gzip.decompress((RELEASE / "store.json.gz").read_bytes()))


def load(settings, age_s=None):
    """With `age_s`, every time in the store is moved as if it had been written that long ago."""
    store = recorded()
    with psycopg.connect(settings["database_url"].replace("+psycopg", "")) as db:
        db.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        db.execute(store["sql"])
        times = """SELECT table_name, column_name FROM information_schema.columns
            WHERE table_schema = 'public' AND data_type = 'timestamp with time zone'"""
        for table, column in db.execute(times).fetchall() if age_s else ():
            shift = f"interval '{time.time() - age_s - store['at']} s'"
            db.execute(f"UPDATE public.{table} SET {column} = {column} + {shift}")


def read_everything(client):
    """All that the API shows of a store without running a job, as JSON."""
    jobs = client.jobs(limit=100)
    finished = [job.id for job in jobs if job.finished_at]
    shown = {
        "jobs": jobs,
        "results": map(client.result, finished),
        "steps": [step for id in finished for step in client.steps(id)],
        "pages of jobs": [page for id in finished[-2:] for page in client.pages(id)],
        "export": client.export("manual"),
        "sites": client.sites(),
        "watches": client.watches(),
        "changes": client.changes(),
    }
    passing = {"notice", "embedding_seconds_left"}  # they describe the workers, not the store
    return {name: [each.model_dump(mode="json", exclude=passing) for each in shown[name]] for name in shown}
