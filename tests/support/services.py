"""Loopback stand-ins for the outside services, each speaking its service's wire format."""

import json
from urllib.parse import parse_qs, urlsplit

from tests.support.site import Reply, Site


def as_json(data, status=200, **options):
    headers = {"Content-Type": "application/json", **options.pop("headers", {})}
    return Reply(json.dumps(data), status, headers, **options)


def hit(url, title="", content=""):
    return {"url": url, "title": title, "content": content}


class Service(Site):
    """`asked` holds each request's data. `faults` are served first, one each, and `fault` while it is set."""

    path = "/search"

    def __init__(self):
        super().__init__()
        self.asked, self.faults, self.fault = [], [], None
        self.fallback = self._serve

    def _serve(self, handler):
        address = urlsplit(handler.path)
        if address.path != self.path:
            return Reply("Not found", 404)
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        data = json.loads(handler.body) if handler.command == "POST" else query
        self.asked.append(data)
        fault = self.faults.pop(0) if self.faults else self.fault
        return (fault(handler) if callable(fault) else fault) if fault else self.answer(data, handler.headers)


class Searxng(Service):
    """`hits` is a list, or a function of the query."""

    hits = ()
    unresponsive = ()

    def answer(self, data, headers):
        if data.get("format") != "json":
            return Reply("<h1>Forbidden</h1>", 403)
        if any(word.startswith("!!") for word in data["q"].split()):
            return Reply(status=302, headers={"Location": self.url("/elsewhere")})
        hits = self.hits(data["q"]) if callable(self.hits) else self.hits
        more = {"engine": "brave", "engines": ["brave"], "score": 1.0, "publishedDate": None}
        results = [{**each, **more} for each in hits]
        lists = {name: [] for name in ("answers", "corrections", "infoboxes", "suggestions")}
        return as_json(
            {"query": data["q"], "results": results, "unresponsive_engines": self.unresponsive, **lists}
        )


class Tavily(Service):
    KEY = "tvly-secret-key"
    hits = ()

    def answer(self, data, headers):
        bearer = headers.get("Authorization")
        is_keyless = headers.get("X-Tavily-Access-Mode") == "keyless" and not bearer
        if not is_keyless and bearer != f"Bearer {self.KEY}":
            return as_json({"detail": {"error": f"Unauthorized: {bearer}"}}, 401)
        if len(data["query"]) > 400 or data.get("max_results", 5) > 20:
            return as_json({"detail": {"error": "Bad request"}}, 400)
        results = [{**each, "score": 0.5, "raw_content": None} for each in self.hits]
        return as_json({"query": data["query"], "answer": None, "images": [], "results": results})


class Llm(Service):
    """`reply` is a function of the user message's JSON."""

    path = "/v1/chat/completions"
    reply = None

    def answer(self, data, headers):
        message = {"role": "assistant", "content": self.reply(json.loads(data["messages"][-1]["content"]))}
        return as_json({"object": "chat.completion", "choices": [{"index": 0, "message": message}]})


class Jev(Service):
    """It says yes to any question whose data holds one of `words`, and bills a token for every four bytes."""

    KEY = "ts-secret-key"
    path = "/v1/systemone"
    words = ()
    max_questions = 1000
    tokens = 0

    def answer(self, data, headers):
        if headers.get("Authorization") != f"Bearer {self.KEY}":
            return as_json({"detail": "Unauthorized"}, 401)
        if len(data["questions"]) > self.max_questions:
            return as_json({"detail": {"error_type": "max_tokens_exceeded"}}, 400)
        answers = {
            id: {"type": "noul", "noul": 0.97 if any(word in str(asked) for word in self.words) else 0.02}
            for id, asked in data["questions"].items()
        }
        tokens = len(json.dumps(data)) // 4
        with self._lock:
            self.tokens += tokens
        return as_json({"model": data["model"], "answers": answers, "usage": {"input_tokens": tokens}})
