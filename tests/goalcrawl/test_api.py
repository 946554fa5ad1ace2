import asyncio
import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import get_type_hints

import pytest

import goalcrawl
from goalcrawl import _public, aio
from tests.support.manual import ANSWER, ANSWER_PATH, GOAL, TOPICS
from tests.support.site import html


@pytest.fixture
def environment(settings, monkeypatch):
    """The module's own functions, on the test's store."""
    for name, value in settings.items():
        monkeypatch.setenv(f"GOALCRAWL_{name.upper()}", str(value))
    yield
    _public.default_client.close()


def test_one_line_each(environment, docs):
    assert ANSWER in goalcrawl.crawl(docs.url("/docs/"), GOAL).text()
    assert ANSWER in goalcrawl.query(GOAL).passages[0].text
    assert goalcrawl.markdown(docs.url(ANSWER_PATH)).startswith("# The trash\n")


def test_markdown_is_whole_however_long(client, site):
    site.pages["/"] = html("Long", "".join(f"<p>Line {n} of many.</p>" for n in range(3000)))
    assert client.markdown(site.url()).rstrip().endswith("Line 2999 of many.")


def test_coroutines_leave_the_loop_free_and_plain_calls_work_inside_it(environment, docs):
    async def main():
        loop, reached = asyncio.get_running_loop(), asyncio.Event()

        def needs_the_loop(_):
            asyncio.run_coroutine_threadsafe(reached.wait(), loop).result(30)
            return html("Late", "The loop went on.")

        docs.pages["/late"] = needs_the_loop
        loop.call_later(0.05, reached.set)
        late, crawled = await asyncio.gather(
            aio.markdown(docs.url("/late")), aio.crawl(docs.url("/docs/"), GOAL)
        )
        assert "The loop went on." in late and ANSWER in crawled.text()
        assert ANSWER in goalcrawl.fetch(docs.url(ANSWER_PATH), GOAL).text()

    asyncio.run(main())


def test_threads_share_a_client_from_its_first_call(client, docs):
    with ThreadPoolExecutor(len(TOPICS)) as pool:
        pages = pool.map(lambda name: client.markdown(docs.url(f"/docs/{name}.html")), TOPICS)
    assert all(text in page for text, page in zip(TOPICS.values(), pages, strict=True))


def test_errors_have_a_code_and_cross_processes(client, site):
    with pytest.raises(goalcrawl.BadRequest, match="max_page"):
        client.crawl(site.url(), GOAL, max_page=3)
    with pytest.raises(goalcrawl.GoalcrawlError) as error:
        client.markdown(site.url("/missing"))
    assert pickle.loads(pickle.dumps(error.value)).code == "http_404"


def test_every_method_is_a_typed_function_and_a_coroutine():
    methods = {name for name, _ in inspect.getmembers(goalcrawl.Client, inspect.isfunction) if name[0] != "_"}
    for name in methods - {"close", "untrusted", "pages", "steps"}:
        function = getattr(goalcrawl, name)
        assert get_type_hints(function).keys() == {*inspect.signature(function).parameters, "return"}
        assert name == "export" or inspect.iscoroutinefunction(getattr(aio, name))


def test_a_file_that_hides_one_of_our_packages_is_named(tmp_path):
    (tmp_path / "crawler.py").touch()
    run = subprocess.run(
        [sys.executable, "-c", "import goalcrawl"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stderr.splitlines()[-1].endswith(
        "crawler.py hides goalcrawl's own package 'crawler': rename or move it."
    )
