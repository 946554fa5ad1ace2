"""`search` and `research` through each interface, and in `doctor`."""

import mcp
import pytest
from firecrawl import Firecrawl

from goalcrawl._doctor_services import examine_services
from goalcrawl.settings import Settings
from tests.support.manual import ANSWER, ANSWER_PATH, GOAL
from tests.support.services import as_json, hit
from tests.support.site import Reply


@pytest.fixture
def server(make_server, searxng, docs, make_site):
    """One hit leads to a private host that the server may not read."""
    inner = make_site()
    searxng.hits = [
        hit(inner.url("/"), "Admin"),
        hit(docs.url(ANSWER_PATH), "The trash", "Deleted snapshots stay."),
    ]
    yield make_server(searxng_url=searxng.origin)
    assert not inner.seen


def test_http(server, searxng, docs):
    found = server.post("/v1/search", json={"query": GOAL, "read": True}).json()
    assert ANSWER in found["passages"][0]["text"] and found["searched"]["provider"] == "searxng"
    assert ANSWER in server.post("/v1/research", json={"topic": GOAL}).json()["report"]["markdown"]
    costly = {"url": docs.url("/docs/"), "goal": GOAL, "scorer": "jev", "max_decision_usd": 1}
    assert server.post("/v1/crawl", json=costly).json()["error"]["code"] == "over_limit"
    searxng.fault = Reply("Down", 502)
    assert server.post("/v1/search", json={"query": "other"}).status_code == 503


@pytest.mark.anyio
async def test_mcp(server):
    async with mcp.Client(f"{server.origin}/mcp") as agent:
        for name, arguments in (("search", {"query": GOAL, "read": True}), ("research", {"topic": GOAL})):
            assert ANSWER in (await agent.call_tool(name, arguments)).content[0].text


def test_firecrawl(server, searxng, docs):
    sdk = Firecrawl(api_url=server.origin, api_key="unused")
    [best] = sdk.search(GOAL, limit=1, tbs="qdr:w", sources=["web"]).web
    assert (best.url, best.title) == (docs.url(ANSWER_PATH), "The trash")
    assert searxng.asked[0]["time_range"] == "week"
    read, unread = sdk.search(GOAL, scrape_options={"formats": ["markdown"]}).web
    assert ANSWER in read.markdown and read.metadata.url == best.url and unread.title == "Admin"
    with pytest.raises(Exception, match="sources other than web"):
        sdk.search(GOAL, sources=["images"])


def test_doctor_contacts_a_service_only_when_asked(searxng, llm, jev):
    urls = {"searxng_url": searxng.origin, "llm_url": llm.url("/v1"), "jev_url": jev.origin}
    options = Settings.load(**urls, llm_model="small", jev_api_key=jev.KEY).for_workers().remote

    def states(contact):
        return {name: state for name, state, _ in examine_services(options, contact=contact)}

    assert states(False) == {"searxng": "ok", "tavily": "note", "llm": "ok", "jev": "ok"}
    assert not (searxng.seen or llm.seen or jev.seen)
    llm.fault, jev.pages["/v1/models"] = Reply("No", 401), as_json({"models": []})
    assert states(True) == {"searxng": "ok", "tavily": "note", "llm": "failed", "jev": "ok"}
