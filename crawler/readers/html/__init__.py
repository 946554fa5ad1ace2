"""HTML to a document, in one parse."""

import re

from lxml import etree

from crawler.document import Document, Link, ReadOptions
from crawler.readers.html.content import main_content
from crawler.readers.html.page import Page
from crawler.readers.html.render import Renderer
from crawler.readers.html.selection import selected
from crawler.readers.html.tree import Element, parse
from crawler.readers.links import LinkList, Resolver
from crawler.readers.passages import cut
from crawler.readers.text import clean, one_line

_REFRESH = re.compile(r"""\s*[\d.]+\s*[;, ]\s*(?:url\s*=\s*)?["']?([^"']*)""", re.IGNORECASE)


def read_html(source: str, url: str, options: ReadOptions) -> Document:
    root = parse(source, url)
    page = Page(root, url)
    base = next((href for element in root.iter("base") if (href := element.get("href"))), "")
    links = LinkList(url, Resolver(url)(base))
    meta = {(m.get("name") or m.get("http-equiv") or m.get("property") or "").lower(): m.get("content", "") for m in root.iter("meta")}
    renderer = Renderer(page, options.format, links.resolve)
    elements = selected(root, options.select, url) if options.select else [root] if options.format == "raw" else [main_content(page)]
    markdown, passages = cut(renderer.render(elements))
    for element, (text, context) in renderer.out.links.items():
        if (href := element.get("href")) is not None:
            links.add(href, text, context)
    for element in root.iter("a", "area", "frame", "iframe"):
        if element not in renderer.out.links and (href := element.get("href") or element.get("src")):
            links.add(href, one_line(page.text(element)), "", False)
    refresh = _REFRESH.match(meta.get("refresh", ""))
    refresh_url = links.resolve(refresh[1]) if refresh and refresh[1] else ""
    if refresh_url:
        links.add(refresh_url)
    return Document(
        title=one_line(root.findtext(".//title") or ""),
        markdown=markdown,
        passages=passages,
        links=links.all(),
        language=one_line(root.get("lang", "")),
        refresh_url=refresh_url,
        generator=one_line(meta.get("generator", "")),
        resources=tuple(links.resolve(e.get("src") or e.get("href") or "") for e in root.iter("script", "link")),
    )
