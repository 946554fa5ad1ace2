"""The checks that stand before every route, and the log of calls."""

import logging
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from goalcrawl._server import auth
from goalcrawl._server.errors import error_response
from goalcrawl._server.limits import MAX_BODY_BYTES
from goalcrawl.settings import Settings
from workers.models.errors import GoalcrawlError

log = logging.getLogger(__name__)

OPEN_PATHS = ("/healthz", "/readyz", "/openapi.json")  # need no token, and are not counted


def too_large() -> GoalcrawlError:
    return GoalcrawlError("body_too_large", f"A body may have {MAX_BODY_BYTES:,} bytes at most. Split it.")


class AccessMiddleware:
    """Lets a call through with its role in `request.state.role`. A new route needs no checks of its own."""

    def __init__(self, app: ASGIApp, settings: Settings, host: str) -> None:
        self._app = app
        self._settings = settings
        self._proxies = {entry.lower().rpartition("://")[2].rstrip("/") for entry in settings.allowed_hosts}
        self._hosts = {"localhost", host.lower(), *map(auth.host_name, self._proxies)}
        self._rate_limit = auth.RateLimit(settings.calls_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.monotonic()

        async def send_and_log(message: Message) -> None:
            if message["type"] == "http.response.start":
                _log_call(scope, message, time.monotonic() - started)
            await send(message)

        answer = self._app
        try:
            self._admit(scope)
        except GoalcrawlError as error:
            answer = error_response(error, scope["path"])
        return await answer(scope, receive, send_and_log)

    def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        auth.check_host(headers, self._hosts)
        auth.check_origin(headers, self._proxies)
        if scope["path"] in OPEN_PATHS:
            return
        role = auth.role_of(headers, self._settings)
        self._rate_limit.count(role or "stranger", is_read=scope["method"] in ("GET", "HEAD"))
        if role is None:
            raise GoalcrawlError("unauthorized", "Send this server's token as `Authorization: Bearer TOKEN`.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise too_large()
        scope.setdefault("state", {})["role"] = role


def _log_call(scope: Scope, answer: Message, seconds: float) -> None:
    """Polls that succeed would drown all else. Queries and headers may hold secrets, and are left out."""
    if scope["method"] != "GET" or answer["status"] >= 400:
        state = scope.get("state", {})
        fields = {"status": answer["status"], "seconds": round(seconds, 3), "role": state.get("role")}
        about = {"job_id": state.get("job_id"), "fields": fields}
        log.info("%s %s", scope["method"], scope["path"][:200], extra=about)
