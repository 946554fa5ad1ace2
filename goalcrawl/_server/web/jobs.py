"""Asking a goal, and following jobs."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from goalcrawl._server.http.dependencies import Offset, TheRole, TheService
from goalcrawl._server.limits import within_limits
from goalcrawl._server.web.crawl_tree import tree_of
from goalcrawl._server.web.views import go_to, show
from workers.models.errors import GoalcrawlError
from workers.models.requests import CrawlRequest, QueryRequest, checked

router = APIRouter()

Field = Annotated[str, Form()]

JOBS_SHOWN = 25
STEPS_SHOWN = 400


@router.get("/")
async def home(http: Request, service: TheService) -> Response:
    return show(http, "ask", jobs=await service.call(service.client.jobs, limit=5))


@router.post("/")
async def ask(
    http: Request, service: TheService, goal: Field = "", url: Field = "", max_tokens: Field = "2000"
) -> Response:
    try:
        request = (
            checked(CrawlRequest, url=url, goal=goal, max_tokens=max_tokens)
            if url.strip()
            else checked(QueryRequest, goal=goal, max_tokens=max_tokens)
        )
        job = await service.run(within_limits(request))
    except GoalcrawlError as error:
        return show(http, "ask", error, typed=await http.form(), jobs=[])
    return go_to(f"/jobs/{job.id}")


@router.get("/jobs")
async def jobs(http: Request, service: TheService, offset: Offset = 0) -> Response:
    found = await service.call(service.client.jobs, limit=JOBS_SHOWN + 1, offset=offset)
    older = offset + JOBS_SHOWN if found[JOBS_SHOWN:] else None
    return show(http, "jobs", jobs=found[:JOBS_SHOWN], older=older)


@router.get("/jobs/{id}")
async def job(id: str, http: Request, service: TheService) -> Response:
    result = await service.result(id)
    is_walk = result.kind in ("crawl", "map")
    steps = await service.call(service.client.steps, id, limit=STEPS_SHOWN) if is_walk else []
    return show(http, "job", result=result, way=tree_of(steps, result), is_cut=len(steps) == STEPS_SHOWN)


@router.post("/jobs/{id}/cancel")
async def cancel(id: str, service: TheService, role: TheRole) -> Response:
    return go_to(f"/jobs/{(await service.cancel(id, role)).id}")
