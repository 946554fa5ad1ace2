"""A loopback site that tests fill with pages, and that remembers what was asked of it."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def html(title, body="", links=None):
    """A page with a heading, a body and links given as {href: text}."""
    items = "".join(f'<li><a href="{href}">{text}</a></li>' for href, text in (links or {}).items())
    body = body if body.startswith("<") else f"<p>{body}</p>"
    head = f'<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>{title}</title></head>'
    return f"{head}<body><main><h1>{title}</h1>{body}<ul>{items}</ul></main></body></html>"


@dataclass
class Reply:
    body: str | bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_s: float = 0


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


def drip(handler):
    """A reply that never ends."""
    handler.send_response(200)
    handler.send_header("Content-Type", "text/html")
    handler.send_header("Connection", "close")
    handler.end_headers()
    while not handler.server.site.is_closed:
        handler.wfile.write(b"<p>more</p>")
        time.sleep(0.1)


@dataclass
class Seen:
    path: str
    headers: dict
    at: float
    status: int = 0


class Site:
    """`pages` maps a path to HTML, a Reply, or a function of the handler, which may write its own reply."""

    def __init__(self, host="127.0.0.1", ssl_context=None, port=0):
        self.pages: dict[str, str | Reply | Callable] = {}
        self.fallback = Reply("Not found", 404)
        self.seen: list[Seen] = []
        self.latency_s = 0
        self.most_at_once = 0
        self.is_closed = False
        self._at_once = 0
        self._lock = threading.Lock()
        self._server = _Server((host, port), _Handler)
        self._server.site = self
        if ssl_context:
            self._server.socket = ssl_context.wrap_socket(self._server.socket, server_side=True)
        self.host = f"{host}:{self._server.server_port}"
        self.origin = f"http{'s' if ssl_context else ''}://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    def paths(self, status=None):
        """The pages asked for, in order, without the files that a crawler looks for by itself."""
        looked_for = ("robots.txt", "sitemap.xml", "llms.txt")
        return [s.path for s in self.seen if not s.path.endswith(looked_for) and status in (None, s.status)]

    def close(self):
        self.is_closed = True
        self._server.shutdown()
        self._server.server_close()

    def _count(self, step):
        with self._lock:
            self._at_once += step
            self.most_at_once = max(self.most_at_once, self._at_once)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False

    def handle_error(self, request, client_address):
        """Crawlers hang up when they have seen enough."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        if site.is_closed:
            self.close_connection = True
            return
        seen = Seen(self.path, dict(self.headers), time.monotonic())
        site.seen.append(seen)
        site._count(1)
        try:
            reply = site.pages.get(self.path, site.fallback)
            reply = reply(self) if callable(reply) else reply
            reply = Reply(reply) if isinstance(reply, str | bytes) else reply
            time.sleep(site.latency_s + (reply.delay_s if reply else 0))
        finally:
            site._count(-1)
        if reply:
            self._send(reply, seen)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.do_GET()

    def _send(self, reply, seen):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        etag = f'"{hashlib.sha256(body).hexdigest()[:12]}"'
        seen.status = (
            304 if reply.status == 200 and self.headers.get("If-None-Match") == etag else reply.status
        )
        body = b"" if seen.status == 304 else body
        self.send_response(seen.status)
        headers = {"Content-Type": "text/html", "ETag": etag, "Content-Length": len(body), **reply.headers}
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
