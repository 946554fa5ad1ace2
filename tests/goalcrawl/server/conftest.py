import threading

import pytest

from tests.support.server import Server
from tests.support.site import html


@pytest.fixture
def make_server(make_client, site):
    """A server that may read the test's site, and no other private address."""
    servers = []

    def make(**settings):
        servers.append(Server(make_client(**{"allow_private": [site.host], **settings})))
        return servers[-1]

    yield make
    for server in servers:
        server.close()


@pytest.fixture
def server(make_server):
    return make_server()


@pytest.fixture
def held(site):
    """/held.html answers only once this is set."""
    release = threading.Event()
    site.pages["/held.html"] = lambda _: release.wait(60) and html("Held", "It came at last.")
    yield release
    release.set()


@pytest.fixture
def anyio_backend():
    return "asyncio"
