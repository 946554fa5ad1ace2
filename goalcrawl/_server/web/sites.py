"""Sites and watches: what is kept fresh."""

from fastapi import APIRouter, Request, Response

from goalcrawl._server.http.dependencies import OPERATOR_ONLY, TheService
from goalcrawl._server.schemas import Indexing, Scheduling, Watching
from goalcrawl._server.web.jobs import Field
from goalcrawl._server.web.views import go_to, show
from workers.models.errors import GoalcrawlError
from workers.models.requests import checked

router = APIRouter()

CHANGES_SHOWN = 50


@router.get("/sites")
async def sites(http: Request, service: TheService) -> Response:
    return await _show_sites(http, service)


@router.post("/sites", dependencies=OPERATOR_ONLY)
async def index(
    http: Request, service: TheService, url: Field = "", name: Field = "", every: Field = ""
) -> Response:
    try:
        await service.index(
            checked(Indexing, urls=url, name=name.strip() or None, every=every.strip() or None)
        )
    except GoalcrawlError as error:
        return await _show_sites(http, service, error)
    return go_to("/sites")


@router.post("/sites/schedule", dependencies=OPERATOR_ONLY)
async def schedule(
    http: Request, service: TheService, site: Field = "", schedule: Field = "", paused: Field = ""
) -> Response:
    """An empty schedule removes it."""
    every = schedule.strip() or None
    try:
        wanted = checked(Scheduling, site=site, every=every, paused=bool(paused), remove=not every)
        await service.call(service.client.schedule, **wanted.model_dump())
    except GoalcrawlError as error:
        return await _show_sites(http, service, error)
    return go_to("/sites")


@router.get("/watches")
async def watches(http: Request, service: TheService) -> Response:
    return await _show_watches(http, service)


@router.post("/watches", dependencies=OPERATOR_ONLY)
async def watch(
    http: Request, service: TheService, url: Field = "", goal: Field = "", every: Field = "1d"
) -> Response:
    try:
        await service.watch(checked(Watching, url=url, goal=goal, every=every))
    except GoalcrawlError as error:
        return await _show_watches(http, service, error)
    return go_to("/watches")


@router.post("/watches/{id}/remove", dependencies=OPERATOR_ONLY)
async def unwatch(id: str, service: TheService) -> Response:
    await service.call(service.client.unwatch, id)
    return go_to("/watches")


async def _show_sites(http: Request, service: TheService, error: GoalcrawlError | None = None) -> Response:
    return show(http, "sites", error, typed=await http.form(), sites=await service.call(service.client.sites))


async def _show_watches(http: Request, service: TheService, error: GoalcrawlError | None = None) -> Response:
    changes = await service.call(service.client.changes, limit=CHANGES_SHOWN)
    watches = await service.call(service.client.watches)
    return show(http, "watches", error, typed=await http.form(), watches=watches, changes=changes[::-1])
