"""Which index files a site probably has, judged from one of its pages."""

import re
from collections.abc import Sequence
from functools import partial
from urllib.parse import urljoin

from crawler.document import Document, Link
from crawler.indexes import javadoc, mdbook, mkdocs, sphinx
from crawler.indexes.llms import read_llms_txt
from crawler.indexes.model import Index, IndexFile
from crawler.indexes.sitemap import read_sitemap

# Each generator is known by a file that its pages load from the root of the documentation.
_SPHINX = re.compile(r"(.*/)_static/(?:documentation_options|doctools)\.js")
_MDBOOK_HASHED = re.compile(r".*/searcher-[0-9a-f]+\.js")
_MDBOOK = re.compile(r"(.*/)(?:book|searcher)\.js")
_MKDOCS = re.compile(r"(.*/)(?:search/main\.js|assets/javascripts/bundle\.\w+\.min\.js)")
_JAVADOC = re.compile(r"(.*/)(?:script-files/script|script)\.js")


def search_index(document: Document, fallbacks: Sequence[IndexFile] = ()) -> IndexFile | None:
    """The index behind the site's own search box."""
    resources = [url.partition("?")[0] for url in document.resources]

    def find(pattern: re.Pattern[str]) -> re.Match[str] | None:
        return next(filter(None, map(pattern.fullmatch, resources)), None)

    if match := find(_SPHINX):
        root = match[1]
        suffix = "/" if {root + "search/", root + "genindex/"}.intersection(resources) else ".html"
        inventory = IndexFile(root + "objects.inv", sphinx.read_inventory, fallbacks)
        return IndexFile(
            root + "searchindex.js", partial(sphinx.read_search_index, suffix=suffix), [inventory]
        )
    if match := find(_MDBOOK_HASHED):
        return IndexFile(match[0], mdbook.read_searcher, fallbacks)
    if match := find(_MDBOOK):
        return IndexFile(match[1] + "searchindex.js", mdbook.read_search_index, fallbacks)
    if match := find(_MKDOCS):
        return IndexFile(match[1] + "search/search_index.json", mkdocs.read_search_index, fallbacks)
    if document.generator.startswith("javadoc") and (match := find(_JAVADOC)):
        root = match[1].removesuffix("script-files/")
        return IndexFile(root + "package-search-index.js", javadoc.read_packages, fallbacks)
    return None


def usual_files(start_url: str) -> list[IndexFile]:
    """llms.txt at the root and in the path's first folder, as in /docs/llms.txt, and the sitemap."""
    root = urljoin(start_url, "/")
    folder, slash, _ = start_url.removeprefix(root).partition("?")[0].partition("/")
    folders = [f"{root}{folder}/", root] if slash and folder else [root]
    return [*(IndexFile(each + "llms.txt", _read_llms) for each in folders), sitemap(root + "sitemap.xml")]


def sitemap(url: str) -> IndexFile:
    return IndexFile(url, _read_sitemap, can_wait=True)


def _read_llms(body: bytes, url: str) -> Index:
    return Index(read_llms_txt(body, url))


def _read_sitemap(body: bytes, url: str) -> Index:
    found = read_sitemap(body, url)
    return Index([Link(page) for page in found.pages], files=[sitemap(inner) for inner in found.sitemaps])
