"""Asking a goal, and following jobs."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from goalcrawl._doors.http.given import Offset, TheDesk, TheRole
from goalcrawl._doors.limits import within_limits
from goalcrawl._doors.page.views import go_to, show
from goalcrawl._doors.page.way import tree_of
from workers.errors import GoalcrawlError
from workers.requests import CrawlRequest, QueryRequest, checked

router = APIRouter()

Field = Annotated[str, Form()]

JOBS_SHOWN = 25
STEPS_SHOWN = 400


@router.get("/")
async def home(http: Request, desk: TheDesk) -> Response:
    return show(http, "ask", jobs=await desk.call(desk.client.jobs, limit=5))


@router.post("/")
async def ask(
    http: Request, desk: TheDesk, goal: Field = "", url: Field = "", max_tokens: Field = "2000"
) -> Response:
    try:
        request = (
            checked(CrawlRequest, url=url, goal=goal, max_tokens=max_tokens)
            if url.strip()
            else checked(QueryRequest, goal=goal, max_tokens=max_tokens)
        )
        job = await desk.run(within_limits(request))
    except GoalcrawlError as error:
        return show(http, "ask", error, typed=await http.form(), jobs=[])
    return go_to(f"/jobs/{job.id}")


@router.get("/jobs")
async def jobs(http: Request, desk: TheDesk, offset: Offset = 0) -> Response:
    found = await desk.call(desk.client.jobs, limit=JOBS_SHOWN + 1, offset=offset)
    older = offset + JOBS_SHOWN if found[JOBS_SHOWN:] else None
    return show(http, "jobs", jobs=found[:JOBS_SHOWN], older=older)


@router.get("/jobs/{id}")
async def job(id: str, http: Request, desk: TheDesk) -> Response:
    result = await desk.result(id)
    is_walk = result.kind in ("crawl", "map")
    steps = await desk.call(desk.client.steps, id, limit=STEPS_SHOWN) if is_walk else []
    return show(http, "job", result=result, way=tree_of(steps, result), is_cut=len(steps) == STEPS_SHOWN)


@router.post("/jobs/{id}/cancel")
async def cancel(id: str, desk: TheDesk, role: TheRole) -> Response:
    return go_to(f"/jobs/{(await desk.cancel(id, role)).id}")
