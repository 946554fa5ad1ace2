"""Each generator's index, in the shapes that its versions write, leads to the right page."""

# ruff: noqa: E501  (samples of the generators' files)

import base64
import gzip
import json
import random
import zlib

import cbor2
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

TEXTS = {"boil": ("Boiling", "Press the switch."), "care": ("Care", "Vinegar removes limescale.")}


def records(shape):
    return [shape(name, title, text) for name, (title, text) in TEXTS.items()]


def generator(name):
    return f'<meta name="generator" content="{name}">'


def scripts(*paths):
    return "".join(f'<script src="{path}"></script>' for path in paths)


def pagefind(data):
    return gzip.compress(
        b"pagefind_dcd" + (json.dumps(data).encode() if "url" in data else cbor2.dumps(data))
    )


def pagefind_site(postings):
    names = ["en_0", "en_1", "en_2"]
    shards = [["a", "kettl", "en_a"], ["lid", "zinc", "en_b"]]
    pages = [{"url": f"/{path}/", "content": text, "meta": {}} for path, text in PAGEFIND_PAGES.items()]
    return {
        "pagefind/pagefind-entry.json": '{"languages": {"en": {"hash": "en_9", "page_count": 3}}}',
        "pagefind/pagefind.en_9.pf_meta": pagefind(["1.3.0", [[name, 9] for name in names], shards, [], []]),
        "pagefind/index/en_b.pf_index": pagefind([[["limescal", postings]]]),
        **{
            f"pagefind/fragment/{n}.pf_fragment": pagefind(page) for n, page in zip(names, pages, strict=True)
        },
    }


PAGEFIND_PAGES = {"boil": "Press it.", "pour": "A filter holds limescale.", "care": "Remove limescale."}
DOCUSAURUS_HOME = generator("Docusaurus v3.9.2") + scripts("/docs/assets/js/main.1a2b3c4d.js")
SEARCH_LOCAL = [
    {"documents": records(lambda name, title, _: {"t": title, "u": f"/docs/{name}", "b": []})},
    {"documents": [{"t": "Monthly", "u": "/docs/care", "h": "#monthly"}]},
    {"documents": records(lambda name, title, text: {"t": text, "s": title, "u": f"/docs/{name}"})},
]
LUNR = records(lambda name, title, text: {"title": title, "url": f"/docs/{name}", "content": text, "type": 0})
VITEPRESS_HOME = generator("VitePress v1.6.4") + scripts("assets/app.B-pM.js", "assets/chunks/theme.Q4t6.js")
MINISEARCH = {
    "documentIds": {"0": "/docs/boil#boiling", "1": "/docs/care#monthly"},
    "storedFields": {
        "0": {"title": "Boiling", "titles": []},
        "1": {"title": "Monthly", "titles": ["Care"]},
    },
    "index": [["switch", {"2": {"0": 1}}], ["limescale", {"2": {"1": 1}}]],
}
TYPEDOC_HOME = scripts("assets/main.js?cache=1", "assets/search.js?cache=1")
TYPEDOC_ROWS = json.dumps(
    {"rows": [{"name": "Lid", "url": "Lid.html"}, {"name": "removeLimescale", "url": "Pot.html#remove"}]}
)
TYPEDOC_MENU = json.dumps([{"text": "Guides", "children": [{"text": "Limescale", "path": "care.html"}]}])
DOXYGEN_HOME = generator("Doxygen 1.9.4") + scripts("dynsections.js")
ANTORA = records(
    lambda name, title, text: {
        "title": title,
        "url": f"/k/{name}.html",
        "text": text,
        "titles": [{"text": "A"}],
    }
)
DOCUMENTER = records(
    lambda name, title, text: {"location": f"{name}/#", "page": title, "title": "A", "text": text}
)
EXDOC = records(lambda name, title, text: {"ref": f"{name}.html#a/1", "title": title, "doc": text})
DOCSY = records(lambda name, title, text: {"ref": f"/docs/{name}/", "title": title, "body": text})
FULL_TEXT = "".join(records(lambda name, title, text: f"# {title}\nSource: {ROOT}{name}\n\n{text}\n\n"))

