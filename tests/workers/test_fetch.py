import random

import pytest

from goalcrawl import BadRequest
from tests.support.manual import ANSWER, ANSWER_PATH, GOAL
from tests.support.site import Reply, html, redirect

WORDS = ["vault", "snapshot", "restore", "key", "timer", "remote", "快照", "恢复", "1234", "`code`", "trash"]


def long_page(seed=0, sections=12):
    rng = random.Random(seed)

    def section(number):
        prose = "".join(f"<p>{' '.join(rng.choices(WORDS, k=rng.randint(5, 80)))}.</p>" for _ in range(3))
        code = "\n".join(f"    step({line})" for line in range(rng.choice([2, 90])))
        return f'<h2 id="s{number}">Part {number}</h2>{prose}<pre>{code}</pre>'

    return html("Long", "".join(map(section, range(sections))))


def test_one_failing_url_does_not_sink_the_rest(client, docs):
    urls = [docs.url("/docs/timers.html"), docs.url("/missing"), "not a url", docs.url("/docs/install.html")]
    result = client.fetch(urls)
    assert [page.url for page in result.pages] == [urls[0], urls[3]]
    assert {problem.url: problem.code for problem in result.stats.failed} == {
        urls[1]: "http_404",
        urls[2]: "bad_url",
    }
    assert urls[1] in result.text()


def test_with_a_goal_only_the_answer_comes_back(client, docs):
    result = client.fetch([docs.url(path) for path in docs.pages if path.endswith(".html")], GOAL)
    assert ANSWER in result.passages[0].text
    assert "desktop" not in result.text()


def test_reading_on_by_offset_gives_the_whole_page_once_and_needs_no_model(make_client, site, tmp_path):
    client = make_client(reranker=str(tmp_path), embedder=str(tmp_path))
    site.pages["/"] = long_page(sections=4)
    whole, pieces = client.markdown(site.url()), []
    while (offset := sum(map(len, pieces))) < len(whole):
        result = client.fetch(site.url(), offset=offset, max_tokens=600)
        assert result.stats.degraded == []
        assert result.text().count("```") % 2 == 0
        pieces.append(result.pages[0].markdown)
        assert pieces[-1]
    assert "".join(pieces) == whole
    assert len(pieces) > 2
    assert site.paths() == ["/"]


@pytest.mark.parametrize("seed", range(3))
def test_the_budget_covers_the_whole_text_form(client, site, seed):
    rng = random.Random(seed)
    site.pages = {f"/{number}": long_page(seed + number, 5) for number in range(3)}
    urls = [site.url(f"/{number}") for number in range(8)]
    count = client._context.ranker.count_tokens
    for max_tokens in (100, rng.randint(101, 400), rng.randint(400, 3000)):
        for goal in (None, "restore a snapshot from the vault"):
            result = client.fetch(urls, goal, max_tokens=max_tokens)
            assert count(result.text()) <= max_tokens
            assert abs(count(result.text()) - result.stats.tokens_returned) <= 2


def test_around_gives_the_section_of_a_passage(client, docs):
    docs.pages[ANSWER_PATH] = docs.pages[ANSWER_PATH].replace(
        "</p>", "</p>" + "<p>Filler words go here.</p>" * 60, 1
    )
    passage = client.fetch(docs.url(ANSWER_PATH), GOAL, max_tokens=400).passages[0]
    section = client.fetch(around=passage.id).pages[0].markdown
    assert section.startswith("## Retention")
    assert section.count("Filler") == 60
    assert "undrop" not in section


def test_another_format_or_a_selection_does_not_replace_the_stored_page(client, site):
    site.pages["/"] = html("Page", '<p id="one">First <b>bold</b>.</p><p>Second.</p>')
    whole = client.markdown(site.url())
    assert client.fetch(site.url(), select="#one", format="text").pages[0].markdown.strip() == "First bold."
    assert client.markdown(site.url()) == whole
    with pytest.raises(BadRequest):
        client.fetch(site.url(), select="p[")


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (html("Page", "From HTML."), "From HTML."),
        ('<title>App</title><div id="root"></div><script src="/app.js"></script>', "As the site wrote it."),
    ],
)
def test_markdown_is_asked_for_only_where_the_html_is_an_empty_shell(client, site, page, text):
    def negotiate(handler):
        if handler.headers["Accept"].startswith("text/markdown"):
            return Reply("# Own\n\nAs the site wrote it.\n", headers={"Content-Type": "text/markdown"})
        return Reply(page, headers={"Vary": "Accept-Encoding, Accept"})

    site.pages["/"] = negotiate
    assert text in client.markdown(site.url())


def test_a_page_stored_by_older_readers_is_read_again_once(client, docs, sql):
    client.fetch(docs.url(ANSWER_PATH))
    sql("UPDATE versions SET reader_version = 0, digest = 'old', markdown = upper(markdown)")
    again = client.fetch(docs.url(ANSWER_PATH), max_age=0)
    assert (again.stats.pages_fetched, again.pages[0].markdown.isupper()) == (1, False)
    assert client.fetch(docs.url(ANSWER_PATH), max_age=0).stats.pages_revalidated == 1


def test_a_repeat_costs_no_request_even_through_a_redirect(client, docs):
    docs.pages["/old"] = redirect(ANSWER_PATH, 301)
    client.fetch(docs.url("/old"))
    docs.seen.clear()
    assert client.fetch(docs.url("/old")).stats.pages_reused == 1
    assert docs.seen == []
    assert client.fetch(docs.url("/old"), max_age=0).stats.pages_revalidated == 1


def test_a_meta_refresh_stub_leads_on(client, docs):
    docs.pages["/stub"] = f'<meta http-equiv="refresh" content="0; url={ANSWER_PATH}"><p>Moved.</p>'
    assert ANSWER in client.markdown(docs.url("/stub"))


def test_links_are_ranked_by_a_goal(client, docs):
    plain = client.links(docs.url("/docs/"), limit=3).links
    assert [link.title for link in plain] == ["Install", "Encryption", "Remotes"]
    assert client.links(docs.url("/docs/"), GOAL).links[0].url == docs.url("/docs/snapshots.html")


def test_a_map_joins_links_and_the_sitemap(client, docs):
    docs.pages["/sitemap.xml"] = f"<urlset><url><loc>{docs.url('/docs/orphan.html')}</loc></url></urlset>"
    docs.pages["/docs/orphan.html"] = html("Orphan")
    urls = {link.url for link in client.map(docs.url("/docs/"), max_pages=30).links}
    assert urls == {docs.url(path) for path in docs.pages if path.startswith("/docs/")}


def test_a_map_with_a_goal_ranks_and_summarises_what_it_read(client, docs):
    best = client.map(docs.url("/docs/"), GOAL, max_pages=30).links[0]
    assert best.url == docs.url(ANSWER_PATH)
    assert best.summary


def test_a_redirect_to_a_host_that_cannot_be_named_fails_that_page_alone(client, docs):
    docs.pages["/odd"] = Reply(status=302, headers={"Location": "http://a..invalid/"})
    result = client.fetch([docs.url("/odd"), docs.url("/docs/")])
    assert [page.url for page in result.pages] == [docs.url("/docs/")]
    assert [problem.code for problem in result.stats.failed] == ["redirect_refused"]
