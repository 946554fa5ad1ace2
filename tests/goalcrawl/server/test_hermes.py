"""The plugin, against a stand-in for the base class that Hermes gives it."""

import abc
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support.manual import ANSWER, ANSWER_PATH
from tests.support.services import hit

PLUGIN = Path(__file__).parents[3] / "integrations" / "hermes" / "goalcrawl"


class WebSearchProvider(abc.ABC):
    @property
    @abc.abstractmethod
    def name(self): ...

    @abc.abstractmethod
    def is_available(self): ...


@pytest.fixture
def provider(monkeypatch):
    registered = []
    with monkeypatch.context() as patch:
        patch.setitem(
            sys.modules, "agent.web_search_provider", SimpleNamespace(WebSearchProvider=WebSearchProvider)
        )
        for ours in ("goalcrawl", "crawler", "ranking", "store", "workers"):
            patch.setitem(sys.modules, ours, None)  # so that importing it fails
        plugin = runpy.run_path(PLUGIN / "__init__.py")
    plugin["register"](SimpleNamespace(register_web_search_provider=registered.append))
    return registered[0]


def test_the_manifest_names_the_provider(provider):
    manifest = yaml.safe_load((PLUGIN / "plugin.yaml").read_text())
    assert (manifest["kind"], manifest["provides_web_providers"]) == ("backend", [provider.name])
    assert provider.is_available() and provider.supports_extract()
    assert provider.get_setup_schema().keys() == {"name", "badge", "tag", "env_vars"}


def test_extract_gives_a_bare_list_with_an_entry_for_each_url(provider, make_server, docs, monkeypatch):
    server = make_server(api_token="operators-token", agent_token="agents-token")
    monkeypatch.setenv("GOALCRAWL_URL", f"{server.origin}/")
    assert "token" in provider.extract([docs.url("/docs/")])[0]["error"]
    monkeypatch.setenv("GOALCRAWL_AGENT_TOKEN", "agents-token")
    urls = [docs.url("/missing"), docs.url(ANSWER_PATH), "not a url"]
    missing, page, bad = found = provider.extract(urls, format="markdown")
    assert [entry["url"] for entry in found] == urls
    assert (page["title"], ANSWER in page["content"], "error" in page) == ("The trash", True, False)
    assert "404" in missing["error"] and "not a URL" in bad["error"]


def test_search_gives_positions_or_an_error(provider, make_server, searxng, monkeypatch):
    monkeypatch.setenv("GOALCRAWL_URL", make_server(searxng_url=searxng.origin).origin)
    searxng.hits = [hit("https://a.example/", "Trash", ANSWER)]
    web = [{"title": "Trash", "url": "https://a.example/", "description": ANSWER, "position": 1}]
    assert provider.supports_search()
    assert provider.search("snapshots", limit=50) == {"success": True, "data": {"web": web}}
    assert provider.search(" ")["success"] is False


def test_another_kind_of_server_is_told_apart(provider, site, monkeypatch):
    monkeypatch.setenv("GOALCRAWL_URL", site.origin)
    assert "goalcrawl serve" in provider.extract([site.url()])[0]["error"]
