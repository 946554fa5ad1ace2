import hashlib
import time

import pytest

from goalcrawl import GoalcrawlError
from tests.support.manual import ANSWER, ANSWER_PATH, GOAL, trash_page
from tests.support.site import Reply, drip, html, redirect

NOT_THERE = "Which zebra sings at dawn?"


def many(site, count, folder="/docs/"):
    links = {f"{folder}page-{number}.html": f"Page {number}" for number in range(count)}
    site.pages.update({path: html(text, "Nothing of note.") for path, text in links.items()})
    return links


@pytest.mark.parametrize("no_store", [False, True])
def test_the_best_passage_answers_and_is_a_slice_of_its_page(client, docs, no_store):
    result = client.crawl(docs.url("/docs/"), GOAL, no_store=no_store)
    best, page = result.passages[0], result.pages[0]
    markdown = client.markdown(page.url)
    assert ANSWER in best.text
    assert best.url == docs.url(ANSWER_PATH + "#retention")
    assert best.heading_path == ["The trash", "Retention"]
    assert markdown[best.start : best.end] == best.text
    assert page.sha256 == hashlib.sha256(markdown.encode()).hexdigest()
    assert (result.verdict, result.stats.stopped_because) == ("answered", "answered")


def test_a_promising_link_is_read_before_a_hundred_dull_ones(client, docs):
    docs.pages["/docs/"] = html("Manual", "", many(docs, 100) | {"trash.html": "Deleted snapshots"})
    result = client.crawl(docs.url("/docs/"), GOAL)
    assert ANSWER in result.passages[0].text
    assert len(docs.paths()) < 15


def test_a_weak_link_is_still_read_in_the_end(client, docs):
    docs.pages["/docs/"] = html("Manual", "", many(docs, 8) | {"x.html": "Other"})
    docs.pages["/docs/x.html"] = trash_page()
    assert ANSWER in client.crawl(docs.url("/docs/"), GOAL).passages[0].text


@pytest.mark.parametrize("max_pages", [1, 2, 7])
def test_the_page_budget_is_spent_exactly(client, site, max_pages):
    site.pages["/docs/"] = html("Manual", "", many(site, 40))
    result = client.crawl(site.url("/docs/"), NOT_THERE, max_pages=max_pages)
    assert len([seen for seen in site.seen if seen.path != "/robots.txt"]) == max_pages
    assert result.stats.stopped_because == "max_pages"


def test_the_budget_is_not_spent_on_filtered_urls(client, docs):
    docs.pages["/robots.txt"] = "User-agent: *\nDisallow: /docs/private"
    forbidden = {f"private-{number}.html": "How long deleted snapshots are kept" for number in range(10)}
    docs.pages["/docs/"] = html(
        "Manual", "", forbidden | {"logo.png": "Deleted snapshots", "trash.html": "Trash"}
    )
    result = client.crawl(docs.url("/docs/"), GOAL, max_pages=5)
    assert ANSWER in result.passages[0].text
    assert result.stats.skipped == {"robots": 10, "asset": 1}


def test_the_time_budget_ends_a_crawl_with_what_it_has(client, docs):
    docs.pages["/docs/"] = html("Manual", "Snapshots are listed by date.", {"slow.html": "Deleted snapshots"})
    docs.pages["/docs/slow.html"] = drip
    result = client.crawl(docs.url("/docs/"), GOAL, max_seconds=2)
    assert result.stats.stopped_because == "max_seconds"
    assert result.stats.pages_fetched >= 1


def test_depth_and_patterns_limit_the_crawl(client, docs):
    client.crawl(docs.url("/docs/"), NOT_THERE, max_depth=1, exclude=["*/t*"], no_store=True)
    assert "/docs/snapshots.html" in docs.paths()
    assert not [path for path in docs.paths() if path.startswith("/docs/t")]


def test_all_aliases_of_a_page_are_one_page(client, site):
    aliases = [
        "/",
        "/index.html",
        "/#top",
        "/?utm_source=x",
        "/old",
        "/a.html",
        "/a.html#b",
        "/a.html?gclid=1",
    ]
    site.pages = {
        "/": html("Home", "", dict.fromkeys(aliases, "Link")),
        "/a.html": html("A"),
        "/old": redirect("/"),
    }
    result = client.crawl(site.url("/"), NOT_THERE)
    assert sorted(site.paths()) == ["/", "/a.html", "/old"]
    assert result.stats.stopped_because == "frontier_empty"


