"""When a goal's crawl ends. The real spider, ranker and site take part."""

from crawler.frontier.frontier import FrontierStats
from crawler.frontier.stop_rules import deciding_windows
from tests.support.manual import ANSWER, GOAL, trash_page
from tests.support.site import html

TWO_PARTS = "How long are deleted snapshots kept, and which port does the vault use?"


def with_dull_pages(site, home_text, links):
    dull = {f"page-{number}.html": "Picnic" for number in range(40)}
    site.pages.update({f"/docs/{name}": html("Picnic", "Bring a rug.") for name in dull})
    site.pages["/docs/"] = html("Manual", home_text, dull | links)
    return site.url("/docs/")


def pages_read(site):
    return sum(path in site.pages for path in site.paths())


def test_an_answer_behind_the_one_good_link_ends_the_crawl_in_that_window(client, site):
    site.pages["/docs/trash.html"] = trash_page()
    result = client.crawl(with_dull_pages(site, "", {"trash.html": "Deleted snapshots"}), GOAL, no_store=True)
    assert result.stats.stopped_because == "answered"
    assert pages_read(site) == 5


def test_an_answer_on_the_start_page_is_not_followed_by_the_whole_budget(client, site):
    result = client.crawl(
        with_dull_pages(site, f"<h2>Deleted snapshots</h2><p>{ANSWER}</p><h2>More</h2>", {}),
        GOAL,
        no_store=True,
    )
    assert result.stats.stopped_because == "answered"
    assert pages_read(site) <= 13


def test_titles_that_repeat_the_goal_do_not_end_the_crawl_short_of_their_page(client, site):
    title = "How long deleted snapshots are kept"
    site.pages["/docs/a.html"] = html("Snapshots", "", {"b.html": title})
    site.pages["/docs/b.html"] = html("Trash", "", {"c.html": title})
    site.pages["/docs/c.html"] = trash_page()
    result = client.crawl(with_dull_pages(site, "", {"a.html": title}), GOAL, no_store=True)
    assert any(ANSWER in passage.text for passage in result.passages)


def test_with_half_an_answer_and_only_weak_links_it_gives_up_late_unless_precise(client, site):
    site.pages["/docs/trash.html"] = trash_page()
    url = with_dull_pages(site, "", {"trash.html": "Deleted snapshots, and the port of the vault"})
    usual, precise = (client.crawl(url, TWO_PARTS, no_store=True, precise=flag) for flag in (False, True))
    assert (usual.verdict, usual.stats.stopped_because) == ("uncertain", "weak_links")
    assert 15 < usual.stats.pages_fetched < 26
    assert "weak links" in usual.text()
    assert precise.stats.stopped_because == "max_pages"


def test_with_nothing_found_it_follows_weak_links_to_the_end_of_its_budget(client, site):
    site.pages["/docs/trash.html"] = html("Closed", "Bring a rug.")
    url = with_dull_pages(site, "", {"trash.html": "Deleted snapshots"})
    result = client.crawl(url, "What does SNAPSHOT_GRACE_DAYS do for deleted snapshots?", no_store=True)
    assert (result.verdict, result.stats.stopped_because) == ("not_found", "max_pages")


def test_a_site_that_fits_in_the_budget_is_read_to_its_end_before_giving_up(client, site):
    site.pages["/docs/trash.html"] = trash_page()
    url = with_dull_pages(site, "", {"trash.html": "Deleted snapshots, and the port of the vault"})
    result = client.crawl(url, TWO_PARTS, max_pages=50, no_store=True)
    assert result.stats.stopped_because == "frontier_empty"


def test_guesses_at_index_files_leave_a_small_budget_room_for_pages(client, site):
    site.pages["/docs/trash.html"] = trash_page()
    url = with_dull_pages(site, "", {"trash.html": "Deleted snapshots"})
    assert ANSWER in client.crawl(url, GOAL, max_pages=3, no_store=True).passages[0].text


def test_the_start_page_alone_stops_no_crawl_while_the_links_place_the_answer_elsewhere():
    elsewhere = FrontierStats(unread=1.0, best=0.1, pages=100)
    decided_by = [list(deciding_windows(window, elsewhere, has_open_requests=False)) for window in (1, 2, 3)]
    assert decided_by == [[], [], [1, 2]]
