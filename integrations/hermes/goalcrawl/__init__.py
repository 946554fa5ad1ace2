"""A web provider for Hermes Agent. It calls `goalcrawl serve`, and needs only the standard library."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from agent.web_search_provider import WebSearchProvider

DEFAULT_URL = "http://127.0.0.1:8000"
PAGES_AT_ONCE = 8
MAX_HITS = 30  # the server's limit
TIMEOUT_S = 60  # the server answers within 50


class Failed(Exception):
    """Why the server gave no result."""


class GoalcrawlProvider(WebSearchProvider):
    @property
    def name(self) -> str:
        return "goalcrawl"

    def is_available(self) -> bool:
        """Hermes forbids the network here, and the default address needs no setting."""
        return True

    def supports_search(self) -> bool:
        return True

    def supports_extract(self) -> bool:
        return True

    def get_setup_schema(self) -> dict[str, Any]:
        variables = {
            "GOALCRAWL_URL": f"Where `goalcrawl serve` listens (default {DEFAULT_URL})",
            "GOALCRAWL_AGENT_TOKEN": "Its agent token, if it has one",
        }
        return {
            "name": "goalcrawl",
            "badge": "self-hosted",
            "tag": "Reranked search and clean Markdown from your own server. No key.",
            "env_vars": [{"key": key, "prompt": prompt, "url": ""} for key, prompt in variables.items()],
        }

    def search(self, query: str, limit: int = 5) -> dict[str, Any]:
        asked = {"query": query, "limit": min(max(limit, 1), MAX_HITS), "max_tokens": 0}
        try:
            links = _post("/v1/search", asked)["links"]
        except Failed as error:
            return {"success": False, "error": str(error)}
        web = [
            {"title": link["title"], "url": link["url"], "description": link["summary"], "position": position}
            for position, link in enumerate(links, 1)
        ]
        return {"success": True, "data": {"web": web}}

    def extract(self, urls: list[str], **_: Any) -> list[dict[str, Any]]:
        """One entry for each URL, in order. A page that fails has `error`, and spoils no other."""
        with ThreadPoolExecutor(PAGES_AT_ONCE) as pool:
            return list(pool.map(_extract, urls))


def register(ctx: Any) -> None:
    ctx.register_web_search_provider(GoalcrawlProvider())


def _extract(url: str) -> dict[str, Any]:
    try:
        result = _post("/v1/fetch", {"urls": [url], "max_tokens": 0})
    except Failed as error:
        return {"url": url, "title": "", "content": "", "raw_content": "", "error": str(error)}
    page, notes = result["pages"][0], [problem["message"] for problem in result["stats"]["degraded"]]
    text = page["markdown"]
    if page["window"]["end"] < page["window"]["length"]:
        notes.append(f"Cut at {page['window']['end']} of {page['window']['length']} characters.")
    metadata = {name: page[name] for name in ("url", "sha256", "checked_at", "stale")} | {"notes": notes}
    entry = {"url": url, "title": page["title"], "content": text, "raw_content": text, "metadata": metadata}
    return entry if text else entry | {"error": " ".join(notes) or "The page has no text."}


def _post(path: str, body: dict[str, Any]) -> dict[str, Any]:
    server = (os.environ.get("GOALCRAWL_URL") or DEFAULT_URL).strip().rstrip("/")
    token = (os.environ.get("GOALCRAWL_AGENT_TOKEN") or os.environ.get("GOALCRAWL_API_TOKEN", "")).strip()
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}".strip()}
    try:
        request = Request(server + path, json.dumps(body).encode(), headers)
        try:  # never through a proxy, which would see the token
            response = build_opener(ProxyHandler({})).open(request, timeout=TIMEOUT_S)
        except HTTPError as refusal:
            response = refusal
        with response:
            answer = json.load(response)
        if "status" not in answer:
            raise Failed(answer["error"]["message"])
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        remedy = "Start `goalcrawl serve`, or set GOALCRAWL_URL."
        raise Failed(f"No goalcrawl server answers at {server} ({error}). {remedy}") from None
    if answer["status"] != "done":
        raise Failed(f"Job {answer['id']} is {answer['status']}. Try again.")
    return answer
