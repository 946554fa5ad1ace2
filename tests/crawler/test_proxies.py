"""Crawls through Tinyproxy, which hands each named host to a loopback site and so resolves no name."""

import os
import socket
import ssl
import subprocess
from types import SimpleNamespace

import pytest
import trustme
import truststore

from crawler import tls
from crawler.download import address_guard
from crawler.proxies import Proxies
from goalcrawl import GoalcrawlError
from tests.support.processes import free_port, is_listening, program, until
from tests.support.services import hit
from tests.support.site import html, redirect

PAGE = html("Manual", "Some text.")
OUTSIDE = "http://docs.example.com/"


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """The names that resolve. As in many company networks, no other does."""
    names, resolve = {}, socket.getaddrinfo

    def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
        return resolve(names.get(host, host), port, family, type, proto, flags | socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    address_guard._lookup.cache_clear()
    return names


@pytest.fixture
def proxy(site, tmp_path, monkeypatch):
    """Returns a function that lists the requests that reached the proxy."""
    port, log = free_port(), tmp_path / "proxy.log"
    lines = [f"Port {port}", "Listen 127.0.0.1", "BasicAuth me hush", "LogLevel Connect", "Timeout 30"]
    lines += [f"Upstream http {site.host}", 'Upstream none "127.0.0.1"']
    (tmp_path / "proxy.conf").write_text("\n".join(lines) + "\n")
    with log.open("w") as output:
        process = subprocess.Popen([program("tinyproxy"), "-d", "-c", tmp_path / "proxy.conf"], stdout=output)
    until(lambda: is_listening(port))
    monkeypatch.setenv("no_proxy", "")
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:hush@127.0.0.1:{port}")
    yield lambda: [line.partition("): ")[2] for line in log.read_text().splitlines() if "Request (" in line]
    process.kill()
    process.wait()


@pytest.fixture
def secure(make_site):
    context, authority = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), trustme.CA()
    authority.issue_cert("127.0.0.1").configure_cert(context)
    site = make_site(ssl_context=context)
    site.pages["/"], site.authority = PAGE, authority
    tls.trusted_certificates.cache_clear()
    yield site
    tls.trusted_certificates.cache_clear()


def error_of(client, url):
    with pytest.raises(GoalcrawlError) as caught:
        client.fetch(url, no_store=True)
    return caught.value


@pytest.mark.parametrize("system", ["Linux", "Darwin"])
def test_https_is_tunnelled_and_checked_against_the_system_store(client, proxy, secure, monkeypatch, system):
    monkeypatch.setattr(tls, "platform", SimpleNamespace(system=lambda: system))
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    assert isinstance(tls.trusted_certificates(), truststore.SSLContext) == (system == "Darwin")
    assert error_of(client, secure.url()).code == "tls"
    secure.authority.configure_trust(tls.trusted_certificates())
    assert "Some text." in client.markdown(secure.url(), no_store=True)
    assert set(proxy()) == {f"CONNECT {secure.host} HTTP/1.1"}
    assert not any("Proxy-Authorization" in seen.headers for seen in secure.seen)


def test_a_public_name_that_only_the_proxy_can_resolve_is_read_and_stored_as_public(client, proxy, site, sql):
    site.pages[OUTSIDE.replace(".com", ".com:80")] = PAGE
    assert "Some text." in client.untrusted().markdown(OUTSIDE)
    assert f"GET {OUTSIDE} HTTP/1.1" in proxy()
    assert sql("SELECT is_private FROM pages") == [(False,)]


def test_the_proxy_is_never_asked_for_a_private_address(client, proxy, site, make_site, dns):
    inner = make_site()
    dns["staff.example.com"] = "127.0.0.1"
    port = inner.host.partition(":")[2]
    for host in ("127.0.0.1", "0x7f.1", "staff.example.com", "wiki", "wiki.corp", "printer.home.arpa"):
        site.pages["/"] = redirect(f"http://{host}:{port}/")
        assert error_of(client, site.url()).code in ("private_address", "bad_url"), host
    assert all(site.host in request for request in proxy())
    assert not inner.seen


