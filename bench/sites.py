"""Serve real documentation sites, unpacked from Debian's packages, on loopback.

    python -m bench.sites fetch [SITE...]     download and unpack (needs `apt-get update` once)
    python -m bench.sites serve [SITE...]     print each site's start URL and serve until interrupted

Sites are named in sites.json. Each server keeps connections alive, answers If-Modified-Since, and
hands over the requests that it saw at /__log, so a crawler's own counts need no trust.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

CATALOG = Path(__file__).with_name("sites.json")
CACHE = Path(os.environ.get("DOC_SITES_DIR", Path.home() / ".cache" / "doc-sites"))


@dataclass(frozen=True)
class Site:
    package: str
    root: str
    start: str

    def folder(self) -> Path:
        """The site's files, downloaded and unpacked on first use."""
        unpacked = CACHE / self.package
        if not unpacked.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                subprocess.run(["apt-get", "download", "-qq", self.package], cwd=scratch, check=True)
                subprocess.run(
                    ["dpkg", "-x", next(Path(scratch).glob("*.deb")), "x"], cwd=scratch, check=True
                )
                Path(scratch, "x").rename(unpacked)
        return unpacked / self.root


def read_catalog(path: Path = CATALOG) -> dict[str, Site]:
    entries = json.loads(path.read_text(encoding="utf-8"))
    return {name: Site(entry["package"], entry["root"], entry["start"]) for name, entry in entries.items()}


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, root: Path, latency_ms: float = 0, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), partial(Handler, directory=str(root)))
        self.latency_s = latency_ms / 1000
        self.seen: list[str] = []

    def handle_error(self, request: object, client_address: object) -> None:
        """A crawler that stops early drops connections: not worth a traceback."""


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        if self.path == "/__log":
            seen, self.server.seen = self.server.seen, []
            body = json.dumps(seen).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        else:
            self.server.seen.append(self.path)
            time.sleep(self.server.latency_s)
            super().do_GET()

    def log_message(self, format: str, *args: object) -> None:
        pass


def serve(root: Path, latency_ms: float = 0, port: int = 0) -> Server:
    """Serve a folder from a background thread; port 0 picks a free one."""
    server = Server(root, latency_ms, port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


@contextmanager
def served(names: Iterable[str], latency_ms: float = 0, catalog: Path = CATALOG) -> Iterator[dict[str, str]]:
    """Each site's start URL. Another process serves them, so as not to slow the one being timed."""
    names = list(dict.fromkeys(names))
    command = [
        sys.executable,
        __file__,
        "serve",
        *names,
        f"--latency-ms={latency_ms}",
        f"--catalog={catalog}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            urls = dict(line.split() for _, line in zip(names, process.stdout, strict=False))
            if len(urls) < len(names):
                raise SystemExit("The sites could not be served: see the error above.")
            yield urls
        finally:
            process.terminate()


def take_log(url: str) -> list[str]:
    """The paths that were requested from the site at `url` since the last call."""
    with build_opener(ProxyHandler({})).open(urljoin(url, "/__log")) as response:
        return list(json.load(response))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["fetch", "serve"])
    parser.add_argument("names", nargs="*", metavar="SITE")
    parser.add_argument("--catalog", type=Path, default=CATALOG)
    parser.add_argument("--latency-ms", type=float, default=0)
    args = parser.parse_intermixed_args()
    catalog = read_catalog(args.catalog)
    if unknown := set(args.names) - set(catalog):
        parser.error(f"no site {', '.join(sorted(unknown))}; there are {', '.join(catalog)}")
    for name in args.names or catalog:
        site = catalog[name]
        if args.action == "fetch":
            print(name, site.folder())
        else:
            server = serve(site.folder(), args.latency_ms)
            print(name, f"http://127.0.0.1:{server.server_port}/{site.start}", flush=True)
    if args.action == "serve":
        threading.Event().wait()


if __name__ == "__main__":
    main()
