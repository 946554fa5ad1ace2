import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlError
from crawler.sources.addresses import FileAddress, line_link, parse, typed_source
from crawler.sources.git import is_listed, permalink
from crawler.urls import host_of, page_key, request_url, typed_address


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("/srv/docs/", "file:///srv/docs"),
        ("/srv/a/../my docs/C#", "file:///srv/my%20docs/C%23"),
        ("/srv/docs/a.md:12", "file:///srv/docs/a.md"),
        ("/srv/docs/a.md#install", "file:///srv/docs/a.md#install"),
        ("FILE://localhost/srv/%2e%2e/docs", "file:///docs"),
        ("git+https://forge.test/team/tool.git", "git+https://forge.test/team/tool.git@HEAD:/"),
        ("git+https://forge.test/tool@v2#egg=x&subdirectory=docs/", "git+https://forge.test/tool@v2:/docs"),
        ("git+ssh://git@forge.test:22/tool@release/2", "git+ssh://git@forge.test:22/tool@release/2:/"),
        ("git+file:///srv/tool@main:/docs/a.md:7", "git+file:///srv/tool@main:/docs/a.md"),
        ("pypi:Typing_Extensions==4.12", "pypi:typing-extensions@4.12"),
        ("pypi:httpx[http2]>=0.27,<1", "pypi:httpx@>=0.27,<1"),
        ("npm:@scope/tool@v1.2.3/README.md", "npm:@scope/tool@1.2.3/README.md"),
        ("npm:zod@latest", "npm:zod"),
        ("crates:serde", "crates:serde"),
    ],
)
def test_a_source_has_one_url_which_no_spider_can_request(typed, url):
    assert typed_address(typed) == typed_address(url) == url
    assert (page_key(url), host_of(url)) == (url.partition("#")[0], "")
    with pytest.raises(CrawlError):
        request_url(url)


@pytest.mark.parametrize("typed", ["npm:8080/docs", "//docs.test/a", "docs", "file.test/a"])
def test_hosts_stay_hosts(typed):
    assert typed_address(typed).startswith("http")


@pytest.mark.parametrize(
    "typed",
    [
        "file://other-host/docs",
        "file:///docs/%00",
        "git+ext://forge.test/tool",
        "git+ssh://-option/tool",
        "git+https://forge.test/tool@--option",
        "git+https://token@forge.test/tool",
        "npm:-option",
        "npm:tool@github:team/tool",
        "pypi:",
    ],
)
def test_malformed_sources_are_refused(typed):
    with pytest.raises(CrawlError) as refused:
        typed_address(typed)
    assert refused.value.code == "bad_url"
    assert "token@" not in refused.value.message


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from(["/", "file:///", "git+https://h/r", "pypi:", "npm:"]),
    st.text("ab./@:#%= 1é?", max_size=14),
)
def test_any_text_gives_an_error_or_a_url_that_reads_the_same_again(start, rest):
    try:
        url = typed_source(start + rest)
    except CrawlError:
        return
    if url:
        assert parse(url).url == url.partition("#")[0]
        assert ".." not in parse(url).path.split("/")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="/\0"), min_size=1))
def test_any_file_name_survives_its_url(name):
    address = FileAddress(f"docs/{name}.md")
    assert parse(typed_address(address.url)) == address


@pytest.mark.parametrize(
    ("remote", "link"),
    [
        ("https://github.com/a/b.git", "https://github.com/a/b/blob/c0/docs/a%20b.md?plain=1#L7"),
        (
            "ssh://git@gitlab.corp.test:22/a/b",
            "https://gitlab.corp.test/a/b/-/blob/c0/docs/a%20b.md?plain=1#L7",
        ),
        (
            "https://codeberg.org/a/b",
            "https://codeberg.org/a/b/src/commit/c0/docs/a%20b.md?display=source#L7",
        ),
        ("https://bitbucket.org/a/b", "https://bitbucket.org/a/b/src/c0/docs/a%20b.md#lines-7"),
    ],
)
def test_known_forges_get_links_to_the_line(remote, link):
    assert line_link(permalink(remote, "c0", "docs/a b.md"), 7) == link
    assert permalink("https://git.corp.test/a/b", "c0", "a.md") == ""


def test_a_listed_prefix_covers_whole_segments_only():
    remotes = ["https://f.test/team/a.git", "https://f.test/teams/a", "https://f.test/team/../other"]
    assert [is_listed(remote, ["https://f.test/team/"]) for remote in remotes] == [True, False, False]
