"""Each generator's index, in the shapes that its versions write, leads to the right page."""

import json
import random
import zlib

import pytest

from crawler.frontier.frontier import Frontier
from crawler.frontier.scope import Scope
from crawler.items import Visit
from crawler.readers import read
from ranking.links.scorer import LinkScorer
from ranking.passages import Goal

ROOT = "https://example.org/docs/"
GOAL = "How do I remove limescale?"

SPHINX_HOME = '<script src="_static/documentation_options.js?v=12ab"></script>'
SPHINX = {
    "docnames": ["index", "boil", "care/index", "pour"],
    "titles": ["Home", "Boiling", "<code>Care</code> &amp; upkeep", "Pouring"],
    "terms": {"water": [1, 2, 3], "limescal": 2},
    "titleterms": {"boil": 1},
    "alltitles": {"Spouts": [[3, "spouts"]], "Boiling": [[1, None]]},
    "indexentries": {"pour() (function)": [[3, "pour", False]]},
}
OLD_SPHINX = (
    'Search.setIndex({docnames:["index","boil","care/index"],objects:{kettle:{limescale:[2,0,1,""]}},'
    'terms:{"a,b:c":0,water:[1,2]},titles:["Home","{Boiling:}","Care"],titleterms:{}})'
)
INVENTORY = b"# Sphinx inventory version 2\n# Project: K\n# Version: 1\n# zlib\n" + zlib.compress(
    b"kettle.boil py:function 1 boil.html#$ -\nhard water std:label -1 care/index.html#$ Limescale\n"
)
MDBOOK = json.dumps(
    {
        "doc_urls": ["boil.html#boiling", "care/index.html#care"],
        "index": {
            "documentStore": {
                "docInfo": {},
                "docs": {
                    "0": {"title": "Boiling", "breadcrumbs": "Boiling", "body": "Don't type \\' here."},
                    "1": {"title": "Care", "breadcrumbs": "Care", "body": "Vinegar removes limescale."},
                },
            }
        },
    }
)
QUOTED = MDBOOK.replace("\\", "\\\\").replace("'", "\\'")
NEW_MDBOOK = f"window.search = Object.assign(window.search, JSON.parse('{QUOTED}'));"
MKDOCS = json.dumps(
    {
        "docs": [
            {"location": "boil/", "title": "Boiling", "text": "Press the switch."},
            {"location": "care/", "title": "Care", "text": ""},
            {
                "location": "care/#monthly",
                "title": "Monthly",
                "text": "<p>Against <code>limescale</code>.</p>",
            },
        ]
    }
)
LISTING = """<dl><dt>lid, <a href="boil.html">Boiling</a></dt>
    <dt>handle, <a href="care/index.html">Care</a></dt>
    <dt>limescale</dt><dd><dl><dt>monthly, <a href="care/index.html">Care</a></dt></dl></dd></dl>"""

SITES = {
    "sphinx": (SPHINX_HOME, {"searchindex.js": f"Search.setIndex({json.dumps(SPHINX)})"}, "care/index.html"),
    "sphinx dirhtml": (
        SPHINX_HOME + '<link rel="search" href="search/">',
        {"searchindex.js": f"Search.setIndex({json.dumps(SPHINX)})"},
        "care/",
    ),
    "sphinx 3": (SPHINX_HOME, {"searchindex.js": OLD_SPHINX}, "care/index.html"),
    "sphinx without search": (SPHINX_HOME, {"objects.inv": INVENTORY}, "care/index.html"),
    "mdbook": (
        '<script src="book.js"></script>',
        {"searchindex.js": f"Object.assign(window.search, {MDBOOK});"},
        "care/index.html",
    ),
    "mdbook with hashes": (
        '<script src="searcher-0a1b2c3d.js"></script>',
        {
            "searcher-0a1b2c3d.js": "load(path_to_root + 'searchindex-99aa77ff.js')",
            "searchindex-99aa77ff.js": NEW_MDBOOK,
        },
        "care/index.html",
    ),
    "mkdocs": ('<script src="search/main.js"></script>', {"search/search_index.json": MKDOCS}, "care/"),
    "mkdocs material": (
        '<script src="assets/javascripts/bundle.f55a23d4.min.js"></script>',
        {"search/search_index.json": MKDOCS},
        "care/",
    ),
    "javadoc": (
        '<meta name="generator" content="javadoc/ModuleIndexWriter"><script src="script.js"></script>',
        {
            "package-search-index.js": 'p = [{"l":"All","u":"all.html"},{"m":"k.core","l":"org.k"}];u();',
            "type-search-index.js": 't = [{"l":"All"},{"p":"org.k","l":"Lid"},{"p":"org.k","l":"Pot"}];u();',
            "member-search-index.js": 'm = [{"p":"org.k","c":"Pot","l":"removeLimescale(int)"}];u();',
        },
        "k.core/org/k/Pot.html",
    ),
    "llms.txt": ("", {"llms.txt": "- [Boiling](boil.md)\n- [Care](care.md): limescale"}, "care.md"),
    "html index": ('<a href="ix01.html">Index</a>', {"ix01.html": LISTING}, "care/index.html"),
}


def pages_chosen(home, files):
    """Reads the home page and every index that exists, and returns the first window of pages."""
    frontier = Frontier(Scope(ROOT), LinkScorer(Goal(GOAL)), None)
    html = f'{home}<main><a href="about.html">About</a></main>'
    frontier.add_page(Visit(ROOT), ROOT, read(html.encode(), ROOT, "text/html"))
    while (visits := frontier.take(4)) and visits[0].is_index:
        for visit in visits:
            if (body := files.get(visit.url.removeprefix(ROOT))) is not None:
                frontier.add_index(visit, body if isinstance(body, bytes) else body.encode())
    return [visit.url.removeprefix(ROOT) for visit in visits]


@pytest.mark.parametrize("site", SITES)
def test_the_index_leads_to_a_page_that_the_home_page_does_not_link(site):
    home, files, answer = SITES[site]
    chosen = pages_chosen(home, files)
    assert chosen[0] == answer
    assert not set(chosen) & set(files)


@pytest.mark.parametrize("site", SITES)
def test_a_missing_index_leaves_the_links(site):
    assert pages_chosen(SITES[site][0], {}) == ["about.html"]


@pytest.mark.parametrize("site", SITES)
def test_a_damaged_index_never_ends_the_crawl(site):
    home, files, _ = SITES[site]
    pieces = [
        b"",
        b"null",
        b"7",
        b"-1",
        b"2.0",
        b"[]",
        b"{}",
        b'"',
        b"\\ud800",
        b"\\u0000",
        b"\xff",
        b"http://[",
    ]
    rng = random.Random(site)
    for _ in range(60):
        name = rng.choice(list(files))
        body = files[name] if isinstance(files[name], bytes) else files[name].encode()
        start = rng.randrange(len(body))
        damaged = body[:start] + rng.choice(pieces) + body[start + rng.choice([0, 1, 6, 1000]) :]
        chosen = pages_chosen(home, files | {name: damaged})
        assert chosen
        assert all(url.isascii() and url.isprintable() for url in chosen)


def test_a_page_about_something_called_index_is_read_as_a_page():
    prose = "<title>Index</title><p>An Index finds limescale quickly, at the cost of some memory.</p>"
    assert pages_chosen('<a href="Index.html">Index</a>', {"Index.html": prose}).count("Index.html") == 1