def test_a_start_behind_a_redirect_reaches_its_siblings_before_other_versions(client, docs):
    others = dict.fromkeys(many(docs, 40, "/old/"), "How long deleted snapshots are kept")
    docs.pages["/latest"] = redirect("/docs/install.html")
    docs.pages["/docs/install.html"] = html("Install", "", others | {"trash.html": "Trash"})
    result = client.crawl(docs.url("/latest"), GOAL, max_pages=8)
    assert ANSWER_PATH in docs.paths()[:6]
    assert any(ANSWER in passage.text for passage in result.passages)


def test_other_sites_are_read_only_when_asked(make_client, docs, make_site):
    start = make_site()
    start.pages["/"] = html("Blog", "", {docs.url(ANSWER_PATH): "Deleted snapshots"})
    client = make_client(allow_private=docs.host)
    assert client.crawl(start.url(), GOAL).stats.skipped == {"scope": 1}
    assert not docs.seen
    assert ANSWER in client.crawl(start.url(), GOAL, other_sites=True).passages[0].text


def test_a_goal_with_no_answer_says_so_and_names_unread_links(client, docs):
    result = client.crawl(docs.url("/docs/"), NOT_THERE, max_pages=5)
    assert result.verdict == "not_found"
    assert result.links
    assert not {link.url for link in result.links} & set(map(docs.url, docs.paths()))
    assert result.stats.tokens_returned < 500


@pytest.mark.parametrize("no_store", [False, True])
@pytest.mark.parametrize(
    ("pages", "code"),
    [
        ({"/": Reply(status=403)}, "http_403"),
        ({}, "http_404"),
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "robots"),
        ({"/": redirect("/")}, "redirect_loop"),
        ({"/": redirect("file:///etc/passwd")}, "redirect_refused"),
        ({"/": Reply(b"x", headers={"Content-Type": "image/png"})}, "unsupported_type"),
    ],
)
def test_a_start_page_that_cannot_be_read_is_an_error(client, site, pages, code, no_store):
    site.pages = pages
    with pytest.raises(GoalcrawlError) as caught:
        client.crawl(site.url(), GOAL, no_store=no_store)
    assert caught.value.code == code


def test_a_missing_model_degrades_the_ranking_and_says_why(make_client, docs, tmp_path):
    missing = str(tmp_path / "no-model")
    result = make_client(reranker=missing, embedder=missing).crawl(docs.url("/docs/"), GOAL)
    assert ANSWER in result.passages[0].text
    assert missing in result.stats.degraded[0].message


def test_no_store_writes_nothing(make_client, docs, home):
    make_client(database_url=None).crawl(docs.url("/docs/"), GOAL, no_store=True)
    assert not home.exists()


def test_a_running_job_can_be_polled_and_cancelled(client, docs):
    docs.pages["/docs/"] = html("Manual", "Snapshots have tags.", {"slow.html": "Deleted snapshots"})
    docs.pages["/docs/slow.html"] = drip
    running = client.crawl(docs.url("/docs/"), GOAL, wait=0)
    while "/docs/slow.html" not in docs.paths():
        time.sleep(0.05)
    assert client.result(running.id).status == "running"
    cancelled = client.cancel(running.id)
    assert (cancelled.status, cancelled.stats.stopped_because) == ("cancelled", "cancelled")
    assert cancelled.stats.pages_fetched >= 1


def test_a_result_is_found_by_its_goal_and_site(client, docs, make_site):
    other = make_site()
    other.pages["/"] = html("Other", "Nothing here.")
    first, second = client.crawl(docs.url("/docs/"), GOAL), client.crawl(other.url(), GOAL)
    assert client.result(goal=f"  {GOAL.upper().rstrip('?')}").id == second.id
    assert client.result(goal=GOAL, sites=[docs.url("/docs/")]) == first
    assert [job.id for job in client.jobs()] == [second.id, first.id]


def test_an_idempotency_key_names_one_job(client, docs):
    first = client.crawl(docs.url("/docs/"), GOAL, idempotency_key="k")
    assert client.crawl(docs.url("/docs/"), GOAL, idempotency_key="k").id == first.id
    with pytest.raises(GoalcrawlError, match="another request"):
        client.crawl(docs.url("/docs/"), NOT_THERE, idempotency_key="k")