def test_no_proxy_exempts_a_site_and_services_use_the_proxy_too(
    make_client, proxy, site, searxng, monkeypatch
):
    monkeypatch.setenv("no_proxy", f"example.org, {site.host}")
    site.pages["/"], searxng.hits = PAGE, [hit(site.url(), "Manual", "Some text.")]
    client = make_client(searxng_url=searxng.origin, allow_private=[site.host])
    assert "Some text." in client.search("some text", read=True, no_store=True).passages[0].text
    assert [request.partition("?")[0] for request in proxy()] == [f"GET {searxng.url('/search')}"]


def test_a_fault_of_the_proxy_is_named_without_its_password(make_client, proxy, monkeypatch):
    address = os.environ["https_proxy"].partition("@")[2]
    faults = {
        address: "wants a login",
        f"http://me:hush@127.0.0.1:{free_port()}": "Could not connect to the proxy",
        "http://me:hush@proxy.corp:3128": "Could not connect to the proxy proxy.corp:3128",
        f"socks5://me:hush@{address}": "SOCKS is not supported",
    }
    for setting, expected in faults.items():
        for name, url in {"http_proxy": OUTSIDE, "https_proxy": "https://docs.example.com/"}.items():
            monkeypatch.setenv(name, setting)
            error = error_of(make_client(), url)
            assert error.code == "proxy_failed", error
            assert expected in error.message
            assert name.upper() in error.message
            assert "hush" not in error.message


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_direct"),
    [
        ("", "https://example.com/", False),
        ("", "http://localhost:8080/", True),
        ("", "http://[::1]/", True),
        ("a.org,*", "https://example.com/", True),
        ("Example.com", "https://docs.example.com/", True),
        (".example.com", "https://example.com/", True),
        ("*.example.com", "https://docs.example.com/", True),
        ("example.com", "https://badexample.com/", False),
        ("example.com:443", "https://example.com/", True),
        ("example.com:8443", "https://example.com/", False),
        ("a.org 10.0.0.0/8", "http://10.1.2.3:8000/", True),
        ("10.0.0.0/8", "http://11.1.2.3/", False),
        ("[fd00::1]", "http://[fd00::1]/", True),
    ],
)
def test_no_proxy_is_read_as_people_write_it(no_proxy, url, is_direct):
    proxies = Proxies.of({"http": "proxy:3128", "https": " http://proxy:3128/", "no": no_proxy})
    assert (proxies.for_url(url) is None) == is_direct


def test_names_in_a_fake_ip_range_are_public_and_its_addresses_are_not(make_client, site, sql, dns):
    """Loopback stands in for the range that such a proxy would answer from."""
    site.pages["/"] = PAGE
    dns.update(dict.fromkeys(["docs.example.com", "wiki.corp"], "127.0.0.1"))
    client = make_client(fake_ip_ranges="127.0.0.0/8").untrusted()
    assert "Some text." in client.markdown(site.url().replace("127.0.0.1", "docs.example.com"))
    assert sql("SELECT is_private FROM pages") == [(False,)]
    for host in ("127.0.0.1", "wiki.corp"):
        assert error_of(client, site.url().replace("127.0.0.1", host)).code == "private_address"


def test_the_refusal_of_a_fake_address_names_the_setting():
    with pytest.raises(PermissionError) as caught:
        address_guard.guarded_socket((), (socket.AF_INET, socket.SOCK_STREAM, 0, "", ("198.18.0.7", 443)))
    assert "GOALCRAWL_FAKE_IP_RANGES" in address_guard.PrivateAddress(OUTSIDE, str(caught.value)).message
    assert "FAKE_IP" not in address_guard.PrivateAddress("http://198.18.0.7/", str(caught.value)).message
