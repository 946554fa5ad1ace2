"""Real parts for all tests: one Postgres for the run with a database for each test, and loopback sites."""

import gc
import os
import shutil
import signal

import pytest
from sqlalchemy import create_engine

from goalcrawl import Client
from goalcrawl._runtime import background
from store.database import Database
from store.postgres.embedded import EmbeddedPostgres
from tests.support import services
from tests.support.database import new_database
from tests.support.manual import manual
from tests.support.processes import Commands, Redis
from tests.support.site import Site

for name in [name for name in os.environ if name.startswith("GOALCRAWL_")]:
    del os.environ[name]
os.environ["GOALCRAWL_TAVILY_URL"] = ""  # no test may reach a hosted service
os.environ["GOALCRAWL_RUSTDOC_URL"] = ""
os.environ["no_proxy"] = "127.0.0.1,localhost"  # a developer's proxy is for model downloads alone
# A shell ignores Ctrl-C for its background jobs, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000)  # at the default, collecting takes a fifth of the time of imports


def remove_home(home):
    """As root, the data may lie outside the home."""
    background.stop(home)
    postgres = EmbeddedPostgres(home)
    postgres.stop()
    shutil.rmtree(postgres.folder, ignore_errors=True)


@pytest.fixture(scope="session")
def postgres_url(tmp_path_factory):
    home = tmp_path_factory.mktemp("postgres")
    url = EmbeddedPostgres(home).start()
    template = Database(url.set(database="template1").render_as_string(), home)
    template.upgrade()
    with template.connect() as db:  # this data need not outlive a power cut
        db.exec_driver_sql("ALTER SYSTEM SET fsync = off")
        db.exec_driver_sql("SELECT pg_reload_conf()")
    template.close()
    yield url
    remove_home(home)


@pytest.fixture
def home(tmp_path):
    """For a test that wants an embedded Postgres of its own."""
    home = tmp_path / "my home"
    yield home
    remove_home(home)


@pytest.fixture
def settings(postgres_url, home):
    """Keyword arguments for Client: an empty, migrated database."""
    with new_database(postgres_url) as url:
        yield {"home": home, "database_url": url}
        background.stop(home)


@pytest.fixture
def make_client(settings):
    clients = []

    def make(**more):
        clients.append(Client(**{**settings, **more}))
        return clients[-1]

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def client(make_client):
    return make_client()


@pytest.fixture
def sql(settings):
    """Runs a statement in the test's database, and returns its rows."""
    engine = create_engine(settings["database_url"], isolation_level="AUTOCOMMIT", pool_pre_ping=True)

    def run(statement):
        with engine.connect() as db:
            rows = db.exec_driver_sql(statement)
            return rows.all() if rows.returns_rows else None

    yield run
    engine.dispose()


@pytest.fixture
def make_site():
    sites = []

    def make(*arguments, **options):
        sites.append(Site(*arguments, **options))
        return sites[-1]

    yield make
    for site in sites:
        site.close()


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def docs(site):
    """The site, holding the manual under /docs/."""
    site.pages.update(manual())
    return site


def _stand_in(kind):
    @pytest.fixture
    def fixture():
        service = kind()
        yield service
        service.close()

    return fixture


searxng, tavily, llm, jev = map(_stand_in, (services.Searxng, services.Tavily, services.Llm, services.Jev))


@pytest.fixture
def commands(settings, tmp_path):
    commands = Commands(settings, tmp_path)
    yield commands
    commands.close()


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path)
    yield server
    server.kill()
