"""Asking a goal, of a live site or of stored pages."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from goalcrawl._server.http.dependencies import TheService
from goalcrawl._server.web.forms import items_of, start_job
from goalcrawl._server.web.views import show
from workers.models.errors import BadRequest, GoalcrawlError
from workers.models.requests import CrawlRequest, QueryRequest, checked

router = APIRouter()

JOBS_SHOWN = 5


class AskForm(BaseModel):
    goal: str = ""
    url: str = ""
    site: list[str] = []
    expect: str = ""
    keywords: str = ""
    questions: str = ""
    max_tokens: str = ""
    max_pages: str = ""
    key: str = ""

    def request(self) -> CrawlRequest | QueryRequest:
        shared = {
            "goal": self.goal,
            "expect": self.expect,
            "keywords": items_of(self.keywords),
            "questions": items_of(self.questions, "\n"),
            "max_tokens": self.max_tokens.strip(),
        }
        given = {name: value for name, value in shared.items() if value or name == "goal"}
        if not self.url.strip():
            return checked(QueryRequest, sites=self.site, **given)
        if self.site:
            raise BadRequest("bad_url", "A start URL is crawled live. Clear it, or untick the stored sites.")
        pages = {"max_pages": self.max_pages.strip()} if self.max_pages.strip() else {}
        return checked(CrawlRequest, url=self.url, **given, **pages)


@router.get("/")
async def home(http: Request, service: TheService) -> Response:
    """The query's parameters fill in the form."""
    return await _show(http, service)


@router.post("/")
async def ask(http: Request, service: TheService, form: Annotated[AskForm, Form()]) -> Response:
    try:
        return await start_job(service, form.request(), form.key)
    except GoalcrawlError as error:
        return await _show(http, service, error)


async def _show(http: Request, service: TheService, error: GoalcrawlError | None = None) -> Response:
    sites = await service.call(service.client.sites)
    jobs = await service.call(service.client.jobs, limit=JOBS_SHOWN)
    choices = [*sorted({f"tag:{tag}" for site in sites for tag in site.tags}), *(site.name for site in sites)]
    return await show(http, "ask", error, fields=AskForm.model_fields, choices=choices, jobs=jobs)
