"""The application of `goalcrawl serve`, on a loopback port of this process."""

import socket
import threading

import httpx
import uvicorn

from goalcrawl._server.app import create_app
from tests.support.processes import until


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Server(httpx.Client):
    """Also the HTTP client that calls it."""

    def __init__(self, client):
        listener = socket.socket(proto=socket.IPPROTO_TCP)
        listener.bind(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        super().__init__(base_url=self.origin, timeout=90, trust_env=False, verify=False)
        self.client = client
        client._runtime.start_worker()
        config = uvicorn.Config(create_app(client), log_config=None, ws="none", timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()
        until(lambda: self._server.started)

    def close(self):
        super().close()
        self._server.should_exit = True
        self._thread.join()