SITES = {
    "zensical": (
        generator("zensical-0.1.6") + scripts("assets/javascripts/bundle.6e080b7b.min.js"),
        {"search.json": MKDOCS.replace('"docs"', '"items"')},
        "care/",
    ),
    "documenter": (
        scripts("assets/documenter.js"),
        {"search_index.js": "var index = " + json.dumps({"docs": DOCUMENTER}).replace("Press", "Don\\'t")},
        "care/",
    ),
    "exdoc": (
        scripts("dist/sidebar_items-1A.js"),
        {
            "search.html": scripts("dist/search_data-2B.js"),
            "dist/search_data-2B.js": "searchData=" + json.dumps({"items": EXDOC}),
        },
        "care.html",
    ),
    "exdoc menu": (
        scripts("dist/sidebar_items-1A.js"),
        {
            "dist/sidebar_items-1A.js": 'sidebarNodes={"extras":[{"id":"care","title":"Limescale"}],"tasks":[]}'
        },
        "care.html",
    ),
    "docusaurus search-local": (DOCUSAURUS_HOME, {"search-index.json": json.dumps(SEARCH_LOCAL)}, "care"),
    "docusaurus lunr": (DOCUSAURUS_HOME, {"search-doc.json": json.dumps({"searchDocs": LUNR})}, "care"),
    "docusaurus routes": (
        DOCUSAURUS_HOME,
        {
            "assets/js/main.1a2b3c4d.js": '[{path:"/docs/limescale",component:d("/docs/limescale","a1"),exact:!0}]'
        },
        "limescale",
    ),
    "vitepress": (
        VITEPRESS_HOME,
        {
            "assets/chunks/theme.Q4t6.js": 'import("./VPLocalSearchBox.CO-R.js")',
            "assets/chunks/VPLocalSearchBox.CO-R.js": '"./@localSearchIndexfr.A.js","./@localSearchIndexroot.B.js"',
            "assets/chunks/@localSearchIndexroot.B.js": f"const e='{json.dumps(MINISEARCH)}';export{{e as default}};",
        },
        "care",
    ),
    "vitepress hash map": (
        VITEPRESS_HOME,
        {"hashmap.json": '{"care_limescale.md":"a"}'},
        "care/limescale.html",
    ),
    "pagefind": (scripts("pagefind/pagefind-ui.js"), pagefind_site([[1, [4]], [2, [-25, 1]]]), "care/"),
    "pagefind with steps": (
        generator("Astro v5") + scripts("_astro/page.js"),
        pagefind_site([[1, [4], []], [1, [-25, 1], []]]),
        "care/",
    ),
    "antora": (
        generator("Antora 3.1") + scripts("search-index.js"),
        {
            "search-index.js": f'init(lunr, {{"index":{{}},"store":{{"documents":{json.dumps(dict(enumerate(ANTORA)))}}}}})'
        },
        "k/care.html",
    ),
    "docsy": (
        '<input type="search" data-offline-search-index-json-src="/docs/offline-search-index.0f.json">',
        {"offline-search-index.0f.json": json.dumps(DOCSY)},
        "care/",
    ),
    "typedoc": (
        TYPEDOC_HOME,
        {
            "assets/search.js": b'window.searchData = "%s";'
            % base64.b64encode(zlib.compress(TYPEDOC_ROWS.encode()))
        },
        "Pot.html",
    ),
    "typedoc 0.23": (
        TYPEDOC_HOME,
        {"assets/search.js": f"data = JSON.parse({json.dumps(TYPEDOC_ROWS)});"},
        "Pot.html",
    ),
    "typedoc 0.25 menu": (
        TYPEDOC_HOME + scripts("assets/navigation.js"),
        {
            "assets/navigation.js": b'data = "data:a/b;base64,%s"'
            % base64.b64encode(gzip.compress(TYPEDOC_MENU.encode()))
        },
        "care.html",
    ),
    "doxygen": (
        DOXYGEN_HOME + scripts("search/searchdata.js"),
        {
            "search/searchdata.js": 'var indexSectionsWithContent =\n{\n  0: "abcdefghijr",\n  1: "p"\n};',
            "search/all_a.js": "var searchData=\n[\n  ['r_0',['removeLimescale',['../classPot.html#a4',1,'Pot']]]\n];",
        },
        "classPot.html",
    ),
    "doxygen menu": (
        DOXYGEN_HOME + scripts("navtreedata.js"),
        {"navtreedata.js": '[ "K", "index.html", [\n  [ "Limescale", "care.html", null ] ] ]'},
        "care.html",
    ),
    "docsify": (
        scripts("//cdn.example/npm/docsify@4"),
        {"_sidebar.md": "- [Boiling](boil.md)\n- [Limescale](/care/ 'Title')"},
        "care/README.md",
    ),
    "llms-full.txt": ("", {"llms.txt": "- [Boiling](boil)", "llms-full.txt": FULL_TEXT}, "care"),
    "sitemap of a mirror": (
        "",
        {"sitemap.xml": "https://k.example/en/stable/about.html\nhttps://k.example/en/stable/limescale.html"},
        "limescale.html",
    ),
    "sitemap named by a link": (
        '<link rel="sitemap" href="all.xml">',
        {
            "all.xml": "<sitemapindex><sitemap><loc>https://k.example/docs/0.xml</loc></sitemap></sitemapindex>",
            "0.xml": "https://k.example/docs/limescale",
        },
        "limescale",
    ),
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
READ_AFTER_KNOWN_LINKS = [name for name in SITES if name.startswith(("pagefind", "sitemap", "llms-full"))]
READ_AFTER_KNOWN_LINKS.append("doxygen")


def pages_chosen(home, files):
    """Reads the home page and every index that exists, and returns the pages in the order chosen."""
    frontier = Frontier(Scope(ROOT), LinkScorer(Goal(GOAL)), None)
    html = f'{home}<main><p>All about the kettle, and how to use it.</p><a href="about.html">About</a></main>'
    frontier.add_page(Visit(ROOT), ROOT, read(html.encode(), ROOT, "text/html"))
    chosen = []
    while visits := frontier.take(4):
        chosen += [visit.url.removeprefix(ROOT) for visit in visits if not visit.is_index]
        for visit in visits:
            if visit.is_index and (body := files.get(visit.url.removeprefix(ROOT))) is not None:
                frontier.add_index(visit, body if isinstance(body, bytes) else body.encode())
    return chosen


@pytest.mark.parametrize("site", SITES)
def test_the_index_leads_to_a_page_that_the_home_page_does_not_link(site):
    home, files, answer = SITES[site]
    chosen = pages_chosen(home, files)
    if site in READ_AFTER_KNOWN_LINKS:
        chosen = [path for path in chosen if path not in ("about.html", "boil")]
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
    for _ in range(20):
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


def test_a_missing_search_index_brings_back_listings_and_the_docs_link():
    home = SPHINX_HOME + '<a href="d/">Docs</a> <a href="ix.html">Index</a>'
    assert pages_chosen(home, {"ix.html": LISTING})[:2] == ["d/", "care/index.html"]


def test_a_hash_map_is_spelled_like_the_links_that_are_known():
    home = VITEPRESS_HOME + '<a href="My_Pot/Lid.html">Lid</a>'
    names = dict.fromkeys(["my_pot_lid.md", "my_pot_hard_water.md", "my_pot_index.md", "404.md"], "a")
    chosen = pages_chosen(home, {"hashmap.json": json.dumps(names)})
    assert sorted(chosen) == ["My_Pot/", "My_Pot/Lid.html", "My_Pot/hard_water.html", "about.html"]
