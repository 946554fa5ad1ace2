import ipaddress

import pytest

from crawler.download.address_guard import is_allowed
from goalcrawl import GoalcrawlError
from tests.support.site import html, redirect


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "0.0.0.0",
        "10.1.2.3",
        "192.168.0.1",
        "169.254.1.1",
        "100.64.0.1",
        "224.0.0.1",
        "::1",
        "::",
        "fe80::1",
        "fd00::1",
        "::ffff:127.0.0.1",
        "64:ff9b::a00:1",
        "2002:7f00:1::",
    ],
)
def test_a_private_address_is_refused(address):
    assert not is_allowed(address)


def test_public_and_listed_addresses_are_allowed():
    assert all(map(is_allowed, ["93.184.215.14", "2606:2800:21f::1", "::ffff:93.184.215.14"]))
    assert is_allowed("::ffff:10.1.2.3", [ipaddress.ip_network("10.0.0.0/8")])


@pytest.fixture
def inner(make_site):
    inner = make_site()
    inner.pages["/"] = html("Inner", "For staff only.")
    return inner


@pytest.mark.parametrize(
    "spelling", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]"]
)
def test_a_redirect_to_another_private_address_is_never_requested(client, site, inner, spelling):
    site.pages["/"] = redirect(inner.url().replace("127.0.0.1", spelling))
    with pytest.raises(GoalcrawlError) as caught:
        client.fetch(site.url())
    assert caught.value.code in ("private_address", "bad_url")
    assert not inner.seen


def test_a_link_to_another_private_address_is_counted(client, site, inner):
    site.pages["/"] = html("Outer", "", {inner.url(): "Staff"})
    assert client.crawl(site.url(), "Which zebra sings?", other_sites=True).stats.skipped == {
        "private_address": 1
    }
    assert not inner.seen


@pytest.mark.parametrize("entry", ["127.0.0.0/8", "127.0.0.1", "a.example, {host}"])
def test_allow_private_opens_an_address(make_client, inner, entry):
    client = make_client(allow_private=entry.format(host=inner.host)).untrusted()
    assert "For staff only." in client.markdown(inner.url())


def test_the_store_is_no_way_round_the_guard(client, inner):
    client.crawl(inner.url(), "who is it for")
    for ask in (client.untrusted().fetch, client.untrusted().crawl):
        with pytest.raises(GoalcrawlError, match="GOALCRAWL_ALLOW_PRIVATE"):
            ask(inner.url(), "who is it for")


def test_credentials_go_to_their_host_alone_and_are_not_stored(make_client, site, inner, sql):
    site.pages["/"] = redirect(inner.url())
    client = make_client(
        allow_private="127.0.0.1", host_headers={site.host: {"Authorization": "Bearer hush"}}
    )
    client.fetch(site.url())
    assert {seen.headers.get("Authorization") for seen in site.seen} == {"Bearer hush"}
    assert {seen.headers.get("Authorization") for seen in inner.seen} == {None}
    assert "hush" not in f"{sql('SELECT * FROM jobs')} {client.settings!r}"
