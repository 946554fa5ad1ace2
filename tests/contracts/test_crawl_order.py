"""Which pages a goal's crawl reads, and why it stops, depend on neither latency nor the store."""

import random

import pytest

from tests.support.manual import GOAL, TOPICS, trash_page
from tests.support.site import Reply, html

WINDOW = 4  # pages that are requested together, and so may reach the site in any order


def guide():
    """Eight chapters of four pages each. The answer is three links deep."""
    pages = {"/docs/": html("Larder manual", "", {f"{name}/": name.title() for name in TOPICS})}
    for name, text in TOPICS.items():
        parts = {f"{part}.html": f"{name.title()} {part}" for part in ("basics", "options", "errors")}
        pages |= {f"/docs/{name}/{path}": html(title, text) for path, title in parts.items()}
        pages[f"/docs/{name}/"] = html(name.title(), text, parts)
    pages["/docs/timers/"] = html("Timers", TOPICS["timers"], {"snapshots.html": "Snapshots"})
    pages["/docs/timers/snapshots.html"] = html("Snapshots", "", {"trash.html": "Deleted snapshots"})
    pages["/docs/timers/trash.html"] = trash_page()
    return pages


@pytest.mark.parametrize(
    ("goal", "max_pages", "stop_reasons"),
    [(GOAL, 30, {"answered"}), ("Which port does the mail relay use?", 18, {"max_pages", "weak_links"})],
)
def test_the_order_depends_on_neither_latency_nor_mode(client, site, goal, max_pages, stop_reasons):
    pages, runs = guide(), []
    for seed, no_store in enumerate([True, True, False]):
        latency = random.Random(seed)
        site.pages = {path: Reply(page, delay_s=latency.uniform(0, 0.06)) for path, page in pages.items()}
        site.seen.clear()
        result = client.crawl(site.url("/docs/"), goal, max_pages=max_pages, no_store=no_store)
        runs.append(([path for path in site.paths() if path in pages], result))

    (order, first), *others = runs
    assert first.stats.stopped_because in stop_reasons
    assert 2 * WINDOW < len(order) < len(pages)
    for other_order, other in others:
        assert sorted(other_order) == sorted(order)
        assert all(abs(other_order.index(path) - place) < WINDOW for place, path in enumerate(order))
        assert (other.stats.stopped_because, other.verdict) == (first.stats.stopped_because, first.verdict)
        assert [each.id for each in other.passages] == [each.id for each in first.passages]
