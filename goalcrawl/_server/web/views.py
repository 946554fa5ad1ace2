"""Templates to answers. All that they are given is escaped, and the policy forbids inline script besides."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote, urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from crawler.urls import host_of
from goalcrawl._server.errors import status_of
from workers.models import text_form
from workers.models.durations import in_words
from workers.models.errors import GoalcrawlError
from workers.pages.diff import word_edits

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # with "no-referrer", a browser posts our own forms as Origin: null
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def show(http: Request, template: str, error: GoalcrawlError | None = None, **context: Any) -> HTMLResponse:
    is_operator = getattr(http.state, "role", None) == "operator"
    shared: dict[str, Any] = {"error": error, "typed": {}, "is_operator": is_operator, "here": template}
    html = _templates.get_template(f"{template}.html").render(shared | context)
    return HTMLResponse(html, status_of(error) if error else 200, HEADERS)


def go_to(path: str) -> RedirectResponse:
    """After a form, so that reloading does not post it again."""
    return RedirectResponse(path, 303)


def _from_now(moment: datetime) -> str:
    seconds = (moment - datetime.now(UTC)).total_seconds()
    return f"in {in_words(seconds)}" if seconds > 0 else f"{in_words(-seconds)} ago"


def _path_of(url: str) -> str:
    if not host_of(url):
        return url
    parts = urlsplit(url)
    return unquote(parts.path or "/") + (f"?{parts.query}" if parts.query else "")


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(word_edits=word_edits, stops=text_form.STOPS)
_templates.tests.update(web_url=lambda url: bool(host_of(url)))
_templates.filters.update(
    counted=text_form.counted,
    from_now=_from_now,
    in_words=in_words,
    number="{:,}".format,
    path=_path_of,
    plural=text_form.plural,
    utc=lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
)
