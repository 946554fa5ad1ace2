import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlError
from crawler.frontier.scope import Scope
from crawler.urls import family_of, page_key, request_url, typed_url


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("docs.example.com/3/", "https://docs.example.com/3/"),
        ("localhost:8000/a b", "http://localhost:8000/a%20b"),
        ("127.0.0.1/x", "http://127.0.0.1/x"),
        (" <HTTP://Example.com:80/A> ", "http://example.com/A"),
        ("例子.example/é", "https://xn--fsqu00a.example/%C3%A9"),
    ],
)
def test_a_url_is_taken_as_people_type_it(typed, url):
    assert typed_url(typed) == url


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "two words",
        "ftp://a.example/",
        "file:///etc/passwd",
        "http://",
        "http://[x",
        "a..example",
        f"{'a' * 64}.example",
    ],
)
def test_what_is_no_web_url_is_refused(typed):
    with pytest.raises(CrawlError) as caught:
        typed_url(typed)
    assert caught.value.code == "bad_url"


def test_a_password_in_a_url_is_refused_and_not_repeated():
    with pytest.raises(CrawlError, match="HOST_HEADERS") as caught:
        typed_url("https://me:secret@a.example/")
    assert "secret" not in caught.value.message


def test_aliases_share_a_key_and_other_pages_do_not():
    same = ["http://a.example/d/?x=1&y=2", "https://A.example:443/e/../d/index.html?y=2&utm_id=3&x=1#part"]
    others = ["http://a.example/d/?x=2&y=2", "http://a.example:81/d/?x=1&y=2", "http://a.example/D/?x=1&y=2"]
    assert len(set(map(page_key, same))) == 1
    assert len(set(map(page_key, [same[0], *others]))) == 4


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("ab/.%2F?&=#é \\:[", max_size=20))
def test_requesting_a_url_keeps_its_key(tail):
    url = f"http://a.example/{tail}"
    assert page_key(request_url(url)) == page_key(url) != ""


def test_a_calendar_is_one_family():
    assert family_of("http://a.example/cal/2026/01?day=3") == family_of("http://a.example/cal/1999/12")


@pytest.mark.parametrize(
    ("options", "path", "reason"),
    [
        ({"reach": "folder"}, "/3.1/deep/page.html", None),
        ({"reach": "folder"}, "/3.11/page.html", "scope"),
        ({}, "/3.11/page.html", None),
        ({}, "/wiki/Node.js", None),
        ({}, "/logo.PNG", "asset"),
        ({}, "/a/b" * 5, "endless"),
        ({"include": ["/api/*"]}, "/guide/api/x", "excluded"),
        ({"include": ["http://a.example/api/*"]}, "/api/x", None),
        ({"exclude": ["changelog"]}, "/3.1/changelog.html", "excluded"),
        ({"exclude": [r"re:v\d+$"]}, "/v12", "excluded"),
    ],
)
def test_scope(options, path, reason):
    assert Scope("http://a.example/3.1/start.html", **options).refusal(f"http://a.example{path}") == reason


def test_a_folder_that_is_served_without_its_slash_is_still_the_folder():
    scope = Scope("http://a.example/docs", "folder")
    scope.settle("http://a.example/docs", ["http://a.example/docs/intro", "http://a.example/blog"])
    assert [scope.refusal(f"http://a.example{path}") for path in ("/docs", "/docs/x", "/blog")] == [
        None,
        None,
        "scope",
    ]


def test_a_pattern_that_cannot_be_matched_cheaply_is_refused():
    with pytest.raises(CrawlError, match="RE2"):
        Scope("http://a.example/", include=[r"re:(a+)\1"])


@pytest.mark.parametrize(
    ("typed", "final", "links", "folder"),
    [
        ("/docs/", "/docs/start/welcome/", [], "/docs/"),
        ("/docs", "/docs/start/welcome", [], "/docs/"),
        ("/", "/en/stable/start/", [], "/en/stable/"),
        ("/docs/", "/docs/v2/start/welcome", [], "/docs/v2/"),
        ("/guide/", "/en/docs/start/welcome", [], "/en/docs/"),
        ("/old.html", "/guide/new.html", [], "/guide/"),
        ("/guide/old/a", "/guide/new/a", [], "/guide/new/"),
        ("/docs/intro", "/docs/intro/", ["/docs/intro/#top", "/docs/ports/"], "/docs/"),
        ("/docs/api", "/docs/api/", ["/docs/api/a", "/docs/ports/"], "/docs/api/"),
        ("/docs/api", "/docs/api/", [], "/docs/api/"),
    ],
)
def test_the_folder_after_a_redirect_of_the_start(typed, final, links, folder):
    scope = Scope(f"http://a.example{typed}", "folder")
    for _ in range(2):
        scope.settle(f"http://www.a.example{final}", [f"http://www.a.example{link}" for link in links])
        assert scope.folder == f"www.a.example{folder}"
