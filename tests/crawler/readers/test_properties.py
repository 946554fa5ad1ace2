"""What holds for every page, tried on generated ones."""

import json
import re
from itertools import count
from urllib.parse import urljoin

from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.document import ReadOptions
from crawler.readers import clean, read
from crawler.readers.links import Resolver
from crawler.readers.passages import WHOLE_BYTES

URL = "http://docs.test/guide/page.html?v=1"
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)

# Each @ becomes a word of its own.
TAGS = "p div span b em code pre ul ol li dl dt dd table tr td th caption h1 h2 h3 blockquote section sup"
soup = st.lists(
    st.sampled_from(
        [
            *(f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/", "")),
            *("<a href=a.html>", "<a name=n></a>", "</a>", "<br>", "<hr>", "<div class=note>", "<dt id=t>"),
            *[" @ ", " @. ", "\n@\n", " @ | ` ", " @，" * 3] * 10,
            " @ and more." * 90,
            "\n@ = 1" * 150,
        ]
    ),
    max_size=60,
).map("".join)
marks = st.lists(
    st.sampled_from(
        ["# ", "- ", "> ", "```", "|", "|-|", "\n", "\n\n", "    ", "===", "[a](b)", "word " * 99, "茶"]
    ),
    max_size=40,
).map("".join)
values = st.recursive(
    st.just("@"),
    lambda inner: (
        st.lists(inner, max_size=8) | st.dictionaries(st.text("abc", max_size=3), inner, max_size=8)
    ),
)


def numbered(template):
    numbers = count()
    return re.sub("@", lambda _: f"w{next(numbers)}w", template)


def words(text):
    return sorted(re.findall(r"w\d+w", text))


def assert_tiled(document):
    edges = [0, *(passage.end for passage in document.passages)]
    assert [passage.start for passage in document.passages] == edges[:-1]
    assert edges == sorted(set(edges))
    assert edges[-1] == len(document.markdown)


@seeded
@given(soup, st.sampled_from(["markdown", "raw", "text", "citations"]))
def test_no_word_of_html_is_lost_or_doubled(template, format):
    html = numbered(template)
    document = read(f"<main>{html}".encode(), URL, "text/html", ReadOptions(format=format))
    assert words(document.markdown) == words(html)
    assert_tiled(document)


@seeded
@given(soup)
def test_passages_are_small_and_close_their_fences(template):
    document = read(numbered(template).encode(), URL, "text/html")
    for passage in document.passages:
        text = document.markdown[passage.start : passage.end]
        assert len(text.encode()) <= 3 * WHOLE_BYTES + len(passage.prefix or text.partition("--- |\n")[0])
        assert len(re.findall(r"^```+$", passage.prefix + text + passage.suffix, re.MULTILINE)) % 2 == 0


@seeded
@given(marks, st.sampled_from(["text/markdown", "text/plain"]))
def test_markdown_and_text_are_kept_verbatim(text, content_type):
    document = read(text.encode(), URL, content_type + "; charset=utf-8")
    assert document.markdown.strip() == text.strip()
    assert_tiled(document)


@seeded
@given(values)
def test_no_value_of_json_is_lost_or_doubled(value):
    text = numbered(json.dumps(value))
    document = read(text.encode(), URL, "application/json")
    assert words(document.markdown) == words(text)
    assert_tiled(document)


@seeded
@given(st.text(st.sampled_from("a茶\r\n\x1b[m\0\u200b\u200c\u200d\ufe0f") | st.characters()))
def test_clean_text_stays_as_it_is(text):
    assert clean(clean(text)) == clean(text)


@seeded
@given(
    st.lists(
        st.sampled_from(["a", "b.html", "/", "../", "./", "?q=/x", "//h.test/", "http://h.test/"]), max_size=4
    )
)
def test_the_quick_resolver_agrees_with_the_standard_library(parts):
    href = "".join(parts)
    if "//" not in href.removeprefix("http://h").removeprefix("//h"):
        assert Resolver(URL)(href) == urljoin(URL, href)


def test_an_edit_leaves_the_passages_of_other_sections_alone():
    def texts(first):
        html = f"<h2>A</h2><p>{first}<h2>B</h2>" + "<p>The kiln cools slowly overnight.</p>" * 70
        document = read(html.encode(), URL, "text/html")
        return [document.markdown[p.start : p.end] for p in document.passages if p.heading_path == ("B",)]

    assert len(texts("Short.")) > 2
    assert texts("Short.") == texts("Much longer now. " * 77)


def test_a_cut_table_keeps_its_column_names_and_whole_rows():
    rows = "".join(f"<tr><td>row {n}<td>{'Some words. ' * (n % 9)}" for n in range(90))
    document = read(f"<table><tr><th>Name<th>Use{rows}".encode(), URL, "text/html")
    assert len(document.passages) > 5
    for passage in document.passages:
        text = passage.prefix + document.markdown[passage.start : passage.end]
        assert text.startswith("| Name | Use |\n| --- | --- |\n| row")
        assert (passage.kind, text[-2:]) == ("table", "|\n")
